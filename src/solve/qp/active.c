#include "solve/qp/active.h"

#include <math.h>
#include <string.h>

enum { PADDING = 64 }; /* more than a panel */

uint32_t km_index_set_variable(const km_dual *problem, size_t index_set, uint32_t point)
{
    uint32_t best = KM_NONE;
    for (uint32_t v = point; v < problem->points * problem->copies; v += (uint32_t)problem->points) {
        const bool movable =
            index_set % 2 ? problem->beta[v] > problem->lower[v] : problem->beta[v] < problem->upper[v];
        if (movable && (!problem->segments || problem->segments[v] == index_set / 2) &&
            (best == KM_NONE || km_index_set_sign(index_set) * (problem->linear[v] - problem->linear[best]) < 0))
            best = v;
    }
    return best;
}

void km_active_rescore(km_active *active, uint32_t point)
{
    for (size_t index_set = 0; index_set < active->index_sets; index_set++) {
        const uint32_t v = km_index_set_variable(active->problem, index_set, point);
        active->base[index_set][active->slots[point]] =
            v == KM_NONE ? -(double)INFINITY : -km_index_set_sign(index_set) * active->problem->linear[v];
    }
}

static void activate_all(km_active *active)
{
    active->count = active->problem->points;
    active->generation_count = active->columns.count = 0;
    km_arena_free(&active->history);
    memcpy(active->f, active->problem->f, active->count * sizeof *active->f);
    for (uint32_t point = 0; point < active->count; point++) {
        active->order[point] = active->slots[point] = point;
        km_active_rescore(active, point);
    }
}

km_status km_active_start(km_arena *arena, const km_dual *problem, km_active *active)
{
    const size_t n = problem->points;
    active->problem = problem;
    active->index_sets = problem->segments ? 4 : 2;
    active->order = km_alloc_raw(arena, n, sizeof *active->order);
    active->slots = km_alloc_raw(arena, n, sizeof *active->slots);
    active->f = km_alloc(arena, n + PADDING, sizeof *active->f);
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        active->base[index_set] = km_alloc_raw(arena, n, sizeof(double));
    KM_TRY(km_arena_check(problem->gram->ctx, arena));
    activate_all(active);
    return KM_OK;
}

void km_active_end(km_active *active)
{
    km_arena_free(&active->packing);
    km_arena_free(&active->history);
}

static km_status pack_points(km_arena *arena, const km_dual *problem, km_precision precision, const uint32_t *points,
                             size_t count, km_columns *columns)
{
    uint32_t *ids = km_alloc_raw(arena, count, sizeof *ids);
    KM_TRY(km_arena_check(problem->gram->ctx, arena));
    for (size_t i = 0; i < count; i++)
        ids[i] = problem->rows[points ? points[i] : i];
    return km_gram_pack(arena, problem->gram, precision, ids, count, columns);
}

/* sums += the listed points' rows, weighted, from the cache or else against the columns. Each rank takes the same
 * points every time, and so keeps only their rows. */
static km_status apply_points(const km_dual *problem, km_cache *cache, const km_columns *columns,
                              const uint32_t *points, const double *weights, size_t count, double *sums)
{
    KM_SCRATCH(scratch);
    const km_ranks *ranks = problem->limits.ranks;
    const size_t size = cache ? cache->count : columns->padded;
    uint32_t *own = km_alloc_raw(&scratch, count, sizeof *own);
    double *own_weights = km_alloc_raw(&scratch, count, sizeof *own_weights);
    double *own_sums = ranks ? km_alloc(&scratch, size, sizeof *own_sums) : sums;
    size_t found = 0;
    KM_TRY(km_arena_check(problem->gram->ctx, &scratch));
    for (size_t r = 0; r < count; r++) {
        own[found] = cache ? points[r] : problem->rows[points[r]];
        own_weights[found] = weights[r];
        found += km_is_mine(ranks, points[r]);
    }
    KM_TRY(cache ? km_cache_apply(cache, own, own_weights, found, own_sums)
                 : km_gram_apply(columns, own, own_weights, found, own_sums));
    KM_TRY(km_sum(ranks, own_sums, size));
    for (size_t j = 0; j < size && ranks; j++)
        sums[j] += own_sums[j];
    return KM_OK;
}

km_status km_dual_product(const km_dual *problem, km_precision precision, const uint32_t *points, const double *weights,
                          size_t count, const uint32_t *targets, size_t target_count, double *sums)
{
    KM_SCRATCH(scratch);
    km_columns columns;
    if (!count)
        return KM_OK;
    double *padded = km_alloc(&scratch, target_count + PADDING, sizeof *padded);
    KM_TRY(pack_points(&scratch, problem, precision, targets, target_count, &columns));
    KM_TRY(apply_points(problem, NULL, &columns, points, weights, count, padded));
    for (size_t k = 0; k < target_count; k++)
        sums[targets ? targets[k] : k] += padded[k];
    return KM_OK;
}

km_status km_active_update(km_active *active, const uint32_t *points, const double *changes, size_t count)
{
    for (size_t r = 0; r < count; r++)
        active->path += changes[r] * changes[r];
    if (!active->cache && (!active->columns.count || active->columns.precision != active->precision)) {
        km_arena_free(&active->packing);
        KM_TRY(pack_points(&active->packing, active->problem, active->precision, active->order, active->count,
                           &active->columns));
    }
    return apply_points(active->problem, active->cache, &active->columns, points, changes, count, active->f);
}

static bool stays(const km_active *active, const double *thresholds, size_t slot)
{
    bool kept = false;
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        kept |= km_active_score(active, index_set, slot) >= thresholds[index_set];
    return kept;
}

km_status km_active_shrink(km_active *active, const double *thresholds)
{
    const km_dual *problem = active->problem;
    size_t kept = 0;
    for (size_t slot = 0; slot < active->count; slot++)
        kept += stays(active, thresholds, slot);
    if (4 * kept > 3 * active->count || active->generation_count == KM_MAX_GENERATIONS)
        return KM_OK;
    KM_SCRATCH(scratch);
    uint32_t *leaving = km_alloc_raw(&scratch, active->count - kept, sizeof *leaving);
    const km_generation generation = {kept, active->count, km_alloc_raw(&active->history, kept, sizeof(uint32_t)),
                                      km_alloc_raw(&active->history, kept, sizeof(double))};
    if (scratch.failed || active->history.failed)
        return km_out_of_memory(problem->gram->ctx);
    for (uint32_t slot = 0, to = 0; slot < active->count; slot++) {
        const uint32_t point = active->order[slot];
        if (!stays(active, thresholds, slot)) {
            problem->f[point] = active->f[slot];
            active->slots[point] = KM_NONE;
            leaving[slot - to] = point;
            continue;
        }
        for (size_t index_set = 0; index_set < active->index_sets; index_set++)
            active->base[index_set][to] = active->base[index_set][slot];
        active->f[to] = active->f[slot];
        generation.others[to] = active->order[to] = point;
        generation.then[to] = km_dual_coefficient(problem, point);
        active->slots[point] = to++;
    }
    memcpy(active->order + kept, leaving, (active->count - kept) * sizeof *leaving);
    active->generations[active->generation_count++] = generation;
    active->count = kept;
    active->columns.count = 0;
    return KM_OK;
}

km_status km_active_restore(km_active *active)
{
    const km_dual *problem = active->problem;
    for (size_t slot = 0; slot < active->count; slot++)
        problem->f[active->order[slot]] = active->f[slot];
    for (size_t g = 0; g < active->generation_count; g++) {
        const km_generation old = active->generations[g];
        size_t changed = 0;
        for (size_t k = 0; k < old.first; k++) {
            old.then[changed] = km_dual_coefficient(problem, old.others[k]) - old.then[k];
            old.others[changed] = old.others[k];
            changed += old.then[changed] != 0;
        }
        KM_TRY(km_dual_product(problem, active->precision, old.others, old.then, changed, active->order + old.first,
                               old.last - old.first, problem->f));
    }
    if (active->generation_count)
        activate_all(active);
    return KM_OK;
}
