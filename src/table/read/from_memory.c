/* The public calls that build a table from C arrays. */
#include "table/read/graph_list.h"
#include "table/read/typed/fill.h"

/* From an array by rows, whose cells all have one type. If `cells` is NULL, they are all missing. */
static km_status fill_from_rows(km_context *ctx, km_data *data, size_t rows, size_t count, km_cell_type type,
                                const void *cells, const char *const *names)
{
    KM_SCRATCH(scratch);
    km_typed_column *columns = km_alloc(&scratch, km_min(count, KM_MAX_COLUMNS), sizeof *columns);
    km_chunk *chunks = km_alloc(&scratch, km_min(count, KM_MAX_COLUMNS), sizeof *chunks);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t c = 0; c < km_min(count, KM_MAX_COLUMNS); c++) { /* more are refused */
        chunks[c] = cells ? (km_chunk){type, rows, .stride = count * type.size, (const char *)cells + c * type.size}
                          : (km_chunk){.rows = rows};
        columns[c] = (km_typed_column){1, &chunks[c]};
    }
    data->heading.binary = type.kind == KM_CELLS_FLOAT;
    return km_data_fill(ctx, rows, count, columns, names, data);
}

static const km_cell_type doubles = {KM_CELLS_FLOAT, sizeof(double)};
static const km_cell_type strings = {KM_CELLS_STRING_POINTER, sizeof(char *)};

km_status km_data_from_numbers(km_context *ctx, size_t rows, size_t columns, const double *values,
                               const char *const *names, km_data **data)
{
    km_status status = km_data_begin(ctx, rows, data);
    if (status == KM_OK)
        status = fill_from_rows(ctx, *data, rows, columns, doubles, values, names);
    return km_data_conclude(ctx, status, data);
}

km_status km_data_from_cells(km_context *ctx, size_t rows, size_t columns, const char *const *cells,
                             const char *const *names, km_data **data)
{
    km_status status = km_data_begin(ctx, rows, data);
    if (status == KM_OK)
        status = fill_from_rows(ctx, *data, rows, columns, strings, cells, names);
    return km_data_conclude(ctx, status, data);
}

static km_status fill_sparse(km_context *ctx, km_data *data, const size_t *starts, const uint32_t *indices,
                             const double *values)
{
    km_matrix *features = &data->features;
    for (size_t i = 0; i < data->rows; i++)
        if (starts[i + 1] < starts[i])
            return km_fail(ctx, KM_EDATA, "row %zu of the array ends before it starts", i + 1);
    data->heading.sparse = true;
    data->heading.in_memory = false; /* the label is no column that the caller chose */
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
    km_status status = km_data_begin(ctx, rows, data);
    if (status == KM_OK)
        status = fill_from_rows(ctx, *data, rows, 1, doubles, labels, (const char *const[]){"label"});
    if (status == KM_OK)
        status = fill_sparse(ctx, *data, starts, indices, values);
    return km_data_conclude(ctx, status, data);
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
    const km_status status = km_data_begin(ctx, graphs, data);
    const km_graph_list list = {graphs, nodes, edges, labels, owners, .ends = ends};
    return km_data_conclude(ctx, status == KM_OK ? fill_graphs(ctx, *data, list, node_labels) : status, data);
}
