/* An account of what a learned kernel attends to. */
#include "auto/learned/objective.h"

#include <math.h>

/* parts[k] = feature k's part in the mean distance between each row and the next: of l1 in u, and of its square in v.
 * Returns the mean of 1 - k, which is the variance that the term gives a function over the rows. */
static double split_distance(const km_learned_kernel *kernel, km_term term, size_t n, const float *warped,
                             const float *embedded, double *parts)
{
    const size_t d = kernel->knots.count;
    const float *matrix = term == KM_METRIC_TERM ? kernel->theta.matrix : NULL;
    double variance = 0;
    for (size_t i = 1; i < n; i++) {
        double distance = 0;
        for (size_t k = 0, at = i * d; k < d; k++, at++) {
            const double step = fabsf(warped[at] - warped[at - d]), moved = fabsf(embedded[at] - embedded[at - d]);
            parts[k] += term == KM_WARP_TERM ? step : step * step;
            distance += term == KM_WARP_TERM ? moved : 5 * moved * moved;
        }
        const double r = term == KM_WARP_TERM ? distance : sqrt(distance);
        variance += (1 - exp(-r) * (term == KM_WARP_TERM ? 1 : 1 + r + r * r / 3)) / (double)(n - 1);
    }
    for (size_t k = 0; matrix && k < d; k++) {
        double stretch = 0;
        for (size_t j = 0; j < d; j++)
            stretch += pow((double)matrix[k * d + j] + (j == k), 2);
        parts[k] *= stretch;
    }
    return variance;
}

static void normalise(double *shares, size_t count)
{
    double total = 0;
    for (size_t k = 0; k < count; k++)
        total += shares[k];
    for (size_t k = 0; k < count && total > 0; k++)
        shares[k] /= total;
}

km_status km_metric_relevance(km_arena *arena, const km_learned_kernel *kernel, km_relevance *relevance)
{
    enum { SAMPLE = 1000 };
    KM_SCRATCH(scratch);
    const km_knots *knots = &kernel->knots;
    const size_t d = knots->count, n = kernel->examples->points->count;
    const km_selection sample = {km_min(n, SAMPLE), km_iota(&scratch, n)};
    float *rises = km_alloc(&scratch, knots->starts[d], sizeof(float)),
          *heights = km_alloc(&scratch, knots->starts[d] + 1, sizeof(float));
    float *warped = km_alloc(&scratch, sample.count, d * sizeof(float)),
          *mixed = km_alloc(&scratch, sample.count, d * sizeof(float));
    double *parts = km_alloc(&scratch, KM_EMBEDDED_TERMS, d * sizeof *parts);
    km_located located;
    *relevance = (km_relevance){.columns = km_alloc(arena, knots->column_count, sizeof(double)),
                                .rank_share = 1 / (1 + expf(-kernel->theta.blends[KM_METRIC_TERM]))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(kernel->ctx);
    km_shuffle(&(km_random){0}, sample.rows, n);
    KM_TRY(km_metric_locate(&scratch, kernel, sample, &located));
    for (km_term term = 0; term < KM_EMBEDDED_TERMS; term++, parts += d) {
        km_term_warps(kernel, term, rises, heights);
        float *embedded = km_is_mixed(kernel, term) ? mixed : warped;
        KM_TRY(km_embed_located(kernel, term, heights, &located, warped, embedded));
        relevance->terms[term] =
            expf(kernel->theta.amplitudes[term]) * split_distance(kernel, term, sample.count, warped, embedded, parts);
        normalise(parts, d);
        for (size_t k = 0; k < d; k++)
            relevance->columns[knots->columns[k]] += relevance->terms[term] * parts[k];
    }
    for (size_t k = 0; k < d; k++)
        if (knots->codes[k])
            for (km_term term = 0; term < KM_EMBEDDED_TERMS; term++)
                relevance->columns[knots->columns[k]] -=
                    expf(kernel->theta.amplitudes[term]) *
                    expm1f(-km_code_distance(kernel, term, (size_t)(knots->codes[k] - knots->coded)));
    relevance->terms[KM_PLAIN_TERM] =
        kernel->gamma > 0 ? -expm1(-0.5) * expf(kernel->theta.amplitudes[KM_PLAIN_TERM]) : 0;
    normalise(relevance->terms, KM_TERMS);
    normalise(relevance->columns, knots->column_count);
    return KM_OK;
}
