#include "auto/wild_targets.h"

#include "auto/additive.h"

#include <stdlib.h>

enum { FEWEST_ROWS = 30 };

/* The distance from the median past which values are wild; or infinity.
 *
 * In a tail that falls as a power, k times the gap between the logarithms of the kth and the next largest distance is
 * exponential, with one mean for all k (Hill 1975). A gap is wild if it is wide, and far past the mean of those after
 * it. So a heavy tail, whose gaps are all wide, has none. */
static double find_limit(const double *rising, size_t n)
{
    enum { ROWS_PER_WILD = 50, GAPS = 20 };
    const double least_ratio = 4, most_means = 9;
    for (size_t k = km_max(n / ROWS_PER_WILD, 1); k; k--) {
        const double *farthest_tame = rising + n - k - 1, gap = log(farthest_tame[1] / farthest_tame[0]);
        const size_t gaps = km_min(GAPS, (n - k) / 2);
        double mean = 0;
        for (size_t j = 1; j <= gaps && gap > log(least_ratio); j++)
            mean += (double)(k + j) * log(*(farthest_tame - j + 1) / *(farthest_tame - j)) / (double)gaps;
        if (gap > log(least_ratio) && (double)k * gap > most_means * mean && isfinite(gap))
            return *farthest_tame;
    }
    return INFINITY;
}

/* Sets 1 in `wild` for each row that is so in this column of the target, and returns how many those are. */
static size_t mark_wild(const km_targets *targets, size_t n, size_t column, double *work, uint32_t *wild)
{
    const double *values = targets->values + column;
    size_t count = 0, present = 0;
    for (size_t i = 0; i < n; i++)
        if (!isnan(values[i * targets->columns]))
            work[present++] = values[i * targets->columns];
    if (present < FEWEST_ROWS)
        return 0;
    qsort(work, present, sizeof *work, km_compare_doubles);
    const double median = work[present / 2];
    for (size_t i = 0; i < present; i++)
        work[i] = fabs(work[i] - median);
    qsort(work, present, sizeof *work, km_compare_doubles);
    const double limit = find_limit(work, present);
    for (size_t i = 0; i < n; i++)
        count += wild[i] = fabs(values[i * targets->columns] - median) > limit;
    return count;
}

/* Each half of the rows has half the wild ones, and learns to tell them. They are signal if the other half's then
 * mostly rank near the top. */
static km_status are_signal(km_context *ctx, const km_examples *examples, const uint32_t *wild, size_t count,
                            bool *signal)
{
    enum { PIECES = 32 };
    const double near_top = 0.05;
    KM_SCRATCH(scratch);
    const size_t n = examples->points->count;
    km_examples telling = *examples;
    km_selection halves[2] = {{0, km_iota(&scratch, n)}, {0, km_iota(&scratch, n)}};
    double *outputs = km_alloc(&scratch, n, sizeof *outputs);
    size_t dealt[2] = {0}, found = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    telling.targets = (km_targets){.class_count = 2, .classes = (uint32_t *)wild};
    for (uint32_t i = 0; i < n; i++) {
        km_selection *half = &halves[dealt[wild[i]]++ % 2];
        half->rows[half->count++] = i;
    }
    for (size_t side = 0; side < 2; side++) {
        const km_selection other = halves[!side];
        const km_task task = {ctx, .targets = &telling.targets, .rows = halves[side].rows, .count = halves[side].count,
                              .budget = KM_UNLIMITED};
        km_knots knots;
        KM_TRY(km_place_knots(ctx, &scratch, &telling, halves[side], PIECES, &knots));
        KM_TRY(km_fit_additive(&scratch, &task, &telling, &knots, outputs, NULL));
        for (const uint32_t *row = other.rows; row < other.rows + other.count; row++) {
            size_t above = 0;
            for (size_t j = 0; j < other.count && wild[*row]; j++)
                above += !wild[other.rows[j]] && outputs[other.rows[j]] >= outputs[*row];
            found += wild[*row] && (double)above < near_top * (double)other.count;
        }
    }
    *signal = 2 * found > count;
    return KM_OK;
}

static km_status drop_rows(km_context *ctx, km_arena *arena, size_t column, const uint32_t *wild, km_examples *examples)
{
    KM_SCRATCH(scratch);
    const km_examples all = *examples;
    const size_t n = all.points->count;
    km_selection tame = {0, km_iota(&scratch, n)};
    size_t first = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t i = 0; i < n; i++)
        if (!wild[i])
            tame.rows[tame.count++] = i;
    while (!wild[first])
        first++;
    km_note(ctx,
            "%zu row%s no weight, for a \"%.60s\" far from what the other rows suggest, first %g in "
            "row %u",
            n - tame.count, n - tame.count == 1 ? " gets" : "s get", km_target_name(all.schema, column),
            all.targets.values[first * all.targets.columns + column], all.points->origins[first] + 1);
    return km_examples_subset(ctx, arena, &all, tame, examples);
}

km_status km_drop_wild_targets(km_context *ctx, km_arena *arena, km_examples *examples)
{
    KM_SCRATCH(scratch);
    if (km_are_discrete(&examples->targets) || !examples->schema->features || examples->schema->precomputed ||
        examples->spool)
        return KM_OK;
    double *work = km_alloc_raw(&scratch, examples->points->count, sizeof *work);
    uint32_t *wild = km_alloc_raw(&scratch, examples->points->count, sizeof *wild);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t column = 0; column < examples->targets.columns; column++) {
        const size_t count = mark_wild(&examples->targets, examples->points->count, column, work, wild);
        bool signal = false;
        if (count > 1)
            KM_TRY(are_signal(ctx, examples, wild, count, &signal));
        if (count && !signal)
            KM_TRY(drop_rows(ctx, arena, column, wild, examples));
    }
    return KM_OK;
}
