#include "solve/newton/subspace.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "solve/linear/cholesky.h"
#include "solve/linear/normal.h"

#include <cblas.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* The low-rank factor takes n r^2 operations and a product n^2, so at r = c sqrt(n) it costs a fixed number of
 * products. Counts have more curvature than classes, and repay a larger c. */
static size_t choose_rank(const km_newton *problem)
{
    enum { FEWEST_POINTS = 1500, LEAST_RANK = 16 };
    const km_subset *on = &problem->matrix->on;
    const double n = (double)on->count, width = (double)problem->width,
                 numbers = (double)problem->budget / sizeof(double);
    const double rank =
        fmin((problem->loss == KM_POISSON_LOSS ? 6 : 3) * sqrt(n), fmin(sqrt(numbers / 2 / width), numbers / n / 4));
    return on->count < FEWEST_POINTS || rank < LEAST_RANK || on->ranks || km_gram_factor(on->gram) ? 0 : (size_t)rank;
}

/* On a GPU, forming the Hessian should cost about as much as two steps of conjugate gradients. A step is a product, and
 * the CPU's work on each value of some vectors; both are counted in the GPU's operations. */
static km_processor place_subspace(km_arena *arena, const km_newton *problem, size_t *rank)
{
    const double per_entry = 70, per_value = 1.5e6;
    const km_subset on = problem->matrix->on;
    const double n = (double)on.count, width = (double)problem->width,
                 ideal = fmin(sqrt(2 * (per_entry * n * (1 + width / 8) + per_value * width)), width * n / 4);
    const double operations = n * ideal * ideal,
                 numbers = fmin((double)km_gpu_capacity(on, operations), (double)problem->budget / sizeof(double));
    const double order = fmin(ideal, fmin(sqrt(numbers / 4), numbers / n / 4));
    const double order_on_cpu = fmin(cbrt(8 * n * n * (width + 8)), 3 * sqrt(n) * width); /* for about one product */
    if (order <= fmin(order_on_cpu, (double)*rank * width))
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
        enum { CACHED_POINTS = 64 };
        for (size_t first = 0; first < n; first += CACHED_POINTS)
            for (size_t k = 0; k < s->size; k++)
                for (size_t i = first; i < km_min(first + CACHED_POINTS, n); i++)
                    s->features[i * s->size + k] = k < r ? low->factor[k * n + i] : s->bias_feature;
        s->rows = (km_feature_rows){processor.ctx, {n, s->size, s->features}, s->size, km_iota(arena, n), n};
        KM_TRY(km_arena_check(processor.ctx, arena));
        return s->problem->width > 1 ? km_round_features(arena, &s->rows, s->problem->budget / 4) : KM_OK;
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
    /* The pivots should lie where the curvature will be, and at the optimum a count's is about the count. */
    double *weights = km_clone(&scratch, problem->weights, on.count, sizeof *weights);
    KM_TRY(km_arena_check(processor.ctx, &scratch));
    if (problem->loss == KM_POISSON_LOSS)
        for (size_t i = 0; i < on.count; i++)
            weights[i] *= 1 + cblas_dasum((int)problem->width, problem->y + i * problem->width, 1);
    KM_TRY(km_low_rank_create_on(processor, arena, on,
                                 (km_rank_rule){most, problem->lambda / pow((double)most, 4), weights}, 0,
                                 &subspace->low));
    if (!low->rank)
        return KM_OK;
    const size_t r = low->rank, order = (r + 1) * problem->width;
    double *triangle = NULL;
    subspace->size = r + 1;
    subspace->triangle = km_alloc_raw(arena, r, r * sizeof(double));
    subspace->work = km_alloc(arena, 2, (order + problem->width) * sizeof(double));
    KM_TRY(km_alloc_on(processor, arena, order, processor.is_gpu ? order : r + 1, &subspace->hessian));
    KM_TRY(km_alloc_on(processor, &scratch, r, r, &triangle));
    KM_TRY(km_gather_columns(processor, km_dense(low->factor, r, on.count), low->pivots, r, triangle));
    KM_TRY(km_fetch_from(processor, triangle, r * r, subspace->triangle));
    return lay_out_features(arena, subspace);
}

typedef struct {
    const km_subspace *subspace;
    const double *means;
    atomic_bool sound;
} curving;

/* Points with little of an output's curvature are left out. Curvature times K(x,x) over lambda bounds a point's
 * leverage, and where that is small a sample stands for them. */
static km_status factor_output(void *argument, size_t o, size_t last, size_t worker)
{
    const double negligible_share = 0.2; /* of the mean */
    const double least_leverage = 1.0 / 16;
    KM_SCRATCH(scratch);
    curving *job = argument;
    const km_subspace *s = job->subspace;
    const km_newton *problem = s->problem;
    const size_t n = s->rows.count, size = s->size;
    double *curvatures = km_alloc_raw(&scratch, n, sizeof *curvatures), *upper = s->hessian + o * size * size;
    size_t failed_row = 1;
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(s->rows.ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        curvatures[i] = problem->weights[i] * km_loss_variance(problem->loss, job->means[i * problem->width + o]);
    const double least = problem->width > 1 ? negligible_share * cblas_dasum((int)n, curvatures, 1) / (double)n : 0;
    const double unit = least_leverage * problem->lambda / pow(s->bias_feature, 2);
    for (size_t i = 0; i < n; i++)
        curvatures[i] = curvatures[i] > least ? unit * km_sample_weight(i, curvatures[i] / unit) : 0;
    for (int attempt = 0; attempt < 2 && failed_row; attempt++) {
        KM_TRY(km_feature_gram(&s->rows, attempt ? KM_DOUBLE : KM_SINGLE, curvatures, upper));
        for (size_t k = 0; k < size; k++)
            upper[k * size + k] += problem->lambda;
        KM_TRY(km_cholesky(s->rows.ctx, upper, size, &failed_row));
    }
    if (failed_row || !km_all_finite(upper + size * size - 1, 1))
        job->sound = false;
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
    curving job = {subspace, means, true};
    size_t failed_row = 0;
    if (processor.is_gpu) {
        KM_TRY(fill_whole(subspace, means));
        KM_TRY(km_cholesky_on(processor, subspace->hessian, subspace->size * width, &failed_row));
    } else {
        KM_TRY(km_parallel(processor.ctx, width, 1, factor_output, &job));
    }
    *sound = job.sound && !failed_row;
    return KM_OK;
}

typedef struct {
    size_t width;
    const double *from;
    double *to;
} point_values;

static void give_values(const void *argument, km_feature_batch batch)
{
    const point_values *job = argument;
    memcpy(batch.values, job->from + batch.first * job->width, batch.count * job->width * sizeof *batch.values);
}

static void add_values(const void *argument, km_feature_batch batch)
{
    const point_values *job = argument;
    cblas_daxpy((int)(batch.count * job->width), 1, batch.values, 1, job->to + batch.first * job->width, 1);
}

/* u = F c, but for its last row. */
static km_status project(const km_subspace *s, const double *c, double *u)
{
    const size_t width = s->problem->width;
    if (s->low.processor.is_gpu)
        return km_apply_on(s->low.processor, 1, km_dense(s->low.factor, s->low.rank, s->low.local.count), c, width, 0,
                           u);
    return km_sweep_features(&s->rows, (km_feature_sweep){width, NULL, give_values, &(point_values){width, c}, u});
}

/* sums += F'u, where u's last row and the one after are 0. */
static km_status expand(const km_subspace *s, const double *u, double *sums)
{
    const size_t width = s->problem->width;
    const km_operand f = km_dense(s->low.factor, s->low.rank, s->low.local.count);
    if (s->low.processor.is_gpu)
        return km_apply_on(s->low.processor, 1, km_transposed(f), u, width, 1, sums);
    return km_sweep_features(&s->rows, (km_feature_sweep){width, u, add_values, &(point_values){width, .to = sums}});
}

/* u = (H^-1 - 1 / lambda) u. `solved` is room for it by output. */
static km_status apply_inverse(const km_subspace *s, double *u, double *solved)
{
    const km_processor processor = s->low.processor;
    const size_t width = s->problem->width, order = s->size * width, block = processor.is_gpu ? order : s->size;
    for (size_t k = 0; k < order; k++)
        solved[k % width * s->size + k / width] = u[k];
    for (size_t first = 0; first < order; first += block)
        KM_TRY(km_factor_solve(&(km_factor){processor, block, s->hessian + first * block}, solved + first, 1, true));
    for (size_t k = 0; k < order; k++)
        u[k] = solved[k % width * s->size + k / width] - u[k] / s->problem->lambda;
    km_drop_common_part(s->problem->loss, u, s->size, width);
    return KM_OK;
}

/* out = in / lambda + (H^-1 - 1 / lambda) u in the basis, where u is in's coordinates there. */
km_status km_subspace_precondition(const km_subspace *subspace, const double *in, double *out)
{
    const km_subspace *s = subspace;
    const size_t n = s->problem->matrix->on.count, width = s->problem->width, r = s->low.rank;
    double *u = s->work, *bias = u + r * width;
    KM_TRY(project(s, in, u));
    for (size_t o = 0; o < width; o++)
        bias[o] = in[2 * n * width + o] / s->bias_feature;
    KM_TRY(apply_inverse(s, u, bias + 2 * width));
    for (size_t k = 0; k < (2 * n + 1) * width; k++)
        out[k] = in[k] / s->problem->lambda;
    cblas_daxpy((int)width, s->bias_feature, bias, 1, out + 2 * n * width, 1);
    memset(bias, 0, 2 * width * sizeof *bias);
    KM_TRY(expand(s, u, out + n * width));
    KM_TRY(km_triangular(s->low.processor.ctx, KM_INVERSE_TIMES, km_dense(s->triangle, r, r), u, width, width));
    for (size_t k = 0; k < r; k++)
        cblas_daxpy((int)width, 1, u + k * width, 1, out + s->low.pivots[k] * width, 1);
    return KM_OK;
}
