#include "methods/neighbours/projection.h"

#include "base/parallel.h"
#include "base/random.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { SAMPLE_PER_DIRECTION = 4 };
enum { SKETCH_ROWS = 96 }; /* centred at a time, so that they stay in the L2 cache */

/* |u|^2 is about 1 for a typical point. Within these, no product of sketches overflows or loses more to underflow. */
static const double largest_norm = 1e30, underflow_margin = 1e-30;
/* Within this factor of 1, a variance leaves doubles room for the squares of all such points. */
static const double variance_range = 1e200;

static size_t directions_of(const km_projection *projection)
{
    return projection->width - 2;
}

/* Writes u, and returns |u|^2. */
static double standardise(const km_projection *projection, const double *x, double *u)
{
    const double *centre = projection->centre, scale = projection->scale;
    const size_t features = projection->features;
#pragma omp simd
    for (size_t k = 0; k < features; k++)
        u[k] = scale * (x[k] - centre[k]);
    return cblas_ddot((int)features, u, 1, u, 1);
}

/* Sets the centre and scale, and standardises the sample by them. False if there is no such scale. */
static bool standardise_sample(km_projection *projection, km_matrix sample)
{
    const size_t d = sample.columns;
    double variance = 0;
    for (size_t i = 0; i < sample.rows; i++)
        cblas_daxpy((int)d, 1 / (double)sample.rows, sample.values + i * d, 1, projection->centre, 1);
    for (size_t i = 0; i < sample.rows; i++)
        variance += standardise(projection, sample.values + i * d, sample.values + i * d) / (double)sample.rows;
    if (!(variance > 1 / variance_range && variance < variance_range))
        return false;
    projection->scale = 1 / sqrt(variance);
    for (size_t i = 0; i < sample.rows; i++)
        cblas_dscal((int)d, projection->scale, sample.values + i * d, 1);
    return true;
}

/* One step of subspace iteration from the sample's first rows; more would hardly tighten the bounds. Householder's QR
 * gives an orthonormal basis whatever the sample's rank. */
static km_status find_basis(km_context *ctx, km_matrix sample, size_t directions, double *basis)
{
    enum { QR_BLOCK = 32 };
    KM_SCRATCH(scratch);
    const int m = (int)sample.rows, d = (int)sample.columns, p = (int)directions;
    double *scores = km_alloc_raw(&scratch, directions, sample.rows * sizeof *scores),
           *tau = km_alloc_raw(&scratch, directions, sizeof *tau),
           *work = km_alloc_raw(&scratch, directions, QR_BLOCK * sizeof *work);
    KM_TRY(km_arena_check(ctx, &scratch));
    const double *s = sample.values;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, p, m, d, 1, s, d, s, d, 0, scores, m);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p, d, m, 1, scores, m, s, d, 0, basis, d);
    if (LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, d, p, basis, d, tau, work, p * QR_BLOCK) ||
        LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, d, p, p, basis, d, tau, work, p * QR_BLOCK))
        return km_fail(ctx, KM_ENUMERIC, "the principal directions could not be found");
    return KM_OK;
}

km_status km_projection_create(km_context *ctx, km_arena *arena, km_listed_rows listed, size_t width,
                               km_projection *projection)
{
    KM_SCRATCH(scratch);
    const km_matrix *points = listed.matrix;
    *projection = (km_projection){.features = points->columns,
                                  .width = width,
                                  .scale = 1,
                                  .centre = km_alloc(arena, points->columns, sizeof(double))};
    const size_t directions = directions_of(projection), size = SAMPLE_PER_DIRECTION * directions;
    double *basis = km_alloc_raw(arena, directions, points->columns * sizeof *basis);
    uint32_t *drawn = km_alloc_raw(&scratch, size, sizeof *drawn);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_arena_check(ctx, &scratch));
    km_random random = km_random_start(0, 0);
    for (size_t i = 0; i < size; i++)
        drawn[i] = listed.rows[km_random_below(&random, listed.count)];
    const km_matrix sample = km_matrix_subset(&scratch, points, drawn, size);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (!standardise_sample(projection, sample))
        return KM_OK;
    projection->basis = basis;
    return find_basis(ctx, sample, directions, basis);
}

/* r^2 = |u|^2 - |Q u|^2 is out by about sqrt(p) d eps |u|^2 at most. A product of sketches sums `width` floats whose
 * sizes add up to at most 2 (|u|^2 + |v|^2), and so is out by about width FLT_EPSILON (|u|^2 + |v|^2) at most. */
static void write_sketch(const km_projection *projection, const double *coordinates, double norm, float *sketch)
{
    const size_t p = directions_of(projection);
    const double residual_margin = 4 * (double)(p * projection->features) * DBL_EPSILON,
                 product_margin = 2 * (double)projection->width * FLT_EPSILON;
    if (!(norm < largest_norm)) {
        memset(sketch, 0, projection->width * sizeof *sketch);
        sketch[p + 1] = -INFINITY;
        return;
    }
    for (size_t k = 0; k < p; k++)
        sketch[k] = (float)coordinates[k];
    const double residual = fmax(norm - cblas_ddot((int)p, coordinates, 1, coordinates, 1), 0);
    sketch[p] = (float)sqrt(residual + residual_margin * norm);
    sketch[p + 1] = (float)((1 - product_margin) * norm - underflow_margin);
}

typedef struct {
    km_context *ctx;
    const km_projection *projection;
    const km_matrix *points;
    const uint32_t *rows;
    float *sketches;
} sketching;

static km_status sketch_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const sketching *job = argument;
    const km_projection *projection = job->projection;
    const size_t count = last - first, d = projection->features, p = directions_of(projection);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, job->points);
    double *u = km_alloc_raw(&scratch, count, d * sizeof *u),
           *coordinates = km_alloc_raw(&scratch, count, p * sizeof *coordinates), norms[SKETCH_ROWS];
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t i = 0; i < count; i++)
        norms[i] = standardise(projection, km_matrix_read(job->points, job->rows[first + i], buffer).values, u + i * d);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)p, (int)d, 1, u, (int)d, projection->basis,
                (int)d, 0, coordinates, (int)p);
    for (size_t i = 0; i < count; i++)
        write_sketch(projection, coordinates + i * p, norms[i], job->sketches + (first + i) * projection->width);
    return KM_OK;
}

km_status km_sketch_points(km_context *ctx, const km_projection *projection, km_listed_rows listed, float *sketches)
{
    sketching job = {.ctx = ctx, .projection = projection, .points = listed.matrix, .rows = listed.rows};
    job.sketches = sketches;
    return km_parallel(ctx, listed.count, SKETCH_ROWS, sketch_rows, &job);
}

double km_write_probe(const km_projection *projection, const float *sketch, float *probe, size_t stride)
{
    const size_t last = projection->width - 1;
    for (size_t k = 0; k < last; k++)
        probe[k * stride] = -2 * sketch[k];
    probe[last * stride] = 1;
    return sketch[last];
}
