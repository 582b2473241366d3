#include "table/encode/measurements.h"

#include "base/random.h"
#include "table/stream/packed.h"

#include <math.h>

static void first_pass(km_column_moments *m, double value, double multiplicity)
{
    m->low = m->count && m->low < value ? m->low : value;
    m->high = m->count && m->high > value ? m->high : value;
    m->count += (size_t)multiplicity;
    m->half_mean += (value / 2 - m->half_mean) * (multiplicity / (double)m->count);
}

static void second_pass(km_column_moments *m, double value, double multiplicity)
{
    const double share = km_half_range(m) > 0 ? (value / 2 - m->half_mean) / km_half_range(m) : 0;
    m->squares += multiplicity * share * share;
}

double km_standard_deviation(const km_column_moments *m, size_t rows)
{
    return km_half_range(m) * (2 * sqrt(m->squares / (double)rows));
}

km_column_moments *km_measure_moments(km_arena *arena, const km_matrix *matrix, const km_used_columns *used,
                                      km_selection selection, bool with_squares)
{
    const size_t width = used ? used->count : matrix->columns;
    km_column_moments *all = km_alloc(arena, width, sizeof *all);
    for (int pass = 0; all && pass <= (int)with_squares; pass++) {
        for (size_t i = 0; i < selection.count; i++) {
            const km_row row = km_matrix_row(matrix, selection.rows ? selection.rows[i] : i);
            for (size_t k = 0; k < row.count; k++) {
                km_column_moments *m = &all[used && row.indices ? km_used_position(used, row.indices[k]) : k];
                if (!isnan(row.values[k]))
                    (pass ? second_pass : first_pass)(m, row.values[k], 1);
            }
        }
        for (size_t c = 0; used && c < width; c++)
            if (used->uses[c] < selection.count)
                (pass ? second_pass : first_pass)(&all[c], 0, (double)(selection.count - used->uses[c]));
    }
    return all;
}

/* The pairwise update of Chan, Golub and LeVeque, for sums of squared deviations S:
 *
 *     S = S_a + S_b + (mean_b - mean_a)^2 n_a n_b / (n_a + n_b)
 *
 * Each term is rescaled to the merged range. */
static km_column_moments merged(km_column_moments a, km_column_moments b)
{
    if (!a.count || !b.count)
        return a.count ? a : b;
    km_column_moments both = {fmin(a.low, b.low), fmax(a.high, b.high), .count = a.count + b.count};
    const double share = (double)b.count / (double)both.count, gap = b.half_mean - a.half_mean,
                 unit = km_half_range(&both);
    both.half_mean = a.half_mean + share * gap;
    if (unit > 0)
        both.squares = a.squares * pow(km_half_range(&a) / unit, 2) + b.squares * pow(km_half_range(&b) / unit, 2) +
                       (double)a.count * share * pow(gap / unit, 2);
    return both;
}

/* It is followed by the index and the measurement of each column. */
typedef struct {
    size_t rows, columns;
    size_t capacity; /* of a sample of values; 0 if there are none */
} piece_header;

/* Gives the stored cells to their columns' samples, or with no capacity to their extremes. Sparse rows have been
 * gathered, and are not selected again. */
static void visit_cells(km_arena *arena, const km_data *data, km_selection selection, const km_matrix *values,
                        const km_used_columns *used, size_t capacity, km_measurement *all)
{
    for (size_t i = 0; i < selection.count; i++) {
        const size_t at = selection.rows ? selection.rows[i] : i;
        const km_row row = km_matrix_row(values, used ? i : at);
        const double priority = capacity ? km_row_priority(0, km_data_origin(data, at)) : 0;
        for (size_t k = 0; k < row.count; k++) {
            km_measurement *own = &all[used && row.indices ? km_used_position(used, row.indices[k]) : k];
            if (isnan(row.values[k]))
                continue;
            own->stored++;
            if (capacity)
                km_value_sample_add(arena, &own->sample, capacity, row.values[k], priority);
            else
                km_extremes_add(&own->extremes, row.values[k], 1);
        }
    }
}

km_status km_pack_moments(km_context *ctx, const km_data *data, km_selection selection, const km_schema *schema,
                          km_buffer *bytes)
{
    KM_SCRATCH(scratch);
    const bool sparse = data->heading.sparse;
    if (sparse && schema->scale == KM_SCALE_NONE) {
        km_pack(bytes, &(piece_header){0}, sizeof(piece_header));
        return km_arena_check(ctx, bytes->arena);
    }
    const km_matrix values = sparse ? km_matrix_subset(&scratch, &data->features, selection.rows, selection.count)
                                    : (km_matrix){data->rows, data->heading.columns, .values = data->numbers};
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_used_columns used = sparse ? km_matrix_used_columns(&scratch, &values) : (km_used_columns){values.columns};
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_column_moments *found =
        km_measure_moments(&scratch, &values, sparse ? &used : NULL, sparse ? (km_selection){values.rows} : selection,
                           schema->scale == KM_SCALE_STANDARD);
    km_measurement *all = km_alloc(&scratch, used.count, sizeof *all);
    const size_t capacity =
        km_scales_by_order(schema->scale) ? km_value_sample_capacity(sparse ? schema->features : values.columns) : 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    if (schema->scale != KM_SCALE_NONE)
        visit_cells(&scratch, data, selection, &values, sparse ? &used : NULL, capacity, all);
    KM_TRY(km_arena_check(ctx, &scratch));
    km_pack(bytes, &(piece_header){selection.count, used.count, capacity}, sizeof(piece_header));
    for (uint32_t c = 0; c < used.count; c++) {
        all[c].moments = found[c];
        km_pack(bytes, sparse ? &used.columns[c] : &c, sizeof c);
        km_pack(bytes, &all[c], offsetof(km_measurement, sample));
        km_value_sample_pack(bytes, &all[c].sample);
    }
    return km_arena_check(ctx, bytes->arena);
}

km_status km_merge_moments(km_context *ctx, km_arena *arena, km_span *bytes, km_measurements *measured)
{
    piece_header header;
    km_unpack(bytes, &header, sizeof header);
    for (size_t c = 0; c < header.columns; c++) {
        uint32_t index = 0;
        km_measurement found = {0};
        km_unpack(bytes, &index, sizeof index);
        km_unpack(bytes, &found, offsetof(km_measurement, sample));
        const size_t known = measured->indices.count;
        const uint32_t at = km_dictionary_add(arena, &measured->indices, &index, sizeof index);
        if (at == KM_NONE || !KM_RESERVE(arena, measured->items, (size_t)at + 1))
            return km_out_of_memory(ctx);
        km_measurement *all = &measured->items[at];
        if (at >= known)
            *all = (km_measurement){0};
        all->moments = merged(all->moments, found.moments);
        all->stored += found.stored;
        km_extremes_merge(&all->extremes, &found.extremes);
        km_value_sample_merge(arena, &all->sample, header.capacity, bytes);
    }
    measured->rows += header.rows;
    return km_arena_check(ctx, arena);
}

km_measurement km_measurement_of(const km_measurements *measured, uint32_t index, bool sparse)
{
    km_measurement all = measured->items[km_dictionary_find(&measured->indices, &index, sizeof index)];
    if (sparse) { /* the moments lack only the pieces that did not use the index */
        all.moments = merged(all.moments, (km_column_moments){.count = measured->rows - all.moments.count});
        km_extremes_add(&all.extremes, 0, (uint32_t)(measured->rows - all.stored));
    }
    return all;
}
