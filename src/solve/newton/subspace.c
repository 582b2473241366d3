#include "solve/newton/subspace.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "solve/linear/cholesky.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The Hessian's factor should cost about one product with K. */
static size_t choose_rank(const km_newton *problem)
{
    enum { FEWEST_POINTS = 1500, LEAST_RANK = 16 };
    const km_subset *on = &problem->matrix->on;
    const double n = (double)on->count, width = (double)problem->width,
                 numbers = (double)problem->budget / sizeof(double);
    const double rank = fmin(fmin(cbrt(8 * n * n * (width + 8)) / width, 3 * sqrt(n)),
                             fmin(sqrt(numbers / 2) / width, numbers / n / 4));
    return on->count < FEWEST_POINTS || rank < LEAST_RANK || on->ranks || km_gram_factor(on->gram) ? 0 : (size_t)rank;
}

km_status km_subspace_start(km_arena *arena, const km_newton *problem, double bias_unit, km_subspace *subspace)
{
    const km_subset on = problem->matrix->on;
    const size_t most = choose_rank(problem), n = on.count;
    *subspace = (km_subspace){problem, .bias_feature = sqrt(bias_unit)};
    if (!most)
        return KM_OK;
    KM_TRY(
        km_low_rank_create(arena, on, (km_rank_rule){most, problem->lambda / pow((double)most, 4)}, 0, &subspace->low));
    const km_low_rank *low = &subspace->low;
    const size_t r = low->rank, size = subspace->size = r ? r + 1 : 0, order = size * problem->width;
    subspace->features = km_alloc_raw(arena, n, size * sizeof(double));
    subspace->triangle = km_alloc(arena, r, r * sizeof(double));
    subspace->hessian = km_alloc_raw(arena, order, order * sizeof(double));
    subspace->work = km_alloc(arena, 2, order * sizeof(double));
    KM_TRY(km_arena_check(km_gram_context(on.gram), arena));
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < size; k++)
            subspace->features[i * size + k] = k < r ? low->factor[k * n + i] : subspace->bias_feature;
    for (size_t k = 0; k < r; k++)
        for (size_t j = k; j < r; j++)
            subspace->triangle[k * r + j] = low->factor[k * n + low->pivots[j]];
    return KM_OK;
}

typedef struct {
    const km_subspace *subspace;
    const double *means;
} curving;

/* block += sign sum |c_i| phi_i phi_i', over the points whose c_i is not negligible. The c_i are `stride` apart. */
static void add_block(const km_subspace *s, const double *curvatures, size_t stride, double negligible, double sign,
                      double *gathered, size_t capacity, double *block)
{
    const size_t n = s->problem->matrix->on.count, order = s->size * s->problem->width;
    for (size_t i = 0, held = 0; i < n; i++) {
        if (fabs(curvatures[i * stride]) > negligible * s->problem->weights[i]) {
            const double root = sqrt(fabs(curvatures[i * stride]));
            for (size_t k = 0; k < s->size; k++)
                gathered[held * s->size + k] = root * s->features[i * s->size + k];
            held++;
        }
        if (held == capacity || (held && i + 1 == n)) {
            cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)s->size, (int)held, sign, gathered, (int)s->size, 1,
                        block, (int)order);
            held = 0;
        }
    }
}

/* Output a's row of blocks. Between two outputs the curvature is never positive, and is dropped where it is small,
 * which keeps the whole diagonally dominant. */
static km_status fill_blocks(void *argument, size_t a, size_t last, size_t worker)
{
    enum { GATHERED = 256 };
    KM_SCRATCH(scratch);
    const curving *job = argument;
    const km_subspace *s = job->subspace;
    const km_newton *problem = s->problem;
    const size_t n = problem->matrix->on.count, width = problem->width, size = s->size, order = size * width;
    double *curvatures = km_alloc(&scratch, n, width * sizeof *curvatures),
           *gathered = km_alloc_raw(&scratch, GATHERED, size * sizeof *gathered);
    double *rows = memset(s->hessian + a * size * order, 0, size * order * sizeof *rows);
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(problem->matrix->on.gram), &scratch));
    for (size_t i = 0; i < n; i++) {
        curvatures[i * width + a] = problem->weights[i];
        km_loss_curve(problem->loss, job->means + i * width, curvatures + i * width, width, curvatures + i * width);
    }
    for (size_t b = a; b < width; b++) {
        double *block = rows + b * size;
        add_block(s, curvatures + b, width, b == a ? 0 : 2e-3, b == a ? 1 : -1, gathered, GATHERED, block);
        for (size_t k = 0; k < size; k++) {
            block[k * order + k] += b == a ? problem->lambda : 0;
            for (size_t j = 0; j < k; j++)
                block[k * order + j] = block[j * order + k];
        }
    }
    return KM_OK;
}

km_status km_subspace_update(const km_subspace *subspace, const double *means, bool *sound)
{
    km_context *ctx = km_gram_context(subspace->problem->matrix->on.gram);
    size_t failed_row = 0;
    KM_TRY(km_parallel(ctx, subspace->problem->width, 1, fill_blocks, &(curving){subspace, means}));
    KM_TRY(km_cholesky(ctx, subspace->hessian, subspace->size * subspace->problem->width, &failed_row));
    *sound = !failed_row;
    return KM_OK;
}

/* out = in / lambda + (H^-1 - 1 / lambda) u in the basis, where u is in's coordinates there. */
km_status km_subspace_precondition(const km_subspace *subspace, const double *in, double *out)
{
    const km_subspace *s = subspace;
    const size_t n = s->problem->matrix->on.count, width = s->problem->width, r = s->low.rank, order = s->size * width;
    const double lambda = s->problem->lambda, *bias = in + 2 * n * width;
    double *u = s->work, *solved = u + order; /* the first by basis function, and the second by output */
    km_context *ctx = km_gram_context(s->problem->matrix->on.gram);
    const km_operand f = km_dense(s->low.factor, r, n);
    KM_TRY(km_gemm(ctx, 1, f, km_dense(in, n, width), 0, u, width));
    for (size_t o = 0; o < width; o++)
        u[r * width + o] = bias[o] / s->bias_feature;
    for (size_t k = 0; k < order; k++)
        solved[k % width * s->size + k / width] = u[k];
    KM_TRY(km_factor_solve(&(km_factor){ctx, order, s->hessian}, solved, 1, true));
    for (size_t k = 0; k < order; k++)
        u[k] = solved[k % width * s->size + k / width] - u[k] / lambda;
    for (size_t k = 0; k < (2 * n + 1) * width; k++)
        out[k] = in[k] / lambda;
    KM_TRY(km_gemm(ctx, 1, km_transposed(f), km_dense(u, r, width), 1, out + n * width, width));
    cblas_daxpy((int)width, s->bias_feature, u + r * width, 1, out + 2 * n * width, 1);
    KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, km_dense(s->triangle, r, r), u, width, width));
    for (size_t k = 0; k < r; k++)
        cblas_daxpy((int)width, 1, u + k * width, 1, out + s->low.pivots[k] * width, 1);
    return KM_OK;
}
