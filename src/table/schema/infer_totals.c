/* A spreadsheet's last row of totals. It is known by its numbers, since its label may be in any language, or blank. */
#include "table/schema/inference.h"

#include "io/amount.h"
#include "table/stream/sample.h"

#include <math.h>

/* Of a column's cells in the rows that were looked at. */
typedef struct {
    double last; /* NaN if that cell is no number */
    double sum, sum_of_sizes, sum_of_squares, largest;
} column_sums;

static double amount_in(const km_data *data, size_t row, size_t column)
{
    km_amount amount;
    const double number = km_data_number(data, row, column);
    if (!isnan(number) || km_data_missing(data, row, column))
        return number;
    const char *cell = km_data_cell(data, row, column, NULL);
    return km_read_amount(cell, data->heading.decimal_comma, &amount) ? amount.value : (double)NAN;
}

/* Each row that was looked at stands for `weight` rows. A sum is known to within its rounding, and a few standard
 * errors of the sampling. It proves nothing unless it is clear of that, and is several times any one cell. Some columns
 * may end in their means; but among very many, one could end in its sum by chance. */
static bool enough_columns_end_in_sums(const column_sums *all, size_t columns, double weight)
{
    enum { STANDARD_ERRORS = 4, SEVERAL = 3, ONE_IN = 8 };
    const double rounding = 0.005;
    size_t tested = 0, summed = 0;
    for (const column_sums *sums = all; sums < all + columns; sums++) {
        const double total = weight * sums->sum, sampling = sqrt(weight * (weight - 1) * sums->sum_of_squares);
        const double slack = rounding * weight * sums->sum_of_sizes + STANDARD_ERRORS * sampling;
        if (fabs(total) > SEVERAL * fmax(slack, sums->largest)) {
            tested++;
            summed += fabs(sums->last - total) <= slack;
        }
    }
    return summed && ONE_IN * summed >= tested;
}

static bool ends_in_totals(const km_data *data, column_sums *sums)
{
    enum { ENOUGH_ROWS = 5000 };
    KM_C_LOCALE;
    const size_t columns = data->heading.columns, last = data->rows - 1, step = 1 + last / ENOUGH_ROWS;
    for (size_t c = 0; c < columns; c++)
        sums[c].last = amount_in(data, last, c);
    for (size_t row = 0; row < last; row += step)
        for (size_t c = 0; c < columns; c++) {
            const double value = isnan(sums[c].last) ? 0 : amount_in(data, row, c), size = fabs(value);
            if (size > 0) {
                sums[c].sum += value;
                sums[c].sum_of_sizes += size;
                sums[c].sum_of_squares += size * size;
                sums[c].largest = size > sums[c].largest ? size : sums[c].largest;
            }
        }
    const size_t above = data->statistics ? km_data_origin(data, last) : last;
    return enough_columns_end_in_sums(sums, columns, (double)above / (double)km_pieces(last, step));
}

/* The statistics of a sample's file, as if that lacked the sample's last row. */
static const km_file_statistics *without_last_row(km_arena *arena, const km_data *sample)
{
    km_file_statistics *statistics = km_clone(arena, sample->statistics, 1, sizeof *statistics);
    km_column_sketch *sketches =
        km_clone(arena, sample->statistics->sketches, sample->heading.columns, sizeof *sketches);
    if (!statistics || !sketches)
        return NULL;
    for (size_t c = 0; c < sample->heading.columns; c++)
        km_column_sketch_remove(&sketches[c], sample, sample->rows - 1, c);
    statistics->sketches = sketches;
    return statistics;
}

km_status km_drop_totals(inference *in)
{
    const km_data *data = in->data;
    if (!in->needs->fits || data->heading.sparse || data->heading.binary || in->needs->precomputed || data->rows < 2)
        return KM_OK;
    km_selection last = {1, &(uint32_t){(uint32_t)data->rows - 1}};
    column_sums *sums = km_alloc(in->scratch, data->heading.columns, sizeof *sums);
    KM_TRY(km_arena_check(in->ctx, in->scratch));
    if (!ends_in_totals(data, sums))
        return KM_OK;
    KM_TRY(km_drop_unusable(in->ctx, data, in->schema, in->needs->target != KM_TARGET_NONE, &last, &(km_dropped){0}));
    km_data *view = km_clone(in->views, data, 1, sizeof *view);
    if (!view)
        return km_out_of_memory(in->ctx);
    if (data->statistics && last.count) /* or else the row was never sketched */
        view->statistics = without_last_row(in->views, data);
    KM_TRY(km_arena_check(in->ctx, in->views));
    in->selection->count = --view->rows;
    in->data = view;
    in->schema->ends_in_totals = true;
    km_note(in->ctx, "line %zu is left out: it holds the totals of the rows above", data->lines[view->rows]);
    return KM_OK;
}
