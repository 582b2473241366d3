/* The spread of a process in patches: what a patch's list leaves unknown, and what the landmarks' doubt adds. */
#include "base/dense.h"
#include "base/select.h"
#include "model/patches.h"

#include <cblas.h>
#include <float.h>
#include <string.h>

enum { AT_ONCE = 256 };

typedef struct {
    const km_scorer *scorer;
    const km_gram *square, *gram;
    double *variances;
} posterior_job;

/* With a column for each point, their covariance is K(Z,Z) - explained'explained + doubt'doubt. */
typedef struct {
    double *explained; /* a row for each of the list */
    double *doubt;     /* a row for each landmark */
} covariance_parts;

static km_status find_parts(km_arena *arena, const posterior_job *job, const km_factor *factor, const uint32_t *rows,
                            km_selection points, covariance_parts *parts)
{
    km_context *ctx = factor->processor.ctx;
    const size_t size = factor->count, r = job->scorer->patches.landmarks, count = points.count;
    const km_operand u = km_dense(factor->upper, size, size);
    parts->explained = km_alloc_raw(arena, size, count * sizeof(double));
    parts->doubt = km_alloc_raw(arena, size, count * sizeof(double));
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_gram_block(job->gram, rows, size, points.rows, count, parts->explained, count));
    KM_TRY(km_factor_solve(factor, parts->explained, count, false));
    /* U s_u is what is left of the landmarks' rows once back substitution reaches them. */
    double *rest = parts->doubt + r * count;
    memcpy(parts->doubt, parts->explained, size * count * sizeof(double));
    KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, km_submatrix(u, r, r, size - r, size - r), rest, count, count));
    KM_TRY(
        km_gemm(ctx, -1, km_submatrix(u, 0, r, r, size - r), km_dense(rest, size - r, count), 1, parts->doubt, count));
    return km_factor_solve(&(km_factor){factor->processor, r, job->scorer->precision_factor}, parts->doubt, count,
                           false);
}

static double column_squares(const double *values, size_t rows, size_t columns, size_t j)
{
    return cblas_ddot((int)rows, values + j, (int)columns, values + j, (int)columns);
}

static km_status vary_patch(void *argument, size_t patch, km_selection places, const uint32_t *ids)
{
    KM_SCRATCH(scratch);
    const posterior_job *job = argument;
    const km_patches *patches = &job->scorer->patches;
    const double *diagonal = km_gram_diagonal(job->gram, KM_RIGHT);
    const uint32_t *rows = NULL;
    km_factor factor;
    KM_TRY(km_factor_list(&scratch, job->scorer, job->square, km_patch_list(patches, patch), &factor, &rows));
    for (size_t first = 0; first < places.count; first += AT_ONCE) {
        KM_SCRATCH(batch);
        const km_selection points = {km_min(AT_ONCE, places.count - first), (uint32_t *)ids + first};
        covariance_parts parts;
        KM_TRY(find_parts(&batch, job, &factor, rows, points, &parts));
        for (size_t j = 0; j < points.count; j++)
            job->variances[places.rows[first + j]] =
                fmax(diagonal[points.rows[j]] - column_squares(parts.explained, factor.count, points.count, j), 0) +
                column_squares(parts.doubt, patches->landmarks, points.count, j);
    }
    return KM_OK;
}

km_status km_patch_variances(const km_scorer *scorer, const km_gram *square, const km_gram *gram, size_t count,
                             double *variances)
{
    KM_SCRATCH(scratch);
    const uint32_t *ids = km_iota(&scratch, count);
    posterior_job job = {scorer, square, gram};
    job.variances = variances;
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    return km_visit_patches(scorer, gram, ids, count, vary_patch, &job);
}

/* One draw of the landmarks serves all the points. The rest is drawn a batch at a time, given the nearest of what has
 * been drawn already, so that a draw is continuous from patch to patch. */
typedef struct {
    posterior_job of;
    const km_gram *among;
    km_random *random; /* or NULL for unit vectors in place of normals */
    size_t samples;
    double *landmark_normals;
    double *rests, *draws; /* for each point */
    km_selection drawn;    /* so far; the batches follow on in its array */
} drawing;

enum { GIVEN = 128 };

/* For the independent variables from `first` on. `normals` is zeroed. */
static void draw_normals(const drawing *job, size_t first, size_t count, double *normals)
{
    for (size_t k = 0; k < count; k++)
        if (!job->random)
            normals[k * job->samples + first + k] = 1;
        else
            for (size_t s = 0; s < job->samples; s++)
                normals[k * job->samples + s] = km_random_normal(job->random);
}

/* The batch, after the drawn points that are most like it. */
static km_status join_drawn(km_arena *arena, const drawing *job, km_selection batch, km_selection *joined)
{
    const size_t given = km_min(GIVEN, job->drawn.count);
    km_keyed *ranked = km_alloc_raw(arena, job->drawn.count, sizeof *ranked);
    *joined = (km_selection){given + batch.count, km_alloc_raw(arena, given + batch.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(km_gram_context(job->among), arena));
    KM_TRY(km_rank_by_correlation(job->among, job->drawn, batch, ranked));
    km_select(ranked, job->drawn.count, given);
    for (size_t k = 0; k < joined->count; k++)
        joined->rows[k] = k < given ? job->drawn.rows[ranked[k].item] : batch.rows[k - given];
    return KM_OK;
}

/* The given points were drawn under other lists, and so fit this covariance only nearly. A little noise on them keeps
 * the misfit from being magnified. */
static km_status draw_batch(drawing *job, const km_factor *factor, const uint32_t *rows, km_selection batch)
{
    const double misfit = 1e-4, rounding = 1e-13;
    KM_SCRATCH(scratch);
    km_context *ctx = factor->processor.ctx;
    km_selection joined;
    covariance_parts parts;
    KM_TRY(join_drawn(&scratch, job, batch, &joined));
    KM_TRY(find_parts(&scratch, &job->of, factor, rows, joined, &parts));
    const size_t m = joined.count, given = m - batch.count, samples = job->samples,
                 r = job->of.scorer->patches.landmarks;
    double *covariance = km_alloc_raw(&scratch, m, m * sizeof *covariance),
           *values = km_alloc(&scratch, m, samples * sizeof *values), *fresh = values + given * samples;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_gram_block(job->among, joined.rows, m, joined.rows, m, covariance, m));
    const double least =
        rounding * (double)factor->count * fabs(covariance[cblas_idamax((int)m, covariance, (int)m + 1) * (m + 1)]);
    KM_TRY(km_syrk(ctx, -1, km_transposed(km_dense(parts.explained, factor->count, m)), 1, covariance, m));
    for (size_t k = 0; k < m; k++)
        covariance[k * m + k] += (k < given ? misfit * fabs(covariance[k * m + k]) : 0) + least + DBL_MIN;
    size_t failed_row = 0;
    KM_TRY(km_cholesky(ctx, covariance, m, &failed_row));
    if (failed_row)
        return km_fail(ctx, KM_ENUMERIC, "--samples: the covariance is not positive definite; check the kernel");
    const km_operand u = km_dense(covariance, m, m);
    for (size_t k = 0; k < given; k++)
        memcpy(values + k * samples, job->rests + joined.rows[k] * samples, samples * sizeof *values);
    if (given)
        KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, km_transposed(km_submatrix(u, 0, 0, given, given)), values, samples,
                             samples));
    draw_normals(job, r + job->drawn.count, batch.count, fresh);
    KM_TRY(km_triangular(ctx, KM_TRIANGLE_TIMES, km_transposed(u), values, samples, samples));
    for (size_t k = 0; k < batch.count; k++)
        memcpy(job->rests + batch.rows[k] * samples, fresh + k * samples, samples * sizeof *values);
    KM_TRY(km_gemm(ctx, 1, km_transposed(km_submatrix(km_dense(parts.doubt, r, m), 0, given, r, batch.count)),
                   km_dense(job->landmark_normals, r, samples), 1, fresh, samples));
    for (size_t k = 0; k < batch.count; k++)
        memcpy(job->draws + batch.rows[k] * samples, fresh + k * samples, samples * sizeof *values);
    job->drawn.count += batch.count;
    return KM_OK;
}

km_status km_patch_draw(const km_scorer *scorer, const km_gram *square, const km_gram *gram, const km_gram *among,
                        km_random *random, size_t samples, double *draws)
{
    KM_SCRATCH(scratch);
    const size_t count = km_gram_points(among, KM_LEFT)->count, r = scorer->patches.landmarks;
    const uint32_t *ids = km_iota(&scratch, count);
    km_patch_order order;
    drawing job = {{scorer, square, gram},
                   among,
                   random,
                   samples,
                   .landmark_normals = km_alloc(&scratch, r, samples * sizeof(double)),
                   .rests = km_alloc_raw(&scratch, count, samples * sizeof(double))};
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    KM_TRY(km_sort_into_patches(&scratch, scorer, gram, ids, count, &order));
    job.draws = draws;
    job.drawn.rows = order.ids;
    draw_normals(&job, 0, r, job.landmark_normals);
    for (size_t p = 0; p < scorer->patches.count; p++) {
        KM_SCRATCH(of_patch);
        const size_t last = order.starts[p + 1];
        const uint32_t *rows = NULL;
        km_factor factor;
        if (order.starts[p] == last)
            continue;
        KM_TRY(km_factor_list(&of_patch, scorer, square, km_patch_list(&scorer->patches, p), &factor, &rows));
        for (size_t first = order.starts[p]; first < last; first += AT_ONCE)
            KM_TRY(draw_batch(&job, &factor, rows, (km_selection){km_min(AT_ONCE, last - first), order.ids + first}));
    }
    return KM_OK;
}

/* A draw is linear in its normals. From unit vectors it gives that map, whose square is the covariance. */
km_status km_patch_covariance(const km_scorer *scorer, const km_gram *square, const km_gram *gram, const km_gram *among,
                              double *covariance)
{
    KM_SCRATCH(scratch);
    const size_t count = km_gram_points(among, KM_LEFT)->count, normals = scorer->patches.landmarks + count;
    double *map = km_alloc_raw(&scratch, count, normals * sizeof *map);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    KM_TRY(km_patch_draw(scorer, square, gram, among, NULL, normals, map));
    return km_syrk(km_gram_context(gram), 1, km_dense(map, count, normals), 0, covariance, count);
}
