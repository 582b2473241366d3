/* A model as an ONNX graph, as kmodel(1) describes it. */
#include "io/access.h"
#include "io/report.h"
#include "model/formats/onnx/stages.h"

#include <kernmach/model.h>

#include <stdlib.h>

static km_status check_columns(km_context *ctx, const km_schema *schema)
{
    if (schema->precomputed)
        return km_fail(ctx, KM_EOPTION, "ONNX cannot hold a precomputed kernel");
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        switch (column->role) {
        case KM_ROLE_STRING:
            return km_fail(ctx, KM_EOPTION,
                           "ONNX cannot hold column \"%.60s\", which is text or a sequence; fit again with that column "
                           "in --ignore, or in --categorical",
                           column->name);
        case KM_ROLE_GRAPH: return km_fail(ctx, KM_EOPTION, "ONNX cannot hold a model of graphs");
        case KM_ROLE_NUMBER:
        case KM_ROLE_CATEGORY:
        case KM_ROLE_TARGET:
        case KM_ROLE_WEIGHT:
        case KM_ROLE_ERROR:
        case KM_ROLE_IGNORED: break;
        }
    return schema->features ? KM_OK : km_fail(ctx, KM_EOPTION, "ONNX cannot hold a model with no features");
}

/* The names of the outputs' columns, as a JSON list: the classes, or else the targets. */
static const char *list_outputs(km_arena *arena, const km_model *model)
{
    const km_schema *schema = &model->schema;
    json_t *names = json_array();
    if (model->decoder.rule == KM_RULE_INLIER)
        names = km_json_push(km_json_push(names, json_string("-1")), json_string("1"));
    for (size_t c = 0; c < schema->classes.count; c++)
        names = km_json_push(names, json_string(schema->classes.names[c]));
    if (model->decoder.rule == KM_RULE_VALUES || model->decoder.rule == KM_RULE_LABELS)
        for (size_t t = 0; t < schema->targets; t++)
            names = km_json_push(names, json_string(km_target_name(schema, t)));
    char *text = names ? km_json_text(names, 0) : NULL;
    json_decref(names);
    arena->failed |= !text;
    if (text)
        km_arena_adopt(arena, text, free);
    return text;
}

km_status km_model_save_onnx(km_context *ctx, const km_model *model, km_output *output)
{
    KM_SCRATCH(scratch);
    if (km_output_is_terminal(output))
        return km_fail(ctx, KM_EOPTION, "ONNX is binary, and will not go to a terminal; name a file");
    KM_TRY(check_columns(ctx, &model->schema));
    km_onnx graph = km_onnx_start(&scratch), *g = &graph;
    const km_tensor prediction = km_onnx_claim(g, "prediction"),
                    probabilities = km_onnx_claim(g, km_has_p_values(model) ? "p_value" : "probabilities");
    const km_onnx_points points = km_onnx_columns(g, &model->schema);
    km_tensor total = NULL;
    for (size_t m = 0; m < model->member_count; m++) {
        km_tensor sums = NULL;
        KM_TRY(km_onnx_member(ctx, g, model, &model->members[m], points, &sums));
        sums = affine(g, model->members[m].weight, sums, 0);
        total = m ? plus(g, total, sums) : sums;
    }
    km_onnx_decoder(g, model, total, prediction, probabilities);
    const char *const metadata[] = {km_gives_values(&model->decoder) ? "targets" : "classes",
                                    list_outputs(&scratch, model)};
    km_access_join(&ctx->access, model->access);
    km_output_narrow_mode(ctx, output);
    return km_onnx_write(ctx, g, metadata, 1, output);
}
