#include "explain/contributions.h"

#include "base/parallel.h"
#include "explain/mean_row.h"
#include "explain/shapley.h"
#include "explain/swap.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool compares(const km_node *node)
{
    return km_is_operation(node, KM_OP_EQUAL) && !node->constant;
}

static bool jumps(const km_node *node)
{
    return compares(node) || km_node_is(node, "agreement") || km_node_is(node, "matches");
}

static km_attribution choose_way(const km_explained_member *part)
{
    const km_evaluator *alone = &part->evaluator;
    const km_member *member = alone->model->members;
    if (member->name && !strcmp(member->name, "copies"))
        return KM_BY_NO_COLUMN;
    if (part->heads.count)
        return KM_BY_HEADS;
    if (alone->schema.objects || (member->scorer.form && !member->scorer.feature_count) ||
        km_node_any(alone->members->kernel.root, compares))
        return KM_BY_SHAPLEY;
    if (!member->scorer.form && km_has_analytic_gradient(alone))
        return KM_BY_GRADIENT;
    return part->jumps ? KM_BY_SHAPLEY : KM_BY_DIFFERENCES;
}

static km_status start_member(km_arena *arena, const km_explainer *explainer, size_t m)
{
    const km_evaluator *whole = explainer->evaluator;
    const km_model *model = whole->model;
    km_explained_member *part = &explainer->members[m];
    km_isolate_member(whole, m, &part->model, &part->evaluator);
    KM_TRY(km_find_heads(arena, &part->evaluator, &part->heads));
    part->jumps = km_node_any(whole->members[m].kernel.root, jumps);
    part->way = choose_way(part);
    part->mean_sums = km_alloc(arena, model->decoder.outputs, sizeof(double));
    KM_TRY(km_arena_check(whole->ctx, arena));
    KM_TRY(km_evaluate(&part->evaluator, &explainer->mean, (km_predictions){.outputs = part->mean_sums}));
    return part->way == KM_BY_GRADIENT ? km_gradient_start(arena, &part->evaluator, &part->gradient) : KM_OK;
}

/* A kernel may be undefined at the mean row, as a cosine is at the origin. A stored point then takes its place. */
static km_status evaluate_baseline(km_arena *arena, km_explainer *explainer)
{
    const km_evaluator *evaluator = explainer->evaluator;
    const km_predictions wanted = {.outputs = explainer->mean_outputs};
    const km_status status = km_evaluate(evaluator, &explainer->mean, wanted);
    if (status != KM_ENUMERIC || !evaluator->model->members->points.count)
        return status;
    KM_TRY(km_move_to_nearest_stored(evaluator->ctx, arena, evaluator->model, &explainer->mean));
    return km_evaluate(evaluator, &explainer->mean, wanted);
}

km_status km_explainer_start(km_arena *arena, const km_evaluator *evaluator, uint32_t positive, km_explainer *explainer)
{
    const km_model *model = evaluator->model;
    const km_schema *schema = &model->schema;
    *explainer = (km_explainer){.evaluator = evaluator,
                                .positive = positive == KM_NONE && model->decoder.outputs == 1 ? 1 : positive,
                                .targets = km_gives_values(&model->decoder) ? model->decoder.outputs : 1,
                                .mean_outputs = km_alloc(arena, model->decoder.outputs, sizeof(double)),
                                .owners = schema->sparse ? NULL : km_alloc(arena, schema->features, sizeof(uint32_t)),
                                .members = km_alloc(arena, model->member_count, sizeof(km_explained_member))};
    KM_TRY(km_mean_row(evaluator->ctx, arena, model, &explainer->mean));
    for (uint32_t c = 0; c < schema->column_count && explainer->owners; c++)
        for (size_t k = 0; k < km_column_width(&schema->columns[c]); k++)
            explainer->owners[schema->columns[c].position + k] = c;
    KM_TRY(evaluate_baseline(arena, explainer));
    for (size_t m = 0; m < model->member_count; m++)
        KM_TRY(start_member(arena, explainer, m));
    return KM_OK;
}

typedef struct {
    const km_explainer *explainer;
    const km_points *points;
    km_predictions found;
    double *sums; /* by member, point and output */
    km_explanation *out;
} explaining;

static double *sums_of(const explaining *job, size_t member, size_t j)
{
    return job->sums + (member * job->points->count + j) * job->explainer->evaluator->model->decoder.outputs;
}

/* What the contributions leave of the whole change. *size is the sum of their sizes. */
static double remainder_of(double change, const double *contributions, size_t count, double *size)
{
    *size = 0;
    for (size_t c = 0; c < count; c++) {
        change -= contributions[c];
        *size += fabs(contributions[c]);
    }
    return change;
}

static void spread_remainder(double change, double *contributions, size_t count)
{
    double size = 0;
    const double left = remainder_of(change, contributions, count, &size);
    for (size_t c = 0; c < count; c++)
        contributions[c] += left * (size > 0 ? fabs(contributions[c]) / size : 1 / (double)count);
}

static double g_of(const km_game *game, const double *sums)
{
    return cblas_ddot((int)game->evaluator->model->decoder.outputs, game->direction, 1, sums, 1);
}

static void credit_feature(const km_explainer *explainer, const km_game *game, uint32_t feature, double share,
                           double *shares)
{
    const uint32_t column = explainer->owners ? explainer->owners[feature] : feature;
    const uint32_t *found = bsearch(&column, game->columns, game->count, sizeof column, km_compare_indices);
    if (found)
        shares[found - game->columns] += share;
}

static km_status add_gradients(const km_explainer *explainer, const km_explained_member *part, const km_game *game,
                               const km_path *path, double *shares)
{
    KM_SCRATCH(scratch);
    double *integrals = km_alloc(&scratch, path->count, sizeof *integrals);
    KM_TRY(km_arena_check(game->evaluator->ctx, &scratch));
    if (part->way == KM_BY_HEADS)
        KM_TRY(km_integrate_heads(&part->heads, path, game->direction, integrals));
    else
        KM_TRY(km_integrate_gradient(&part->gradient, path, game->direction, integrals));
    for (size_t k = 0; k < path->count; k++)
        credit_feature(explainer, game, path->features[k], integrals[k], shares);
    return KM_OK;
}

/* Each column takes each step alone, with the others in the middle of it: a central difference. */
static km_status add_differences(const km_game *game, const km_path *path, double *shares)
{
    KM_SCRATCH(scratch);
    const size_t width = game->evaluator->model->decoder.outputs;
    km_swap *swaps = km_alloc_raw(&scratch, 2 * path->steps, sizeof *swaps);
    double *sums = km_alloc_raw(&scratch, 2 * path->steps, width * sizeof *sums);
    KM_TRY(km_arena_check(game->evaluator->ctx, &scratch));
    for (size_t c = 0; c < game->count; c++) {
        for (uint32_t n = 0; n < 2 * path->steps; n++)
            swaps[n] = (km_swap){.row = n / 2, .donor = (n + 1) / 2, 1, &game->columns[c]};
        KM_TRY(km_evaluate_swaps(game->evaluator, &path->middles, &path->nodes, swaps, 2 * path->steps,
                                 (km_predictions){.outputs = sums}));
        for (size_t n = 0; n < 2 * path->steps; n += 2)
            shares[c] += g_of(game, sums + (n + 1) * width) - g_of(game, sums + n * width);
    }
    return KM_OK;
}

/* The remainder is the error of the quadrature's total. While it is large, as for a narrow kernel, steps are cut finer.
 */
static km_status integrate(const km_explainer *explainer, const km_explained_member *part, km_attribution way,
                           const km_game *game, double *shares)
{
    enum { FIRST_STEPS = 24, FINER = 4, MOST_STEPS = 384 }; /* whole panels */
    const double tolerance = 5e-3, rounding = 1e-12 * fabs(game->to);
    const km_evaluator *evaluator = game->evaluator;
    for (size_t steps = FIRST_STEPS; steps <= MOST_STEPS; steps *= FINER) {
        KM_SCRATCH(scratch);
        km_path path = km_path_between(&scratch, &evaluator->schema, game->reference, game->points, game->row);
        KM_TRY(km_arena_check(evaluator->ctx, &scratch));
        memset(shares, 0, game->count * sizeof *shares);
        if (way == KM_BY_HEADS)
            return add_gradients(explainer, part, game, &path, shares);
        KM_TRY(km_path_cut(evaluator->ctx, &scratch, &path, steps));
        KM_TRY(way == KM_BY_GRADIENT ? add_gradients(explainer, part, game, &path, shares)
                                     : add_differences(game, &path, shares));
        double size = 0;
        const double left = remainder_of(game->to - game->from, shares, game->count, &size);
        if (!isfinite(size))
            return KM_ENUMERIC;
        if (fabs(left) <= tolerance * (size + game->other_size) + rounding)
            break;
    }
    return KM_OK;
}

/* The points on the way are made up, so the kernel or its slope may be undefined there, though the row is sound. The
 * next way is then tried. */
static km_status share_out(const km_explainer *explainer, const km_explained_member *part, const km_game *game,
                           double *shares)
{
    for (km_attribution way = part->way; way != KM_BY_SHAPLEY; way++) {
        if (way == KM_BY_DIFFERENCES && part->jumps)
            break;
        const km_status status = integrate(explainer, part, way, game, shares);
        if (status != KM_ENUMERIC)
            return status;
    }
    return km_shapley_values(game, shares);
}

/* Output o on the scale that is explained: as the log-odds of the later class, or as it is. */
static double on_scale(const km_decoder *decoder, size_t o, double output)
{
    if (!km_has_log_odds(decoder) || (decoder->link == KM_LINK_LOGIT && !decoder->calibration))
        return output;
    const km_decoder two = decoder->rule == KM_RULE_LABELS ? km_label_decoder(decoder, o) : *decoder;
    const double least = decoder->link == KM_LINK_SHARES ? 1e-7 : DBL_MIN; /* neighbours often all agree */
    double probabilities[2];
    km_probabilities(&two, &output, NULL, probabilities);
    return log(fmax(probabilities[1], least)) - log(fmax(probabilities[0], least));
}

/* g = sum_o weights[o] on_scale(output o). */
static void choose_weights(const explaining *job, size_t j, size_t target, double *weights)
{
    const km_explainer *explainer = job->explainer;
    const km_decoder *decoder = &explainer->evaluator->model->decoder;
    const size_t classes = decoder->classes;
    memset(weights, 0, decoder->outputs * sizeof *weights);
    if (km_gives_values(decoder)) {
        weights[target] = 1;
        return;
    }
    const size_t chosen = explainer->positive == KM_NONE ? job->found.classes[j] : explainer->positive;
    if (decoder->outputs == 1)
        weights[0] = chosen ? 1 : -1;
    else if (decoder->rule != KM_RULE_PAIRS)
        weights[chosen] = 1;
    else
        for (size_t other = 0; other < classes; other++)
            if (other != chosen)
                weights[km_pair_index(classes, km_min(chosen, other), km_max(chosen, other))] =
                    (chosen > other ? 1 : -1) / (double)(classes - 1);
}

/* The slope of each output's scale against the members' sum, from the mean row to point j. */
static km_status find_secants(const explaining *job, size_t j, double *secants)
{
    KM_SCRATCH(scratch);
    const km_explainer *explainer = job->explainer;
    const km_model *model = explainer->evaluator->model;
    const size_t width = model->decoder.outputs;
    double *from = km_alloc(&scratch, 2, width * sizeof *from);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    double *to = from + width;
    for (size_t o = 0; o < width; o++) {
        for (size_t m = 0; m < model->member_count; m++) {
            from[o] += explainer->members[m].mean_sums[o];
            to[o] += sums_of(job, m, j)[o];
        }
        const double shortest = 1e-6 * (1 + fabs(from[o])); /* contributions may cancel, and leave no secant */
        if (fabs(to[o] - from[o]) < shortest)
            to[o] = from[o] + shortest;
        secants[o] = to[o] - from[o];
    }
    km_make_outputs(&model->decoder, 2, from);
    for (size_t o = 0; o < width; o++)
        secants[o] = (on_scale(&model->decoder, o, to[o]) - on_scale(&model->decoder, o, from[o])) / secants[o];
    return KM_OK;
}

typedef struct {
    double size;
    uint32_t place;
} sized;

static int largest_first(const void *a, const void *b)
{
    const sized *x = a, *y = b;
    return x->size != y->size ? (x->size < y->size ? 1 : -1) : km_compare_indices(&x->place, &y->place);
}

static km_status rank_by_size(km_context *ctx, const km_explanation *out)
{
    KM_SCRATCH(scratch);
    sized *all = km_alloc_raw(&scratch, out->count, sizeof *all);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t c = 0; c < out->count; c++)
        all[c] = (sized){fabs(out->contributions[c]), c};
    qsort(all, out->count, sizeof *all, largest_first);
    for (size_t c = 0; c < out->count; c++)
        out->by_size[c] = all[c].place;
    return KM_OK;
}

static km_status explain_target(const explaining *job, uint32_t j, size_t target, const double *secants)
{
    KM_SCRATCH(scratch);
    const km_explainer *explainer = job->explainer;
    const km_model *model = explainer->evaluator->model;
    const km_decoder *decoder = &model->decoder;
    km_explanation *out = &job->out[j * explainer->targets + target];
    double *direction = km_alloc_raw(&scratch, decoder->outputs, sizeof *direction), value = 0;
    double *shares = km_alloc_raw(&scratch, out->count, sizeof *shares);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    choose_weights(job, j, target, direction);
    for (size_t o = 0; o < decoder->outputs; o++) {
        value += direction[o] * on_scale(decoder, o, job->found.outputs[j * decoder->outputs + o]);
        out->baseline += direction[o] * on_scale(decoder, o, explainer->mean_outputs[o]);
        direction[o] *= secants[o];
    }
    for (size_t m = 0; m < model->member_count; m++) {
        const km_explained_member *part = &explainer->members[m];
        if (part->way == KM_BY_NO_COLUMN || !out->count)
            continue;
        km_game game = {&part->evaluator, &explainer->mean,    job->points, j,
                        direction,        .count = out->count, out->columns};
        game.from = g_of(&game, part->mean_sums);
        game.to = g_of(&game, sums_of(job, m, j));
        game.other_size = cblas_dnrm2((int)out->count, out->contributions, 1);
        KM_TRY(share_out(explainer, part, &game, shares));
        for (size_t c = 0; c < out->count; c++)
            out->contributions[c] += shares[c];
    }
    spread_remainder(value - out->baseline, out->contributions, out->count);
    return rank_by_size(explainer->evaluator->ctx, out);
}

static km_status explain_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const explaining *job = argument;
    const km_evaluator *evaluator = job->explainer->evaluator;
    double *secants = km_alloc_raw(&scratch, evaluator->model->decoder.outputs, sizeof *secants);
    (void)worker;
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t j = first; j < last; j++) {
        KM_TRY(find_secants(job, j, secants));
        for (size_t target = 0; target < job->explainer->targets; target++)
            KM_TRY(explain_target(job, (uint32_t)j, target, secants));
    }
    return km_progress(evaluator->ctx, "explaining", (double)last / (double)job->points->count);
}

/* Lists the columns in which point j differs from the mean row, and makes room for their contributions. */
static void list_columns(km_arena *arena, const explaining *job, uint32_t j)
{
    KM_SCRATCH(scratch);
    const km_explainer *explainer = job->explainer;
    const km_schema *schema = &explainer->evaluator->model->schema;
    const km_path path =
        schema->sparse ? km_path_between(&scratch, schema, &explainer->mean, job->points, j) : (km_path){0};
    const size_t candidates = schema->sparse ? path.count : schema->column_count;
    uint32_t *columns = km_alloc_raw(arena, candidates, sizeof *columns);
    size_t count = 0;
    arena->failed |= scratch.failed;
    for (uint32_t c = 0; c < candidates && !arena->failed; c++) {
        columns[count] = schema->sparse ? path.features[c] : c;
        if ((schema->sparse || km_is_feature(schema->columns[c].role)) &&
            km_swap_changes(schema, job->points, &explainer->mean, (km_swap){j, 0, 1, &columns[count]}))
            count++;
    }
    for (size_t target = 0; target < explainer->targets; target++)
        job->out[j * explainer->targets + target] =
            (km_explanation){.count = count,
                             .columns = columns,
                             .contributions = km_alloc(arena, count, sizeof(double)),
                             .by_size = km_alloc(arena, count, sizeof(uint32_t))};
}

km_status km_explain(km_arena *arena, const km_explainer *explainer, const km_points *points, km_predictions found,
                     km_explanation **explanations)
{
    KM_SCRATCH(scratch);
    km_context *ctx = explainer->evaluator->ctx;
    const km_model *model = explainer->evaluator->model;
    explaining job = {
        explainer, points, found,
        km_alloc_raw(&scratch, model->member_count * points->count, model->decoder.outputs * sizeof(double)),
        km_alloc(arena, points->count, explainer->targets * sizeof(km_explanation))};
    *explanations = job.out;
    for (uint32_t j = 0; j < points->count && !arena->failed; j++)
        list_columns(arena, &job, j);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t m = 0; m < model->member_count; m++)
        KM_TRY(km_evaluate(&explainer->members[m].evaluator, points, (km_predictions){.outputs = sums_of(&job, m, 0)}));
    return km_parallel(ctx, points->count, 1, explain_points, &job);
}
