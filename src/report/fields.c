#include "report/fields.h"

#include "io/lines.h"

void km_append_name(km_buffer *line, const km_output *output, const char *stem, const char *first, const char *second)
{
    KM_SCRATCH(scratch);
    const char *name = km_print(&scratch, "%s%s%s%s%s", stem, first ? "_" : "", first ? first : "", second ? "_" : "",
                                second ? second : "");
    line->arena->failed |= scratch.failed;
    km_append_bytes(line, ",", line->length > 0);
    km_append_field(line, output, scratch.failed ? "" : name);
}

const char *km_output_name(km_arena *arena, const km_model *model, const char *stem, size_t output)
{
    const km_decoder *decoder = &model->decoder;
    const km_schema *schema = &model->schema;
    const size_t classes = decoder->classes;
    if (decoder->rule == KM_RULE_COMPONENTS)
        return km_print(arena, "%s%spc%zu", stem, *stem ? "_" : "", output + 1);
    if (decoder->outputs == 1)
        return stem;
    if (decoder->rule != KM_RULE_PAIRS)
        return km_print(arena, "%s_%s", stem,
                        classes ? schema->classes.names[output]
                                : schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, output)].name);
    size_t i = 0;
    while (km_pair_index(classes, i, classes - 1) < output)
        i++;
    return km_print(arena, "%s_%s_%s", stem, schema->classes.names[i],
                    schema->classes.names[i + 1 + output - km_pair_index(classes, i, i + 1)]);
}

void km_append_output_names(km_buffer *line, const km_output *output, const km_model *model, const char *stem)
{
    KM_SCRATCH(scratch);
    for (size_t o = 0; o < model->decoder.outputs; o++) {
        const char *name = km_output_name(&scratch, model, stem, o);
        km_append_name(line, output, name ? name : "", NULL, NULL);
    }
    line->arena->failed |= scratch.failed;
}

void km_append_labels(km_buffer *line, const km_output *output, const km_schema *schema, const double *present,
                      bool alone)
{
    KM_SCRATCH(scratch);
    km_buffer list = {.arena = &scratch};
    for (size_t label = 0; label < schema->targets; label++)
        if (!schema->sparse)
            km_append(line, "%s%d", label ? "," : "", present[label] > 0);
        else if (present[label] > 0)
            km_append(&list, "%s%s", list.length ? "," : "", schema->columns[label].name);
    line->arena->failed |= scratch.failed;
    if (list.length && alone)
        km_append_bytes(line, list.text, list.length);
    else if (list.length)
        km_append_field(line, output, list.text);
}

void km_append_labels_name(km_buffer *line, const km_output *output, const km_schema *schema, const char *stem)
{
    if (schema->sparse)
        km_append_name(line, output, stem, NULL, NULL);
    else
        km_append_label_names(line, output, schema, stem);
}

void km_append_label_names(km_buffer *line, const km_output *output, const km_schema *schema, const char *stem)
{
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->role == KM_ROLE_TARGET)
            km_append_name(line, output, stem, column->name, NULL);
}
