/* A model's arrays as tables. */
#include "io/lines.h"
#include "options/options.h"
#include "points/objects.h"
#include "report/describe.h"
#include "report/weights.h"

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
    const km_member *member;
    km_output *output;
    int digits;
    listed_point *order; /* by training row; a model may store its points in another order */

} point_table;

static void append_numbers(km_buffer *line, km_row row, size_t width, int digits)
{
    for (size_t c = 0, k = 0; c < width; c++) {
        km_append_bytes(line, ",", 1);
        km_append_number(line, k < row.count && km_row_index(row, k) == c ? row.values[k++] : 0, digits);
    }
}

static void write_coefficients(const void *argument, size_t position, km_buffer *line)
{
    const point_table *out = argument;
    const size_t i = out->order[position].point;
    km_append(line, "%u", out->member->points.origins[i] + 1);
    append_numbers(line, km_coefficients_of(&out->member->scorer, i), out->model->decoder.outputs, out->digits);
    km_append_bytes(line, "\n", 1);
}

static void append_object(km_buffer *line, const point_table *out, const km_column *column, size_t i)
{
    KM_SCRATCH(scratch);
    km_buffer text = {.arena = &scratch};
    const km_sequences *objects = &out->member->points.objects[column->position];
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
    const point_table *out = argument;
    const size_t i = out->order[position].point;
    const km_schema *schema = &out->model->schema;
    const km_points *points = &out->member->points;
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

/* Sparse points keep libsvm's format, with the row as the label. */
static km_status write_points(point_table *out, km_buffer *header)
{
    const km_schema *schema = &out->model->schema;
    km_append(header, schema->precomputed ? "row,serial" : "row");
    const char **names = schema->precomputed ? NULL : km_feature_names(out->arena, schema);
    KM_TRY(km_arena_check(out->ctx, out->arena));
    for (size_t k = 0; names && k < schema->features; k++)
        km_append_name(header, out->output, km_feature_name(out->arena, names, k), NULL, NULL);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_STRING || schema->columns[c].role == KM_ROLE_GRAPH)
            km_append_name(header, out->output, schema->columns[c].name, NULL, NULL);
    if (!schema->sparse || schema->precomputed)
        KM_TRY(km_write_line(out->ctx, out->output, header));
    return km_write_lines(out->ctx, out->output, out->member->points.count, 64, write_point, out);
}

km_status km_model_write_part(km_context *ctx, const km_model *model, km_model_part part, const km_options *options,
                              km_output *output)
{
    KM_SCRATCH(scratch);
    const km_member *member = NULL;
    KM_TRY(km_find_member(ctx, model, options->member, &member));
    point_table out = {ctx,
                       &scratch,
                       model,
                       member,
                       output,
                       .digits = (int)options->output.digits,
                       km_alloc(&scratch, member->points.count, sizeof(listed_point))};
    km_buffer header = {.arena = &scratch};
    km_output_set_spreadsheet(output, options->output.spreadsheet);
    if (part > KM_WEIGHTS)
        return km_fail(ctx, KM_EOPTION, "%d is no km_model_part", (int)part);
    if (member->scorer.feature_count && !member->embedding_count && part != KM_WEIGHTS)
        return km_fail(ctx, KM_EOPTION,
                       "this model holds weights of its kernel's features in place of rows; --weights shows them");
    if (member->scorer.patches.count && part != KM_POINTS)
        return km_fail(
            ctx, KM_EOPTION,
            "this model predicts from neighbours, so no row has one coefficient; fit it with --solver cg for those");
    if (member->scorer.feature_count && member->embedding_count)
        return km_fail(ctx, KM_EOPTION,
                       "this member stores no rows, and its learned features have no names; kplot effect shows what a "
                       "column does");
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t i = 0; i < member->points.count; i++)
        out.order[i] = (listed_point){member->points.origins[i], i};
    qsort(out.order, member->points.count, sizeof *out.order, km_compare_indices);
    if (part != KM_COEFFICIENTS)
        return part == KM_POINTS ? write_points(&out, &header)
                                 : km_write_weights(ctx, model, member, &options->output, output);
    km_append(&header, "row");
    km_append_output_names(&header, output, model, "coef");
    KM_TRY(km_write_line(ctx, output, &header));
    return km_write_lines(ctx, output, member->scorer.count, model->decoder.outputs, write_coefficients, &out);
}
