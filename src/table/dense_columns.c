/* The first columns of a table, where they are kept as a binary file had them. */
#include "table/table.h"

void km_data_row_numbers(const km_data *data, size_t row, double *numbers)
{
    const km_dense_columns *dense = &data->dense;
    for (size_t c = 0; c < dense->count; c++)
        numbers[c] = km_load_real(dense->precision, dense->values, row * dense->count + c);
    if (dense->count < data->heading.columns)
        memcpy(numbers + dense->count, data->numbers + km_cell_index(data, row, dense->count),
               km_own_columns(data) * sizeof *numbers);
}

static double *all_numbers(km_arena *arena, const km_data *data)
{
    const size_t columns = data->heading.columns;
    double *numbers = km_alloc_raw(arena, data->rows, columns * sizeof *numbers);
    for (size_t row = 0; numbers && row < data->rows; row++)
        km_data_row_numbers(data, row, numbers + row * columns);
    return numbers;
}

static uint32_t *all_cell_starts(km_arena *arena, const km_data *data)
{
    const size_t columns = data->heading.columns, first = data->dense.count;
    if (!first || first == columns)
        return data->cell_starts;
    uint32_t *starts = km_alloc(arena, data->rows, columns * sizeof *starts);
    for (size_t row = 0; starts && row < data->rows; row++)
        memcpy(starts + row * columns + first, data->cell_starts + km_cell_index(data, row, first),
               km_own_columns(data) * sizeof *starts);
    return starts;
}

km_data *km_data_editable_view(km_arena *arena, const km_data *data)
{
    km_data *view = km_clone(arena, data, 1, sizeof *view);
    if (!view)
        return NULL;
    view->numbers = all_numbers(arena, data);
    view->cell_starts = all_cell_starts(arena, data);
    view->dense = (km_dense_columns){0};
    return arena->failed ? NULL : view;
}

km_status km_data_make_editable(km_context *ctx, km_data *data)
{
    if (!data->dense.count)
        return KM_OK;
    double *numbers = all_numbers(&data->arena, data);
    uint32_t *starts = all_cell_starts(&data->arena, data);
    KM_TRY(km_arena_check(ctx, &data->arena));
    const size_t columns = data->heading.columns;
    for (size_t row = 0; row < data->rows; row++)
        for (size_t at = row * columns; at < row * columns + data->dense.count; at++)
            numbers[at] = km_as_cell(numbers[at]);
    km_arena_free(&data->dense.arena);
    data->dense = (km_dense_columns){0};
    data->numbers = numbers;
    data->cell_starts = starts;
    data->row_room = data->rows;
    return KM_OK;
}

km_matrix km_borrow_columns(km_arena *arena, const km_data *data, size_t first, size_t count, km_selection selection)
{
    const km_dense_columns *dense = &data->dense;
    const size_t size = km_real_size(dense->precision);
    bool in_order = true;
    for (size_t i = 0; i < selection.count; i++)
        in_order &= selection.rows[i] == i;
    if (in_order && count == dense->count && dense->precision == KM_DOUBLE)
        return (km_matrix){selection.count, count, .values = dense->values};
    const km_view view = {.values = (const char *)dense->values + first * size,
                          .precision = dense->precision,
                          .row_stride = (ptrdiff_t)(dense->count * size),
                          .column_stride = (ptrdiff_t)size,
                          .longest_row = count,
                          .size = selection.count * count,
                          .rows = in_order ? NULL : selection.rows};
    return (km_matrix){selection.count, count, .view = km_clone(arena, &view, 1, sizeof view)};
}
