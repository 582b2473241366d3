#include "report/describe.h"

#include "fit/method.h"
#include "model/decoder.h"
#include "model/formats/schema_json.h"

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
    return schema->multilabel ? "labels" : schema->classes.count ? "classes" : "values";
}

void km_describe_task(km_report *report, const char *method, const char *kernel, const km_schema *schema)
{
    const km_method *row = km_method_named(method);
    km_put(report, "method", json_string(method));
    km_put(report, "predicts", json_string(what_is_predicted(row, schema)));
    km_put(report, "solves_dual", json_boolean(row && row->profile == &km_smo_profile));
    km_put(report, "kernel", json_string(kernel));
    km_put(report, "features", km_json_count(schema->features + schema->objects));
    km_put(report, "classes", km_levels_to_json(&schema->classes));
    km_put(report, "targets", names_with_roles(schema, KM_ROLE_TARGET, KM_ROLE_TARGET));
    km_put(report, "columns", names_with_roles(schema, KM_ROLE_NUMBER, KM_ROLE_GRAPH));
    km_put(report, "ignored", names_with_roles(schema, KM_ROLE_IGNORED, KM_ROLE_IGNORED));
    km_put(report, "scale", json_string(km_scale_names[schema->scale]));
}

static json_t *describe_tallies(const km_score *score, const km_schema *schema)
{
    KM_REPORT(all);
    for (size_t c = 0; c < km_tally_count(score); c++) {
        const km_class_score own = km_score_of_class(score->tallies[c]);
        km_put(&all, km_tally_name(schema, c),
               json_pack("{sf sf sf sI}", "precision", own.precision, "recall", own.recall, "f1", own.f1, "support",
                         (json_int_t)score->tallies[c].actual));
    }
    return json_incref(all.root);
}

static void describe_labels(km_report *report, const km_score *score, const km_schema *schema)
{
    const km_class_score pooled = km_score_of_class(km_pooled_tally(score));
    km_put(report, "correct", km_json_count(score->correct));
    km_put(report, "precision", km_json_number(pooled.precision));
    km_put(report, "recall", km_json_number(pooled.recall));
    km_put(report, "per_label", describe_tallies(score, schema));
}

void km_describe_score(km_report *report, const km_score *score, const km_schema *schema)
{
    const km_levels *classes = &schema->classes;
    km_put(report, "scored", km_json_count(score->scored));
    if (!score->scored)
        return;
    for (km_criterion k = KM_ACCURACY; k < KM_CRITERIA; k++) {
        const double value = km_score_metric(score, k);
        if (!isnan(value))
            km_put(report, km_criteria[k].key, km_json_number(value));
    }
    km_put(report, "baseline", km_json_number(km_plain_baseline(score)));
    if (score->multilabel)
        describe_labels(report, score, schema);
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
    km_put(report, "commonest", json_string(km_label(classes, km_commonest_class(score))));
    if (score->positive != KM_NONE)
        km_put(report, "positive", json_string(km_label(classes, score->positive)));
    km_put(report, "per_class", describe_tallies(score, schema));
}

/* Even a good model misses the rarest of many classes or labels. A class is more than that if it has half an even share
 * of the rows, or a fifth of those outside the commonest class. */
static bool is_worth_finding(const km_score *score, double rows)
{
    enum { FEWEST_ROWS = 5 }; /* missing fewer may be chance */
    const double all = (double)score->scored;
    if (rows < FEWEST_ROWS)
        return false;
    return score->multilabel || 2 * rows * (double)score->classes >= all ||
           5 * rows >= all - score->tallies[km_commonest_class(score)].actual;
}

/* Whether a class that is never predicted spoils the score. */
static bool needs_every_class(const km_score *score, km_criterion metric)
{
    return km_counts_classes(metric) && metric != KM_ACCURACY && !(metric == KM_F1 && score->multilabel);
}

void km_tell_of_missed_classes(km_context *ctx, const km_schema *schema, const km_score *score, km_criterion metric,
                               bool sound_probabilities)
{
    size_t missed = 0, largest = 0;
    for (size_t c = 0; c < km_tally_count(score) && (schema->classes.count || schema->multilabel); c++) {
        const km_class_tally *own = &score->tallies[c];
        if (own->predicted == 0 && is_worth_finding(score, own->actual))
            largest = !missed++ || own->actual > score->tallies[largest].actual ? c : largest;
    }
    char others[KM_STAGE_SIZE] = "";
    if (missed > 1)
        snprintf(others, sizeof others, ", nor %s %zu more", missed > 2 ? "are" : "is", missed - 1);
    if (!missed)
        return;
    const bool outnumbered = score->multilabel ? 2 * score->tallies[largest].actual < (double)score->scored
                                               : largest != km_commonest_class(score);
    const bool harmless = sound_probabilities && outnumbered && !needs_every_class(score, metric);
    km_tell(ctx, harmless ? KM_NOTE : KM_WARNING,
            "%s \"%.60s\", which has %.0f of the %zu scored rows, is never predicted%s; if it matters, %sfit with "
            "--class-weight balanced%s",
            schema->multilabel ? "label" : "class", km_tally_name(schema, largest), score->tallies[largest].actual,
            score->scored, others, harmless ? "rank the rows by kpredict --probability, or " : "",
            schema->classes.count == 2 ? " or --threshold" : "");
}

/* Adds an entry for each number of each list in a bound kernel. An embedding's features are no columns. */
static json_t *add_lengths(json_t *list, km_arena *arena, const char *const *names, const km_node *node)
{
    if (node->kind == KM_NODE_EMBED)
        return list;
    for (size_t k = 0; k < node->count; k++) {
        const km_node *child = node->children[k];
        for (size_t i = 0; node->kind == KM_NODE_NAMED && child->kind == KM_NODE_LIST && i < child->count; i++)
            list = km_json_push(list, json_pack("{ss ss ss sf}", "kernel", node->definition->name, "parameter",
                                                node->definition->parameters[k].name, "column",
                                                km_feature_name(arena, names, km_scope_feature(node->scope, i)),
                                                "value", child->children[i]->value));
        list = node->kind == KM_NODE_NAMED ? list : add_lengths(list, arena, names, child);
    }
    return list;
}

static km_status describe_lengths(km_context *ctx, const km_model *model, km_report *report)
{
    KM_SCRATCH(scratch);
    km_expression kernel;
    if (model->members->basis)
        return KM_OK;
    KM_TRY(km_member_kernel(ctx, &scratch, model, model->members, &kernel));
    if (!km_node_any(kernel.root, km_is_list))
        return KM_OK;
    json_t *lengths = add_lengths(json_array(), &scratch, km_feature_names(&scratch, &model->schema), kernel.root);
    if (lengths && !json_array_size(lengths))
        json_decref(lengths);
    else
        km_put(report, "lengths", lengths);
    return KM_OK;
}

static json_t *describe_members(const km_model *model)
{
    json_t *list = json_array();
    for (const km_member *member = model->members; member < model->members + model->member_count; member++)
        list = km_json_push(list, json_pack("{ss* ss ss sf sI}", "name", member->name, "method", member->method,
                                            "kernel", member->kernel, "weight", member->weight, "support_vectors",
                                            (json_int_t)(member->scorer.feature_count ? 0 : member->scorer.count)));
    return list;
}

static json_t *describe_bias(const km_model *model)
{
    const km_member *members = model->members;
    if (model->decoder.outputs == 1)
        return km_json_number(members->scorer.bias[0]);
    json_t *list = json_array();
    for (size_t o = 0; o < model->decoder.outputs; o++)
        list = km_json_push(list, km_json_number(members[members->scorer.separate ? o : 0].scorer.bias[o]));
    return list;
}

km_status km_model_report(km_context *ctx, const km_model *model, km_report **report)
{
    KM_REPORT(built);
    const km_decoder *decoder = &model->decoder;
    const km_member *first = model->members;
    km_describe_task(&built, first->method, first->kernel, &model->schema);
    km_put(&built, "members", describe_members(model));
    km_put(&built, "support_vectors", km_json_count(first->scorer.feature_count ? 0 : first->scorer.count));
    if (first->scorer.feature_count)
        km_put(&built, "feature_weights", km_json_count(first->scorer.feature_count));
    km_put(&built, "probability", json_boolean(km_has_probabilities(decoder)));
    if (decoder->calibration && decoder->rule == KM_RULE_VALUES)
        km_put(&built, "laplace_scale", km_json_number(decoder->calibration[0]));
    km_put(&built, "bias", describe_bias(model));
    KM_TRY(describe_lengths(ctx, model, &built));
    if (model->uncertainty.residuals.count)
        km_put(&built, "residuals", km_json_count(model->uncertainty.residuals.count));
    if (decoder->positive < decoder->classes)
        km_put(&built, "positive", json_string(model->schema.classes.names[decoder->positive]));
    if (json_object_update_missing(built.root, model->fit))
        km_report_clear(&built);
    return km_report_hand_over(ctx, &built, report);
}
