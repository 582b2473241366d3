#include "api/uncertainty.h"

#include "auto/edges.h"
#include "auto/spread.h"
#include "model/evaluator.h"
#include "model/power.h"

km_status km_gather_evidence(km_arena *arena, const km_problem *problem, const km_model *model,
                             const km_examples *examples, km_evidence *evidence)
{
    KM_SCRATCH(scratch);
    km_context *ctx = problem->task.ctx;
    *evidence = (km_evidence){0};
    if (!examples->points)
        return KM_OK;
    const size_t n = examples->points->count;
    const km_scoring own = {ctx, &examples->targets, problem->scoring.classes, problem->scoring.metric,
                            problem->scoring.positive},
                     *scoring = km_clone(arena, &own, 1, sizeof own);
    const km_points *points = km_keep_objects(&scratch, examples, &model->schema);
    double *outputs = km_alloc(&scratch, n, model->decoder.outputs * sizeof *outputs);
    km_evaluator evaluator;
    if (scoring)
        *evidence = (km_evidence){examples, km_held_out_for(arena, scoring, (km_selection){n, km_iota(arena, n)})};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_evaluator_start(ctx, &scratch, model, KM_DOUBLE, &evaluator));
    KM_TRY(km_evaluate(&evaluator, points, (km_predictions){.outputs = outputs}));
    return km_record_outputs(&evidence->held_out, &model->decoder, 0, n, outputs);
}

static km_residuals keep_surprises(km_arena *arena, const km_held_out *held_out, bool by_margin)
{
    KM_SCRATCH(scratch);
    double *surprises = km_alloc_raw(&scratch, held_out->rows.count, sizeof *surprises);
    size_t count = 0;
    arena->failed |= scratch.failed;
    for (size_t j = 0; surprises && j < held_out->rows.count; j++) {
        const double *numbers = held_out->numbers + j * held_out->width;
        surprises[count] = by_margin ? -numbers[KM_HELD_MARGIN] : 1 - numbers[KM_HELD_LIKELIHOOD];
        count += isfinite(surprises[count]) != 0;
    }
    return km_keep_residuals(arena, surprises, count, 1);
}

/* A sample of some evidence, with a run of numbers for each target. */
typedef struct {
    km_points points;
    km_kinship kinship;
    double *predictions, *targets, *errors;
} error_sample;

/* Moves the first row of each group to the front. */
static km_kinship find_leaders(km_arena *arena, const km_evidence *evidence, uint32_t *places, size_t n)
{
    const km_examples *examples = evidence->examples;
    const uint32_t *rows = evidence->held_out.rows.rows;
    uint32_t *leaders = km_iota(arena, n), *of_group = km_alloc(arena, examples->group_count, sizeof *of_group),
             count = 0;
    if (!examples->groups || arena->failed)
        return (km_kinship){n, leaders};
    for (size_t j = 0; j < n; j++) {
        const uint32_t place = places[j];
        if (of_group[examples->groups[rows[place]]])
            continue;
        places[j] = places[count];
        places[count] = place;
        of_group[examples->groups[rows[place]]] = ++count;
    }
    for (size_t j = 0; j < n; j++)
        leaders[j] = of_group[examples->groups[rows[places[j]]]] - 1;
    return (km_kinship){count, leaders};
}

static km_status draw_sample(km_context *ctx, km_arena *arena, const km_evidence *evidence, error_sample *out)
{
    enum { MOST_ROWS = 5000 };
    const km_held_out *held_out = &evidence->held_out;
    const size_t all = held_out->rows.count, n = km_min(all, MOST_ROWS), width = held_out->width;
    uint32_t *places = km_iota(arena, all), *rows = km_alloc_raw(arena, n, sizeof *rows);
    double **const runs[] = {&out->predictions, &out->targets, &out->errors};
    for (size_t k = 0; k < KM_COUNT(runs); k++)
        *runs[k] = km_alloc_raw(arena, n, width * sizeof(double));
    KM_TRY(km_arena_check(ctx, arena));
    km_shuffle(&(km_random){0}, places, all);
    out->kinship = find_leaders(arena, evidence, places, n);
    for (size_t j = 0; j < n; j++) {
        rows[j] = held_out->rows.rows[places[j]];
        for (size_t t = 0; t < width; t++) {
            out->predictions[t * n + j] = held_out->numbers[places[j] * width + t];
            out->targets[t * n + j] = held_out->scoring->targets->values[rows[j] * width + t];
        }
    }
    return km_points_subset(ctx, arena, evidence->examples->points, rows, n, &out->points);
}

/* Returns whether they are all finite. */
static bool find_errors(const error_sample *sample, const km_spread *spreads, size_t width)
{
    const size_t n = sample->points.count;
    for (size_t at = 0; at < n * width; at++)
        sample->errors[at] = km_to_power(spreads[at / n].power, sample->targets[at]) -
                             km_to_power(spreads[at / n].power, sample->predictions[at]);
    return km_all_finite(sample->errors, n * width);
}

/* Errors in a target that is never negative mostly grow with it, and lean upward. On its root they do less so. */
static double power_for_errors(const km_decoder *decoder, const km_examples *examples, size_t t)
{
    double least = INFINITY;
    for (size_t i = 0; i < examples->points->count; i++)
        least = fmin(least, examples->targets.values[i * examples->targets.columns + t]);
    return least < 0 ? 1 : least > 0 && decoder->link == KM_LINK_LOG ? 0 : 0.5;
}

/* Forward errors come in runs of one sign, which the next period will not share. */
static km_residuals keep_errors(km_arena *arena, const error_sample *sample, size_t width, bool forward)
{
    enum { FEWEST_FOR_SIDES = 100 };
    const size_t n = sample->points.count;
    if (!forward && n >= FEWEST_FOR_SIDES)
        return km_keep_residuals(arena, sample->errors, n, width);
    for (size_t at = 0; at < n * width; at++)
        sample->errors[at] = fabs(sample->errors[at]);
    const km_residuals sizes = km_keep_residuals(arena, sample->errors, n, width);
    return sizes.values ? km_mirror_residuals(arena, sizes, width) : (km_residuals){0};
}

/* Under --time the errors are those of a few periods, which say nothing of how the next one's will vary. */
static km_status learn_errors(const km_problem *problem, const km_evidence *evidence, double ratio, km_model *model)
{
    enum { PIECES = 8, MOST_SPREADS = 16 };
    KM_SCRATCH(scratch);
    km_context *ctx = problem->task.ctx;
    km_examples examples = *problem->examples;
    const size_t width = model->decoder.outputs;
    km_spread *spreads = km_alloc(&model->arena, width, sizeof *spreads);
    km_knots knots = {0};
    error_sample sample;
    KM_TRY(km_arena_check(ctx, &model->arena));
    KM_TRY(draw_sample(ctx, &scratch, evidence, &sample));
    const size_t n = sample.points.count;
    for (size_t t = 0; t < width; t++) {
        spreads[t].power = fmax(power_for_errors(&model->decoder, &examples, t),
                                power_for_errors(&model->decoder, evidence->examples, t));
        spreads[t].never_negative = spreads[t].power < 1 && km_floor_of(&examples, t) == 0;
    }
    if (!find_errors(&sample, spreads, width))
        return KM_OK;
    examples.hides_time = true;
    if (!examples.schema->precomputed && width <= MOST_SPREADS)
        KM_TRY(km_place_knots(ctx, &scratch, &examples, km_task_rows(&problem->task), PIECES, &knots));
    for (size_t t = 0; t < width && width <= MOST_SPREADS && (!examples.times || knots.count); t++)
        KM_TRY(km_learn_spread(
            ctx, &model->arena, &knots,
            (km_held_errors){&sample.points, sample.kinship, sample.predictions + t * n, sample.errors + t * n},
            &spreads[t]));
    for (size_t at = 0; at < n * width; at++)
        sample.errors[at] *= ratio;
    model->uncertainty.spreads = spreads;
    model->uncertainty.residuals = keep_errors(&model->arena, &sample, width, examples.times);
    return KM_OK;
}

static km_status learn_later_errors(km_context *ctx, const km_evidence *latest, km_model *model)
{
    KM_SCRATCH(scratch);
    km_uncertainty *known = &model->uncertainty;
    const size_t width = model->decoder.outputs;
    error_sample sample;
    KM_TRY(draw_sample(ctx, &scratch, latest, &sample));
    const size_t n = sample.points.count;
    double *outputs = km_alloc_raw(&scratch, n, width * sizeof *outputs);
    km_doubt *doubts = km_alloc_raw(&scratch, n, width * sizeof *doubts);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (!find_errors(&sample, known->spreads, width))
        return KM_OK;
    for (size_t at = 0; at < n * width; at++)
        outputs[at % n * width + at / n] = sample.predictions[at];
    KM_TRY(km_find_doubts(ctx, known, &sample.points, outputs, width, doubts));
    for (size_t at = 0; at < n * width; at++)
        sample.errors[at] /= doubts[at % n * width + at / n].spread;
    known->later = keep_errors(&model->arena, &sample, width, true);
    return KM_OK;
}

static bool find_date(uint32_t feature, km_uncertainty *known)
{
    for (known->date = 0; known->date < known->extent.count; known->date++)
        if (known->extent.features[known->date] == feature)
            return true;
    return false;
}

/* Only the member "trend" is known to follow a slope. The folds of --time have measured the drift over one of their
 * periods. */
static void keep_edges(km_arena *arena, const km_examples *examples, const km_edges *edges, bool follows_trends,
                       km_uncertainty *known)
{
    const km_extent *extent = &edges->extent;
    const size_t count = extent->count * KM_ENDS * edges->width;
    known->extent = (km_extent){extent->count, km_clone(arena, extent->features, extent->count, sizeof(uint32_t)),
                                km_clone(arena, extent->ends, extent->count, sizeof *extent->ends)};
    known->power = edges->power;
    if (!edges->width || arena->failed)
        return;
    known->novelties =
        km_clone(arena, edges->novelties, examples->schema->column_count, KM_NOVELTIES * edges->width * sizeof(double));
    known->drifts = km_alloc(arena, count, sizeof(km_drift));
    for (size_t at = 0; at < count && known->drifts; at++) {
        const km_edge *edge = &edges->edges[at];
        known->drifts[at] = follows_trends && km_supports_trend(edge) ? edge->line_drift : edge->level_drift;
    }
    if (examples->time_column && find_date((uint32_t)examples->time_column->position, known)) {
        double *ends = known->extent.ends[known->date];
        ends[KM_ABOVE] += (ends[KM_ABOVE] - ends[KM_BELOW]) / (KM_DEFAULT_FOLDS + 1);
    }
}

static km_status learn_edges(const km_problem *problem, const km_choice *choice, km_model *model)
{
    KM_SCRATCH(scratch);
    km_edges edges = {1};
    if (choice->edges)
        edges = *choice->edges;
    else if (model->uncertainty.spreads && !model->schema.precomputed && !model->schema.sparse)
        KM_TRY(km_study_edges(&scratch, &problem->task, problem->examples, 1, &edges));
    keep_edges(&model->arena, problem->examples, &edges, choice->follows_trends, &model->uncertainty);
    return KM_OK;
}

km_status km_learn_uncertainty(const km_problem *problem, const km_choice *choice, const km_all_evidence *evidence,
                               km_model *model)
{
    enum { AMPLE = 500 }; /* rows of --holdout, which are preferred as the finished model predicted them */
    km_context *ctx = problem->task.ctx;
    km_uncertainty *known = &model->uncertainty;
    const bool by_holdout =
        evidence->holdout.held_out.rows.count > km_min(evidence->folds.held_out.rows.count / 2, AMPLE);
    const km_evidence *usual = by_holdout ? &evidence->holdout : &evidence->folds;
    const bool classes = model->decoder.rule == KM_RULE_PAIRS || model->decoder.rule == KM_RULE_LARGEST;
    if (!usual->examples || km_is_process(model))
        return KM_OK;
    if (classes) {
        known->by_margin = !km_has_probabilities(&model->decoder) || isnan(usual->held_out.numbers[KM_HELD_LIKELIHOOD]);
        known->residuals = keep_surprises(&model->arena, &usual->held_out, known->by_margin);
    } else if (model->decoder.rule == KM_RULE_VALUES) {
        KM_TRY(learn_errors(problem, usual, by_holdout ? 1 : choice->error_ratio, model));
    }
    KM_TRY(learn_edges(problem, choice, model));
    if (evidence->latest.examples && known->residuals.count && find_date(evidence->date, known)) {
        if (classes)
            known->later = keep_surprises(&model->arena, &evidence->latest.held_out, known->by_margin);
        else
            KM_TRY(learn_later_errors(ctx, &evidence->latest, model));
    }
    return km_arena_check(ctx, &model->arena);
}
