#include "train/auto.h"

#include "base/parallel.h"
#include "base/watch.h"
#include "learn/cells.h"
#include "train/auto_search.h"

#include <math.h>

bool km_chooses_kernel(const km_options *options)
{
    return options->search.automatic && !km_given_kernel(&options->kernel) && !(options->kernel.gamma > 0);
}

bool km_learns_kernel(const km_options *options, const km_schema *schema)
{
    return km_chooses_kernel(options) && (schema->features || !schema->objects);
}

/* Uses as many of the folds as hold out enough rows for a score, or all if --cv says how many there are. */
static km_status hold_out_rows(km_auto_search *run)
{
    km_cv_run *cv = &run->cv;
    const size_t n = cv->task.count, folds = cv->folds;
    const size_t enough = km_enough_held_out(cv);
    const bool every_fold = run->training->options.search.folds != KM_UNSET;
    run->held_out = (km_selection){0, km_alloc(run->arena, n, sizeof(uint32_t))};
    run->fold_starts = km_alloc(run->arena, folds + 1, sizeof(size_t));
    run->pools = km_alloc(run->arena, folds, sizeof(km_selection));
    run->kernels = km_alloc(run->arena, folds, sizeof(km_learned_kernel));
    for (cv->folds = 0; cv->folds < folds && (every_fold || run->held_out.count < enough); cv->folds++) {
        uint32_t *rows = km_alloc(run->arena, n, sizeof *rows);
        KM_TRY(km_arena_check(cv->task.ctx, run->arena));
        km_selection *pool = &run->pools[cv->folds];
        pool->rows = rows;
        for (uint32_t i = 0; i < n; i++) {
            km_selection *side = cv->fold_of[i] == cv->folds ? &run->held_out : pool;
            if (side != pool || km_trains_fold(cv, i, cv->folds))
                side->rows[side->count++] = i;
        }
        run->fold_starts[cv->folds + 1] = run->held_out.count;
    }
    return KM_OK;
}

/* The time by which a share of --max-time has gone. Ranks must take the same steps, so their clocks have no say. */
static double time_at(const km_auto_search *run, double share)
{
    const km_training *training = run->training;
    return training->task.ranks ? (double)NAN : training->started + share * training->options.search.max_time;
}

/* More rows can teach more, so the steps grow with their root, up to a limit. */
static km_schedule plan_steps(km_auto_search *run, double steps, double rate, double deadline)
{
    const double usual_rows = 3000, most_growth = 6;
    const double growth = fmin(sqrt(fmax((double)run->cv.task.count / usual_rows, 1)), most_growth);
    return (km_schedule){(size_t)(steps * growth), rate, deadline, &run->stopped};
}

static km_status learn_fold(void *argument, size_t fold, size_t last, size_t worker)
{
    const km_auto_search *run = argument;
    const size_t threads = run->cv.task.ctx->threads, rounds_left = km_pieces(run->cv.folds, threads) - fold / threads;
    km_schedule schedule = run->schedule;
    (void)last;
    (void)worker;
    schedule.deadline = km_now() + (schedule.deadline - km_now()) / (double)rounds_left;
    return km_metric_learn(&run->kernels[fold], run->pools[fold], schedule);
}

static km_status learn_in_folds(km_auto_search *run)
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

/* Gives the training the kernel, in a schema of its own. */
static km_status adopt_kernel(const km_auto_search *run, const km_learned_kernel *kernel)
{
    km_training *training = run->training;
    km_parametrised_kernel *own = &training->kernel.parametrised;
    km_schema *schema = km_clone(training->arena, training->examples.schema, 1, sizeof *schema);
    KM_TRY(km_arena_check(training->ctx, training->arena));
    KM_TRY(km_export_kernel(training->lasting, run, kernel, schema, &own->source));
    KM_TRY(km_drop_idle_text(run, schema));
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
    if (options->fit.basis.fourier != KM_UNSET)
        return km_fail(training->ctx, KM_EOPTION,
                       "--fourier does not go with --auto, whose kernel has no known spectrum; --nystrom does");
    if (options->output.model_format == KM_LIBSVM_MODEL)
        return km_fail(training->ctx, KM_EOPTION, "--model-format libsvm cannot hold a learned kernel");
    if (options->output.scores)
        km_warn(training->ctx,
                "--scores is ignored: --auto learns its kernel by gradient steps, and has no table of candidates");
    return KM_OK;
}

/* The last kernel starts from the folds', and goes on learning from all the rows. */
static km_status learn_from_all_rows(km_auto_search *run, km_learned_kernel *kernel)
{
    const km_task *task = &run->training->task;
    const km_selection rows = {task->count, (uint32_t *)task->rows};
    if (run->training->examples.time_column) /* an early fold's few rows say little of the trend */
        KM_TRY(km_metric_level_targets(run->arena, &run->training->examples, rows, kernel));
    if (kernel->gamma == 0) /* else each fold chose its own features */
        km_metric_average(kernel, run->kernels, run->cv.folds);
    return km_metric_learn(kernel, rows, plan_steps(run, 30, 0.05, time_at(run, 0.7)));
}

static km_status fit_best(const km_auto_search *run, const km_learned_kernel *kernel, km_fitted *fitted)
{
    km_training *training = run->training;
    KM_WATCH(training->ctx, NAN);
    const km_auto_candidate *best = run->best;
    training->method = best->method;
    training->task.stage = best->method->name;
    if (best->axis.name)
        km_set_axis(&best->axis, km_regulariser(run, kernel, best), &training->options.fit, NULL);
    KM_TRY(adopt_kernel(run, kernel));
    KM_TRY(km_learn_in_linear_time(best->method, &training->task, training->options.search.max_time, training->lasting,
                                   fitted));
    return km_needs_calibration(&fitted->expansion)
               ? km_apply_calibration(training->ctx, training->lasting, &best->calibration, best->keeps_outputs,
                                      &fitted->expansion)
               : KM_OK;
}

km_status km_fit_automatically(km_training *training, km_report *account, km_search_record *record, km_fitted *fitted,
                               km_shortlist *shortlist)
{
    KM_SCRATCH(scratch);
    KM_OUTPUT(predictions);
    km_auto_search run = {.training = training, .arena = &scratch};
    KM_TRY(check_options(training));
    KM_TRY(km_open_held_out(training, &predictions));
    training->task.amplitude = 0;
    training->options.fit.probability &=
        !km_are_discrete(&training->examples.targets); /* the held-out rows calibrate */
    KM_TRY(km_cv_run_start(&scratch, training, &run.cv));
    run.cv.details = training->options.output.cv_details;
    KM_TRY(hold_out_rows(&run));
    KM_TRY(learn_in_folds(&run));
    KM_TRY(km_choose_candidate(&run));
    km_learned_kernel *kernel = &run.kernels[run.cv.folds - 1];
    KM_TRY(learn_from_all_rows(&run, kernel));
    KM_TRY(km_report_auto(&run, kernel, predictions, account, record, shortlist));
    return fit_best(&run, kernel, fitted);
}
