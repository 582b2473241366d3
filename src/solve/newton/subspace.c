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

/* On a GPU, forming the Hessian should cost about as much as a step of conjugate gradients. That is a product, and the
 * CPU's work on each value of some vectors; both are counted in the GPU's operations. */
static km_processor place_subspace(km_arena *arena, const km_newton *problem, size_t *rank)
{
    const double per_entry = 70, per_value = 1.5e6;
    const km_subset on = problem->matrix->on;
    const double n = (double)on.count, width = (double)problem->width,
                 ideal = fmin(sqrt(per_entry * n * (1 + width / 8) + per_value * width), width * n / 4);
    const double operations = n * ideal * ideal,
                 numbers = fmin((double)km_gpu_capacity(on, operations), (double)problem->budget / sizeof(double));
    const double order = fmin(ideal, fmin(sqrt(numbers / 4), numbers / n / 4));
    if (order / width <= (double)*rank)
        return km_cpu(km_gram_context(on.gram));
    const km_processor processor = km_choose_processor(arena, on, operations, order * (order + n + 2 * n / width));
    if (processor.is_gpu)
        *rank = (size_t)(order / width);
    return processor;
}

static km_status lay_out_features(km_arena *arena, km_subspace *s)
{
    KM_SCRATCH(scratch);
    const km_low_rank *low = &s->low;
    const km_processor processor = low->processor;
    const size_t n = low->local.count, r = low->rank;
    KM_TRY(km_alloc_on(processor, arena, n, s->size, &s->features));
    if (!processor.is_gpu) {
        for (size_t i = 0; i < n; i++)
            for (size_t k = 0; k < s->size; k++)
                s->features[i * s->size + k] = k < r ? low->factor[k * n + i] : s->bias_feature;
        return KM_OK;
    }
    const uint32_t *all = km_iota(&scratch, r);
    double *bias = km_alloc_raw(&scratch, n, sizeof *bias);
    KM_TRY(km_arena_check(processor.ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        bias[i] = s->bias_feature;
    KM_TRY(km_gather_rows(processor, km_dense(low->factor, r, n), all, r, s->features));
    KM_TRY(km_store_on(processor, bias, n, s->features + r * n));
    return km_alloc_on(processor, arena, s->size * s->problem->width, n, &s->scaled);
}

km_status km_subspace_start(km_arena *arena, const km_newton *problem, double bias_unit, km_subspace *subspace)
{
    KM_SCRATCH(scratch);
    const km_subset on = problem->matrix->on;
    size_t most = choose_rank(problem);
    *subspace = (km_subspace){problem, .bias_feature = sqrt(bias_unit)};
    if (!most)
        return KM_OK;
    const km_processor processor = place_subspace(arena, problem, &most);
    const km_low_rank *low = &subspace->low;
    KM_TRY(km_low_rank_create_on(processor, arena, on, (km_rank_rule){most, problem->lambda / pow((double)most, 4)}, 0,
                                 &subspace->low));
    if (!low->rank)
        return KM_OK;
    const size_t r = low->rank, order = (r + 1) * problem->width;
    double *triangle = NULL;
    subspace->size = r + 1;
    subspace->triangle = km_alloc_raw(arena, r, r * sizeof(double));
    subspace->work = km_alloc(arena, 2, order * sizeof(double));
    KM_TRY(km_alloc_on(processor, arena, order, order, &subspace->hessian));
    KM_TRY(km_alloc_on(processor, &scratch, r, r, &triangle));
    KM_TRY(km_gather_columns(processor, km_dense(low->factor, r, on.count), low->pivots, r, triangle));
    KM_TRY(km_fetch_from(processor, triangle, r * r, subspace->triangle));
    return lay_out_features(arena, subspace);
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

/* A GPU gains nothing by dropping small terms. A softmax's blocks between outputs are -Z Z', where output a's rows of Z
 * are the features times sqrt(w) means[a]. Those on the diagonal are then replaced. */
static km_status fill_whole(const km_subspace *s, const double *means)
{
    KM_SCRATCH(scratch);
    const km_newton *problem = s->problem;
    const km_processor gpu = s->low.processor;
    const size_t n = problem->matrix->on.count, width = problem->width, size = s->size, order = size * width;
    const km_operand features = km_dense(s->features, size, n);
    double *scales = km_alloc_raw(&scratch, n, sizeof *scales),
           *lambdas = km_alloc_raw(&scratch, order, sizeof *lambdas);
    KM_TRY(km_arena_check(gpu.ctx, &scratch));
    if (width > 1) {
        for (size_t a = 0; a < width; a++) {
            for (size_t i = 0; i < n; i++)
                scales[i] = problem->loss == KM_SOFTMAX_LOSS ? sqrt(problem->weights[i]) * means[i * width + a] : 0;
            KM_TRY(km_scale_columns(gpu, features, scales, KM_DOUBLE, s->scaled + a * size * n));
        }
        KM_TRY(km_syrk_on(gpu, -1, km_dense(s->scaled, order, n), s->hessian));
    }
    for (size_t a = 0; a < width; a++) {
        for (size_t i = 0; i < n; i++)
            scales[i] = problem->weights[i] * km_loss_variance(problem->loss, means[i * width + a]);
        KM_TRY(km_scale_columns(gpu, features, scales, KM_DOUBLE, s->scaled));
        KM_TRY(km_gemm_on(gpu, 1, km_dense(s->scaled, size, n), km_transposed(features), 0,
                          s->hessian + a * size * (order + 1), order));
    }
    for (size_t k = 0; k < order; k++)
        lambdas[k] = problem->lambda;
    return km_add_to_diagonal(gpu, lambdas, order, s->hessian);
}

km_status km_subspace_update(const km_subspace *subspace, const double *means, bool *sound)
{
    const km_processor processor = subspace->low.processor;
    const size_t width = subspace->problem->width;
    size_t failed_row = 0;
    if (processor.is_gpu)
        KM_TRY(fill_whole(subspace, means));
    else
        KM_TRY(km_parallel(processor.ctx, width, 1, fill_blocks, &(curving){subspace, means}));
    KM_TRY(km_cholesky_on(processor, subspace->hessian, subspace->size * width, &failed_row));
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
    const km_processor processor = s->low.processor;
    const km_operand f = km_dense(s->low.factor, r, n);
    KM_TRY(km_apply_on(processor, 1, f, in, width, 0, u));
    for (size_t o = 0; o < width; o++)
        u[r * width + o] = bias[o] / s->bias_feature;
    for (size_t k = 0; k < order; k++)
        solved[k % width * s->size + k / width] = u[k];
    KM_TRY(km_factor_solve(&(km_factor){processor, order, s->hessian}, solved, 1, true));
    for (size_t k = 0; k < order; k++)
        u[k] = solved[k % width * s->size + k / width] - u[k] / lambda;
    for (size_t k = 0; k < (2 * n + 1) * width; k++)
        out[k] = in[k] / lambda;
    KM_TRY(km_apply_on(processor, 1, km_transposed(f), u, width, 1, out + n * width));
    cblas_daxpy((int)width, s->bias_feature, u + r * width, 1, out + 2 * n * width, 1);
    KM_TRY(km_triangular(processor.ctx, KM_INVERSE_TIMES, km_dense(s->triangle, r, r), u, width, width));
    for (size_t k = 0; k < r; k++)
        cblas_daxpy((int)width, 1, u + k * width, 1, out + s->low.pivots[k] * width, 1);
    return KM_OK;
}
