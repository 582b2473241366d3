#include "table/read/typed/fill.h"

#include "io/cell.h"
#include "table/read/gap_words.h"

#include <stdlib.h>

km_status km_data_begin(km_context *ctx, size_t rows, km_data **data)
{
    *data = calloc(1, sizeof **data);
    if (!*data)
        return km_out_of_memory(ctx);
    (*data)->heading.source = "the array";
    km_data_clear(*data);
    return rows && rows <= KM_MAX_ROWS ? KM_OK : km_fail(ctx, KM_EDATA, "an array must have 1 to %d rows", KM_MAX_ROWS);
}

km_status km_data_conclude(km_context *ctx, km_status status, km_data **data)
{
    status = status == KM_OK ? km_data_check(ctx, *data) : status;
    if (status != KM_OK) {
        km_data_free(*data);
        *data = NULL;
    }
    return status;
}

static km_status set_columns(km_context *ctx, km_data *data, size_t columns, const char *const *names)
{
    for (size_t c = 0; names && c < columns; c++)
        if (!names[c])
            return km_fail(ctx, KM_EDATA, "the name of column %zu is NULL", c + 1);
    return columns ? km_data_set_columns(ctx, data, columns, names, 0)
                   : km_fail(ctx, KM_EDATA, "the array has no columns");
}

static km_status declare(km_context *ctx, const km_typed_column *column, size_t c, km_heading *heading)
{
    heading->typed_numbers[c] = true;
    for (const km_chunk *chunk = column->chunks; chunk < column->chunks + column->count; chunk++) {
        if (!km_chunk_is_sound(chunk))
            return km_fail(ctx, KM_EDATA, "column \"%.60s\" has a position outside its dictionary", heading->names[c]);
        heading->typed_numbers[c] &= km_chunk_holds_doubles(chunk);
    }
    if (column->chunks->dictionary)
        heading->declared[c] = KM_DECLARED_NOMINAL;
    else if (column->chunks->type.kind == KM_CELLS_BOOLEAN)
        heading->declared[c] = KM_DECLARED_BOOLEAN;
    return KM_OK;
}

/* The next cell of a column. */
typedef struct {
    const km_chunk *chunk;
    size_t row;
} cursor;

static km_status spell_cells(km_context *ctx, cursor from, size_t first, size_t count, size_t c, km_data *data)
{
    for (size_t row = first; row < first + count; row++) {
        const size_t start = data->text.length - data->row_starts[row];
        const char *fault = km_chunk_spell(from.chunk, from.row++, &data->text);
        if (!fault && start > UINT32_MAX)
            fault = "comes after too much text: its row and a few beside it are past the limit of 4 GB";
        if (fault)
            return km_fail(ctx, KM_EDATA, "%s:%zu: the cell of column \"%.60s\" %s", data->heading.source, row + 1,
                           data->heading.names[c], fault);
        km_append_bytes(&data->text, "", 1);
        data->cell_starts[row * data->heading.columns + c] = (uint32_t)start;
    }
    return km_arena_check(ctx, &data->arena);
}

static km_status copy_cells(km_context *ctx, cursor *next, size_t first, size_t last, size_t c, km_data *data)
{
    const size_t columns = data->heading.columns;
    for (size_t row = first; row < last;) {
        while (next->row == next->chunk->rows)
            *next = (cursor){next->chunk + 1};
        const size_t count = km_min(last - row, next->chunk->rows - next->row);
        if (data->heading.typed_numbers[c])
            km_chunk_numbers(next->chunk, next->row, count, data->numbers + row * columns + c, columns);
        else
            KM_TRY(spell_cells(ctx, *next, row, count, c, data));
        row += count;
        next->row += count;
    }
    return KM_OK;
}

/* Whether the columns are one matrix of doubles by rows, as the table is. */
static bool lie_by_rows(const km_typed_column *columns, size_t count)
{
    for (size_t c = 0; c < count; c++) {
        const km_chunk *chunk = columns[c].chunks;
        if (columns[c].count > 1 || !km_chunk_is_plain(chunk) || chunk->first ||
            chunk->stride != count * sizeof(double) ||
            (uintptr_t)chunk->values != (uintptr_t)columns->chunks->values + c * sizeof(double))
            return false;
    }
    return true;
}

/* Columns become rows a block at a time, within the cache. The cells of a block share one start in the text. */
static km_status copy_columns(km_context *ctx, const km_typed_column *columns, km_data *data)
{
    enum { BLOCK_ROWS = 64 };
    KM_SCRATCH(scratch);
    const size_t count = data->heading.columns;
    if (lie_by_rows(columns, count)) {
        const km_chunk all = {columns->chunks->type, data->rows * count, .stride = sizeof(double),
                              columns->chunks->values};
        km_chunk_numbers(&all, 0, all.rows, data->numbers, 1);
        return KM_OK;
    }
    cursor *cursors = km_alloc(&scratch, count, sizeof *cursors);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t c = 0; c < count; c++)
        cursors[c].chunk = columns[c].chunks;
    for (size_t first = 0; first < data->rows; first += BLOCK_ROWS) {
        const size_t last = km_min(first + BLOCK_ROWS, data->rows);
        for (size_t row = first; row < last; row++)
            data->row_starts[row] = data->text.length;
        for (size_t c = 0; c < count; c++)
            KM_TRY(copy_cells(ctx, &cursors[c], first, last, c, data));
    }
    return KM_OK;
}

/* A boolean is 0 or 1 beside its word. Among categories, a word such as NA or inf is one more. */
static void follow_declaration(km_data *data, size_t c)
{
    for (size_t row = 0; row < data->rows; row++) {
        const char *cell = km_data_cell(data, row, c, NULL);
        double *number = &data->numbers[row * data->heading.columns + c];
        if (data->heading.declared[c] == KM_DECLARED_BOOLEAN && *cell)
            *number = *cell == 'T';
        else if (km_is_gap_word(cell) || km_cell_is_infinite(cell))
            *number = km_literal_word();
    }
}

km_status km_data_fill(km_context *ctx, size_t rows, size_t count, const km_typed_column *columns,
                       const char *const *names, km_data *data)
{
    km_heading *heading = &data->heading;
    KM_TRY(set_columns(ctx, data, count, names));
    heading->in_memory = true;
    heading->typed_numbers = km_alloc(&data->heading_arena, count, sizeof(bool));
    KM_TRY(km_arena_check(ctx, &data->heading_arena));
    bool has_text = false;
    for (size_t c = 0; c < count; c++) {
        KM_TRY(declare(ctx, &columns[c], c, heading));
        has_text |= !heading->typed_numbers[c];
    }
    data->numbers = km_alloc_raw(&data->arena, rows, count * sizeof *data->numbers);
    data->given_numbers = data->numbers;
    data->lines = km_alloc(&data->arena, rows, sizeof *data->lines);
    data->faults = km_alloc(&data->arena, rows, sizeof *data->faults);
    data->row_starts = km_alloc(&data->arena, rows, sizeof *data->row_starts);
    data->cell_starts = km_alloc(&data->arena, has_text ? rows : 0, count * sizeof *data->cell_starts);
    KM_TRY(km_arena_check(ctx, &data->arena));
    for (; data->rows < rows; data->rows++)
        data->lines[data->rows] = data->rows + 1;
    KM_TRY(copy_columns(ctx, columns, data));
    if (!has_text)
        return KM_OK;
    KM_TRY(km_data_read_numbers(ctx, data));
    km_keep_gap_words(data, NULL);
    for (size_t c = 0; c < count; c++)
        if (heading->declared[c] && !heading->typed_numbers[c])
            follow_declaration(data, c);
    return KM_OK;
}
