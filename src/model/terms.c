#include "model/terms.h"

#include "gram/feature_map.h"
#include "model/feature_weights.h"

#include <string.h>

enum { MOST_WORDS = 4 }; /* of a name */

typedef struct {
    size_t count;
    const char *words[MOST_WORDS];
} word_list;

static void add_word(word_list *list, const char *word)
{
    for (size_t k = 0; k < list->count; k++)
        if (!strcmp(list->words[k], word))
            return;
    if (list->count < MOST_WORDS)
        list->words[list->count++] = word;
}

static void add_words(word_list *list, const km_node *node, km_node_kind kind)
{
    node = node->typed ? node->typed : node;
    if (node->kind == kind)
        add_word(list, node->text);
    for (size_t k = 0; k < node->count; k++)
        if (node->children[k])
            add_words(list, node->children[k], kind);
}

/* `on` is NULL, or the innermost on() that the term was taken out of. */
static const char *name_of(km_arena *arena, const km_node *node, const km_node *on)
{
    km_buffer name = {.arena = arena};
    word_list list = {0};
    add_words(&list, node, KM_NODE_NAMED);
    if (!list.count)
        add_word(&list, node->constant ? "constant" : "formula");
    add_words(&list, node, KM_NODE_COLUMN);
    for (size_t k = 1; on && !node->constant && k < on->count; k++)
        add_words(&list, on->children[k], KM_NODE_COLUMN);
    for (size_t k = 0; k < list.count; k++)
        km_append(&name, k ? "_%s" : "%s", list.words[k]);
    return name.text;
}

/* Whether a feature map takes it whole, so that its parts have no weights of their own. */
static bool shares_features(const km_node *node)
{
    const size_t degree = km_expand_polynomial(node).degree;
    return node->typed || (degree > 1 && degree <= KM_MOST_DEGREE);
}

/* Constant factors and on() are distributed over a sum. A product of two kernels is one term. */
static void split(km_arena *arena, const km_node *node, double factor, const km_node *on, km_model_terms *found)
{
    const km_node *typed = node->typed ? node->typed : node;
    const bool binary = typed->kind == KM_NODE_OPERATION && typed->count == 2 && !typed->constant &&
                        !(found->evaluator->model->members->scorer.feature_count && shares_features(node));
    const km_node *a = binary ? typed->children[0] : NULL, *b = binary ? typed->children[1] : NULL;
    if (km_changes_scope(node)) {
        split(arena, node->children[0], factor, node->kind == KM_NODE_ON ? node : on, found);
    } else if (binary && typed->op == KM_OP_ADD) {
        split(arena, a, factor, on, found);
        split(arena, b, factor, on, found);
    } else if (binary && typed->op == KM_OP_MULTIPLY && (a->constant || b->constant)) {
        split(arena, a->constant ? b : a, factor * (a->constant ? a : b)->value, on, found);
    } else if (binary && typed->op == KM_OP_DIVIDE && b->constant) {
        split(arena, a, factor / b->value, on, found);
    } else if (KM_RESERVE(arena, found->terms, found->count + 1)) {
        found->terms[found->count++] = (km_model_term){name_of(arena, node, on), node, factor};
    }
}

static bool is_taken(const km_model_terms *terms, const char *name)
{
    bool taken = false;
    for (size_t t = 0; t < terms->count; t++)
        taken |= !strcmp(terms->terms[t].name, name);
    return taken;
}

/* Terms with one name are numbered in order: rbf_1, rbf_2. */
static km_status number_namesakes(km_context *ctx, km_arena *arena, km_model_terms *terms)
{
    for (size_t first = 0; first < terms->count; first++) {
        const char *name = terms->terms[first].name;
        if (!is_taken(&(km_model_terms){.count = terms->count - first - 1, terms->terms + first + 1}, name))
            continue;
        for (size_t t = first, number = 0; t < terms->count; t++)
            while (!strcmp(terms->terms[t].name, name)) {
                const char *numbered = km_print(arena, "%s_%zu", name, ++number);
                KM_TRY(km_arena_check(ctx, arena));
                if (!is_taken(terms, numbered))
                    terms->terms[t].name = numbered;
            }
    }
    return KM_OK;
}

static km_status compile_term(km_arena *arena, const km_evaluator *evaluator, km_model_term *term)
{
    km_context *ctx = evaluator->ctx;
    km_node *nodes = km_alloc(arena, 3, sizeof *nodes), **children = km_alloc(arena, 2, sizeof(km_node *));
    KM_TRY(km_arena_check(ctx, arena));
    nodes[0] = (km_node){KM_NODE_NUMBER, .constant = true, .value = term->factor};
    nodes[1] = *term->node;
    nodes[2] = (km_node){KM_NODE_OPERATION, KM_OP_MULTIPLY, .count = 2, children, .scope = term->node->scope};
    children[0] = &nodes[0];
    children[1] = &nodes[1];
    KM_TRY(km_compile(ctx, arena, &(km_expression){evaluator->members->kernel.source, &nodes[2]}, &term->program));
    return km_gram_create_left(ctx, arena, &term->program, &evaluator->model->members->points, KM_DOUBLE, &term->gram);
}

static km_status require_sum(km_context *ctx, const km_model *model)
{
    const km_member *member = model->members;
    if (model->member_count > 1)
        return km_fail(ctx, KM_EOPTION,
                       "--terms needs one kernel, and this model has %zu members; fit it with --method and --kernel, "
                       "or see --explain",
                       model->member_count);
    if (member->basis)
        return km_fail(ctx, KM_EOPTION, "--terms needs the kernel, and this model has Fourier features; use --nystrom");
    if (member->scorer.form && (!km_precision_order(&member->scorer) || member->scorer.patches.anchors))
        return km_fail(ctx, KM_EOPTION, "--terms needs a sum of kernel values, and this model predicts by its %s",
                       member->scorer.form->name);
    return KM_OK;
}

/* The terms' features lie side by side. */
static km_status place_features(km_model_terms *terms)
{
    KM_SCRATCH(scratch);
    size_t next = 0;
    for (km_model_term *term = terms->terms; term < terms->terms + terms->count; term++) {
        km_feature_map map;
        KM_TRY(km_feature_map_create(&scratch, term->gram, KM_SHORT_MONOMIALS, &map));
        term->first_feature = next;
        next += term->feature_count = map.features;
    }
    return km_check_feature_count(terms->evaluator->ctx, &terms->evaluator->model->members->scorer, next);
}

static km_status start_by_output(km_arena *arena, km_model_terms *terms)
{
    const km_evaluator *whole = terms->evaluator;
    const size_t count = whole->model->member_count;
    km_model *models = km_alloc(arena, count, sizeof *models);
    km_evaluator *evaluators = km_alloc(arena, count, sizeof *evaluators);
    km_model_terms *parts = terms->by_output = km_alloc(arena, count, sizeof *parts);
    KM_TRY(km_arena_check(whole->ctx, arena));
    for (size_t m = 0; m < count; m++) {
        km_isolate_member(whole, m, &models[m], &evaluators[m]);
        KM_TRY(km_terms_start(arena, &evaluators[m], &parts[m]));
        if (parts[m].count != parts->count)
            return km_fail(whole->ctx, KM_EOPTION, "--terms needs the same terms for every target; fit each alone");
    }
    terms->count = parts->count;
    terms->terms = parts->terms;
    return KM_OK;
}

km_status km_terms_start(km_arena *arena, const km_evaluator *evaluator, km_model_terms *terms)
{
    *terms = (km_model_terms){evaluator};
    if (evaluator->model->member_count > 1 && km_is_process(evaluator->model))
        return start_by_output(arena, terms);
    KM_TRY(require_sum(evaluator->ctx, evaluator->model));
    split(arena, evaluator->members->kernel.root, 1, NULL, terms);
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    KM_TRY(number_namesakes(evaluator->ctx, arena, terms));
    for (size_t t = 0; t < terms->count; t++)
        KM_TRY(compile_term(arena, evaluator, &terms->terms[t]));
    return evaluator->model->members->scorer.feature_count ? place_features(terms) : KM_OK;
}

/* Of an output, in the member's sum. */
static double slope(const km_model *model, size_t output)
{
    return model->members->weight * (model->decoder.affine ? model->decoder.affine[2 * output] : 1);
}

double km_terms_bias(const km_model_terms *terms, size_t output)
{
    const km_model *model = (terms->by_output ? &terms->by_output[output] : terms)->evaluator->model;
    return slope(model, output) * model->members->scorer.bias[output] +
           (model->decoder.affine ? model->decoder.affine[2 * output + 1] : 0);
}

static km_status evaluate_by_output(const km_model_terms *terms, size_t term, const km_points *points, double *values,
                                    double *deviations)
{
    KM_SCRATCH(scratch);
    const size_t outputs = terms->evaluator->model->decoder.outputs, size = points->count * outputs;
    double *found = km_alloc(&scratch, size, 2 * sizeof *found);
    KM_TRY(km_arena_check(terms->evaluator->ctx, &scratch));
    for (size_t o = 0; o < outputs; o++) {
        KM_TRY(km_term_evaluate(&terms->by_output[o], term, points, found, deviations ? found + size : NULL));
        for (size_t k = o; k < size; k += outputs) {
            values[k] = found[k];
            if (deviations)
                deviations[k] = found[size + k];
        }
    }
    return KM_OK;
}

km_status km_term_evaluate(const km_model_terms *terms, size_t term, const km_points *points, double *values,
                           double *deviations)
{
    if (terms->by_output)
        return evaluate_by_output(terms, term, points, values, deviations);
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = terms->evaluator;
    km_scorer unbiased = evaluator->model->members->scorer;
    const size_t count = points->count, outputs = unbiased.outputs;
    const km_gram *gram = NULL;
    const uint32_t *ids = km_iota(&scratch, count);
    double *unscaled = km_alloc(&scratch, deviations ? count : 0, sizeof *unscaled);
    unbiased.bias = km_alloc(&scratch, outputs, sizeof *unbiased.bias);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    km_posterior posterior = deviations ? *evaluator->posteriors : (km_posterior){0};
    if (unbiased.feature_count) {
        posterior.scorer = &unbiased;
        posterior.first_feature = terms->terms[term].first_feature;
        unbiased.feature_weights += posterior.first_feature * outputs;
        unbiased.feature_count = terms->terms[term].feature_count;
    }
    KM_TRY(km_gram_join(&scratch, terms->terms[term].gram, points, &gram));
    KM_TRY(km_scorer_evaluate(&unbiased, gram, ids, count, values));
    for (size_t k = 0; k < count * outputs; k++)
        values[k] *= slope(evaluator->model, k % outputs);
    if (!deviations)
        return KM_OK;
    KM_TRY(km_posterior_deviations(&posterior, gram, count, unscaled));
    for (size_t k = 0; k < count * outputs; k++)
        deviations[k] = unscaled[k / outputs] * km_output_scale(evaluator, k % outputs);
    return KM_OK;
}
