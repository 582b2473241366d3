#include "api/seen_rows.h"

#include "auto/auto.h"

#define LEARNED_HERE "the kernel of --kernel-from was learned from these rows' targets"

static bool is_embedding(const km_node *node)
{
    return node->kind == KM_NODE_EMBED;
}

/* NULL unless --kernel-from brings a learned kernel. A --kernel beside it takes nothing learned but the embeddings that
 * it names. */
static km_status find_inherited(const km_plan *plan, const km_fingerprint **fingerprint)
{
    KM_SCRATCH(scratch);
    const km_model *source = plan->options.source_model;
    km_expression own;
    *fingerprint = source && source->fingerprint.limit ? &source->fingerprint : NULL;
    if (!*fingerprint || !plan->options.kernel.source)
        return KM_OK;
    KM_TRY(km_expression_parse(plan->ctx, &scratch, plan->options.kernel.source, &own));
    if (!km_node_any(own.root, is_embedding))
        *fingerprint = NULL;
    return KM_OK;
}

static bool asks_for_folds_score(const km_plan *plan)
{
    return plan->purpose == KM_TO_CROSS_VALIDATE || plan->options.search.folds != KM_UNSET ||
           km_options_given(&plan->options, "cv-predictions") || km_options_given(&plan->options, "scores");
}

km_status km_find_seen_rows(const km_plan *plan, const km_examples *training, const km_examples *held_back, bool *seen)
{
    const km_fingerprint *fingerprint = NULL;
    bool held_back_seen = false;
    *seen = false;
    KM_TRY(find_inherited(plan, &fingerprint));
    if (fingerprint && plan->enough_held_out)
        KM_TRY(km_recognise_rows(plan->ctx, fingerprint, training, seen));
    if (fingerprint && held_back->points)
        KM_TRY(km_recognise_rows(plan->ctx, fingerprint, held_back, &held_back_seen));
    if (held_back_seen || (*seen && asks_for_folds_score(plan)))
        return km_fail(plan->ctx, KM_EOPTION,
                       "%s: " LEARNED_HERE
                       ", so a held-out score would be too good; fit with no %s, and score other rows with kpredict",
                       training->source, held_back_seen ? "--holdout" : "--cv, --cv-predictions or --scores");
    return KM_OK;
}

km_status km_mark_seen_rows(const km_plan *plan, const km_choice *choice, bool seen, km_report *report, km_model *model)
{
    const km_fingerprint *inherited = NULL;
    if (plan->strategy == km_learn_kernel)
        return km_take_fingerprint(plan->ctx, choice->examples, &model->fingerprint);
    KM_TRY(find_inherited(plan, &inherited));
    if (inherited)
        model->fingerprint = *inherited;
    if (seen) {
        km_note(plan->ctx, "the folds give no score, since " LEARNED_HERE);
        json_object_del(report->root, "cv");
    }
    return KM_OK;
}
