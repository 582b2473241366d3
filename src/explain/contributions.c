#include "explain/contributions.h"

#include "base/parallel.h"
#include "explain/mean_row.h"
#include "explain/swap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool jumps(const km_node *node)
{
    return (km_is_operation(node, KM_OP_EQUAL) && !node->constant) || km_node_is(node, "agreement") ||
           km_node_is(node, "matches");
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

km_status km_explainer_start(km_arena *arena, const km_evaluator *evaluator, km_explainer *explainer)
{
    const km_model *model = evaluator->model;
    const km_schema *schema = &model->schema;
    bool smooth = !schema->objects;
    for (size_t m = 0; m < model->member_count; m++)
        smooth &= !model->members[m].scorer.form && !km_node_any(evaluator->members[m].kernel.root, jumps);
    *explainer = (km_explainer){.evaluator = evaluator,
                                .way = !smooth                               ? KM_BY_OCCLUSION
                                       : km_has_analytic_gradient(evaluator) ? KM_BY_GRADIENT
                                                                             : KM_BY_DIFFERENCES,
                                .targets = km_gives_values(&model->decoder) ? model->decoder.outputs : 1,
                                .mean_outputs = km_alloc(arena, model->decoder.outputs, sizeof(double)),
                                .owners = schema->sparse ? NULL : km_alloc(arena, schema->features, sizeof(uint32_t))};
    KM_TRY(km_mean_row(evaluator->ctx, arena, model, &explainer->mean));
    for (uint32_t c = 0; c < schema->column_count && explainer->owners; c++)
        for (size_t k = 0; k < km_column_width(&schema->columns[c]); k++)
            explainer->owners[schema->columns[c].position + k] = c;
    KM_TRY(evaluate_baseline(arena, explainer));
    return explainer->way == KM_BY_GRADIENT ? km_gradient_start(arena, evaluator, &explainer->gradient) : KM_OK;
}

typedef struct {
    const km_explainer *explainer;
    const km_points *points;
    km_predictions found;
    km_explanation *out;
} explaining;

/* One explanation in the making, of g = sum_o direction[o] output_o. */
typedef struct {
    size_t outputs;
    double *direction, value;
    km_explanation *out;
} question;

static double g_of(const question *asked, const double *outputs)
{
    double sum = 0;
    for (size_t o = 0; o < asked->outputs; o++)
        sum += asked->direction[o] * outputs[o];
    return sum;
}

/* Turns `asked` to a target of point j, and sets its baseline. */
static void ask(const explaining *job, size_t j, size_t target, question *asked)
{
    const km_decoder *decoder = &job->explainer->evaluator->model->decoder;
    const size_t classes = decoder->classes, own = job->found.classes ? job->found.classes[j] : target;
    memset(asked->direction, 0, asked->outputs * sizeof *asked->direction);
    if (decoder->rule == KM_RULE_PAIRS && classes > 2) {
        for (size_t other = 0; other < classes; other++)
            if (other != own)
                asked->direction[km_pair_index(classes, km_min(own, other), km_max(own, other))] =
                    (own > other ? 1 : -1) / (double)(classes - 1);
    } else if (asked->outputs) {
        asked->direction[asked->outputs > 1 ? own : 0] = 1;
    }
    asked->value = g_of(asked, job->found.outputs + j * asked->outputs);
    asked->out = &job->out[j * job->explainer->targets + target];
    asked->out->baseline = g_of(asked, job->explainer->mean_outputs);
}

static question blank_question(km_arena *arena, const explaining *job)
{
    const size_t outputs = job->explainer->evaluator->model->decoder.outputs;
    return (question){.outputs = outputs, .direction = km_alloc(arena, outputs, sizeof(double))};
}

/* What the contributions leave of the total. *size is the sum of their sizes. */
static double remainder_of(const question *asked, double *size)
{
    double left = asked->value - asked->out->baseline;
    *size = 0;
    for (size_t c = 0; c < asked->out->count; c++) {
        left -= asked->out->contributions[c];
        *size += fabs(asked->out->contributions[c]);
    }
    return left;
}

static void spread_remainder(const question *asked)
{
    double size = 0, *parts = asked->out->contributions;
    const double left = remainder_of(asked, &size);
    for (size_t c = 0; c < asked->out->count; c++)
        parts[c] += left * (size > 0 ? fabs(parts[c]) / size : 1 / (double)asked->out->count);
}

static km_status add_gradients(const km_explainer *explainer, const km_path *path, const question *asked)
{
    KM_SCRATCH(scratch);
    const km_explanation *out = asked->out;
    double *integrals = km_alloc(&scratch, path->count, sizeof *integrals);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    KM_TRY(km_integrate_gradient(&explainer->gradient, path, asked->direction, integrals));
    for (size_t k = 0; k < path->count; k++) {
        const uint32_t column = explainer->owners ? explainer->owners[path->features[k]] : path->features[k];
        const uint32_t *found = bsearch(&column, out->columns, out->count, sizeof column, km_compare_indices);
        if (found)
            out->contributions[found - out->columns] += integrals[k];
    }
    return KM_OK;
}

/* Each column takes each step alone, with the others in the middle of it: a central difference. */
static km_status add_differences(const km_explainer *explainer, const km_path *path, const question *asked)
{
    KM_SCRATCH(scratch);
    km_swap *swaps = km_alloc_raw(&scratch, 2 * path->steps, sizeof *swaps);
    double *outputs = km_alloc_raw(&scratch, 2 * path->steps, asked->outputs * sizeof *outputs);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    for (size_t c = 0; c < asked->out->count; c++) {
        for (uint32_t n = 0; n < 2 * path->steps; n++)
            swaps[n] = (km_swap){.row = n / 2, .donor = (n + 1) / 2, .column = asked->out->columns[c]};
        KM_TRY(km_evaluate_swaps(explainer->evaluator, &path->middles, &path->nodes, swaps, 2 * path->steps,
                                 (km_predictions){.outputs = outputs}));
        for (size_t n = 0; n < 2 * path->steps; n += 2)
            asked->out->contributions[c] +=
                g_of(asked, outputs + (n + 1) * asked->outputs) - g_of(asked, outputs + n * asked->outputs);
    }
    return KM_OK;
}

/* The remainder is the error of the quadrature's total. While it is large, as for a narrow kernel, steps are cut finer.
 */
static km_status integrate(const explaining *job, size_t j, km_attribution way, const question *asked)
{
    enum { FIRST_STEPS = 32, FINER = 4, MOST_STEPS = 512 };
    const double tolerance = 5e-3, rounding = 1e-12 * fabs(asked->value);
    const km_explainer *explainer = job->explainer;
    const km_evaluator *evaluator = explainer->evaluator;
    for (size_t steps = FIRST_STEPS; steps <= MOST_STEPS && asked->out->count; steps *= FINER) {
        KM_SCRATCH(scratch);
        km_path path = km_path_between(&scratch, &evaluator->schema, &explainer->mean, job->points, j);
        KM_TRY(km_path_cut(evaluator->ctx, &scratch, &path, steps));
        memset(asked->out->contributions, 0, asked->out->count * sizeof(double));
        KM_TRY((way == KM_BY_GRADIENT ? add_gradients : add_differences)(explainer, &path, asked));
        double size = 0;
        const double left = remainder_of(asked, &size);
        if (!isfinite(size))
            return KM_ENUMERIC;
        if (fabs(left) <= tolerance * size + rounding)
            break;
    }
    return KM_OK;
}

/* A column without which the kernel is undefined has no share of its own. */
static km_status occlude_singly(const explaining *job, size_t j, const question *asked)
{
    KM_SCRATCH(scratch);
    const km_explainer *explainer = job->explainer;
    double *outputs = km_alloc_raw(&scratch, asked->outputs, sizeof *outputs);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    for (size_t c = 0; c < asked->out->count; c++) {
        const km_swap swap = {.row = (uint32_t)j, .column = asked->out->columns[c]};
        const km_status status = km_evaluate_swaps(explainer->evaluator, job->points, &explainer->mean, &swap, 1,
                                                   (km_predictions){.outputs = outputs});
        if (status != KM_OK && status != KM_ENUMERIC)
            return status;
        const double lost = status == KM_OK ? asked->value - g_of(asked, outputs) : 0;
        asked->out->contributions[c] = isfinite(lost) ? lost : 0;
    }
    return KM_OK;
}

/* The points on the way are made up, so the kernel or its slope may be undefined there, though the row is sound. Each
 * way asks less of the kernel than the last. */
static km_status explain_singly(const explaining *job, size_t j, const question *asked)
{
    for (km_attribution way = job->explainer->way; way != KM_BY_OCCLUSION; way++) {
        const km_status status = integrate(job, j, way, asked);
        if (status != KM_ENUMERIC)
            return status;
    }
    return occlude_singly(job, j, asked);
}

static km_status explain_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const explaining *job = argument;
    km_context *ctx = job->explainer->evaluator->ctx;
    question asked = blank_question(&scratch, job);
    (void)worker;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t j = first; j < last; j++)
        for (size_t target = 0; target < job->explainer->targets; target++) {
            ask(job, j, target, &asked);
            KM_TRY(explain_singly(job, j, &asked));
            spread_remainder(&asked);
        }
    return km_progress(ctx, "explaining", (double)last / (double)job->points->count);
}

static km_status occlude_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const explaining *job = argument;
    const km_explainer *explainer = job->explainer;
    question asked = blank_question(&scratch, job);
    km_swap *swaps = NULL;
    size_t count = 0;
    for (size_t j = first; j < last; j++) {
        const km_explanation *out = &job->out[j * explainer->targets];
        for (size_t c = 0; c < out->count && KM_RESERVE(&scratch, swaps, count + 1); c++)
            swaps[count++] = (km_swap){.row = (uint32_t)j, .column = out->columns[c]};
    }
    double *outputs = km_alloc_raw(&scratch, count, asked.outputs * sizeof *outputs);
    KM_TRY(km_arena_check(explainer->evaluator->ctx, &scratch));
    const km_status status = km_evaluate_swaps(explainer->evaluator, job->points, &explainer->mean, swaps, count,
                                               (km_predictions){.outputs = outputs});
    if (status == KM_ENUMERIC)
        return explain_points(argument, first, last, worker);
    KM_TRY(status);
    for (size_t j = first; j < last; outputs += job->out[j++ * explainer->targets].count * asked.outputs)
        for (size_t target = 0; target < explainer->targets; target++) {
            ask(job, j, target, &asked);
            for (size_t c = 0; c < asked.out->count; c++)
                asked.out->contributions[c] = asked.value - g_of(&asked, outputs + c * asked.outputs);
            spread_remainder(&asked);
        }
    return km_progress(explainer->evaluator->ctx, "explaining", (double)last / (double)job->points->count);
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
        const km_swap swap = {.row = j, .column = schema->sparse ? path.features[c] : c};
        if ((schema->sparse || km_is_feature(schema->columns[c].role)) &&
            km_swap_changes(schema, job->points, &explainer->mean, swap))
            columns[count++] = swap.column;
    }
    for (size_t target = 0; target < explainer->targets; target++)
        job->out[j * explainer->targets + target] = (km_explanation){
            .count = count, .columns = columns, .contributions = km_alloc(arena, count, sizeof(double))};
}

km_status km_explain(km_arena *arena, const km_explainer *explainer, const km_points *points, km_predictions found,
                     km_explanation **explanations)
{
    enum { OCCLUDED_PER_JOB = 64 }; /* points, whose columns make a batch that repays reading the stored ones */
    km_context *ctx = explainer->evaluator->ctx;
    explaining job = {explainer, points, found,
                      km_alloc(arena, points->count, explainer->targets * sizeof(km_explanation))};
    *explanations = job.out;
    for (uint32_t j = 0; j < points->count && !arena->failed; j++)
        list_columns(arena, &job, j);
    KM_TRY(km_arena_check(ctx, arena));
    return explainer->way == KM_BY_OCCLUSION ? km_parallel(ctx, points->count, OCCLUDED_PER_JOB, occlude_points, &job)
                                             : km_parallel(ctx, points->count, 1, explain_points, &job);
}
