#include "table/stream/packed.h"

#include <math.h>

/* It is followed by the row's numbers, the indices and values of its pairs, and its terminated texts. */
typedef struct {
    size_t line;
    double weight;
    uint32_t origin, pairs;
} row_header;

static bool has_text(const km_data *data, size_t row, size_t column, const bool *keeps_text)
{
    return !km_column_is_binary(&data->heading, column) &&
           (!keeps_text || keeps_text[column] || isnan(km_data_number(data, row, column)));
}

void km_pack_row(km_buffer *bytes, const km_data *data, size_t row, const bool *keeps_text)
{
    const size_t columns = data->heading.columns;
    const km_row pairs = data->heading.sparse ? km_matrix_row(&data->features, row) : (km_row){0};
    const row_header header = {data->lines[row], km_data_weight(data, row), (uint32_t)km_data_origin(data, row),
                               (uint32_t)pairs.count};
    km_pack(bytes, &header, sizeof header);
    for (size_t c = 0; c < data->dense.count; c++)
        km_pack(bytes, &(double){km_data_number(data, row, c)}, sizeof(double));
    if (km_own_columns(data))
        km_pack(bytes, data->numbers + row * km_own_columns(data), km_own_columns(data) * sizeof *data->numbers);
    if (pairs.count) {
        km_pack(bytes, pairs.indices, pairs.count * sizeof *pairs.indices);
        km_pack(bytes, pairs.values, pairs.count * sizeof *pairs.values);
    }
    for (size_t c = 0; c < columns; c++)
        if (has_text(data, row, c, keeps_text)) {
            const char *cell = KM_CELL(data, row, c);
            km_pack(bytes, cell, strlen(cell) + 1);
        }
}

static km_status unpack_pairs(km_context *ctx, km_span *bytes, size_t count, km_data *data)
{
    km_matrix *matrix = &data->features;
    const size_t start = matrix->rows ? matrix->starts[matrix->rows] : 0, end = start + count;
    if (!KM_RESERVE(&data->arena, matrix->starts, matrix->rows + 2) ||
        !KM_RESERVE(&data->arena, matrix->indices, end) || !KM_RESERVE(&data->arena, matrix->values, end))
        return km_out_of_memory(ctx);
    km_unpack(bytes, matrix->indices + start, count * sizeof *matrix->indices);
    km_unpack(bytes, matrix->values + start, count * sizeof *matrix->values);
    if (count)
        matrix->columns = km_max(matrix->columns, (size_t)matrix->indices[end - 1] + 1);
    matrix->starts[matrix->rows] = start;
    matrix->starts[++matrix->rows] = end;
    return KM_OK;
}

/* The row's text so far is one empty string, which serves for every cell that has none. */
static void unpack_texts(km_span *bytes, const bool *keeps_text, km_data *data, size_t row)
{
    const size_t columns = data->heading.columns;
    size_t length = 0;
    for (size_t c = 0; c < columns; c++)
        if (has_text(data, row, c, keeps_text)) {
            data->cell_starts[row * columns + c] = (uint32_t)(1 + length);
            length += strlen(bytes->text + length) + 1;
        }
    km_append_bytes(&data->text, bytes->text, length);
    *bytes = (km_span){bytes->text + length, bytes->length - length};
}

km_status km_unpack_row(km_context *ctx, km_span *bytes, const bool *keeps_text, km_data *data)
{
    const size_t row = data->rows, columns = data->heading.columns;
    row_header header;
    km_unpack(bytes, &header, sizeof header);
    if (!KM_RESERVE(&data->arena, data->numbers, (row + 1) * columns) ||
        !KM_RESERVE(&data->arena, data->origins, row + 1))
        return km_out_of_memory(ctx);
    KM_TRY(km_data_add_row(ctx, data, &(km_record){0}, header.line));
    KM_TRY(km_data_weigh_last_row(ctx, data, header.weight));
    data->origins[row] = header.origin;
    km_unpack(bytes, data->numbers + row * columns, columns * sizeof *data->numbers);
    KM_TRY(data->heading.sparse ? unpack_pairs(ctx, bytes, header.pairs, data) : KM_OK);
    unpack_texts(bytes, keeps_text, data, row);
    return km_arena_check(ctx, &data->arena);
}

void km_pack_rows(km_buffer *bytes, const km_data *data, km_selection selection)
{
    km_pack(bytes, &selection.count, sizeof selection.count);
    for (size_t i = 0; i < selection.count; i++)
        km_pack_row(bytes, data, selection.rows[i], NULL);
}

km_status km_unpack_rows(km_context *ctx, km_span *bytes, const km_heading *heading, km_data *data)
{
    size_t count = 0;
    km_unpack(bytes, &count, sizeof count);
    data->heading = *heading;
    km_data_clear(data);
    while (data->rows < count)
        KM_TRY(km_unpack_row(ctx, bytes, NULL, data));
    return KM_OK;
}
