#include "train/auto.h"

#include "base/parallel.h"
#include "learn/approximation.h"
#include "learn/cells.h"
#include "learn/decide.h"
#include "select/calibration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ENOUGH_HELD_OUT = 500, MOST_CANDIDATES = 6 };

/* One setting of the regulariser, and its outputs for the held-out rows. */
typedef struct {
    double multiple; /* of the setting that the kernel suggests */
    double *outputs;
    km_expansion like; /* the layout of the outputs */
    km_candidate scored;
    km_calibration calibration;
    double score;
} candidate;

typedef struct {
    km_training *training;
    km_arena *arena;
    km_cv_run cv;
    km_selection held_out; /* the rows of the first `cv.folds` folds, fold by fold */
    size_t *fold_starts;
    km_selection *pools; /* for each fold, the other rows */
    km_learned_kernel *kernels;
    km_schedule schedule;
    atomic_bool stopped;
    km_axis axis; /* of the regulariser; its name is NULL if there is none to choose */
    size_t candidate_count;
    candidate candidates[MOST_CANDIDATES];
} search;

bool km_learns_kernel(const km_options *options, const km_schema *schema)
{
    return options->search.automatic && !km_given_kernel(&options->kernel) && !(options->kernel.gamma > 0) &&
           !schema->objects;
}

/* Uses as many of the folds as hold out enough rows for a score, or all if --cv says how many there are. */
static km_status hold_out_rows(search *run)
{
    km_cv_run *cv = &run->cv;
    const size_t n = cv->task.count, folds = cv->folds;
    const bool every_fold = run->training->options.search.folds != KM_UNSET;
    run->held_out = (km_selection){0, km_alloc(run->arena, n, sizeof(uint32_t))};
    run->fold_starts = km_alloc(run->arena, folds + 1, sizeof(size_t));
    run->pools = km_alloc(run->arena, folds, sizeof(km_selection));
    run->kernels = km_alloc(run->arena, folds, sizeof(km_learned_kernel));
    for (cv->folds = 0; cv->folds < folds && (every_fold || run->held_out.count < ENOUGH_HELD_OUT); cv->folds++) {
        uint32_t *rows = km_alloc(run->arena, n, sizeof *rows);
        KM_TRY(km_arena_check(cv->task.ctx, run->arena));
        km_selection *pool = &run->pools[cv->folds];
        pool->rows = rows;
        for (uint32_t i = 0; i < n; i++) {
            km_selection *side = cv->fold_of[i] == cv->folds ? &run->held_out : pool;
            side->rows[side->count++] = i;
        }
        run->fold_starts[cv->folds + 1] = run->held_out.count;
    }
    return KM_OK;
}

/* The time by which a share of --max-time has gone. Ranks must take the same steps, so their clocks have no say. */
static double time_at(const search *run, double share)
{
    const km_training *training = run->training;
    return training->task.ranks ? (double)NAN : training->started + share * training->options.search.max_time;
}

/* More rows can teach more, so the steps grow with their root, up to a limit. */
static km_schedule plan_steps(search *run, double steps, double rate, double deadline)
{
    const double usual_rows = 3000, most_growth = 6;
    const double growth = fmin(sqrt(fmax((double)run->cv.task.count / usual_rows, 1)), most_growth);
    return (km_schedule){(size_t)(steps * growth), rate, deadline, &run->stopped};
}

static km_status learn_fold(void *argument, size_t fold, size_t last, size_t worker)
{
    const search *run = argument;
    const size_t threads = run->cv.task.ctx->threads, rounds_left = km_pieces(run->cv.folds, threads) - fold / threads;
    km_schedule schedule = run->schedule;
    (void)last;
    (void)worker;
    schedule.deadline = km_now() + (schedule.deadline - km_now()) / (double)rounds_left;
    return km_metric_learn(&run->kernels[fold], run->pools[fold], schedule);
}

static km_status learn_in_folds(search *run)
{
    const km_examples *examples = &run->training->examples;
    const km_matrix *points = &examples->points->numbers;
    km_context *ctx = run->training->ctx;
    const km_used_columns used =
        km_is_sparse(points) ? km_matrix_used_columns(run->arena, points) : (km_used_columns){.count = points->columns};
    const bool all_features = used.count <= KM_MOST_LEARNED_FEATURES;
    km_knots knots;
    KM_TRY(km_arena_check(ctx, run->arena));
    KM_TRY(all_features ? km_place_knots(ctx, run->arena, examples->schema, points, used.columns, used.count, &knots)
                        : KM_OK);
    for (size_t fold = 0; fold < run->cv.folds; fold++)
        KM_TRY(km_metric_start(ctx, run->arena, examples, all_features ? &knots : NULL, run->pools[fold],
                               km_random_start(run->training->options.fit.seed, 2 + fold), &run->kernels[fold]));
    run->schedule = plan_steps(run, 100, 0.1, time_at(run, 0.35));
    const km_status status = km_parallel(ctx, run->cv.folds, 1, learn_fold, run);
    run->stopped |= status == KM_ECANCELLED;
    return status == KM_ECANCELLED ? KM_OK : status;
}

/* Few rows get one exact fit. Past that, cells keep the time linear; they shrink to keep within --memory and
 * --max-time. */
static size_t count_cells(const km_training *training, size_t rows)
{
    const double most_whole = getenv("WHOLE") ? atof(getenv("WHOLE")) : 12000,
                 most_in_cell = getenv("CELL") ? atof(getenv("CELL")) : 6000, least_in_cell = 300,
                 flops_per_thread = 2e10;
    const km_task *task = &training->task;
    const double n = (double)rows,
                 flops = 0.15 * training->options.search.max_time * flops_per_thread * (double)task->ctx->threads;
    const double in_memory = sqrt((double)task->budget / sizeof(double));
    if (!km_fits_in_cells(training->method) || km_approximates(task->parameters) || n <= 2 * least_in_cell ||
        n <= fmin(fmin(most_whole, in_memory), cbrt(3 * flops)))
        return 1;
    const double fitted =
        fmax(fmin(fmin(most_in_cell, in_memory), sqrt(3 * flops / (KM_CELL_OVERLAP * n))), least_in_cell);
    return km_max((size_t)ceil(KM_CELL_OVERLAP * n / fitted), 2);
}

static km_status fit_rows(const km_training *training, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    const size_t cells = count_cells(training, task->count);
    return cells > 1 ? km_learn_in_cells(training->method, task, cells, arena, fitted)
                     : km_learn(training->method, task, arena, fitted);
}

/* The kernel was learned for targets of variance 1. A Gaussian process needs it in the target's own units. */
static double kernel_factor(const search *run)
{
    const double variance = run->training->method->is_process ? km_target_variance(&run->training->task) : 1;
    return variance > 0 ? variance : 1;
}

/* A method with a ridge starts from the one that was learned, and looks lower only where that is near the least that
 * single precision could learn. Any other method tries the range of its first axis. */
static void list_candidates(search *run, const km_task *task)
{
    const km_method *method = run->training->method;
    const double small_ridge = 1e-3, ridge_step = 30;
    size_t count = 1;
    if (method->ridge) {
        run->axis = (km_axis){.name = method->ridge_option,
                              .hyperparameter = KM_NONE,
                              .offset = method->ridge_offset,
                              .roughness = -1,
                              .step = ridge_step,
                              .most = INFINITY};
        count = km_metric_ridge(run->kernels) < small_ridge && task->count < 2000 ? 3 : 1;
    } else if (method->axes[0]) {
        run->axis = method->axes[0](task);
        count = MOST_CANDIDATES;
    }
    if (run->axis.name && km_options_given(&run->training->options, run->axis.name))
        run->axis.name = NULL;
    run->candidate_count = run->axis.name ? count : 1;
    for (size_t k = 0; k < run->candidate_count; k++) /* from smooth to rough */
        run->candidates[k].multiple = pow(run->axis.step, run->axis.roughness * ((double)k - (method->ridge ? 0 : 2)));
}

static double regulariser(const search *run, const km_learned_kernel *kernel, const candidate *own)
{
    const km_task *task = &run->training->task;
    double centre = run->axis.centre, mean_weight = 0;
    for (size_t i = 0; i < task->count; i++)
        mean_weight += (task->targets->weights ? task->targets->weights[i] : 1) / (double)task->count;
    if (run->training->method->ridge)
        centre = km_metric_ridge(kernel) * kernel_factor(run) * mean_weight;
    const double value = fmax(fmin(centre * own->multiple, run->axis.most), run->axis.least);
    return run->axis.whole ? round(value) : value;
}

static void regularise(const search *run, const km_learned_kernel *kernel, const candidate *own,
                       km_fit_parameters *parameters)
{
    if (run->axis.name)
        km_set_axis(&run->axis, regulariser(run, kernel, own), parameters, NULL);
}

static km_status predict_fold(search *run, size_t fold, km_task task, candidate *own)
{
    KM_SCRATCH(scratch);
    const size_t first = run->fold_starts[fold];
    km_fit_parameters parameters = *task.parameters;
    km_fitted fitted;
    const km_gram *gram = NULL;
    regularise(run, &run->kernels[fold], own, &parameters);
    task.parameters = &parameters;
    KM_TRY(fit_rows(run->training, &task, &scratch, &fitted));
    KM_TRY(km_fitted_operator(&scratch, &fitted, task.schema, task.gram, &gram));
    const km_expansion *expansion = &fitted.expansion;
    if (!own->outputs) {
        own->like =
            (km_expansion){.rule = expansion->rule,
                           .classes = expansion->classes,
                           .outputs = expansion->outputs,
                           .link = expansion->link,
                           .places = km_clone(run->arena, expansion->places, expansion->classes, sizeof(uint32_t))};
        own->outputs = km_alloc(run->arena, run->held_out.count, expansion->outputs * sizeof(double));
    }
    KM_TRY(km_arena_check(task.ctx, run->arena));
    return km_expansion_evaluate(expansion, gram, run->held_out.rows + first, run->fold_starts[fold + 1] - first,
                                 own->outputs + first * expansion->outputs);
}

/* A setting that cannot be fitted, such as an infeasible nu, drops out. */
static km_status try_candidates(search *run, size_t fold)
{
    KM_SCRATCH(scratch);
    const km_training *training = run->training;
    km_schema schema = *training->examples.schema;
    km_parametrised_kernel kernel = {training->ctx, .overrides = {NAN, NAN, NAN}, &schema, training->examples.points};
    km_kernel_instance instance;
    km_task task = training->task;
    KM_TRY(km_metric_export(&scratch, &run->kernels[fold], kernel_factor(run), &schema, &kernel.source));
    KM_TRY(km_instantiate_kernel(&scratch, &kernel, training->method->precision, &instance));
    task.schema = &schema;
    task.gram = instance.gram;
    task.rows = run->pools[fold].rows;
    task.count = run->pools[fold].count;
    if (!fold)
        list_candidates(run, &task);
    km_status status = KM_OK;
    size_t alive = 0;
    for (candidate *own = run->candidates; own < run->candidates + run->candidate_count; own++) {
        if (own->scored.status == KM_OK)
            status = own->scored.status = predict_fold(run, fold, task, own);
        KM_TRY(status == KM_EOPTION || status == KM_ENUMERIC ? KM_OK : status);
        alive += own->scored.status == KM_OK;
    }
    return alive ? KM_OK : status;
}

/* Nearest neighbours have shares of their own. */
static bool needs_calibration(const km_expansion *expansion)
{
    return expansion->classes && expansion->link != KM_LINK_SHARES;
}

/* Decides each held-out row as the calibrated model would. */
static km_status score_candidate(search *run, candidate *own)
{
    KM_SCRATCH(scratch);
    km_context *ctx = run->training->ctx;
    km_expansion like = own->like;
    const size_t width = like.outputs;
    const bool calibrated = needs_calibration(&like), by_pairs = run->training->method->solves_dual;
    double *outputs = km_alloc(&scratch, width, sizeof *outputs);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_candidate_allocate(run->arena, &run->cv, &own->scored));
    if (calibrated)
        KM_TRY(km_calibrate_outputs(ctx, run->arena, &like,
                                    (km_held_out){run->cv.task.targets, run->held_out, own->outputs}, run->cv.metric,
                                    &own->calibration));
    like.offsets = own->calibration.offsets;
    for (size_t i = 0; i < run->held_out.count; i++) {
        const size_t row = run->held_out.rows[i];
        for (size_t o = 0; o < width; o++) {
            outputs[o] = own->outputs[i * width + o];
            if (calibrated && (!by_pairs || like.offsets))
                outputs[o] = own->calibration.slope * outputs[o] + own->calibration.intercepts[o];
        }
        own->scored.classes[row] = like.classes ? km_decide(&like, outputs) : 0;
        memcpy(own->scored.values + row * km_value_width(&run->cv), outputs,
               km_value_width(&run->cv) * sizeof *outputs);
    }
    const km_score score = km_candidate_score(&scratch, &run->cv, &own->scored, run->cv.folds);
    own->score = km_score_metric(&score, run->cv.metric);
    return km_arena_check(ctx, &scratch);
}

static km_status choose_candidate(search *run, const candidate **best)
{
    const double sign = km_criteria[run->cv.metric].is_loss ? -1 : 1;
    *best = NULL;
    for (candidate *own = run->candidates; own < run->candidates + run->candidate_count; own++) {
        own->score = NAN;
        if (own->scored.status != KM_OK)
            continue;
        KM_TRY(score_candidate(run, own));
        *best = !*best || sign * own->score > sign * (*best)->score ? own : *best;
    }
    return *best ? KM_OK : km_fail(run->training->ctx, KM_ENUMERIC, "no fold could be fitted");
}

/* Whether the held-out predictions beat always giving the mean or the commonest class, or for two classes rank them
 * clearly better than chance. */
static km_status judge_use(const search *run, const candidate *best, bool *useful)
{
    KM_SCRATCH(scratch);
    km_cv_run ranking = run->cv;
    ranking.metric = best->like.classes == 2 ? KM_AUC : ranking.metric;
    const km_score score = km_candidate_score(&scratch, &ranking, &best->scored, ranking.folds);
    const double n = (double)score.scored, classes = (double)score.classes;
    KM_TRY(km_arena_check(run->training->ctx, &scratch));
    if (!score.classes)
        *useful = km_score_metric(&score, KM_R2) > 1 / n;
    else if (score.classes == 2)
        *useful = km_score_metric(&score, KM_AUC) > 0.5 + 1 / sqrt(n);
    else
        *useful = km_score_metric(&score, KM_BALANCED_ACCURACY) > 1 / classes + sqrt(1 / classes / n);
    return KM_OK;
}

static km_status record_search(const search *run, const km_learned_kernel *kernel, km_search_record *record)
{
    km_arena *lasting = run->training->lasting;
    if (!run->axis.name)
        return KM_OK;
    *record = (km_search_record){run->candidate_count, 1, km_clone(lasting, &run->axis.name, 1, sizeof(char *)),
                                 km_alloc(lasting, run->candidate_count, sizeof(double)),
                                 km_alloc(lasting, run->candidate_count, sizeof(double))};
    KM_TRY(km_arena_check(run->training->ctx, lasting));
    for (size_t k = 0; k < run->candidate_count; k++) {
        record->values[k] = regulariser(run, kernel, &run->candidates[k]);
        record->scores[k] = run->candidates[k].score;
    }
    return KM_OK;
}

static km_status report(search *run, const km_learned_kernel *kernel, const candidate *best, km_output *predictions,
                        km_report *account)
{
    km_context *ctx = run->training->ctx;
    bool useful = false;
    KM_TRY(judge_use(run, best, &useful));
    if (run->stopped)
        km_warn(ctx, "learning the kernel was interrupted; it is used as it stood");
    if (!useful)
        km_warn(ctx,
                "on the %zu held-out rows the model is no better than %s: the columns may say nothing of the target, "
                "or the rows be too few",
                run->held_out.count, best->like.classes ? "chance" : "the mean");
    km_cv_run listed = run->cv;
    uint32_t *rows = km_clone(run->arena, run->held_out.rows, run->held_out.count, sizeof *rows);
    KM_TRY(km_arena_check(ctx, run->arena));
    qsort(rows, run->held_out.count, sizeof *rows, km_compare_indices);
    listed.task.rows = rows;
    listed.task.count = run->held_out.count;
    KM_TRY(km_write_held_out(run->training, &listed, &best->scored, predictions));
    km_put(account, "cv", km_describe_validation(&run->cv, &best->scored));
    if (run->axis.name) /* which a fit in cells does not say itself */
        km_put(account, run->axis.name, km_json_number(regulariser(run, kernel, best)));
    return km_describe_learned(kernel, useful, account);
}

/* Gives the training the kernel, in a schema of its own. */
static km_status adopt_kernel(const search *run, const km_learned_kernel *kernel)
{
    km_training *training = run->training;
    km_parametrised_kernel *own = &training->kernel.parametrised;
    km_schema *schema = km_clone(training->arena, training->examples.schema, 1, sizeof *schema);
    KM_TRY(km_arena_check(training->ctx, training->arena));
    KM_TRY(km_metric_export(training->lasting, kernel, kernel_factor(run), schema, &own->source));
    own->schema = training->task.schema = training->examples.schema = schema;
    own->overrides = (km_overrides){NAN, NAN, NAN, NULL};
    return km_training_rebind(training);
}

static km_status check_options(const km_training *training)
{
    const km_options *options = &training->options;
    if (training->method->target == KM_TARGET_NONE)
        return km_fail(
            training->ctx, KM_EOPTION,
            "--auto learns a kernel from a target, and %s has none; --kernel-from gives it one that was learned",
            training->method->name);
    if (options->search.grid || options->search.folds == KM_LEAVE_ONE_OUT)
        return km_fail(
            training->ctx, KM_EOPTION,
            "--auto takes no --grid or --cv loo; fit with it first, and then give its model to --kernel-from");
    if (options->output.model_format == KM_LIBSVM_MODEL)
        return km_fail(training->ctx, KM_EOPTION, "--model-format libsvm cannot hold a learned kernel");
    if (options->output.scores)
        km_warn(training->ctx,
                "--scores is ignored: --auto learns its kernel by gradient steps, and has no table of candidates");
    return KM_OK;
}

km_status km_fit_automatically(km_training *training, km_report *account, km_search_record *record, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    KM_OUTPUT(predictions);
    km_context *ctx = training->ctx;
    search run = {.training = training, .arena = &scratch};
    const candidate *best = NULL;
    KM_TRY(check_options(training));
    if (training->options.output.cv_predictions && km_is_mine(training->task.ranks, 0))
        KM_TRY(km_output_open(ctx, training->options.output.cv_predictions, &predictions));
    training->task.amplitude = 0;
    training->options.fit.probability &= !training->examples.targets.class_count; /* the held-out rows calibrate */
    KM_TRY(km_cv_run_start(&scratch, training, &run.cv));
    KM_TRY(hold_out_rows(&run));
    KM_TRY(learn_in_folds(&run));
    for (size_t fold = 0; fold < run.cv.folds; fold++)
        KM_TRY(try_candidates(&run, fold));
    KM_TRY(choose_candidate(&run, &best));

    km_learned_kernel *kernel = &run.kernels[run.cv.folds - 1];
    if (kernel->gamma == 0) /* else each fold chose its own features */
        km_metric_average(kernel, run.kernels, run.cv.folds);
    KM_TRY(km_metric_learn(kernel, (km_selection){training->task.count, (uint32_t *)training->task.rows},
                           plan_steps(&run, 30, 0.05, time_at(&run, 0.7))));
    KM_TRY(report(&run, kernel, best, predictions, account));
    KM_TRY(record_search(&run, kernel, record));
    regularise(&run, kernel, best, &training->options.fit);
    KM_TRY(adopt_kernel(&run, kernel));
    KM_TRY(fit_rows(training, &training->task, training->lasting, fitted));
    return needs_calibration(&fitted->expansion)
               ? km_apply_calibration(ctx, training->lasting, &best->calibration, training->method->solves_dual,
                                      &fitted->expansion)
               : KM_OK;
}
