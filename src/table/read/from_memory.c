/* The public calls that build a table from arrays. Messages give a row's number, from 1, in place of a line number. */
#include "table/read/gap_words.h"
#include "table/read/graph_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static km_status begin(km_context *ctx, size_t rows, km_data **data)
{
    *data = calloc(1, sizeof **data);
    if (!*data)
        return km_out_of_memory(ctx);
    (*data)->heading.source = "the array";
    km_data_clear(*data);
    return rows && rows <= KM_MAX_ROWS ? KM_OK : km_fail(ctx, KM_EDATA, "an array must have 1 to %d rows", KM_MAX_ROWS);
}

/* Turns the first faulty row into an error, and frees the table on any failure. */
static km_status conclude(km_context *ctx, km_status status, km_data **data)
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

/* If `values` is NULL, every cell is missing. */
static km_status fill_numbers(km_context *ctx, km_data *data, size_t rows, const double *values)
{
    const size_t columns = data->heading.columns;
    data->heading.binary = true;
    data->numbers = km_alloc_raw(&data->arena, rows, columns * sizeof *values);
    data->lines = km_alloc(&data->arena, rows, sizeof *data->lines);
    data->faults = km_alloc(&data->arena, rows, sizeof *data->faults);
    KM_TRY(km_arena_check(ctx, &data->arena));
    for (size_t i = 0; i < rows; i++)
        data->lines[data->rows++] = i + 1;
    for (size_t k = 0; k < rows * columns; k++)
        data->numbers[k] = values ? km_finite_or_gap(values[k]) : (double)NAN;
    return KM_OK;
}

km_status km_data_from_numbers(km_context *ctx, size_t rows, size_t columns, const double *values,
                               const char *const *names, km_data **data)
{
    km_status status = begin(ctx, rows, data);
    status = status == KM_OK ? set_columns(ctx, *data, columns, names) : status;
    if (status == KM_OK)
        (*data)->heading.in_memory = true;
    return conclude(ctx, status == KM_OK ? fill_numbers(ctx, *data, rows, values) : status, data);
}

static km_status fill_cells(km_context *ctx, km_data *data, size_t rows, const char *const *cells)
{
    KM_SCRATCH(scratch);
    const size_t columns = data->heading.columns;
    uint32_t *starts = km_alloc(&scratch, columns, sizeof *starts);
    km_buffer text = {.arena = &scratch};
    for (size_t i = 0; i < rows; i++, text.length = 0) {
        for (size_t c = 0; c < columns && starts; c++) {
            const char *cell = cells[i * columns + c] ? cells[i * columns + c] : "";
            starts[c] = (uint32_t)text.length;
            km_append_bytes(&text, cell, strlen(cell) + 1);
        }
        KM_TRY(km_arena_check(ctx, &scratch));
        if (text.length > UINT32_MAX)
            return km_fail(ctx, KM_EDATA, "row %zu of the array is past the limit of 4 GB", i + 1);
        KM_TRY(km_data_add_row(ctx, data, &(km_record){text.text, text.length, columns, starts}, i + 1));
    }
    data->heading.in_memory = true;
    KM_TRY(km_data_convert(ctx, data));
    km_keep_gap_words(data, NULL);
    return KM_OK;
}

km_status km_data_from_cells(km_context *ctx, size_t rows, size_t columns, const char *const *cells,
                             const char *const *names, km_data **data)
{
    km_status status = begin(ctx, rows, data);
    status = status == KM_OK ? set_columns(ctx, *data, columns, names) : status;
    return conclude(ctx, status == KM_OK ? fill_cells(ctx, *data, rows, cells) : status, data);
}

static km_status fill_sparse(km_context *ctx, km_data *data, const size_t *starts, const uint32_t *indices,
                             const double *values)
{
    km_matrix *features = &data->features;
    for (size_t i = 0; i < data->rows; i++)
        if (starts[i + 1] < starts[i])
            return km_fail(ctx, KM_EDATA, "row %zu of the array ends before it starts", i + 1);
    data->heading.sparse = true;
    *features = km_matrix_sparse(&data->arena, data->rows, 0, starts[data->rows] - starts[0]);
    KM_TRY(km_arena_check(ctx, &data->arena));
    for (size_t i = 0; i < data->rows; i++) {
        for (size_t k = starts[i]; k < starts[i + 1]; k++) {
            if (indices[k] > INT32_MAX || (k > starts[i] && indices[k] <= indices[k - 1]) || !isfinite(values[k]))
                km_data_fault(ctx, data, i, "at index %u: indices must rise, to 2^31 - 1 at most, and values be finite",
                              indices[k]);
            features->columns = km_max(features->columns, (size_t)indices[k] + 1);
            features->indices[k - starts[0]] = indices[k];
            features->values[k - starts[0]] = values[k];
        }
        features->starts[++features->rows] = starts[i + 1] - starts[0];
    }
    return KM_OK;
}

km_status km_data_from_sparse(km_context *ctx, size_t rows, const double *labels, const size_t *starts,
                              const uint32_t *indices, const double *values, km_data **data)
{
    km_status status = begin(ctx, rows, data);
    status = status == KM_OK ? set_columns(ctx, *data, 1, (const char *const[]){"label"}) : status;
    status = status == KM_OK ? fill_numbers(ctx, *data, rows, labels) : status;
    return conclude(ctx, status == KM_OK ? fill_sparse(ctx, *data, starts, indices, values) : status, data);
}

static km_status fill_graphs(km_context *ctx, km_data *data, km_graph_list list, const int32_t *node_labels)
{
    KM_SCRATCH(scratch);
    if (list.nodes > INT32_MAX || list.edges > INT32_MAX)
        return km_fail(ctx, KM_EDATA, "the graphs have more nodes or edges than the limit of %d", INT32_MAX);
    uint32_t *labels = km_alloc(&scratch, list.nodes, sizeof *labels);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t v = 0; v < list.nodes; v++) {
        if (list.owners[v] >= list.graphs)
            return km_fail(ctx, KM_EDATA, "owners[%zu] is past the last graph", v);
        labels[v] = node_labels ? (uint32_t)((int64_t)node_labels[v] - INT32_MIN) : 0;
    }
    for (const uint32_t *end = list.ends; end < list.ends + 2 * list.edges; end += 2)
        if (end[0] >= list.nodes || end[1] >= list.nodes || list.owners[end[0]] != list.owners[end[1]])
            return km_fail(ctx, KM_EDATA, "ends[%td] and the next are not two nodes of one graph", end - list.ends);
    list.labels = labels;
    KM_TRY(km_data_set_graph_columns(ctx, data, 0));
    return km_data_add_graphs(ctx, &list, data);
}

km_status km_data_from_graphs(km_context *ctx, size_t graphs, const char *const *labels, size_t nodes,
                              const uint32_t *owners, const int32_t *node_labels, size_t edges, const uint32_t *ends,
                              km_data **data)
{
    const km_status status = begin(ctx, graphs, data);
    const km_graph_list list = {graphs, nodes, edges, labels, owners, .ends = ends};
    return conclude(ctx, status == KM_OK ? fill_graphs(ctx, *data, list, node_labels) : status, data);
}
