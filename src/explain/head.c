#include "explain/head.h"

#include "gram/feature_map.h"
#include "model/feature_weights.h"

#include <cblas.h>

/* w = sum_i coef_i phi(x_i) */
static km_status sum_features(km_arena *arena, const km_compiled_member *compiled, const km_feature_map *map,
                              const double **weights)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = &compiled->member->scorer;
    km_matrix features;
    double *sums = km_alloc(arena, map->features, scorer->outputs * sizeof *sums);
    KM_TRY(km_arena_check(km_gram_context(compiled->gram), arena));
    KM_TRY(km_feature_map_apply(&scratch, map, compiled->gram, KM_LEFT, &features));
    for (size_t i = 0; i < scorer->count; i++) {
        const km_row x = km_matrix_row(&features, scorer->support[i]), coefs = km_coefficients_of(scorer, i);
        for (size_t k = 0; k < x.count; k++)
            for (size_t o = 0; o < coefs.count; o++)
                sums[km_row_index(x, k) * scorer->outputs + coefs.indices[o]] += coefs.values[o] * x.values[k];
    }
    *weights = sums;
    return KM_OK;
}

km_status km_find_heads(km_arena *arena, const km_evaluator *evaluator, km_heads *heads)
{
    const km_compiled_member *compiled = evaluator->members;
    const km_scorer *scorer = &compiled->member->scorer;
    const double *weights = scorer->feature_weights;
    km_feature_map map;
    *heads = (km_heads){evaluator->ctx, .outputs = scorer->outputs};
    if (scorer->form && scorer->form != &km_feature_weights_form)
        return KM_OK;
    KM_TRY(km_feature_map_create(arena, compiled->gram, 0, &map));
    bool linear = scorer->form
                      ? map.features == scorer->feature_count
                      : map.features && map.features * scorer->outputs * sizeof(double) < evaluator->ctx->memory / 4;
    for (const km_feature_term *term = map.terms; term < map.terms + map.term_count; term++)
        linear &=
            term->kind == KM_TERM_VECTORS && !term->node->definition->object && !km_scope_is_globe(term->node->scope);
    if (!linear)
        return KM_OK;
    if (!scorer->form)
        KM_TRY(sum_features(arena, compiled, &map, &weights));
    heads->all = km_alloc(arena, map.term_count, sizeof *heads->all);
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    for (const km_feature_term *term = map.terms; term < map.terms + map.term_count; term++)
        heads->all[heads->count++] = (km_head){term->node->scope, compiled->member->weight * term->factor, term->count,
                                               weights + term->first * scorer->outputs};
    return KM_OK;
}

static double slope_of(const km_heads *heads, const km_head *head, size_t k, const double *direction)
{
    return head->factor * cblas_ddot((int)heads->outputs, direction, 1, head->weights + k * heads->outputs, 1);
}

static void integrate_features(const km_heads *heads, const km_head *head, const km_path *path, const double *direction,
                               double *integrals)
{
    const uint32_t *chosen = head->scope->features;
    for (size_t n = 0; n < (chosen ? head->count : path->count); n++) {
        const size_t place = chosen ? km_path_place(path, chosen[n]) : n, k = chosen ? n : path->features[n];
        if (place != KM_NONE && k < head->count)
            integrals[place] += slope_of(heads, head, k, direction) * (path->to[place] - path->from[place]);
    }
}

/* dg by the inputs of layer l over each step, from those inputs at the steps' ends. Past the last layer they are the
 * head's coordinates. NULL if there is no memory. */
static double *pull_back(km_arena *arena, const km_heads *heads, const km_head *head, const double *direction, size_t l,
                         size_t steps, const double *inputs)
{
    const km_embedding *embedding = head->scope->embedding;
    const size_t count = km_width_at(embedding, l);
    double *slopes = km_alloc_raw(arena, steps, count * sizeof *slopes);
    if (l == embedding->depth) {
        for (size_t at = 0; slopes && at < steps * count; at++)
            slopes[at] = at < count ? slope_of(heads, head, at, direction) : slopes[at - count];
        return slopes;
    }
    const km_layer *layer = &embedding->layers[l];
    const size_t width = layer->width;
    double *sums = km_alloc_raw(arena, steps + 1, width * sizeof *sums);
    if (arena->failed)
        return NULL;
    km_multiply_layer(layer, steps + 1, count, inputs, sums);
    double *outputs = km_clone(arena, sums, steps + 1, width * sizeof *outputs);
    if (!outputs)
        return NULL;
    km_rectify(layer, steps + 1, outputs);
    double *onward = pull_back(arena, heads, head, direction, l + 1, steps, outputs);
    if (!onward)
        return NULL;
    if (layer->bias)
        for (size_t at = 0; at < steps * width; at++) {
            const bool starts_on = outputs[at] > 0, ends_on = outputs[at + width] > 0;
            onward[at] *=
                starts_on == ends_on ? starts_on : (outputs[at + width] - outputs[at]) / (sums[at + width] - sums[at]);
        }
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)steps, (int)count, (int)width, 1, onward, (int)width,
                layer->matrix, (int)width, 0, slopes, (int)count);
    return slopes;
}

static km_status integrate_embedding(const km_heads *heads, const km_head *head, const km_path *path,
                                     const double *direction, double *integrals)
{
    enum { STEPS = 15 }; /* they matter only to the rectifiers that switch, and to which column gets the credit */
    KM_SCRATCH(scratch);
    const km_embedding *embedding = head->scope->embedding;
    const size_t steps = embedding->depth ? STEPS : 1, d = embedding->count;
    double times[STEPS + 1], warp[STEPS + 1], *warped = km_alloc_raw(&scratch, steps + 1, d * sizeof *warped);
    uint32_t *places = km_alloc_raw(&scratch, d, sizeof *places);
    KM_TRY(km_arena_check(heads->ctx, &scratch));
    for (size_t s = 0; s <= steps; s++)
        times[s] = (double)s / (double)steps;
    for (size_t k = 0; k < d; k++) {
        places[k] = km_path_place(path, embedding->features[k]);
        km_path_warp(path, places[k], embedding, k, times, steps + 1, warp);
        for (size_t s = 0; s <= steps; s++)
            warped[s * d + k] = warp[s];
    }
    const double *slopes = pull_back(&scratch, heads, head, direction, 0, steps, warped);
    if (!slopes)
        return km_out_of_memory(heads->ctx);
    for (size_t s = 0; s < steps; s++)
        for (size_t k = 0, at = s * d; k < d; k++, at++)
            if (places[k] != KM_NONE)
                integrals[places[k]] += slopes[at] * (warped[at + d] - warped[at]);
    return KM_OK;
}

km_status km_integrate_heads(const km_heads *heads, const km_path *path, const double *direction, double *integrals)
{
    for (const km_head *head = heads->all; head < heads->all + heads->count; head++)
        if (head->scope->embedding)
            KM_TRY(integrate_embedding(heads, head, path, direction, integrals));
        else
            integrate_features(heads, head, path, direction, integrals);
    return KM_OK;
}
