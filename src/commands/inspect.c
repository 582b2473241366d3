/* A model's arrays as tables. */
#include "io/lines.h"
#include "options/options.h"
#include "points/objects.h"
#include "train/describe.h"

#include <kernmach/model.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t origin, point;
} listed_point;

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const km_model *model;
    km_output *output;
    int digits;
    listed_point *order; /* by training row; a model may store its points in another order */
    const char **names;  /* of the features in the table */
    double *weights;     /* a row of outputs for each of those */
} table;

static void append_numbers(km_buffer *line, km_row row, size_t width, int digits)
{
    for (size_t c = 0, k = 0; c < width; c++) {
        km_append_bytes(line, ",", 1);
        km_append_number(line, k < row.count && km_row_index(row, k) == c ? row.values[k++] : 0, digits);
    }
}

static km_row coefficients_of(const km_expansion *expansion, size_t i)
{
    const km_weights *weights = &expansion->weights;
    return km_matrix_row(&(km_matrix){.values = weights->values, weights->starts, weights->outputs}, i);
}

static void write_coefficients(const void *argument, size_t position, km_buffer *line)
{
    const table *out = argument;
    const size_t i = out->order[position].point;
    km_append(line, "%u", out->model->points.origins[i] + 1);
    append_numbers(line, coefficients_of(&out->model->expansion, i), out->model->expansion.outputs, out->digits);
    km_append_bytes(line, "\n", 1);
}

static void append_object(km_buffer *line, const table *out, const km_column *column, size_t i)
{
    KM_SCRATCH(scratch);
    km_buffer text = {.arena = &scratch};
    const km_sequences *objects = &out->model->points.objects[column->position];
    km_append_bytes(&text, "", 0);
    if (column->role == KM_ROLE_STRING) {
        for (size_t k = objects->starts[i]; k < objects->starts[i + 1]; k++)
            km_append_symbol(&text, objects->items[k]);
    } else {
        const km_graph graph = km_graph_at(objects, i);
        km_append(&text, "%zu nodes %u edges", graph.nodes, graph.starts[graph.nodes] / 2);
    }
    line->arena->failed |= scratch.failed;
    km_append_bytes(line, ",", 1);
    km_append_field(line, out->output, scratch.failed ? "" : text.text);
}

static void write_point(const void *argument, size_t position, km_buffer *line)
{
    const table *out = argument;
    const size_t i = out->order[position].point;
    const km_schema *schema = &out->model->schema;
    const km_points *points = &out->model->points;
    const km_row row = km_matrix_row(&points->numbers, i);
    km_append(line, "%u", points->origins[i] + 1);
    if (schema->precomputed)
        km_append(line, ",%u", points->serials[i] + 1);
    else if (!schema->sparse)
        append_numbers(line, row, schema->features, out->digits);
    for (size_t k = 0; k < row.count && schema->sparse; k++)
        km_append(line, " %u:%.*g", km_row_index(row, k), out->digits, row.values[k]);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_STRING || schema->columns[c].role == KM_ROLE_GRAPH)
            append_object(line, out, &schema->columns[c], i);
    km_append_bytes(line, "\n", 1);
}

/* A table's features, as `column` or `column=value`. */
static km_status name_features(table *out)
{
    const km_schema *schema = &out->model->schema;
    out->names = km_alloc(out->arena, schema->features, sizeof *out->names);
    for (size_t c = 0; c < schema->column_count && out->names; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role == KM_ROLE_NUMBER)
            out->names[column->position] = column->name;
        if (column->marks_gaps) {
            km_buffer name = {.arena = out->arena};
            km_append(&name, "%s=NA", column->name);
            out->names[column->position + 1] = name.text;
        }
        for (size_t level = 0; level < column->levels.count; level++) {
            km_buffer name = {.arena = out->arena};
            km_append(&name, "%s=%s", column->name, column->levels.names[level]);
            out->names[column->position + level] = name.text;
        }
    }
    return km_arena_check(out->ctx, out->arena);
}

/* Sparse points keep libsvm's format, with the row as the label. */
static km_status write_points(table *out, km_buffer *header)
{
    const km_schema *schema = &out->model->schema;
    km_append(header, schema->precomputed ? "row,serial" : "row");
    if (!schema->sparse && !schema->precomputed)
        KM_TRY(name_features(out));
    for (size_t k = 0; out->names && k < schema->features; k++)
        km_append_name(header, out->output, out->names[k], NULL, NULL);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_STRING || schema->columns[c].role == KM_ROLE_GRAPH)
            km_append_name(header, out->output, schema->columns[c].name, NULL, NULL);
    if (!schema->sparse || schema->precomputed)
        KM_TRY(km_write_line(out->ctx, out->output, header));
    return km_write_lines(out->ctx, out->output, out->model->points.count, 64, write_point, out);
}

static void write_weight(const void *argument, size_t feature, km_buffer *line)
{
    const table *out = argument;
    const size_t width = out->model->expansion.outputs;
    km_append_field(line, out->output, out->names[feature]);
    append_numbers(line, (km_row){width, out->weights + feature * width, NULL}, width, out->digits);
    km_append_bytes(line, "\n", 1);
}

/* w = sum coef x. Sparse data gets a line for each index that a stored point has. */
static km_status write_weights(table *out, km_buffer *header)
{
    const km_model *model = out->model;
    const km_matrix *points = &model->points.numbers;
    km_expression kernel;
    const bool sparse = model->schema.sparse;
    if (km_keeps_rows(&model->expansion))
        return km_fail(out->ctx, KM_EOPTION, "--weights: a model of %.60s has none, as it only keeps its rows",
                       model->method);
    KM_TRY(km_model_kernel(out->ctx, out->arena, model, &kernel));
    if (!km_node_is(kernel.root, "linear") && !km_node_is(kernel.root, "dot"))
        return km_fail(out->ctx, KM_EOPTION, "--weights needs the kernel linear, and this model has %.200s",
                       model->kernel);
    const km_used_columns used =
        sparse ? km_matrix_used_columns(out->arena, points) : (km_used_columns){.count = points->columns};
    char(*indices)[KM_NUMBER_SIZE] = km_alloc(out->arena, used.count, sizeof *indices);
    out->names = km_alloc(out->arena, used.count, sizeof *out->names);
    out->weights = km_alloc(out->arena, used.count, model->expansion.outputs * sizeof *out->weights);
    KM_TRY(sparse ? km_arena_check(out->ctx, out->arena) : name_features(out));
    for (size_t k = 0; k < used.count && sparse; k++)
        out->names[k] = km_format_number(used.columns[k], indices[k]);
    for (size_t i = 0; i < points->rows; i++) {
        const km_row x = km_matrix_row(points, i), coefs = coefficients_of(&model->expansion, i);
        for (size_t k = 0; k < x.count; k++) {
            double *w = out->weights + (sparse ? km_used_position(&used, km_row_index(x, k)) : km_row_index(x, k)) *
                                           model->expansion.outputs;
            for (size_t o = 0; o < coefs.count; o++)
                w[coefs.indices[o]] += coefs.values[o] * x.values[k];
        }
    }
    km_append(header, "feature");
    km_append_output_names(header, out->output, model, "weight");
    KM_TRY(km_write_line(out->ctx, out->output, header));
    return km_write_lines(out->ctx, out->output, used.count, model->expansion.outputs, write_weight, out);
}

km_status km_model_write_part(km_context *ctx, const km_model *model, km_model_part part, const km_options *options,
                              km_output *output)
{
    KM_SCRATCH(scratch);
    table out = {ctx,
                 &scratch,
                 model,
                 output,
                 .digits = (int)options->output.digits,
                 km_alloc(&scratch, model->points.count, sizeof(listed_point))};
    km_buffer header = {.arena = &scratch};
    if (part > KM_WEIGHTS)
        return km_fail(ctx, KM_EOPTION, "%d is no km_model_part", (int)part);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t i = 0; i < model->points.count; i++)
        out.order[i] = (listed_point){model->points.origins[i], i};
    qsort(out.order, model->points.count, sizeof *out.order, km_compare_indices);
    if (part != KM_COEFFICIENTS)
        return (part == KM_POINTS ? write_points : write_weights)(&out, &header);
    km_append(&header, "row");
    km_append_output_names(&header, output, model, "coef");
    KM_TRY(km_write_line(ctx, output, &header));
    return km_write_lines(ctx, output, model->expansion.count, model->expansion.outputs, write_coefficients, &out);
}
