#include "solve/qp/active.h"

#include "gram/working_block.h"

#include <math.h>
#include <string.h>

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

static void drop_columns(km_active *active)
{
    active->columns = NULL;
    active->mirror = NULL;
    km_arena_free(&active->column_memory);
}

static void activate_all(km_active *active)
{
    active->count = active->problem->points;
    active->generation_count = 0;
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
    active->f = km_alloc(arena, n, sizeof *active->f);
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        active->base[index_set] = km_alloc_raw(arena, n, sizeof(double));
    KM_TRY(km_arena_check(km_gram_context(problem->gram), arena));
    activate_all(active);
    return KM_OK;
}

void km_active_end(km_active *active)
{
    km_arena_free(&active->column_memory);
    km_arena_free(&active->history);
}

/* The operator's numbers for the listed points; NULL lists the first `count`. */
static const uint32_t *ids_of(km_arena *arena, const km_dual *problem, const uint32_t *points, size_t count)
{
    uint32_t *ids = points ? km_alloc_raw(arena, count, sizeof *ids) : NULL;
    if (ids)
        for (size_t i = 0; i < count; i++)
            ids[i] = problem->rows[points[i]];
    return points ? ids : problem->rows;
}

/* The `count` columns of a product: a cache's, or else prepared ones, or else those of these ids. */
typedef struct {
    km_cache *cache;
    const km_columns *prepared;
    const uint32_t *ids;
    km_precision precision;
    size_t count;
} product_columns;

/* sums += the listed points' rows, weighted. Each rank takes the same points every time, and so keeps only their rows.
 */
static km_status add_rows(const km_dual *problem, product_columns to, const uint32_t *points, const double *weights,
                          size_t count, double *sums)
{
    KM_SCRATCH(scratch);
    const km_ranks *ranks = problem->limits.ranks;
    uint32_t *local_rows = km_alloc_raw(&scratch, count, sizeof *local_rows);
    double *local_weights = km_alloc_raw(&scratch, count, sizeof *local_weights);
    double *local_sums = ranks ? km_alloc(&scratch, to.count, sizeof *local_sums) : sums;
    size_t found = 0;
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    for (size_t r = 0; r < count; r++) {
        local_rows[found] = to.cache ? points[r] : problem->rows[points[r]];
        local_weights[found] = weights[r];
        found += km_is_mine(ranks, points[r]);
    }
    if (to.cache)
        KM_TRY(km_cache_apply(to.cache, local_rows, local_weights, found, local_sums));
    else if (to.prepared)
        KM_TRY(km_columns_product(to.prepared, local_rows, local_weights, found, local_sums));
    else
        KM_TRY(km_gram_product(problem->gram, to.precision, local_rows, local_weights, found, to.ids, to.count,
                               local_sums));
    KM_TRY(km_sum(ranks, local_sums, to.count));
    if (ranks)
        for (size_t j = 0; j < to.count; j++)
            sums[j] += local_sums[j];
    return KM_OK;
}

km_status km_dual_product(const km_dual *problem, km_precision precision, const uint32_t *points, const double *weights,
                          size_t count, const uint32_t *targets, size_t target_count, double *sums)
{
    KM_SCRATCH(scratch);
    if (!count)
        return KM_OK;
    double *found = km_alloc(&scratch, target_count, sizeof *found);
    const product_columns to = {.ids = ids_of(&scratch, problem, targets, target_count), precision, target_count};
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    KM_TRY(add_rows(problem, to, points, weights, count, found));
    for (size_t k = 0; k < target_count; k++)
        sums[targets ? targets[k] : k] += found[k];
    return KM_OK;
}

static km_status prepare_columns(km_active *active)
{
    KM_SCRATCH(scratch);
    const km_dual *problem = active->problem;
    const uint32_t *ids = ids_of(&scratch, problem, active->generation_count ? active->order : NULL, active->count);
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    if (problem->limits.ranks || !km_worth_mirroring(problem->gram, active->count))
        return km_columns_prepare(&active->column_memory, problem->gram, active->precision, ids, active->count,
                                  &active->columns);
    return km_mirror_create(&active->column_memory, problem->gram, active->precision, ids,
                            (km_scores){active->count, active->index_sets, active->f, active->base}, &active->mirror);
}

static km_status update_mirror(const km_active *active, const uint32_t *points, const double *changes, size_t count)
{
    uint32_t rows[KM_MAX_WORKING_SET], slots[KM_MAX_WORKING_SET];
    for (size_t r = 0; r < count; r++) {
        rows[r] = active->problem->rows[points[r]];
        slots[r] = active->slots[points[r]];
    }
    return km_mirror_update(active->mirror, rows, changes, slots, count);
}

km_status km_active_update(km_active *active, const uint32_t *points, const double *changes, size_t count)
{
    for (size_t r = 0; r < count; r++)
        active->path += changes[r] * changes[r];
    if (!active->cache && !active->columns && !active->mirror)
        KM_TRY(prepare_columns(active));
    if (active->mirror)
        return update_mirror(active, points, changes, count);
    const product_columns to = {active->cache, active->columns, .count = active->count};
    return add_rows(active->problem, to, points, changes, count, active->f);
}

km_status km_active_refresh(const km_active *active, const uint32_t *variables, size_t count)
{
    uint32_t slots[KM_MAX_WORKING_SET];
    if (!active->mirror)
        return KM_OK;
    for (size_t k = 0; k < count; k++)
        slots[k] = active->slots[variables[k] % active->problem->points];
    return km_mirror_refresh(active->mirror, slots, count);
}

static bool stays(const km_active *active, const double *thresholds, size_t slot)
{
    bool kept = false;
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        kept |= km_active_score(active, index_set, slot) >= thresholds[index_set];
    return kept;
}

/* Shrinking a mirror costs as much as many rounds. So `f` is fetched only if a sample shows that half would leave. */
static km_status refresh_if_many_leave(const km_active *active, const double *thresholds, bool *refreshed)
{
    enum { SAMPLE = 512 };
    uint32_t slots[SAMPLE];
    size_t kept = 0;
    for (size_t k = 0; k < SAMPLE; k++)
        slots[k] = (uint32_t)(k * active->count / SAMPLE);
    KM_TRY(km_mirror_refresh(active->mirror, slots, SAMPLE));
    for (size_t k = 0; k < SAMPLE; k++)
        kept += stays(active, thresholds, slots[k]);
    *refreshed = 2 * kept < SAMPLE;
    return *refreshed ? km_mirror_refresh(active->mirror, NULL, 0) : KM_OK;
}

km_status km_active_shrink(km_active *active, const double *thresholds)
{
    const km_dual *problem = active->problem;
    size_t kept = 0;
    bool current = !active->mirror;
    if (active->mirror)
        KM_TRY(refresh_if_many_leave(active, thresholds, &current));
    if (!current)
        return KM_OK;
    for (size_t slot = 0; slot < active->count; slot++)
        kept += stays(active, thresholds, slot);
    if (4 * kept > 3 * active->count || active->generation_count == KM_MAX_GENERATIONS)
        return KM_OK;
    drop_columns(active);
    KM_SCRATCH(scratch);
    uint32_t *leaving = km_alloc_raw(&scratch, active->count - kept, sizeof *leaving);
    const km_generation generation = {kept, active->count, km_alloc_raw(&active->history, kept, sizeof(uint32_t)),
                                      km_alloc_raw(&active->history, kept, sizeof(double))};
    if (scratch.failed || active->history.failed)
        return km_out_of_memory(km_gram_context(problem->gram));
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
    return KM_OK;
}

km_status km_active_restore(km_active *active)
{
    const km_dual *problem = active->problem;
    if (active->mirror)
        KM_TRY(km_mirror_refresh(active->mirror, NULL, 0));
    drop_columns(active);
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
