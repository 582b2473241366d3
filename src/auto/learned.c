/* A kernel is learned in each fold, without the fold's own rows, and so each held-out prediction comes from a kernel
 * and a fit that never saw its row. The last kernel starts from the mean of the folds', and goes on with all the rows.
 */
#include "auto/auto.h"
#include "auto/recipes.h"
#include "base/parallel.h"
#include "search/axes.h"

typedef struct {
    const km_task *task;
    const km_selection *rows; /* that each fold learns from */
    km_learned_kernel *kernels;
    size_t folds;
    km_schedule schedule;
} fold_learning;

/* More rows can teach more, so the steps grow with their root, up to a limit. */
static km_schedule plan_steps(const km_task *task, double steps, double rate, double share, atomic_bool *stopped)
{
    const double usual_rows = 3000, most_growth = 6;
    const double growth = fmin(sqrt(fmax((double)task->count / usual_rows, 1)), most_growth);
    return (km_schedule){(size_t)(steps * growth), rate, km_budget_share(task->budget, share).deadline, stopped};
}

static km_status learn_fold(void *argument, size_t fold, size_t last, size_t worker)
{
    const fold_learning *job = argument;
    const size_t at_once = job->task->ctx->threads * km_rank_count(job->task->ranks),
                 rounds_left = km_pieces(job->folds, at_once) - fold / at_once;
    km_schedule schedule = job->schedule;
    (void)last;
    (void)worker;
    schedule.deadline = km_now() + (schedule.deadline - km_now()) / (double)rounds_left;
    return km_is_mine(job->task->ranks, fold) ? km_metric_learn(&job->kernels[fold], job->rows[fold], schedule) : KM_OK;
}

static km_status learn_in_folds(const km_search *search, atomic_bool *stopped, km_learned_kernel *kernels)
{
    KM_SCRATCH(scratch);
    const km_task *task = &search->problem->task;
    const km_examples *examples = search->problem->examples;
    const km_matrix *points = &examples->points->numbers;
    const size_t folds = search->folds.count;
    const km_used_columns used =
        km_is_sparse(points) ? km_matrix_used_columns(&scratch, points) : (km_used_columns){.count = points->columns};
    const bool all_features = used.count <= KM_MOST_LEARNED_FEATURES;
    km_selection *rows = km_alloc(&scratch, folds, sizeof *rows);
    km_knots knots;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    if (all_features)
        KM_TRY(km_place_knots(task->ctx, search->arena, examples->schema, points, used.columns, used.count, &knots));
    for (size_t fold = 0; fold < folds; fold++) {
        rows[fold] = km_training_rows(&scratch, &search->folds, fold);
        KM_TRY(km_arena_check(task->ctx, &scratch));
        KM_TRY(km_metric_start(task->ctx, search->arena, examples, all_features ? &knots : NULL, rows[fold],
                               km_random_start(task->parameters->seed, 2 + fold), &kernels[fold]));
    }
    fold_learning job = {task, rows, kernels, folds, plan_steps(task, 100, 0.1, KM_SHARE_FOR_FOLD_KERNELS, stopped)};
    const km_status status = km_parallel(task->ctx, folds, 1, learn_fold, &job);
    *stopped |= status == KM_ECANCELLED;
    if (status != KM_ECANCELLED)
        KM_TRY(status);
    for (size_t fold = 0; fold < folds; fold++)
        KM_TRY(km_metric_broadcast(task->ranks, fold, &kernels[fold]));
    return KM_OK;
}

static km_status learn_from_all_rows(const km_search *search, atomic_bool *stopped, const km_learned_kernel *of_folds,
                                     km_learned_kernel *kernel)
{
    const km_task *task = &search->problem->task;
    const km_examples *examples = search->problem->examples;
    if (examples->time_column) /* an early fold's few rows say little of the trend */
        KM_TRY(km_metric_level_targets(search->arena, examples, km_task_rows(task), kernel));
    if (kernel->gamma == 0) /* else each fold chose its own features */
        km_metric_average(kernel, of_folds, search->folds.count);
    if (km_is_mine(task->ranks, 0))
        KM_TRY(
            km_metric_learn(kernel, km_task_rows(task), plan_steps(task, 30, 0.05, KM_SHARE_FOR_LAST_KERNEL, stopped)));
    return km_metric_broadcast(task->ranks, 0, kernel);
}

/* Settings of a method's regulariser, a step apart from smooth to rough. */
typedef struct {
    const km_method *method;
    km_axis axis;
    int first, last; /* in steps from the setting that suits the kernel */
} ladder;

static km_rung rung_of(const ladder *settings, int step)
{
    return (km_rung){settings->method, settings->axis, pow(settings->axis.step, settings->axis.roughness * step)};
}

/* A method with a ridge starts from the learned one. Single precision cannot learn one far below 0.001, so from there
 * smaller ones are tried too. Any other method tries the range of its first axis. */
static ladder ladder_of(const km_problem *problem, const km_task *fold, double learned_ridge)
{
    const double small_ridge = 1e-3, ridge_step = 30, few_rows = 2000;
    const km_method *method = problem->start.method;
    if (!method->ridge)
        return (ladder){method, km_regulariser_axis(problem, method, fold), -2, 3};
    const km_axis ridge = {.name =
                               km_options_given(problem->options, method->ridge_option) ? NULL : method->ridge_option,
                           .hyperparameter = KM_NONE,
                           .offset = method->ridge_offset,
                           .roughness = -1,
                           .step = ridge_step,
                           .most = INFINITY};
    return (ladder){method, ridge, 0, learned_ridge < small_ridge && (double)fold->count < few_rows ? 2 : 0};
}

/* On many rows of two classes an SVM may beat ridge regression, as it spends all its effort near the boundary. Its
 * cost starts from that of a least-squares SVM with the learned ridge. */
static size_t list_ladders(const km_problem *problem, const km_task *fold, double learned_ridge, ladder ladders[2])
{
    enum { MANY_ROWS = 10000 };
    ladders[0] = ladder_of(problem, fold, learned_ridge);
    if (km_given_method(problem->options) || !ladders[0].method->ridge || !ladders[0].axis.name ||
        km_approximates(fold->parameters) || fold->targets->class_count != 2 || problem->task.count < MANY_ROWS)
        return 1;
    ladders[1] = (ladder){km_method_named("svc"), km_cost_axis(fold), 1, 3};
    ladders[1].axis.centre = 1 / learned_ridge;
    return 2;
}

/* Rougher settings take longer. So with a single fold, a ladder ends with the first that is not the best so far. */
static km_status climb_ladder(km_search *search, const km_learned_kernel *kernels, const km_recipe *recipes,
                              const km_text_terms *text, const ladder *settings, km_rung *best)
{
    const km_task *task = &search->problem->task;
    const int last = settings->axis.name ? settings->last : settings->first;
    const size_t start = search->count;
    for (int step = settings->first; step <= last; step++) {
        if (search->best && km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_RIVALS), task->ranks))
            break;
        KM_TRY(km_propose_rung(search, kernels, recipes, text, rung_of(settings, step)));
        if (search->folds.count > 1)
            continue;
        const km_trial *trial = search->trials[search->count - 1];
        KM_TRY(km_search_run(search, search->count - 1));
        if (trial != search->best && trial->candidate.fits.status == KM_OK)
            break;
    }
    if (search->folds.count > 1)
        KM_TRY(km_search_run(search, start));
    if (search->best && search->best->candidate.number >= start)
        *best = rung_of(settings, settings->first + (int)(search->best->candidate.number - start));
    return KM_OK;
}

static km_status choose_rung(km_search *search, const km_learned_kernel *kernels, km_text_terms *text, km_rung *best)
{
    KM_SCRATCH(scratch);
    const km_problem *problem = search->problem;
    const size_t folds = search->folds.count;
    km_task fold = km_subtask(&problem->task, km_training_rows(&scratch, &search->folds, 0));
    km_recipe *recipes = NULL;
    ladder ladders[2];
    KM_TRY(km_learned_recipes(&scratch, problem, problem->examples, kernels, folds, text, &recipes));
    fold.gram = recipes->instance->gram;
    const size_t count = list_ladders(problem, &fold, km_metric_ridge(kernels), ladders);
    KM_TRY(km_choose_text_terms(search, kernels, rung_of(ladders, 0), text));
    if (text->count)
        KM_TRY(km_learned_recipes(&scratch, problem, problem->examples, kernels, folds, text, &recipes));
    for (size_t k = 0; k < count; k++)
        if (ladders[k].axis.name)
            search->axes[search->axis_count++] = ladders[k].axis;
    search->calibrates = true;
    search->validation.scoring.details = problem->scoring.details;
    for (size_t k = 0; k < count; k++)
        KM_TRY(climb_ladder(search, kernels, recipes, text, &ladders[k], best));
    return km_require_best(search);
}

/* Where the held-out rows show no skill, the most accurate course is the commonest class, and any other score is luck.
 * The probabilities still rank the rows. */
static km_status judge_skill(km_search *search, km_choice *choice)
{
    KM_SCRATCH(scratch);
    const double overwhelming = 1e30;
    const km_problem *problem = search->problem;
    km_candidate *best = &search->best->candidate;
    km_decoder *decoder = &best->decoder;
    const km_score score = km_held_out_score(&scratch, &best->held_out, true);
    KM_TRY(km_arena_check(problem->task.ctx, &scratch));
    choice->skilful = km_shows_skill(&score);
    if (choice->skilful)
        return KM_OK;
    const bool abstains = decoder->affine && score.classes && !decoder->offsets &&
                          problem->scoring.metric == KM_ACCURACY && !km_given_method(problem->options) &&
                          !problem->options->search.threshold;
    km_warn(problem->task.ctx,
            "on the %zu held-out rows the model is not clearly better than %s%s: the columns may say nothing of the "
            "target, or the rows be too few",
            score.scored, best->outputs ? "chance" : "the mean",
            abstains ? ", so it always gives the commonest class" : "");
    if (!abstains)
        return KM_OK;
    const uint32_t commonest = km_commonest_class(&score);
    decoder->offsets = km_alloc(search->arena, decoder->outputs, sizeof *decoder->offsets);
    KM_TRY(km_arena_check(problem->task.ctx, search->arena));
    decoder->offsets[score.classes == 2 ? 0 : commonest] =
        score.classes == 2 && !commonest ? -overwhelming : overwhelming;
    for (size_t j = 0; j < best->held_out.rows.count; j++)
        best->held_out.numbers[j * best->held_out.width + KM_HELD_CLASS] = commonest;
    return KM_OK;
}

/* The examples without the text that has no term. */
static const km_examples *drop_idle_text(km_arena *arena, const km_examples *all, const km_text_terms *text)
{
    km_examples *kept = km_clone(arena, all, 1, sizeof *kept);
    km_schema *schema = km_clone(arena, all->schema, 1, sizeof *schema);
    km_column *columns = km_clone(arena, all->schema->columns, all->schema->column_count, sizeof *columns);
    if (arena->failed)
        return NULL;
    for (size_t c = 0; c < schema->column_count; c++)
        if (columns[c].role == KM_ROLE_STRING && !text->terms[columns[c].position].source)
            columns[c] = (km_column){.name = columns[c].name, .role = KM_ROLE_IGNORED};
    schema->columns = columns;
    km_schema_lay_out(schema);
    kept->schema = schema;
    kept->points = km_keep_objects(arena, all, schema);
    return kept;
}

km_status km_learn_kernel(km_search *search, km_choice *choice)
{
    const km_problem *problem = search->problem;
    km_context *ctx = problem->task.ctx;
    km_learned_kernel *kernels = km_alloc(search->arena, search->folds.count, sizeof *kernels);
    km_text_terms text = {.ridge_share = 1};
    km_recipe *recipe = NULL;
    km_rung rung = {0};
    atomic_bool stopped = false;
    KM_TRY(km_arena_check(ctx, search->arena));
    KM_TRY(learn_in_folds(search, &stopped, kernels));
    KM_TRY(choose_rung(search, kernels, &text, &rung));
    KM_TRY(judge_skill(search, choice));
    km_learned_kernel *last = &kernels[search->folds.count - 1];
    KM_TRY(learn_from_all_rows(search, &stopped, kernels, last));
    if (stopped)
        km_warn(ctx, "learning the kernel was interrupted; it is used as it stood");
    if (text.count)
        choice->examples = drop_idle_text(search->arena, problem->examples, &text);
    KM_TRY(km_arena_check(ctx, search->arena));
    KM_TRY(km_learned_recipes(search->arena, problem, choice->examples, last, 1, &text, &recipe));
    km_choose_member(search->arena, km_recipe_at(*recipe, rung, km_rung_value(problem, last, &text, rung)), 1, choice);
    choice->validated = search->best;
    choice->learned = last;
    return km_arena_check(ctx, search->arena);
}
