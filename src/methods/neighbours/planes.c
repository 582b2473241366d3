/* Locally weighted regression: a plane for each point, fitted with the kernel as the weights. */
#include "methods/neighbours/local.h"

#include "base/parallel.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { GROUP = 24 }; /* points whose kernel values are held at once */

typedef struct {
    const km_scorer *scorer;
    const km_gram *gram;
    const uint32_t *ids;
    double *outputs;

} plane_job;

/* Makes the kernel values into weights that sum to 1. */
static km_status weigh(const plane_job *run, uint32_t id, double *weights)
{
    const km_points *points = km_gram_points(run->gram, KM_RIGHT);
    double total = 0, least = 0;
    for (size_t i = 0; i < run->scorer->count; i++) {
        least = fmin(least, weights[i]);
        total += weights[i] *= run->scorer->point_weights[i];
    }
    if (least < 0 || !(total > 0))
        return km_fail(km_gram_context(run->gram), KM_ENUMERIC,
                       "lwr weighs rows by the kernel, which for row %u%s is %s", points->origins[id] + 1,
                       points->whence, least < 0 ? "negative with some; use one like rbf" : "0 with all; widen it");
    for (size_t i = 0; i < run->scorer->count; i++)
        weights[i] /= total;
    return KM_OK;
}

/* The weighted least-squares plane, at z. It passes through the weighted means, and is level in any direction that the
 * weighted points do not span. */
static km_status fit_plane(const plane_job *run, uint32_t id, double *weights, double *out)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = run->scorer;
    const km_matrix *points = &km_gram_points(run->gram, KM_LEFT)->numbers;
    const size_t d = points->columns, width = scorer->outputs, m = d + width;
    KM_TRY(weigh(run, id, weights));
    double *rows = km_alloc(&scratch, scorer->count, m * sizeof *rows), *means = km_alloc(&scratch, m, sizeof *means);
    double *moments = km_alloc(&scratch, m, m * sizeof *moments), *units = km_alloc(&scratch, d, sizeof *units);
    const km_matrix *others = &km_gram_points(run->gram, KM_RIGHT)->numbers;
    const km_row_buffer buffers[] = {km_row_buffer_for(&scratch, points), km_row_buffer_for(&scratch, others)};
    lapack_int *pivots = km_alloc(&scratch, d, sizeof *pivots), rank = 0;
    KM_TRY(km_arena_check(km_gram_context(run->gram), &scratch));
    const km_row z = km_matrix_read(others, id, buffers[KM_RIGHT]);
    for (size_t i = 0; i < scorer->count; i++) { /* each is x - z, then y */
        const km_row x = km_matrix_read(points, scorer->support[i], buffers[KM_LEFT]);
        for (size_t k = 0; k < x.count; k++)
            rows[i * m + km_row_index(x, k)] = x.values[k];
        for (size_t k = 0; k < z.count && km_row_index(z, k) < d; k++)
            rows[i * m + km_row_index(z, k)] -= z.values[k];
        memcpy(rows + i * m + d, scorer->weights.values + i * width, width * sizeof *rows);
    }
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)scorer->count, (int)m, 1, rows, (int)m, weights, 1, 0, means, 1);
    for (size_t i = 0; i < scorer->count; i++)
        for (size_t k = 0; k < m; k++)
            rows[i * m + k] = weights[i] > 1e-200 ? sqrt(weights[i]) * (rows[i * m + k] - means[k]) : 0;
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)m, (int)d, (int)scorer->count, 1, rows, (int)m, rows,
                (int)m, 0, moments, (int)d);
    for (size_t k = 0; k < d; k++) /* ignore a feature whose standard deviation is only rounding */
        units[k] = sqrt(moments[k * d + k]) > 1e-10 * fabs(means[k]) ? 1 / sqrt(moments[k * d + k]) : 0;
    for (size_t k = 0; k < m * d; k++)
        moments[k] *= units[k % d] * (k < d * d ? units[k / d] : 1);
    const lapack_int order = (lapack_int)d;
    if (LAPACKE_dgelsy(LAPACK_COL_MAJOR, order, order, (lapack_int)width, moments, order, moments + d * d, order,
                       pivots, 1e-12, &rank))
        return km_fail(km_gram_context(run->gram), KM_ENUMERIC, "lwr overflows; scale the data");
    for (size_t o = 0; o < width; o++) {
        out[o] = means[d + o];
        for (size_t k = 0; k < d; k++)
            out[o] -= means[k] * units[k] * moments[(d + o) * d + k];
    }
    return KM_OK;
}

static km_status evaluate_group(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const plane_job *run = argument;
    const km_scorer *scorer = run->scorer;
    const size_t n = scorer->count, count = last - first;
    double *block = km_alloc_raw(&scratch, n, count * sizeof *block),
           *values = km_alloc_raw(&scratch, n, count * sizeof *values);

    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(run->gram), &scratch));
    KM_TRY(km_gram_block(run->gram, scorer->support, n, run->ids + first, count, block, count));
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)n, (int)count, 1, block, (int)count, values, (int)n);
    for (size_t j = first; j < last; j++, values += n) {
        double *out = memset(run->outputs + j * scorer->outputs, 0, scorer->outputs * sizeof *out);
        KM_TRY(fit_plane(run, run->ids[j], values, out));
    }
    return KM_OK;
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    plane_job run = {scorer, gram, ids};
    run.outputs = outputs;
    return km_parallel(km_gram_context(gram), count, GROUP, evaluate_group, &run);
}

static bool planes_are_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    return !scorer->neighbours && decoder->rule <= KM_RULE_LABELS && km_can_fit_planes(schema);
}

const km_form km_planes_form = {
    .name = "planes", .keeps_rows = true, .evaluate = evaluate, .is_sound = planes_are_sound};
