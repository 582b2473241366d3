#include "methods/neighbours/sieve.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    double distance; /* first, for km_compare_doubles */
    size_t leaf;
} visit;

struct km_sieve {
    const km_sketched *points;
    size_t queries;
    const visit *next, *end;
    float probes[KM_MAX_SKETCH][KM_LEAF], bounds[KM_LEAF][KM_LEAF]; /* a column for each query */
    double offsets[KM_LEAF];
};

static void order_visits(const km_sketched *points, size_t query_leaf, visit *visits, size_t count)
{
    const size_t width = points->projection.width;
    const float *own = points->queries.centres + query_leaf * width;
    for (size_t leaf = 0; leaf < count; leaf++) {
        const float *centre = points->stored.centres + leaf * width;
        float distance = 0;
#pragma omp simd reduction(+ : distance)
        for (size_t k = 0; k < width - 1; k++)
            distance += (centre[k] - own[k]) * (centre[k] - own[k]);
        visits[leaf] = (visit){distance, leaf};
    }
    qsort(visits, count, sizeof *visits, km_compare_doubles);
}

km_sieve *km_sieve_start(km_arena *arena, const km_sketched *points, size_t query_leaf)
{
    const size_t leaves = km_pieces(points->stored.count, KM_LEAF), first = query_leaf * KM_LEAF;
    km_sieve *sieve = km_alloc(arena, 1, sizeof *sieve);
    visit *visits = km_alloc_raw(arena, leaves, sizeof *visits);
    if (!sieve || !visits)
        return NULL;
    order_visits(points, query_leaf, visits, leaves);
    sieve->points = points;
    sieve->queries = km_min(KM_LEAF, points->queries.count - first);
    sieve->next = visits;
    sieve->end = visits + leaves;
    for (size_t j = 0; j < sieve->queries; j++)
        sieve->offsets[j] =
            km_write_probe(&points->projection, points->queries.sketches + (first + j) * points->projection.width,
                           &sieve->probes[0][j], KM_LEAF);
    return sieve;
}

static size_t sift_leaf(km_sieve *sieve, size_t leaf, const float *cutoffs, uint32_t *places)
{
    const km_leaves *stored = &sieve->points->stored;
    const size_t width = sieve->points->projection.width, first = leaf * KM_LEAF,
                 count = km_min(KM_LEAF, stored->count - first);
    size_t found = 0;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, (int)sieve->queries, (int)width, 1,
                stored->sketches + first * width, (int)width, sieve->probes[0], KM_LEAF, 0, sieve->bounds[0], KM_LEAF);
    for (size_t i = 0; i < count; i++) {
        int passes = 0;
#pragma omp simd reduction(| : passes)
        for (size_t j = 0; j < KM_LEAF; j++)
            passes |= sieve->bounds[i][j] <= cutoffs[j];
        places[found] = stored->places[first + i];
        found += (size_t)passes;
    }
    return found;
}

size_t km_sieve_next(km_sieve *sieve, const double *squared_radii, uint32_t *places)
{
    const double scale = sieve->points->projection.scale;
    float cutoffs[KM_LEAF];
    size_t found = 0;
    for (size_t j = 0; j < KM_LEAF; j++)
        cutoffs[j] = j < sieve->queries
                         ? nextafterf((float)(scale * scale * squared_radii[j] - sieve->offsets[j]), INFINITY)
                         : -INFINITY;
    while (found < KM_MOST_SIFTED - KM_LEAF && sieve->next < sieve->end)
        found += sift_leaf(sieve, sieve->next++->leaf, cutoffs, places + found);
    return found;
}
