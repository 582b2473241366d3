#include "table/encode/summary.h"

#include "base/parallel.h"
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

/* The two passes for all the columns of a dense matrix at once, in vectors. A column with a gap gets a mean of NaN. */
static void measure_full_columns(km_arena *scratch, const km_matrix *matrix, km_selection selection, bool with_squares,
                                 km_column_moments *all)
{
    const size_t width = matrix->columns;
    const km_row_buffer buffer = km_row_buffer_for(scratch, matrix);
    double *low = km_alloc(scratch, 5 * width, sizeof *low);
    if (scratch->failed)
        return;
    double *high = low + width, *half_means = high + width, *squares = half_means + width, *units = squares + width;
    for (size_t c = 0; c < width && selection.count; c++)
        high[c] = -(low[c] = INFINITY);
    for (size_t i = 0; i < selection.count; i++) {
        const double *row = km_matrix_read(matrix, selection.rows ? selection.rows[i] : i, buffer).values;
        const double share = 1 / (double)(i + 1);
#pragma omp simd
        for (size_t c = 0; c < width; c++) {
            const double value = row[c], least = low[c], most = high[c];
            low[c] = least < value ? least : value;
            high[c] = most > value ? most : value;
            half_means[c] += (value / 2 - half_means[c]) * share;
        }
    }
    for (size_t c = 0; c < width; c++) {
        all[c] = (km_column_moments){low[c], high[c], half_means[c], .count = selection.count};
        units[c] = km_half_range(&all[c]) > 0 ? km_half_range(&all[c]) : (double)INFINITY;
    }
    for (size_t i = 0; i < selection.count && with_squares; i++) {
        const double *row = km_matrix_read(matrix, selection.rows ? selection.rows[i] : i, buffer).values;
#pragma omp simd
        for (size_t c = 0; c < width; c++) {
            const double share = (row[c] / 2 - half_means[c]) / units[c];
            squares[c] += share * share;
        }
    }
    for (size_t c = 0; c < width; c++)
        all[c].squares = squares[c];
}

static void measure_dense(km_arena *arena, const km_matrix *matrix, km_selection selection, bool with_squares,
                          km_column_moments *all)
{
    KM_SCRATCH(scratch);
    uint32_t *with_gaps = km_alloc_raw(&scratch, matrix->columns, sizeof *with_gaps);
    size_t count = 0;
    measure_full_columns(&scratch, matrix, selection, with_squares, all);
    arena->failed |= scratch.failed;
    for (uint32_t c = 0; c < matrix->columns && !scratch.failed; c++)
        if (isnan(all[c].half_mean))
            all[with_gaps[count++] = c] = (km_column_moments){0};
    for (int pass = 0; count && pass <= (int)with_squares; pass++)
        for (size_t i = 0; i < selection.count; i++)
            for (size_t k = 0; k < count; k++) {
                const double value = km_matrix_row(matrix, selection.rows ? selection.rows[i] : i).values[with_gaps[k]];
                if (!isnan(value))
                    (pass ? second_pass : first_pass)(&all[with_gaps[k]], value, 1);
            }
}

static void measure_sparse(const km_matrix *matrix, const km_used_columns *used, bool with_squares,
                           km_column_moments *all)
{
    for (int pass = 0; pass <= (int)with_squares; pass++) {
        for (size_t k = 0; k < km_matrix_size(matrix); k++)
            if (!isnan(matrix->values[k]))
                (pass ? second_pass : first_pass)(&all[km_used_position(used, matrix->indices[k])], matrix->values[k],
                                                  1);
        for (size_t c = 0; c < used->count; c++)
            if (used->uses[c] < matrix->rows)
                (pass ? second_pass : first_pass)(&all[c], 0, (double)(matrix->rows - used->uses[c]));
    }
}

km_column_moments *km_measure_moments(km_arena *arena, const km_matrix *matrix, const km_used_columns *used,
                                      bool with_squares)
{
    km_column_moments *all = km_alloc(arena, used ? used->count : matrix->columns, sizeof *all);
    if (all && used)
        measure_sparse(matrix, used, with_squares, all);
    else if (all)
        measure_dense(arena, matrix, (km_selection){matrix->rows}, with_squares, all);
    return arena->failed ? NULL : all;
}

static km_column_moments *measure_table(km_arena *arena, const km_data *data, km_selection selection, bool with_squares)
{
    const size_t first = data->dense.count;
    km_column_moments *all = km_alloc(arena, data->heading.columns, sizeof *all);
    const km_matrix dense = first ? km_borrow_columns(arena, data, 0, first, selection) : (km_matrix){0};
    if (arena->failed)
        return NULL;
    if (first)
        measure_dense(arena, &dense, (km_selection){dense.rows}, with_squares, all);
    if (km_own_columns(data))
        measure_dense(arena, &(km_matrix){data->rows, km_own_columns(data), .values = data->numbers}, selection,
                      with_squares, all + first);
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

/* The search has no branch, since in a column of few values every cell is in the tail, at a place that a branch would
 * often guess wrongly. The tail must have room. */
static inline void add_to_tail(km_tail *tail, double value, double cells)
{
    if (tail->count == KM_TAIL_SIZE && value > tail->items[KM_TAIL_SIZE - 1].value)
        return;
    size_t at = 0;
    for (size_t width = tail->count; width > 1; width -= width / 2)
        at += tail->items[at + width / 2].value <= value ? width / 2 : 0;
    if (tail->count && tail->items[at].value == value) {
        tail->items[at].weight += cells;
        return;
    }
    at += tail->count && tail->items[at].value < value;
    tail->count += tail->count < KM_TAIL_SIZE;
    memmove(tail->items + at + 1, tail->items + at, (tail->count - 1 - at) * sizeof *tail->items);
    tail->items[at] = (km_weighted_value){value, cells};
}

static void pack_tail(km_buffer *bytes, const km_tail *tail)
{
    km_pack(bytes, &tail->count, sizeof tail->count);
    if (tail->count)
        km_pack(bytes, tail->items, tail->count * sizeof *tail->items);
}

static km_status merge_tail(km_context *ctx, km_arena *arena, km_tail *tail, km_span *bytes)
{
    size_t count = 0;
    km_unpack(bytes, &count, sizeof count);
    if (count && !KM_RESERVE(arena, tail->items, km_min(tail->count + count, KM_TAIL_SIZE)))
        return km_out_of_memory(ctx);
    if (!tail->count) {
        km_unpack(bytes, tail->items, count * sizeof *tail->items);
        tail->count = count;
        return KM_OK;
    }
    for (km_weighted_value item; count--;) {
        km_unpack(bytes, &item, sizeof item);
        add_to_tail(tail, item.value, item.weight);
    }
    return KM_OK;
}

/* It is followed by the index and the summary of each column. */
typedef struct {
    size_t rows, columns;
    size_t capacity; /* of a sample of values; 0 if there are none */
} piece_header;

static km_gap_kind kind_of_gap(double number)
{
    const double infinity = km_infinity_in(number);
    return infinity > 0 ? KM_GAP_INFINITE : infinity < 0 ? KM_GAP_MINUS_INFINITE : KM_GAP_BLANK;
}

static void sample_row(km_arena *arena, km_row row, size_t origin, const km_used_columns *used, size_t capacity,
                       km_column_summary *all)
{
    const double priority = km_row_priority(0, origin);
    for (size_t k = 0; k < row.count; k++) {
        km_column_summary *summary = &all[row.indices ? km_used_position(used, row.indices[k]) : k];
        if (isnan(row.values[k]))
            continue;
        summary->stored++;
        km_value_sample_add(arena, &summary->sample, capacity, row.values[k], priority);
    }
}

/* Gives the stored cells to their columns' samples. */
static void sample_cells(km_arena *arena, const km_data *data, km_selection selection, const km_used_columns *used,
                         size_t capacity, km_column_summary *all)
{
    double *numbers = km_alloc_raw(arena, data->heading.columns, sizeof *numbers);
    for (const uint32_t *row = selection.rows; numbers && row < selection.rows + selection.count; row++) {
        km_data_row_numbers(data, *row, numbers);
        sample_row(arena,
                   data->heading.sparse ? km_matrix_row(&data->features, *row)
                                        : (km_row){data->heading.columns, numbers},
                   km_data_origin(data, *row), used, capacity, all);
    }
}

typedef struct {
    const km_data *data;
    km_selection selection;
    km_column_summary *all;
} tail_gathering;

static km_status fill_tails(void *argument, size_t first, size_t last, size_t worker)
{
    const tail_gathering *job = argument;
    size_t wanted = 0;
    (void)worker;
    for (size_t c = first; c < last; c++)
        wanted += job->all[c].low.items != NULL;
    for (size_t i = 0; wanted && i < job->selection.count; i++) {
        for (size_t c = first; c < last; c++) {
            km_column_summary *summary = &job->all[c];
            const double number = km_data_number(job->data, job->selection.rows[i], c);
            if (isnan(number)) {
                summary->has_gap[kind_of_gap(number)] = true;
            } else if (summary->low.items) {
                add_to_tail(&summary->low, number, 1);
                add_to_tail(&summary->high, -number, 1);
            }
        }
    }
    return KM_OK;
}

static km_status gather_tails(km_context *ctx, km_arena *arena, const km_schema *schema, tail_gathering job)
{
    enum { COLUMNS_PER_TASK = 16 }; /* whose tails stay in the cache */
    const size_t room = km_min(job.selection.count, KM_TAIL_SIZE);
    for (size_t c = 0; c < job.data->heading.columns; c++) {
        const km_role role = schema->columns[c].role;
        if (role == KM_ROLE_TARGET || (role == KM_ROLE_NUMBER && schema->needs_tails)) {
            job.all[c].low.items = km_alloc_raw(arena, 2 * room, sizeof(km_weighted_value));
            KM_TRY(km_arena_check(ctx, arena));
            job.all[c].high.items = job.all[c].low.items + room;
        }
    }
    return km_parallel(ctx, job.data->heading.columns, COLUMNS_PER_TASK, fill_tails, &job);
}

/* The table, with NaN for each wild cell. NULL if memory runs out. */
static const km_data *without_wild_cells(km_arena *arena, const km_data *data, const km_schema *schema)
{
    const size_t columns = data->heading.columns;
    km_data *tame = NULL;
    for (size_t c = 0; c < columns; c++) {
        const km_strays *strays = &schema->columns[c].strays;
        if (!km_has_fence(strays))
            continue;
        if (!tame && !(tame = km_data_editable_view(arena, data)))
            return NULL;
        for (size_t at = c; at < data->rows * columns; at += columns)
            if (km_is_wild(strays, tame->numbers[at]))
                tame->numbers[at] = NAN;
    }
    return tame ? tame : data;
}

km_status km_pack_summaries(km_context *ctx, const km_data *data, km_selection selection, const km_schema *schema,
                            km_buffer *bytes)
{
    KM_SCRATCH(scratch);
    const bool sparse = data->heading.sparse;
    if (sparse && schema->scale == KM_SCALE_NONE) {
        km_pack(bytes, &(piece_header){0}, sizeof(piece_header));
        return km_arena_check(ctx, bytes->arena);
    }
    const bool with_squares = schema->scale == KM_SCALE_STANDARD;
    const km_matrix pairs =
        sparse ? km_matrix_subset(&scratch, &data->features, selection.rows, selection.count) : (km_matrix){0};
    if (!sparse)
        data = without_wild_cells(&scratch, data, schema);
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_used_columns used =
        sparse ? km_matrix_used_columns(&scratch, &pairs) : (km_used_columns){data->heading.columns};
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_column_moments *found = sparse ? km_measure_moments(&scratch, &pairs, &used, with_squares)
                                            : measure_table(&scratch, data, selection, with_squares);
    km_column_summary *all = km_alloc(&scratch, used.count, sizeof *all);
    const size_t capacity =
        km_scales_by_order(schema->scale) ? km_value_sample_capacity(sparse ? schema->features : used.count) : 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    if (capacity)
        sample_cells(&scratch, data, selection, &used, capacity, all);
    if (!sparse)
        KM_TRY(gather_tails(ctx, &scratch, schema, (tail_gathering){data, selection, all}));
    KM_TRY(km_arena_check(ctx, &scratch));
    km_pack(bytes, &(piece_header){selection.count, used.count, capacity}, sizeof(piece_header));
    for (uint32_t c = 0; c < used.count; c++) {
        all[c].moments = found[c];
        km_pack(bytes, sparse ? &used.columns[c] : &c, sizeof c);
        km_pack(bytes, &all[c], offsetof(km_column_summary, sample));
        km_value_sample_pack(bytes, &all[c].sample);
        pack_tail(bytes, &all[c].low);
        pack_tail(bytes, &all[c].high);
    }
    return km_arena_check(ctx, bytes->arena);
}

km_status km_merge_summaries(km_context *ctx, km_arena *arena, km_span *bytes, km_summaries *summaries)
{
    piece_header header;
    km_unpack(bytes, &header, sizeof header);
    for (size_t c = 0; c < header.columns; c++) {
        uint32_t index = 0;
        km_column_summary found = {0};
        km_unpack(bytes, &index, sizeof index);
        km_unpack(bytes, &found, offsetof(km_column_summary, sample));
        const size_t known = summaries->indices.count;
        const uint32_t at = km_dictionary_add(arena, &summaries->indices, &index, sizeof index);
        if (at == KM_NONE || !KM_RESERVE(arena, summaries->items, (size_t)at + 1))
            return km_out_of_memory(ctx);
        km_column_summary *all = &summaries->items[at];
        if (at >= known)
            *all = (km_column_summary){0};
        all->moments = merged(all->moments, found.moments);
        all->stored += found.stored;
        for (km_gap_kind kind = 0; kind < KM_GAP_KINDS; kind++)
            all->has_gap[kind] |= found.has_gap[kind];
        km_value_sample_merge(arena, &all->sample, header.capacity, bytes);
        KM_TRY(merge_tail(ctx, arena, &all->low, bytes));
        KM_TRY(merge_tail(ctx, arena, &all->high, bytes));
    }
    summaries->rows += header.rows;
    return km_arena_check(ctx, arena);
}

km_status km_summarise(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                       const km_schema *schema, km_summaries *summaries)
{
    KM_SCRATCH(scratch);
    km_buffer packed = {.arena = &scratch};
    *summaries = (km_summaries){0};
    KM_TRY(km_pack_summaries(ctx, data, selection, schema, &packed));
    return km_merge_summaries(ctx, arena, &(km_span){packed.text, packed.length}, summaries);
}

km_column_summary km_summary_of(const km_summaries *summaries, uint32_t index, bool sparse)
{
    km_column_summary all = summaries->items[km_dictionary_find(&summaries->indices, &index, sizeof index)];
    if (sparse) /* the moments lack only the pieces that did not use the index */
        all.moments = merged(all.moments, (km_column_moments){.count = summaries->rows - all.moments.count});
    return all;
}
