/* A repeated row is a copy if, with its cells drawn independently from those of the distinct rows, it would hardly have
 * come twice. And there are none at all if equal features often go with different targets, which copying cannot do. */
#include "validate/copies.h"

#include "base/random.h"

#include <math.h>

typedef struct {
    const km_examples *examples;
    uint32_t *numbers;     /* for each row, that of the distinct row which it equals */
    km_selection distinct; /* the first row of each */
    bool *disputed;        /* for each distinct row, whether another has its features */
} census;

static km_status take_census(km_context *ctx, km_arena *arena, const km_examples *examples, census *out)
{
    const km_targets *targets = &examples->targets;
    const size_t n = examples->points->count;
    const km_row_buffer buffer = km_row_buffer_for(arena, &examples->points->numbers);
    uint32_t *with_point = km_alloc(arena, n, sizeof *with_point); /* the first distinct row, plus 1 */
    km_dictionary points = {0}, rows = {0};
    *out = (census){examples, km_iota(arena, n), {0, km_iota(arena, n)}, km_alloc(arena, n, sizeof(bool))};
    for (uint32_t i = 0; i < n && !arena->failed; i++) {
        uint64_t print = km_point_fingerprint(examples->points, i, buffer);
        const uint32_t point = km_dictionary_add(arena, &points, &print, sizeof print);
        print = km_mix(print + (targets->class_count ? targets->classes[i] : 0));
        for (size_t t = 0; t < targets->columns && !targets->class_count; t++)
            print = km_mix_real(print, targets->values[i * targets->columns + t]);
        const uint32_t number = out->numbers[i] = km_dictionary_add(arena, &rows, &print, sizeof print);
        if (arena->failed || number < out->distinct.count)
            continue;
        out->distinct.rows[out->distinct.count++] = i;
        if (with_point[point])
            out->disputed[number] = out->disputed[with_point[point] - 1] = true;
        else
            with_point[point] = number + 1;
    }
    return km_arena_check(ctx, arena);
}

/* Multiplies each chance by the share of the distinct rows that have the same value. A measurement is not counted with
 * itself, so that one which no other row has cannot have come twice by chance. */
static km_status multiply_shares(km_context *ctx, const double *values, size_t count, bool measured, double *chances)
{
    KM_SCRATCH(scratch);
    km_dictionary seen = {0};
    uint32_t *numbers = km_iota(&scratch, count), *sizes = km_alloc(&scratch, count, sizeof *sizes);
    for (size_t k = 0; k < count && !scratch.failed; k++) {
        numbers[k] = km_dictionary_add(&scratch, &seen, &values[k], sizeof *values);
        sizes[scratch.failed ? 0 : numbers[k]]++;
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < count; k++)
        chances[k] *= (double)(sizes[numbers[k]] - measured) / (double)(count - measured);
    return KM_OK;
}

/* For each distinct row, how many like it chance would give. */
static km_status find_chances(km_context *ctx, const census *all, double *chances)
{
    enum { MOST_FEATURES = 256 }; /* past which no more are needed to tell */
    KM_SCRATCH(scratch);
    const km_examples *examples = all->examples;
    const km_targets *targets = &examples->targets;
    const km_selection rows = all->distinct;
    double *values = km_alloc_raw(&scratch, rows.count, sizeof *values);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < rows.count; k++) {
        chances[k] = examples->schema->objects || examples->schema->features > MOST_FEATURES ? 0 : (double)rows.count;
        values[k] = targets->class_count ? targets->classes[rows.rows[k]]
                    : targets->columns   ? targets->values[rows.rows[k] * targets->columns]
                                         : 0;
    }
    KM_TRY(multiply_shares(ctx, values, rows.count, !km_are_discrete(targets), chances));
    for (uint32_t f = 0, width = 1; f < km_min(examples->points->numbers.columns, MOST_FEATURES); f += width) {
        const km_column *column = km_column_of_feature(examples->schema, f);
        width = column ? (uint32_t)km_column_width(column) : 1;
        for (size_t k = 0; k < rows.count; k++) {
            values[k] = 0; /* one number for the cell, whatever its features */
            for (uint32_t own = 0; own < width; own++)
                values[k] += (own + 1) * km_matrix_at(&examples->points->numbers, rows.rows[k], f + own);
        }
        KM_TRY(multiply_shares(ctx, values, rows.count, !column || column->role == KM_ROLE_NUMBER, chances));
    }
    return KM_OK;
}

km_status km_group_copies(km_context *ctx, km_arena *arena, km_examples *examples)
{
    enum { FEWEST_DISTINCT = 30, MOST_REPEATS = 20, REPEATS_PER_DISPUTE = 5 };
    const double unlikely = 0.02;
    KM_SCRATCH(scratch);
    const size_t n = examples->points->count;
    census all;
    if (examples->groups || examples->times || examples->schema->precomputed)
        return KM_OK;
    KM_TRY(take_census(ctx, &scratch, examples, &all));
    const size_t distinct = all.distinct.count, repeats = n - distinct;
    size_t disputes = 0;
    for (size_t i = 0; i < n; i++)
        disputes += all.disputed[all.numbers[i]];
    if (repeats <= REPEATS_PER_DISPUTE * disputes || distinct < km_max(FEWEST_DISTINCT, n / MOST_REPEATS))
        return KM_OK;
    double *chances = km_alloc(&scratch, distinct, sizeof *chances);
    uint32_t *groups = km_alloc(arena, n, sizeof *groups), count = 0;
    if (!chances || !groups)
        return km_out_of_memory(ctx);
    KM_TRY(find_chances(ctx, &all, chances));
    for (size_t i = 0; i < n; i++) {
        const uint32_t first = all.distinct.rows[all.numbers[i]];
        groups[i] = first < i && chances[all.numbers[i]] < unlikely ? groups[first] : count++;
    }
    if (2 * (n - count) > repeats) { /* else they are the tail of what chance gives */
        examples->groups = groups;
        examples->group_count = count;
        examples->groups_are_copies = true;
    }
    return KM_OK;
}

km_status km_discount_copies(km_context *ctx, km_arena *arena, km_examples *examples)
{
    KM_SCRATCH(scratch);
    const size_t n = examples->points->count;
    if (!examples->groups_are_copies)
        return KM_OK;
    double *sizes = km_alloc(&scratch, examples->group_count, sizeof *sizes),
           *weights = km_alloc(arena, n, sizeof *weights);
    if (!sizes || !weights)
        return km_out_of_memory(ctx);
    for (size_t i = 0; i < n; i++)
        sizes[examples->groups[i]]++;
    for (size_t i = 0; i < n; i++)
        weights[i] = (examples->targets.weights ? examples->targets.weights[i] : 1) / sizes[examples->groups[i]];
    examples->targets.weights = weights;
    examples->targets.copies = (double)n / (double)examples->group_count;
    return KM_OK;
}
