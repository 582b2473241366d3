#include "train/describe.h"

#include "io/lines.h"
#include "learn/decide.h"
#include "learn/method.h"
#include "model/schema_json.h"

#include <kernmach/model.h>

#include <math.h>

static json_t *names_with_roles(const km_schema *schema, km_role first, km_role last)
{
    json_t *names = json_array();
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role >= first && schema->columns[c].role <= last)
            names = km_json_push(names, json_string(schema->columns[c].name));
    return names;
}

static const char *what_is_predicted(const km_method *method, const km_schema *schema)
{
    static const char *const unsupervised[] = {
        [KM_RULE_INLIER] = "inliers", [KM_RULE_COMPONENTS] = "components", [KM_RULE_CLUSTERS] = "clusters"};
    if (method && method->rule >= KM_RULE_INLIER)
        return unsupervised[method->rule];
    return schema->classes.count ? "classes" : "values";
}

void km_describe_task(km_report *report, const char *method, const char *kernel, const km_schema *schema)
{
    const km_method *row = km_method_named(method);
    km_put(report, "method", json_string(method));
    km_put(report, "predicts", json_string(what_is_predicted(row, schema)));
    km_put(report, "solves_dual", json_boolean(row && row->solves_dual));
    km_put(report, "kernel", json_string(kernel));
    km_put(report, "features", km_json_count(schema->features + schema->objects));
    km_put(report, "classes", km_levels_to_json(&schema->classes));
    km_put(report, "targets", names_with_roles(schema, KM_ROLE_TARGET, KM_ROLE_TARGET));
    km_put(report, "columns", names_with_roles(schema, KM_ROLE_NUMBER, KM_ROLE_GRAPH));
    km_put(report, "ignored", names_with_roles(schema, KM_ROLE_IGNORED, KM_ROLE_IGNORED));
    km_put(report, "scale", json_string(km_scale_names[schema->scale]));
}

void km_describe_score(km_report *report, const km_score *score)
{

    km_put(report, "scored", km_json_count(score->scored));
    if (!score->scored)
        return;
    for (km_criterion k = KM_ACCURACY; k < KM_CRITERIA; k++) {
        const double value = km_score_metric(score, k);
        if (!isnan(value))
            km_put(report, km_criteria[k].key, km_json_number(value));
    }
    if (!score->classes)
        return;
    json_t *confusion = json_array();
    for (size_t actual = 0; actual < score->classes; actual++) {
        json_t *row = json_array();
        for (size_t predicted = 0; predicted < score->classes; predicted++)
            row = km_json_push(row, km_json_count(score->confusion[actual * score->classes + predicted]));
        confusion = km_json_push(confusion, row);
    }
    km_put(report, "correct", km_json_count(score->correct));
    km_put(report, "confusion", confusion);
}

km_status km_model_report(km_context *ctx, const km_model *model, km_report **report)
{
    KM_REPORT(built);
    const km_expansion *expansion = &model->expansion;
    km_describe_task(&built, model->method, model->kernel, &model->schema);
    km_put(&built, "support_vectors", km_json_count(expansion->count));
    km_put(&built, "probability", json_boolean(km_has_probabilities(expansion)));
    if (expansion->calibration && expansion->rule == KM_RULE_VALUES)
        km_put(&built, "laplace_scale", km_json_number(expansion->calibration[0]));
    km_put(&built, "bias",
           expansion->outputs == 1 ? km_json_number(expansion->bias[0])
                                   : km_json_numbers(expansion->bias, expansion->outputs));
    if (json_object_update_missing(built.root, model->fit))
        km_report_clear(&built);
    return km_report_hand_over(ctx, &built, report);
}

void km_append_name(km_buffer *line, const km_output *output, const char *stem, const char *first, const char *second)
{
    KM_SCRATCH(scratch);
    km_buffer name = {.arena = &scratch};
    km_append(&name, "%s%s%s%s%s", stem, first ? "_" : "", first ? first : "", second ? "_" : "", second ? second : "");
    line->arena->failed |= scratch.failed;
    km_append_bytes(line, ",", line->length > 0);
    km_append_field(line, output, scratch.failed ? "" : name.text);
}

void km_append_output_names(km_buffer *line, const km_output *output, const km_model *model, const char *stem)
{
    const km_expansion *expansion = &model->expansion;
    const km_schema *schema = &model->schema;
    if (expansion->rule == KM_RULE_COMPONENTS) {
        for (size_t o = 0; o < expansion->outputs; o++) {
            char name[KM_NUMBER_SIZE];
            snprintf(name, sizeof name, "pc%zu", o + 1);
            km_append_name(line, output, *stem ? stem : name, *stem ? name : NULL, NULL);
        }
        return;
    }
    if (expansion->outputs == 1) {
        km_append_name(line, output, stem, NULL, NULL);
        return;
    }
    for (size_t i = 0; i < expansion->classes && expansion->rule == KM_RULE_PAIRS; i++)
        for (size_t j = i + 1; j < expansion->classes; j++)
            km_append_name(line, output, stem, schema->classes.names[i], schema->classes.names[j]);
    for (size_t o = 0; o < expansion->outputs && expansion->rule != KM_RULE_PAIRS; o++)
        km_append_name(line, output, stem,
                       expansion->classes ? schema->classes.names[o]
                                          : schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, o)].name,
                       NULL);
}
