#include "validate/folds.h"

#include "points/folds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void km_count_labels(const km_examples *examples, size_t counts[KM_MAX_CLASSES])
{
    const km_targets *targets = &examples->targets;
    for (size_t k = 0; k < examples->points->count * targets->columns; k++)
        counts[k % targets->columns] += targets->values[k] > 0;
}

/* What folds spread evenly: each row's class, or its rarest label. *count is 0 for values. */
static const uint32_t *strata_of(km_arena *arena, const km_examples *examples, size_t *count)
{
    const km_targets *targets = &examples->targets;
    const uint32_t labels = (uint32_t)targets->columns;
    *count = targets->multilabel ? labels + 1 : targets->class_count;
    if (!targets->multilabel)
        return targets->classes;
    size_t counts[KM_MAX_CLASSES] = {0};
    uint32_t *rarest = km_alloc_raw(arena, examples->points->count, sizeof *rarest);
    km_count_labels(examples, counts);
    for (size_t i = 0; rarest && i < examples->points->count; i++) {
        rarest[i] = labels; /* the stratum of rows with no label */
        for (uint32_t label = 0; label < labels; label++)
            if (targets->values[i * labels + label] > 0 && (rarest[i] == labels || counts[label] < counts[rarest[i]]))
                rarest[i] = label;
    }
    return rarest;
}

/* Cuts the rows into *folds + 1 periods of about equal size, numbered from the latest. The earliest is KM_NONE. Rows of
 * one time stay together, which may lower *folds. */
static uint32_t *assign_periods(km_arena *arena, size_t rows, const uint32_t *times, size_t *folds)
{
    size_t span = 0;
    for (size_t i = 0; i < rows; i++)
        span = km_max(span, times[i] + 1);
    uint32_t *fold = km_iota(arena, rows);
    const km_buckets moments = fold ? km_sort_by_key(arena, fold, rows, times, span) : (km_buckets){0};
    if (!moments.starts || arena->failed)
        return NULL;
    size_t period = 0;
    for (size_t t = span, later = 0, ended = 0; t--;) { /* a period ends once it has its share of what was left */
        const size_t first = moments.starts[t], end = moments.starts[t + 1];
        if (first < end && later > ended && period < *folds &&
            (!first || (later - ended) * (*folds + 1 - period) >= rows - ended)) {
            period++;
            ended = later;
        }
        for (size_t k = first; k < end; k++, later++)
            fold[moments.rows[k]] = (uint32_t)period;
    }
    for (size_t i = 0; i < rows; i++)
        fold[i] = fold[i] == period ? KM_NONE : fold[i];
    *folds = period;
    return fold;
}
/* Under leave-one-out, a class needs only a second row. */
static void warn_of_small_classes(km_context *ctx, const km_examples *examples, size_t folds, size_t units)
{
    const km_targets *targets = &examples->targets;
    const size_t needed = folds == units ? 2 : km_min(folds, KM_DEFAULT_FOLDS);
    size_t sizes[KM_MAX_CLASSES] = {0}, small = 0, first = 0;
    char others[KM_STAGE_SIZE] = "";
    if (!targets->class_count)
        return;
    for (size_t i = 0; i < examples->points->count; i++)
        sizes[targets->classes[i]]++;
    for (size_t c = targets->class_count; c--;)
        if (sizes[c] < needed) {
            small++;
            first = c;
        }
    if (small > 1)
        snprintf(others, sizeof others, " (so do %zu more)", small - 1);
    if (small)
        km_warn(ctx,
                "class \"%.60s\" has %zu row%s, fewer than the %zu folds%s, so the score says little of it; get more "
                "rows, or merge rare classes",
                examples->schema->classes.names[first], sizes[first], sizes[first] == 1 ? "" : "s", folds, others);
}

size_t km_count_folds(size_t rows, size_t enough)
{
    enum { AMPLE_ROWS = 4000, MOST_FOLDS = 20 };
    return km_min(km_max(rows / km_max(enough, AMPLE_ROWS), KM_DEFAULT_FOLDS), MOST_FOLDS);
}

km_status km_make_folds(km_context *ctx, km_arena *arena, const km_examples *examples, size_t wanted, uint64_t seed,
                        km_folds *folds)
{
    const size_t n = examples->points->count, units = examples->groups ? examples->group_count : n;
    const char *unit = examples->groups ? "group" : "row";
    km_random random = km_random_start(seed, 0);
    size_t stratum_count = 0;
    const bool asked = wanted != KM_UNSET;
    wanted = wanted == KM_UNSET ? KM_DEFAULT_FOLDS : wanted;
    if (units < 2)
        return km_fail(ctx, KM_EDATA, "cross-validation needs two %ss or more", unit);
    if (wanted > units && wanted != KM_LEAVE_ONE_OUT && examples->times)
        km_warn(ctx, "there are more folds than the %zu rows, so fewer are used", units);
    else if (wanted > units && wanted != KM_LEAVE_ONE_OUT)
        km_warn(ctx, "there are more folds than the %zu %ss, so each %s is left out in turn", units, unit, unit);
    km_folds all = {.count = km_min(wanted, units), .forward = examples->times};
    if (asked || examples->targets.class_count == 2)
        warn_of_small_classes(ctx, examples, all.count, units);
    const uint32_t *strata = strata_of(arena, examples, &stratum_count);
    const km_selection rows = {n, km_iota(arena, n)};
    KM_TRY(km_arena_check(ctx, arena));
    if (examples->times)
        all.fold_of = assign_periods(arena, n, examples->times, &all.count);
    else if (examples->groups)
        all.fold_of = km_assign_groups(arena, &random, n, strata, examples->groups, units, all.count);
    else
        all.fold_of = km_assign_folds(arena, &random, n, strata, stratum_count, all.count);
    KM_TRY(km_arena_check(ctx, arena));
    if (!all.count)
        return km_fail(ctx, KM_EDATA, "--time: every row has the same time, so none is later");
    *folds = km_folds_on(arena, &all, rows);
    return km_arena_check(ctx, arena);
}

km_folds km_folds_on(km_arena *arena, const km_folds *folds, km_selection rows)
{
    km_folds part = {folds->count, folds->fold_of, folds->forward, rows};
    uint32_t *scored = km_alloc_raw(arena, rows.count, sizeof *scored);
    for (size_t i = 0; scored && i < rows.count; i++)
        if (folds->fold_of[rows.rows[i]] < folds->count)
            scored[part.scored.count++] = rows.rows[i];
    const km_buckets by_fold = km_sort_by_key(arena, scored, part.scored.count, folds->fold_of, folds->count);
    part.scored.rows = by_fold.rows;
    part.starts = by_fold.starts;
    part.dealt = folds->count;
    return part;
}

km_folds km_first_folds(const km_folds *folds, size_t enough)
{
    km_folds first = *folds;
    while (first.count > 1 && first.starts[first.count - 1] >= enough)
        first.count--;
    first.scored.count = first.starts[first.count];
    return first;
}

km_selection km_training_rows(km_arena *arena, const km_folds *folds, size_t fold)
{
    km_selection training = {0, km_alloc_raw(arena, folds->rows.count, sizeof(uint32_t))};
    for (size_t i = 0; training.rows && i < folds->rows.count; i++) {
        const uint32_t row = folds->rows.rows[i];
        if (folds->forward ? folds->fold_of[row] > fold : folds->fold_of[row] != fold)
            training.rows[training.count++] = row;
    }
    return training;
}

/* Marks every so many rows, in a shuffled order that keeps each stratum together. Copies follow the last of them. */
static void choose_rows(km_arena *arena, const km_examples *all, km_random *random, double fraction, bool *held)
{
    const size_t n = all->points->count;
    size_t stratum_count = 0;
    const uint32_t *strata = strata_of(arena, all, &stratum_count);
    uint32_t *order = km_iota(arena, n);
    if (order)
        km_shuffle(random, order, n);
    if (order && strata && stratum_count)
        order = km_sort_by_key(arena, order, n, strata, stratum_count).rows;
    for (size_t i = 0; i < n && order && !arena->failed; i++)
        held[order[i]] = round((double)(i + 1) * fraction) > round((double)i * fraction);
    bool *held_groups = km_alloc(arena, all->group_count, sizeof *held_groups);
    for (size_t i = 0; i < n && all->groups && !arena->failed; i++)
        held_groups[all->groups[i]] = held[i];
    for (size_t i = 0; i < n && all->groups && !arena->failed; i++)
        held[i] = held_groups[all->groups[i]];
}

/* Marks whole groups at random, or the latest times, until that would overshoot by more than it falls short. */
static void choose_blocks(km_arena *arena, const km_examples *all, km_random *random, double fraction, bool *held)
{
    const size_t n = all->points->count;
    const uint32_t *keys = all->times ? all->times : all->groups, *rows = km_iota(arena, n);
    uint32_t *order = km_iota(arena, n);
    const km_buckets blocks = rows ? km_sort_by_key(arena, rows, n, keys, n) : (km_buckets){0};
    if (!blocks.rows || arena->failed)
        return;
    if (!all->times)
        km_shuffle(random, order, n);
    for (size_t b = n, taken = 0; b--;) {
        const size_t first = blocks.starts[order[b]], end = blocks.starts[order[b] + 1];
        if (taken && (double)taken + (double)(end - first) / 2 > fraction * (double)n)
            return;
        for (size_t k = first; k < end; k++, taken++)
            held[blocks.rows[k]] = true;
    }
}

km_status km_split_holdout(km_context *ctx, km_arena *arena, const km_examples *examples, double fraction,
                           uint64_t seed, km_selection sides[2])
{
    const size_t n = examples->points->count;
    km_random random = km_random_start(seed, ~UINT64_C(0));
    bool *held = km_alloc(arena, n, sizeof *held);
    for (size_t side = 0; side < 2; side++)
        sides[side] = (km_selection){0, km_alloc(arena, n, sizeof(uint32_t))};
    if (examples->schema->precomputed)
        return km_fail(ctx, KM_EOPTION, "--holdout takes no precomputed kernel; use --cv");
    KM_TRY(km_arena_check(ctx, arena));
    const bool in_blocks = examples->times || (examples->groups && !examples->groups_are_copies);
    (in_blocks ? choose_blocks : choose_rows)(arena, examples, &random, fraction, held);
    KM_TRY(km_arena_check(ctx, arena));
    for (uint32_t i = 0; i < n; i++)
        sides[held[i]].rows[sides[held[i]].count++] = i;
    if (sides[0].count < 2 || !sides[1].count)
        return km_fail(ctx, KM_EDATA, "--holdout %g leaves %zu row%s to fit and %zu to score", fraction, sides[0].count,
                       sides[0].count == 1 ? "" : "s", sides[1].count);
    return KM_OK;
}
