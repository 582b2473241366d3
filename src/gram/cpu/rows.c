/* Gets left points ready for tiles. Those that the library holds are used where they lie. */
#include "base/parallel.h"
#include "gram/cpu/tile.h"

#include <string.h>

static bool needs_converting(const km_panels *columns, size_t measure)
{
    return !columns->gram->spaces[measure].pairwise && !columns->packed[measure].bits &&
           !columns->gram->sides[KM_LEFT].vectors[measure].values[columns->precision];
}

size_t km_batch_size(const km_panels *columns, size_t unit)
{
    enum { BATCH_NUMBERS = 1 << 18 };
    size_t features = 0;
    for (size_t m = 0; m < columns->gram->program->measure_count; m++)
        features += needs_converting(columns, m) ? columns->gram->spaces[m].feature_count : 0;
    return km_round_up(features ? BATCH_NUMBERS / features + 1 : KM_MAX_ROWS, unit);
}

typedef struct {
    const km_panels *columns;
    size_t measure;
    const uint32_t *rows;
    char *values, *norms;
} conversion;

static km_status convert_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const conversion *job = argument;
    const km_computed *gram = job->columns->gram;
    const km_precision precision = job->columns->precision;
    const km_space *space = &gram->spaces[job->measure];
    const km_vectors *x = &gram->sides[KM_LEFT].vectors[job->measure];
    const size_t size = km_real_size(precision);
    (void)worker;
    for (size_t r = first; r < last; r++)
        memcpy(job->norms + r * size, (const char *)x->norms[precision] + job->rows[r] * size, size);
    return km_space_convert(gram->ctx, space, precision, x, job->rows + first, last - first,
                            job->values + first * space->feature_count * size);
}

km_status km_load_rows(km_arena *arena, const km_panels *columns, const uint32_t *rows, size_t count,
                       km_row_batch *batch)
{
    enum { NUMBERS_PER_JOB = 32768 };
    const km_computed *gram = columns->gram;
    const km_precision precision = columns->precision;
    *batch = (km_row_batch){rows, count, km_alloc_raw(arena, gram->program->measure_count, sizeof(km_measure_operand))};
    KM_TRY(km_arena_check(gram->ctx, arena));
    for (size_t m = 0; m < gram->program->measure_count; m++) {
        const km_space *space = &gram->spaces[m];
        const km_vectors *x = &gram->sides[KM_LEFT].vectors[m];
        km_measure_operand *operand = &batch->operands[m];
        *operand = (km_measure_operand){{.metric = km_space_metric(space, precision),
                                         .feature_count = km_space_width(space, precision),
                                         .values = x->values[precision],
                                         .norms = x->norms[precision],
                                         .starts = x->starts,
                                         .splits = x->splits,
                                         .indices = x->indices,
                                         .by_differences = space->by_differences,
                                         .match_weights = space->match_weights,
                                         .storage = km_space_storage(space, precision)},
                                        rows};
        if (!needs_converting(columns, m))
            continue;
        conversion job = {.columns = columns,
                          .measure = m,
                          .rows = rows,
                          .values = km_alloc_raw(arena, count, space->feature_count * km_real_size(precision)),
                          .norms = km_alloc_raw(arena, count, km_real_size(precision))};
        operand->left.values = job.values;
        operand->left.norms = job.norms;
        operand->rows = km_iota(arena, count);
        KM_TRY(km_arena_check(gram->ctx, arena));
        KM_TRY(km_parallel(gram->ctx, count, NUMBERS_PER_JOB / (space->feature_count + 1), convert_rows, &job));
    }
    return KM_OK;
}
