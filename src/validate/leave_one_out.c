/* With G = K + lambda W^-1, a ridge fit that leaves row i out errs there by (G^-1 y)_i / (G^-1)_ii, and with
 * S K S = Q E Q' for S = W^1/2, G^-1 = S Q (E + lambda)^-1 Q'S for every lambda. Each fit takes off the mean of its own
 * rows, m_i, so y is y - m_i 1 there, and G^-1 1 is needed too.
 *
 * For a linear head, with F'W F = V E V' and Q = S F V, it is S (I - Q (E + lambda)^-1 Q') S / lambda. */
#include "validate/leave_one_out.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "fit/repair.h"
#include "fit/response.h"
#include "gram/basis.h"
#include "model/decoder.h"
#include "points/row_products.h"
#include "solve/eigen/dense.h"
#include "solve/linear/cholesky.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

typedef struct {
    const km_task *task;
    const km_method *method;
    km_candidate **candidates;
    size_t count;
    km_response y;
    km_decoder decoder;
    double total, variance;
    bool in_features;
    size_t order;                         /* of E */
    double *vectors, *values, *projected; /* Q by rows, E, and a row Q'S y for each column of y, then Q'S 1 */
} decomposition;

bool km_has_shortcut(const km_method *method, const km_task *task, const km_folds *folds)
{
    return method->ridge && !task->targets->errors && !km_approximates(task->parameters) &&
           !km_repairs(task->parameters) && folds->count == task->point_count &&
           km_factor_fits(folds->rows.count, task->memory / 3);
}

/* With nearly as many features as rows, I - Q (E + lambda)^-1 Q' would cancel. */
bool km_has_head_shortcut(const km_method *method, const km_task *task, const km_folds *folds)
{
    enum { ROWS_PER_FEATURE = 2, COPIES = 3 };
    if (!method->ridge || folds->count != task->point_count || !km_fits_head(method, task))
        return false;
    const size_t features = km_gram_factor(task->gram)->columns;
    return ROWS_PER_FEATURE * features <= folds->rows.count &&
           COPIES * features * folds->rows.count * sizeof(double) <= task->memory;
}

static km_status decompose_features(const decomposition *d, const double *roots)
{
    KM_SCRATCH(scratch);
    const km_feature_rows on = km_subset_features(km_task_subset(d->task));
    const size_t m = d->order;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &on.matrix);
    double *gram = km_alloc_raw(&scratch, m, m * sizeof *gram),
           *scaled = km_alloc(&scratch, on.count, m * sizeof *scaled);
    KM_TRY(km_arena_check(on.ctx, &scratch));
    KM_TRY(km_feature_gram(&on, KM_DOUBLE, d->y.weights, gram));
    KM_TRY(km_eigendecompose(on.ctx, gram, m, d->values));
    for (size_t i = 0; i < on.count; i++)
        km_row_add(km_matrix_read(&on.matrix, on.rows[i], buffer), roots[i], scaled + i * m);
    return km_gemm(on.ctx, 1, km_dense(scaled, on.count, m), km_transposed(km_dense(gram, m, m)), 0, d->vectors, m);
}

static km_status decompose_kernel(const decomposition *d, const double *roots)
{
    const km_task *task = d->task;
    const size_t n = task->count;
    KM_TRY(km_gram_block(task->gram, task->rows, n, task->rows, n, d->vectors, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            d->vectors[i * n + j] *= roots[i] * roots[j];
    KM_TRY(km_eigendecompose(task->ctx, d->vectors, n, d->values));
    cblas_dimatcopy(CblasRowMajor, CblasTrans, (int)n, (int)n, 1, d->vectors, (int)n, (int)n);
    return KM_OK;
}

static km_status decompose(km_arena *arena, decomposition *d)
{
    const km_task *task = d->task;
    const size_t n = task->count, width = d->y.width;
    double *sides = km_alloc(arena, width + 1, n * sizeof *sides);
    d->order = d->in_features ? km_gram_factor(task->gram)->columns : n;
    d->vectors = km_alloc_raw(arena, n, d->order * sizeof *d->vectors);
    d->decoder = km_method_decoder(arena, d->method, task->targets);
    d->values = km_alloc(arena, n, sizeof *d->values);
    d->projected = km_alloc(arena, width + 1, n * sizeof *d->projected);
    KM_TRY(km_arena_check(task->ctx, arena));
    double *roots = sides + width * n;
    for (size_t i = 0; i < n; i++) {
        d->total += d->y.weights[i];
        roots[i] = sqrt(d->y.weights[i]);
        for (size_t o = 0; o < width; o++)
            sides[o * n + i] = roots[i] * d->y.values[i * width + o];
    }
    KM_TRY((d->in_features ? decompose_features : decompose_kernel)(d, roots));
    return km_gemm(task->ctx, 1, km_dense(sides, width + 1, n), km_dense(d->vectors, n, d->order), 0, d->projected,
                   d->order);
}

/* y is centred on the mean of all rows. */
static double mean_without(const decomposition *d, size_t i, size_t o)
{
    return -d->y.weights[i] * d->y.values[i * d->y.width + o] / (d->total - d->y.weights[i]);
}

static double ridge_without(const decomposition *d, const km_candidate *candidate, size_t i)
{
    km_task task = *d->task;
    const double weight = d->y.weights[i], rest = d->total - weight;
    double variance = d->variance * d->total / rest;
    for (size_t o = 0; o < d->y.width; o++)
        variance -= (weight * pow(d->y.values[i * d->y.width + o], 2) / rest + pow(mean_without(d, i, o), 2)) /
                    (double)d->y.width;
    task.parameters = &candidate->recipe.parameters;
    return d->method->ridge(&task, variance > 1e-12 * d->variance
                                       ? variance
                                       : 0); /* anything less is rounding: the other targets are equal */
}

static km_status predict_row(const decomposition *d, km_candidate *candidate, size_t i, const double *shrunk,
                             double *outputs)
{
    const size_t n = d->order, width = d->y.width;
    const double root = sqrt(d->y.weights[i]), own = d->in_features ? root : 0; /* what I adds */
    const double diagonal = root * cblas_ddot((int)n, shrunk, 1, d->vectors + i * n, 1) - own;
    const double of_ones = cblas_ddot((int)n, shrunk, 1, d->projected + width * n, 1) - own;
    for (size_t o = 0; o < width; o++) {
        const double mean = candidate->recipe.parameters.no_intercept ? -d->y.means[o] : mean_without(d, i, o);
        const double error = (cblas_ddot((int)n, shrunk, 1, d->projected + o * n, 1) -
                              own * d->y.values[i * width + o] - mean * of_ones) /
                             diagonal;
        outputs[o] = d->y.means[o] + d->y.values[i * width + o] - error;
    }
    const km_folds *folds = &candidate->folds;
    return km_record_outputs(&candidate->held_out, &d->decoder, folds->starts[folds->fold_of[d->task->rows[i]]], 1,
                             outputs);
}

static km_status predict_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const decomposition *d = argument;
    const size_t n = d->order;
    double *shrunk = km_alloc(&scratch, n, sizeof *shrunk), *outputs = km_alloc(&scratch, d->y.width, sizeof *outputs);
    (void)worker;
    KM_TRY(km_arena_check(d->task->ctx, &scratch));
    for (size_t i = first; i < last; i++)
        for (size_t e = 0; e < d->count; e++) {
            const double ridge = ridge_without(d, d->candidates[e], i), *q = d->vectors + i * n;
            for (size_t k = 0; k < n; k++)
                shrunk[k] = q[k] / (d->values[k] + ridge);
            KM_TRY(predict_row(d, d->candidates[e], i, shrunk, outputs));
        }
    return KM_OK;
}

km_status km_leave_one_out(const km_task *task, km_candidate **candidates, size_t count)
{
    KM_SCRATCH(scratch);
    km_task weighted;
    decomposition d = {
        .task = &weighted, .method = candidates[0]->recipe.method, .candidates = candidates, .count = count};
    KM_TRY(km_weigh_rows(&scratch, task, &weighted));
    KM_TRY(km_response_create(&scratch, &weighted, true, &d.y));
    d.variance = km_target_variance(&weighted);
    d.in_features = km_has_head_shortcut(d.method, task, &candidates[0]->folds);
    KM_TRY(decompose(&scratch, &d));
    for (size_t e = 0; e < count; e++)
        if (!(d.values[0] + ridge_without(&d, candidates[e], 0) > 16 * DBL_EPSILON * d.values[d.order - 1]))
            candidates[e]->fits.status = km_fail(task->ctx, KM_ENUMERIC,
                                                 "K plus its ridge is not positive definite; raise --%s, or "
                                                 "check the kernel with kmercer",
                                                 d.method->ridge_option);
    return km_parallel(task->ctx, task->count, 64, predict_rows, &d);
}
