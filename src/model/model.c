#include "model/model.h"

#include "columns/scaler.h"
#include "kernel/words.h"
#include "model/feature_weights.h"
#include "model/patches.h"
#include "points/objects.h"

#include <kernmach/model.h>

#include <math.h>
#include <stdlib.h>

void km_model_free(km_model *model)
{
    if (model) {
        km_arena_free(&model->arena);
        json_decref(model->fit);
    }
    free(model);
}

km_status km_model_create(km_context *ctx, km_model **model)
{
    *model = calloc(1, sizeof **model);
    return *model ? KM_OK : km_out_of_memory(ctx);
}

km_status km_model_finish(km_status status, km_model **model)
{
    if (status != KM_OK) {
        km_model_free(*model);
        *model = NULL;
    }
    return status;
}

km_member *km_add_member(km_model *model)
{
    if (!KM_RESERVE(&model->arena, model->members, model->member_count + 1))
        return NULL;
    model->members[model->member_count] = (km_member){.weight = 1};
    return &model->members[model->member_count++];
}

km_status km_find_member(km_context *ctx, const km_model *model, size_t number, const km_member **member)
{
    if (number != KM_UNSET && number > model->member_count)
        return km_fail(ctx, KM_EOPTION, "--member %zu: the model has only %zu", number, model->member_count);
    *member = &model->members[number == KM_UNSET ? 0 : number - 1];
    return KM_OK;
}

km_schema km_member_schema(const km_model *model, const km_member *member)
{
    km_schema schema = model->schema;
    schema.embedding_count = member->embedding_count;
    schema.embeddings = member->embeddings;
    return schema;
}

km_status km_member_kernel(km_context *ctx, km_arena *arena, const km_model *model, const km_member *member,
                           km_expression *kernel)
{
    const km_schema schema = km_member_schema(model, member);
    const km_feature_layout layout = km_layout_of(arena, &schema);
    KM_TRY(km_expression_parse(ctx, arena, member->basis ? member->basis : member->kernel, kernel));
    KM_TRY(km_expression_bind(ctx, arena, kernel, &layout, NULL));
    return km_has_frequencies(kernel->root)
               ? KM_OK
               : km_fail(ctx, KM_EDATA, "the model lacks the document frequencies of its words");
}

static bool rising_below(const uint32_t *items, size_t count, size_t limit)
{
    bool rising = !count || items[count - 1] < limit;
    for (size_t k = 1; k < count; k++)
        rising &= items[k - 1] < items[k];
    return rising;
}

static bool starts_rise(const size_t *starts, size_t count)
{
    bool rising = starts[0] == 0;
    for (size_t i = 0; i < count; i++)
        rising &= starts[i] <= starts[i + 1];
    return rising;
}

/* Whether rows of indices are laid out as km_matrix and km_weights say. */
static bool rows_are_sound(const size_t *starts, const uint32_t *indices, size_t count, size_t limit)
{
    bool sound = starts_rise(starts, count);
    for (size_t i = 0; i < count && sound; i++)
        sound = rising_below(indices + starts[i], starts[i + 1] - starts[i], limit);
    return sound;
}

static bool objects_are_sound(const km_schema *schema, const km_points *points)
{
    bool sound = true;
    for (size_t c = 0; c < schema->column_count && sound; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role != KM_ROLE_STRING && column->role != KM_ROLE_GRAPH)
            continue;
        sound = starts_rise(points->objects[column->position].starts, points->count);
        for (size_t i = 0; i < points->count && sound && column->role == KM_ROLE_GRAPH; i++)
            sound = km_is_graph(&points->objects[column->position], i, column->edge_labels);
    }
    return sound;
}

static bool points_are_sound(const km_schema *schema, const km_points *points)
{
    const km_matrix *numbers = &points->numbers;
    if (schema->precomputed)
        return !numbers->columns && !numbers->starts && km_all_below(points->serials, points->count, schema->features);
    if (numbers->columns != schema->features + schema->sparse || (schema->sparse && !numbers->starts))
        return false;
    return (!numbers->starts || rows_are_sound(numbers->starts, numbers->indices, points->count, numbers->columns)) &&
           km_all_finite(numbers->values, km_matrix_size(numbers));
}

static bool outputs_suit_rule(const km_schema *schema, const km_decoder *decoder)
{
    const size_t classes = schema->classes.count;
    if (schema->multilabel != (decoder->rule == KM_RULE_LABELS) ||
        (schema->multilabel && schema->targets > KM_MAX_CLASSES))
        return false;
    switch (decoder->rule) {
    case KM_RULE_LABELS:
    case KM_RULE_VALUES: return !classes && decoder->outputs && decoder->outputs == schema->targets;
    case KM_RULE_PAIRS: return classes && schema->targets == 1 && decoder->outputs == km_pair_count(classes);
    case KM_RULE_LARGEST:
        return classes > 2 && schema->targets == 1 && decoder->outputs == classes && !decoder->calibration;
    case KM_RULE_COMPONENTS: return !classes && decoder->outputs && !decoder->calibration;
    case KM_RULE_CLUSTERS: return classes && decoder->outputs == classes && !decoder->calibration;
    default: return !classes && decoder->outputs == 1;
    }
}

static bool is_permutation(const uint32_t *places, size_t count)
{
    bool taken[KM_MAX_CLASSES] = {false};
    for (size_t c = 0; c < count; c++) {
        if (places[c] >= count || taken[places[c]])
            return false;
        taken[places[c]] = true;
    }
    return true;
}

static bool decoder_is_sound(const km_decoder *decoder)
{
    const bool classes = km_has_class_outputs(decoder);
    if (decoder->link != KM_LINK_NONE &&
        (decoder->calibration || !(km_link_power(decoder->link) < 1 ? decoder->rule == KM_RULE_VALUES : classes)))
        return false;
    for (size_t o = 0; decoder->floors && o < decoder->outputs; o++)
        if (decoder->rule != KM_RULE_VALUES || decoder->link || !(decoder->floors[o] <= 0))
            return false;
    return is_permutation(decoder->places, decoder->classes) &&
           (!decoder->label_places || is_permutation(decoder->label_places, decoder->classes)) &&
           (!decoder->calibration || km_all_finite(decoder->calibration, km_calibration_size(decoder))) &&
           (!decoder->affine || km_all_finite(decoder->affine, 2 * decoder->outputs)) &&
           (!decoder->offsets || (classes && km_all_finite(decoder->offsets, decoder->outputs)));
}

static bool coefficients_are_sound(const km_scorer *scorer)
{
    const km_weights *weights = &scorer->weights;
    return rows_are_sound(weights->starts, weights->outputs, scorer->count, scorer->outputs) &&
           (scorer->outputs != 1 || km_precision_order(scorer) || weights->starts[scorer->count] == scorer->count) &&
           km_all_finite(weights->values, weights->starts[scorer->count]) &&
           km_all_finite(scorer->bias, scorer->outputs);
}

static bool form_is_sound(const km_model *model, const km_scorer *scorer)
{
    for (size_t i = 0; scorer->point_weights && i < scorer->count; i++)
        if (!(isfinite(scorer->point_weights[i]) && scorer->point_weights[i] >= 0))
            return false;
    if ((scorer->feature_count && scorer->form != &km_feature_weights_form) ||
        (scorer->patches.count && scorer->form != &km_patches_form) ||
        (scorer->precision_factor && !km_precision_order(scorer)))
        return false;
    if (scorer->form && !scorer->form->is_sound(&model->schema, scorer, &model->decoder))
        return false;
    if (!km_keeps_rows(scorer))
        return !scorer->neighbours &&
               (!scorer->point_weights || (model->decoder.rule <= KM_RULE_LABELS && scorer->count));
    return scorer->point_weights && scorer->count && km_all_finite(scorer->diagonal, scorer->count) &&
           scorer->weights.starts[scorer->count] == scorer->count * scorer->outputs;
}

static const char *member_fault(const km_model *model, const km_member *member)
{
    if (!coefficients_are_sound(&member->scorer) || !isfinite(member->weight))
        return "its coefficients are out of order, or not finite";
    const bool separate = member->scorer.separate;
    if (separate != model->members->scorer.separate ||
        (separate && (model->member_count != model->decoder.outputs || !km_has_posterior(&member->scorer))))
        return "its members are not one process for each target";
    if (!form_is_sound(model, &member->scorer))
        return "its parts do not suit its method";
    if (!points_are_sound(&model->schema, &member->points) || !objects_are_sound(&model->schema, &member->points))
        return "its stored points do not suit its columns, or are not finite";
    for (size_t e = 0; e < member->embedding_count; e++)
        if (!km_embedding_is_sound(&member->embeddings[e], member->points.numbers.columns))
            return "an embedding is out of order, or not finite";
    return NULL;
}

const char *km_model_fault(const km_model *model)
{
    if (!outputs_suit_rule(&model->schema, &model->decoder))
        return "its outputs do not suit its classes or targets";
    if (!decoder_is_sound(&model->decoder))
        return "its decoder does not suit its outputs, or is not finite";
    for (size_t m = 0; m < model->member_count; m++) {
        const char *fault = member_fault(model, &model->members[m]);
        if (fault)
            return fault;
    }
    const bool lacks_probabilities = model->decoder.rule != KM_RULE_VALUES && model->uncertainty.residuals.count &&
                                     !model->uncertainty.by_margin && !km_has_probabilities(&model->decoder);
    if (lacks_probabilities || (model->uncertainty.spreads && model->decoder.rule != KM_RULE_VALUES) ||
        !km_uncertainty_is_sound(&model->uncertainty, km_uncertain_targets(model),
                                 model->schema.features + model->schema.sparse, model->schema.column_count))
        return "its residuals or its ranges are out of order, or not finite";
    return km_scaling_is_sound(&model->schema) ? NULL : "its scaling is not finite and positive";
}
