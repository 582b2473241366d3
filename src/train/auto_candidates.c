#include "learn/approximation.h"
#include "learn/cells.h"
#include "select/labels.h"
#include "train/auto_search.h"

#include <float.h>
#include <math.h>

typedef km_auto_candidate candidate;

/* The kernel was learned for targets of variance 1. A Gaussian process needs it in the target's own units. */
double km_kernel_factor(const km_auto_search *run)
{
    const double variance = run->training->method->is_process ? km_target_variance(&run->training->task) : 1;
    return variance > 0 ? variance : 1;
}

/* The task of fitting the rows outside a fold, with the kernel that was learned from them. */
static km_status pose_fold(km_arena *arena, const km_auto_search *run, size_t fold, km_precision precision,
                           km_task *task)
{
    const km_training *training = run->training;
    km_schema *schema = km_clone(arena, training->examples.schema, 1, sizeof *schema);
    km_kernel_instance *instance = km_alloc(arena, 1, sizeof *instance);
    km_parametrised_kernel kernel = {training->ctx, .overrides = {NAN, NAN, NAN}, schema, training->examples.points};
    KM_TRY(km_arena_check(training->ctx, arena));
    KM_TRY(km_export_kernel(arena, run, &run->kernels[fold], schema, &kernel.source));
    KM_TRY(km_instantiate_kernel(arena, &kernel, precision, instance));
    *task = training->task;
    task->schema = schema;
    task->gram = instance->gram;
    task->rows = run->pools[fold].rows;
    task->count = run->pools[fold].count;
    return KM_OK;
}

/* `count` settings of the method's regulariser, a step apart from smooth to rough, of which the suggested one is
 * number `suggested`. */
static void add_ladder(km_auto_search *run, const km_method *method, km_axis axis, size_t count, double suggested)
{
    if (axis.name && km_options_given(&run->training->options, axis.name))
        axis.name = NULL;
    /* A form's coefficients are its targets, and a process's go with its variances, so neither can be rescaled. */
    const bool keeps_outputs =
        method->solves_dual ? method == run->training->method : method->form || method->is_process;
    for (size_t k = 0; k < (axis.name ? count : 1); k++)
        run->candidates[run->candidate_count++] =
            (candidate){method, axis, .multiple = pow(axis.step, axis.roughness * ((double)k - suggested)),
                        .keeps_outputs = keeps_outputs, .score = NAN};
}

/* On many rows of two classes an SVM often beats ridge regression, as it spends all its effort near the boundary. */
static bool svm_is_a_rival(const km_training *training)
{
    enum { MANY_ROWS = 10000 };
    return training->method->ridge && !km_given_method(&training->options) &&
           !km_options_given(&training->options, "lambda") && !km_approximates(&training->options.fit) &&
           training->examples.targets.class_count == 2 && training->task.count >= MANY_ROWS;
}

/* A method with a ridge starts from the one that was learned, and looks lower only where that is near the least that
 * single precision could learn. Any other method tries the range of its first axis. */
static km_status list_candidates(km_auto_search *run)
{
    KM_SCRATCH(scratch);
    const km_method *method = run->training->method, *svm = km_method_named("svc");
    const double small_ridge = 1e-3, ridge_step = 30;
    km_task task;
    KM_TRY(pose_fold(&scratch, run, 0, method->precision, &task));
    if (method->ridge)
        add_ladder(run, method,
                   (km_axis){.name = method->ridge_option,
                             .hyperparameter = KM_NONE,
                             .offset = method->ridge_offset,
                             .roughness = -1,
                             .step = ridge_step,
                             .most = INFINITY},
                   km_metric_ridge(run->kernels) < small_ridge && task.count < 2000 ? 3 : 1, 0);
    else
        add_ladder(run, method, method->axes[0] ? method->axes[0](&task) : (km_axis){0}, 6, 2);
    if (svm_is_a_rival(run->training)) {
        km_axis cost = svm->axes[0](&task);
        cost.centre = 1 / km_metric_ridge(run->kernels); /* the cost of a least-squares SVM with that ridge */
        add_ladder(run, svm, cost, 3, -1);
    }
    return KM_OK;
}

double km_regulariser(const km_auto_search *run, const km_learned_kernel *kernel, const candidate *own)
{
    const km_task *task = &run->training->task;
    const km_axis *axis = &own->axis;
    double centre = axis->centre, mean_weight = 0;
    for (size_t i = 0; i < task->count; i++)
        mean_weight += (task->targets->weights ? task->targets->weights[i] : 1) / (double)task->count;
    if (own->method->ridge)
        centre = km_metric_ridge(kernel) * km_kernel_factor(run) * mean_weight * run->ridge_share;
    const double value = fmax(fmin(centre * own->multiple, axis->most), axis->least);
    return axis->whole ? round(value) : value;
}

static km_status predict_fold(km_auto_search *run, size_t fold, candidate *own)
{
    KM_SCRATCH(scratch);
    const size_t first = run->fold_starts[fold];
    km_fit_parameters parameters = run->training->options.fit;
    km_task task;
    km_fitted fitted;
    const km_gram *gram = NULL;
    KM_TRY(pose_fold(&scratch, run, fold, own->method->precision, &task));
    if (own->axis.name)
        km_set_axis(&own->axis, km_regulariser(run, &run->kernels[fold], own), &parameters, NULL);
    task.parameters = &parameters;
    task.stage = own->method->name;
    KM_TRY(km_learn_in_linear_time(own->method, &task, run->training->options.search.max_time, &scratch, &fitted));
    KM_TRY(km_fitted_operator(&scratch, &fitted, task.schema, task.gram, &gram));
    const km_expansion *expansion = &fitted.expansion;
    if (!own->outputs) {
        own->like =
            (km_expansion){.rule = expansion->rule,
                           .classes = expansion->classes,
                           .outputs = expansion->outputs,
                           .link = expansion->link,
                           .multilabel = expansion->multilabel,
                           .places = km_clone(run->arena, expansion->places, expansion->classes, sizeof(uint32_t))};
        own->outputs = km_alloc(run->arena, run->held_out.count, expansion->outputs * sizeof(double));
    }
    KM_TRY(km_arena_check(task.ctx, run->arena));
    return km_expansion_evaluate(expansion, gram, run->held_out.rows + first, run->fold_starts[fold + 1] - first,
                                 own->outputs + first * expansion->outputs);
}

/* Decides each held-out row as the calibrated model would. */
static km_status score_candidate(km_auto_search *run, candidate *own)
{
    KM_SCRATCH(scratch);
    km_context *ctx = run->training->ctx;
    km_expansion like = own->like;
    const size_t width = like.outputs, size = run->held_out.count * width;
    double *outputs = km_clone(&scratch, own->outputs, size, sizeof *outputs);
    KM_TRY(km_expansion_allocate(ctx, &scratch, &like, 0));
    like.places = own->like.places;
    if (km_needs_calibration(&like)) {
        KM_TRY(km_apply_calibration(ctx, &scratch, &own->calibration, own->keeps_outputs, &like));
        for (size_t k = 0; k < size && !own->keeps_outputs; k++)
            outputs[k] = km_calibration_slope(&own->calibration, k % width) * outputs[k] +
                         own->calibration.intercepts[k % width];
    }
    KM_TRY(km_candidate_allocate(run->arena, &run->cv, &own->scored));
    KM_TRY(km_candidate_record(&run->cv, &like, run->held_out, outputs, &own->scored));
    KM_TRY(km_choose_boundary(&run->cv, &own->scored, run->cv.folds));
    const km_score score = km_candidate_score(&scratch, &run->cv, &own->scored, run->cv.folds);
    KM_TRY(km_arena_check(ctx, &scratch));
    own->score = km_score_metric(&score, run->cv.metric);
    return KM_OK;
}

static km_status calibrate(km_auto_search *run, candidate *own)
{
    const km_task *task = &run->training->task;
    const km_held_out held_out = {task->targets, run->held_out, own->outputs, task->class_factors, run->cv.positive};
    const km_criterion aim = task->parameters->balanced ? KM_BALANCED_ACCURACY : run->cv.metric;
    if (own->like.multilabel && km_needs_calibration(&own->like)) /* of the scores, only macro-F1 is a label's own F1 */
        return km_calibrate_labels(task->ctx, run->arena, task->point_count, held_out,
                                   aim == KM_MACRO_F1            ? KM_F1
                                   : aim == KM_BALANCED_ACCURACY ? aim
                                                                 : KM_ACCURACY,
                                   &own->calibration);
    own->calibration.link = own->method->ridge ? KM_LINK_SOFTPLUS : KM_LINK_LOGIT;
    return km_needs_calibration(&own->like)
               ? km_calibrate_outputs(task->ctx, run->arena, &own->like, held_out, aim, &own->calibration)
               : KM_OK;
}

/* Classes are judged by their log loss, which is steadier than a count of rows. */
km_status km_probe_kernel(km_auto_search *run, double *merit)
{
    const candidate *suggested = run->candidates;
    while (suggested->multiple != 1 && suggested + 1 < run->candidates + run->candidate_count)
        suggested++;
    candidate own = *suggested;
    *merit = -DBL_MAX;
    for (size_t fold = 0; fold < run->cv.folds; fold++) {
        const km_status status = predict_fold(run, fold, &own);
        if (status != KM_OK)
            return status == KM_EOPTION || status == KM_ENUMERIC ? KM_OK : status;
    }
    KM_TRY(calibrate(run, &own));
    KM_TRY(score_candidate(run, &own));
    *merit = own.calibration.loss > 0 ? -own.calibration.loss : km_merit(run->cv.metric, own.score);
    return KM_OK;
}

/* Unless a metric is named, classifiers are judged by their log loss. So is a tie. */
static bool is_better(const km_auto_search *run, const candidate *a, const candidate *b)
{
    const km_search_parameters *given = &run->training->options.search;
    const bool by_log_loss = a->calibration.loss > 0 && !given->metric && !run->cv.threshold.metric;
    if (by_log_loss || a->score == b->score || isnan(b->score))
        return isnan(b->score) != isnan(a->score) || a->calibration.loss < b->calibration.loss;
    return km_merit(run->cv.metric, a->score) > km_merit(run->cv.metric, b->score);
}

/* Rougher settings take longer. So where one fold holds out enough rows, a ladder ends with the first that is not the
 * best so far, and no more is tried once half of --max-time has gone. */
static bool is_worth_trying(const km_auto_search *run, const candidate *own)
{
    const km_training *training = run->training;
    if (!run->best || run->cv.folds > 1)
        return true;
    if (!training->task.ranks && km_now() > training->started + training->options.search.max_time / 2)
        return false;
    return run->best == own - 1 || own[-1].method != own->method || own[-1].scored.status != KM_OK;
}

/* A setting that cannot be fitted, such as an infeasible nu, drops out. */
static km_status try_candidates(km_auto_search *run, size_t fold)
{
    km_status status = KM_OK;
    size_t alive = 0;
    for (candidate *own = run->candidates; own < run->candidates + run->candidate_count; own++) {
        if (own->scored.status != KM_OK || !is_worth_trying(run, own))
            continue;
        status = own->scored.status = predict_fold(run, fold, own);
        KM_TRY(status == KM_EOPTION || status == KM_ENUMERIC ? KM_OK : status);
        alive += status == KM_OK;
        if (status != KM_OK || fold + 1 < run->cv.folds)
            continue;
        KM_TRY(calibrate(run, own));
        KM_TRY(score_candidate(run, own));
        run->best = !run->best || is_better(run, own, run->best) ? own : run->best;
    }
    return alive ? KM_OK : status;
}

/* Where the held-out rows show no skill, the most accurate course is the commonest class, and any other score is luck.
 * The probabilities still rank the rows. */
static km_status judge_best(km_auto_search *run)
{
    KM_SCRATCH(scratch);
    const double overwhelming = 1e30;
    candidate *best = run->best;
    km_cv_run ranking = run->cv;
    ranking.metric = best->like.classes == 2 ? KM_AUC : ranking.metric;
    const km_score score = km_candidate_score(&scratch, &ranking, &best->scored, ranking.folds);
    double *offsets = km_alloc(run->arena, best->like.outputs, sizeof *offsets);
    if (scratch.failed || !offsets)
        return km_out_of_memory(run->training->ctx);
    run->skilful = km_shows_skill(&score);
    run->abstains = !run->skilful && run->cv.metric == KM_ACCURACY && !km_given_method(&run->training->options) &&
                    score.classes && !best->keeps_outputs && !best->calibration.offsets &&
                    !run->training->options.search.threshold;
    if (!run->abstains)
        return KM_OK;
    const size_t commonest = km_commonest_class(&score);
    offsets[score.classes == 2 ? 0 : commonest] = score.classes == 2 && !commonest ? -overwhelming : overwhelming;
    best->calibration.offsets = offsets;
    return score_candidate(run, best);
}

km_status km_choose_candidate(km_auto_search *run)
{
    KM_TRY(list_candidates(run));
    KM_TRY(km_choose_text_terms(run));
    for (size_t fold = 0; fold < run->cv.folds; fold++)
        KM_TRY(try_candidates(run, fold));
    return judge_best(run);
}
