/* Locally weighted regression: a plane for each point, fitted with the kernel as the weights. */
#include "methods/neighbours/local.h"

#include "base/parallel.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { GROUP = 24 };  /* points whose kernel values are held at once */
enum { CHUNK = 256 }; /* stored points whose deviations are held at once, in the cache */

typedef struct {
    const km_scorer *scorer;
    const km_gram *gram;
    const uint32_t *ids;
    double *outputs;
    size_t features, variables; /* the latter are the features, then the targets */
    double *columns;            /* for each variable, its value at each stored point */
} plane_job;

/* Room to fit one plane at a time. */
typedef struct {
    double *origin, *means; /* z, then zeros; and the variables' weighted means, less that */
    double *moments;        /* about the means, of each variable with each feature */
    double *deviations, *units, *factor;
    lapack_int *pivots;
    km_row_buffer buffer;
} plane_work;

/* Makes the kernel values into weights that sum to 1. */
static km_status weigh(const plane_job *run, uint32_t id, double *weights)
{
    const km_points *points = km_gram_points(run->gram, KM_RIGHT);
    double total = 0, least = 0;
    const double *point_weights = run->scorer->point_weights;
    const size_t count = run->scorer->count;
#pragma omp simd reduction(+ : total) reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        least = weights[i] < least ? weights[i] : least;
        weights[i] *= point_weights[i];
        total += weights[i];
    }
    if (least < 0 || !(total > 0))
        return km_fail(km_gram_context(run->gram), KM_ENUMERIC,
                       "lwr weighs rows by the kernel, which for row %u%s is %s", points->origins[id] + 1,
                       points->whence, least < 0 ? "negative with some; use one like rbf" : "0 with all; widen it");
    for (size_t i = 0; i < count; i++)
        weights[i] /= total;
    return KM_OK;
}

static double weighted_mean(const double *values, double origin, const double *weights, size_t count)
{
    enum { SUMS = 8 }; /* so that no addition waits for the last */
    double sums[SUMS] = {0}, mean = 0;
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t k = 0; k < SUMS; k++)
            sums[k] += weights[i + k] * (values[i + k] - origin);
    for (; i < count; i++)
        mean += weights[i] * (values[i] - origin);
    for (size_t k = 0; k < SUMS; k++)
        mean += sums[k];
    return mean;
}

/* Adds those of the stored points from `first`, up to a chunk. Among the features, only the lower triangle is sure. */
static void add_moments(const plane_job *run, const plane_work *work, const double *weights, size_t first)
{
    enum { MANY_FEATURES = 32 }; /* with fewer, half of the product takes as long as the whole */
    const size_t n = run->scorer->count, count = km_min(CHUNK, n - first), d = run->features;
    const size_t halved = d < MANY_FEATURES ? 0 : d;
    double roots[CHUNK];
    for (size_t i = 0; i < count; i++)
        roots[i] = sqrt(weights[first + i] > 1e-200 ? weights[first + i] : 0);
    for (size_t k = 0; k < run->variables; k++) {
        const double *values = run->columns + k * n + first, origin = work->origin[k], mean = work->means[k];
        double *deviations = work->deviations + k * CHUNK;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            deviations[i] = roots[i] * (values[i] - origin - mean);
    }
    if (halved)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)d, (int)count, 1, work->deviations, CHUNK, 1,
                    work->moments, (int)d);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)(run->variables - halved), (int)d, (int)count, 1,
                work->deviations + halved * CHUNK, CHUNK, work->deviations, CHUNK, 1, work->moments + halved * d,
                (int)d);
}

/* Replaces the targets' moments by their slopes, given the features' correlations. False if that fails. */
static bool solve_for_slopes(const plane_job *run, const plane_work *work)
{
    const double well_conditioned = 1e-8, singular = 1e-12;
    const size_t d = run->features;
    const lapack_int order = (lapack_int)d, width = (lapack_int)run->scorer->outputs;
    double *slopes = work->moments + d * d, reciprocal_condition = 0;
    lapack_int rank = 0;
    memcpy(work->factor, work->moments, d * d * sizeof *work->factor);
    if (!LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', order, work->factor, order)) /* the 1-norm is at most d */
        LAPACKE_dpocon_work(LAPACK_COL_MAJOR, 'L', order, work->factor, order, (double)d, &reciprocal_condition,
                            work->deviations, work->pivots);
    if (reciprocal_condition > well_conditioned)
        return !LAPACKE_dpotrs(LAPACK_COL_MAJOR, 'L', order, width, work->factor, order, slopes, order);
    memset(work->pivots, 0, d * sizeof *work->pivots);
    return !LAPACKE_dgelsy(LAPACK_COL_MAJOR, order, order, width, work->moments, order, slopes, order, work->pivots,
                           singular, &rank);
}

/* The weighted least-squares plane, at z. It passes through the weighted means, and is level in any direction that the
 * weighted points do not span. */
static km_status fit_plane(const plane_job *run, const plane_work *work, uint32_t id, double *weights, double *out)
{
    const size_t n = run->scorer->count, d = run->features, m = run->variables;
    double *means = work->means, *units = work->units, *moments = memset(work->moments, 0, m * d * sizeof *moments);
    const km_row z = km_matrix_read(&km_gram_points(run->gram, KM_RIGHT)->numbers, id, work->buffer);
    KM_TRY(weigh(run, id, weights));
    for (size_t k = 0, at = 0; k < m; k++) {
        work->origin[k] = k < d ? km_row_seek(z, k, &at) : 0;
        means[k] = weighted_mean(run->columns + k * n, work->origin[k], weights, n);
    }
    for (size_t first = 0; first < n; first += CHUNK)
        add_moments(run, work, weights, first);
    for (size_t k = 0; k < d; k++) /* ignore a feature whose standard deviation is only rounding */
        units[k] = sqrt(moments[k * d + k]) > 1e-10 * fabs(means[k]) ? 1 / sqrt(moments[k * d + k]) : 0;
    for (size_t j = 0; j < d; j++)
        for (size_t k = 0; k <= j; k++)
            moments[k * d + j] = moments[j * d + k] *= units[j] * units[k];
    for (size_t j = d; j < m; j++)
        for (size_t k = 0; k < d; k++)
            moments[j * d + k] *= units[k];
    if (!km_all_finite(moments, m * d) || !solve_for_slopes(run, work))
        return km_fail(km_gram_context(run->gram), KM_ENUMERIC, "lwr overflows; scale the data");
    for (size_t o = 0; d + o < m; o++) {
        out[o] = means[d + o];
        for (size_t k = 0; k < d; k++)
            out[o] -= means[k] * units[k] * moments[(d + o) * d + k];
    }
    return KM_OK;
}

static plane_work start_work(km_arena *arena, const plane_job *run)
{
    const size_t d = run->features, row = run->variables * sizeof(double);
    return (plane_work){.origin = km_alloc_raw(arena, 1, row),
                        .means = km_alloc_raw(arena, 1, row),
                        .moments = km_alloc_raw(arena, d, row),
                        .deviations = km_alloc_raw(arena, CHUNK, row),
                        .units = km_alloc_raw(arena, 1, row),
                        .factor = km_alloc_raw(arena, d, d * sizeof(double)),
                        .pivots = km_alloc_raw(arena, d, sizeof(lapack_int)),
                        .buffer = km_row_buffer_for(arena, &km_gram_points(run->gram, KM_RIGHT)->numbers)};
}

static km_status evaluate_group(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const plane_job *run = argument;
    const km_scorer *scorer = run->scorer;
    const size_t n = scorer->count, count = last - first;
    double *block = km_alloc_raw(&scratch, n, count * sizeof *block),
           *values = km_alloc_raw(&scratch, n, count * sizeof *values);
    const plane_work work = start_work(&scratch, run);
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(run->gram), &scratch));
    KM_TRY(km_gram_block(run->gram, scorer->support, n, run->ids + first, count, block, count));
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)n, (int)count, 1, block, (int)count, values, (int)n);
    for (size_t j = first; j < last; j++, values += n)
        KM_TRY(fit_plane(run, &work, run->ids[j], values, run->outputs + j * scorer->outputs));
    return KM_OK;
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_SCRATCH(scratch);
    const km_matrix *points = &km_gram_points(gram, KM_LEFT)->numbers;
    const size_t n = scorer->count, d = points->columns, width = scorer->outputs;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, points);
    plane_job run = {scorer, gram, ids, .features = d, d + width, km_alloc(&scratch, d + width, n * sizeof(double))};
    run.outputs = outputs;
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    for (size_t i = 0; i < n; i++) {
        const km_row x = km_matrix_read(points, scorer->support[i], buffer);
        for (size_t k = 0; k < x.count; k++)
            run.columns[km_row_index(x, k) * n + i] = x.values[k];
        for (size_t o = 0; o < width; o++)
            run.columns[(d + o) * n + i] = scorer->weights.values[i * width + o];
    }
    return km_parallel(km_gram_context(gram), count, GROUP, evaluate_group, &run);
}

static bool planes_are_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    return !scorer->neighbours && decoder->rule <= KM_RULE_LABELS && km_can_fit_planes(schema);
}

const km_form km_planes_form = {
    .name = "planes", .keeps_rows = true, .evaluate = evaluate, .is_sound = planes_are_sound};
