#include "base/random.h"
#include "kernel/named.h"
#include "kernel/words.h"
#include "learn/decide.h"
#include "model/label_order.h"
#include "select/forecast.h"
#include "train/auto.h"
#include "train/describe.h"

#include <stdlib.h>

static void add_facts(const km_task *task, const km_fitted *fitted, km_report *account)
{
    km_put(account, "rows", km_json_count(task->spool ? task->spool->rows : task->count));
    for (size_t k = 0; k < fitted->fact_count; k++)
        km_put(account, fitted->facts[k].name, km_json_number(fitted->facts[k].value));
    if (fitted->eigenvalues)
        km_put(account, "eigenvalues", km_json_numbers(fitted->eigenvalues, fitted->expansion.outputs));
    km_put(account, "iterations", km_json_count(fitted->solver_status.steps));
    km_put(account, "converged", json_boolean(fitted->solver_status.outcome == KM_CONVERGED));
}

static void name_model(const km_training *training, km_model *model)
{
    model->method = training->method->name;
    model->kernel = training->kernel.text;
    model->schema = *training->examples.schema;
    model->approximate = km_approximates(&training->options.fit);
}

km_status km_check_model_format(const km_training *training)
{
    km_model planned = {0};
    if (training->options.output.model_format != KM_LIBSVM_MODEL ||
        km_learns_kernel(&training->options, training->examples.schema))
        return KM_OK;
    if (training->options.search.threshold)
        return km_fail(training->ctx, KM_EOPTION, "--model-format libsvm cannot hold a threshold");
    name_model(training, &planned);
    return planned.approximate
               ? km_fail(training->ctx, KM_EOPTION, "libsvm's model format cannot hold --nystrom or --fourier")
               : km_check_libsvm(training->ctx, &planned);
}

/* A search may have ended at a kernel that needs more of its strings, or less of its graphs, than it started with. */
static km_status suit_objects_to_kernel(const km_training *training, km_model *model)
{
    km_node *kernel = training->instance.kernel.root;
    km_column *columns = model->schema.columns;
    const uint32_t graph = km_schema_find_role(&model->schema, KM_ROLE_GRAPH, 0);
    if (graph != KM_NONE && columns[graph].edge_labels && !km_uses_edge_labels(kernel) && !model->basis) {
        columns[graph].edge_labels = false;
        km_drop_edge_labels(&model->points.objects[columns[graph].position], model->points.count);
    }
    return km_learn_frequencies(training->ctx, &model->arena, kernel, training->kernel.parametrised.points, columns);
}

/* The model gets its own copy of the points that it needs. */
static km_status keep_fitted(const km_training *training, const km_fitted *fitted, km_model *model)
{
    name_model(training, model);
    KM_TRY(km_points_subset(training->ctx, &model->arena,
                            fitted->points.count ? &fitted->points : training->examples.points,
                            fitted->expansion.support, fitted->expansion.count, &model->points));
    model->basis = fitted->basis;
    model->pair_steps = fitted->pair_steps;
    KM_TRY(suit_objects_to_kernel(training, model));
    model->points.whence = KM_STORED_POINTS;
    model->expansion = fitted->expansion;
    for (uint32_t i = 0; i < model->expansion.count; i++)
        model->expansion.support[i] = i;
    for (size_t c = 0; c < model->expansion.classes && model->expansion.rule == KM_RULE_CLUSTERS; c++) {
        char name[KM_NUMBER_SIZE];
        km_levels_add(&model->arena, &model->schema.classes, km_format_number((double)c + 1, name), (double)c + 1);
    }
    return km_arena_check(training->ctx, &model->arena);
}

static void find_first_rows(const km_targets *targets, size_t count, const uint32_t *origins, size_t *first_rows)
{
    for (size_t i = 0; i < count; i++)
        first_rows[targets->classes[i]] = km_min(first_rows[targets->classes[i]], origins ? origins[i] : i);
}

/* For the models that -b 1 can print, or that libsvm's format can hold. */
static km_status keep_label_order(const km_training *training, km_model *model)
{
    const km_task *task = &training->task;
    const km_points *held_back = training->held_back.points;
    size_t first_rows[KM_MAX_CLASSES];
    if (!task->targets->class_count || model->expansion.classes != task->targets->class_count ||
        !(training->method->solves_dual || km_has_probabilities(&model->expansion)))
        return KM_OK;
    for (size_t c = 0; c < task->targets->class_count; c++)
        first_rows[c] = SIZE_MAX;
    if (task->spool && !training->method->streams)
        find_first_rows(task->targets, task->count, NULL, first_rows);
    else
        find_first_rows(&training->examples.targets, training->examples.points->count,
                        training->examples.points->origins, first_rows);
    if (held_back)
        find_first_rows(&training->held_back.targets, held_back->count, held_back->origins, first_rows);
    km_order_labels(model, first_rows);
    return km_arena_check(training->ctx, &model->arena);
}

static km_status fit_stand_in(const km_training *training, km_selection rows, km_model *stand_in)
{
    KM_MUTE(training->ctx);
    km_task task = training->task;
    km_fitted fitted;
    qsort(rows.rows, rows.count, sizeof *rows.rows, km_compare_indices);
    task.rows = rows.rows;
    task.count = rows.count;
    task.ranks = NULL;
    task.stage = NULL;
    task.deadline = NAN;
    KM_TRY(km_learn(training->method, &task, &stand_in->arena, &fitted));
    return keep_fitted(training, &fitted, stand_in);
}

/* An exact fit has a spike at each noisy row, which any column would seem to move. So the columns are judged by a small
 * fit with the same kernel, on rows that it has not seen. */
static km_status name_columns(const km_training *training, const km_model *model, km_shortlist *shortlist,
                              km_report *account)
{
    enum { MOST_JUDGED = 250, MOST_FITTED = 2000 };
    KM_SCRATCH(scratch);
    const size_t n = training->examples.points->count, judged = km_min(km_pieces(n, 3), MOST_JUDGED);
    uint32_t *rows = km_iota(&scratch, n);
    KM_TRY(km_arena_check(training->ctx, &scratch));
    km_shuffle(&(km_random){0}, rows, n);
    km_model stand_in = {0};
    const bool needed = shortlist->count && !model->approximate && judged < n;
    km_status status =
        needed ? fit_stand_in(training, (km_selection){km_min(n - judged, MOST_FITTED), rows + judged}, &stand_in)
               : KM_OK;
    if (status != KM_EMEMORY && status != KM_ECANCELLED) /* so few rows may not suit the method */
        status = km_name_important_columns(training, needed && status == KM_OK ? &stand_in : model,
                                           (km_selection){judged, rows}, shortlist, account);
    km_arena_free(&stand_in.arena);
    return status;
}

static km_status choose_and_fit(km_training *training, km_model *model, km_report *account, km_fitted *fitted)
{
    const km_options *options = &training->options;
    const bool tries = km_tries_kernels(options, training->examples.schema);
    KM_TRY(tries ? km_try_kernels(training, account) : KM_OK);
    KM_TRY(km_searches(options) && (!tries || training->method->tune) ? km_tune(training, account, &model->search)
                                                                      : KM_OK);
    KM_TRY(km_check_kernel(training));
    if (!km_searches(options) &&
        (training->threshold.metric || (km_holds_rows_out(options) && options->search.folds != KM_UNSET)))
        KM_TRY(km_validate_as_given(training, account));
    if (options->search.automatic && km_are_discrete(training->task.targets))
        training->options.fit.probability = true;
    KM_TRY(km_announce_long_fit(training->method, &training->task));
    return km_fit_in_time(training, fitted);
}

km_status km_train(km_training *training, km_model *model)
{
    KM_REPORT(account);
    km_context *ctx = training->ctx;
    const km_levels *classes = &training->examples.schema->classes;
    const bool learns = km_learns_kernel(&training->options, training->task.schema);
    km_fitted fitted;
    km_shortlist shortlist;
    KM_TRY(training->held_back.points ? km_cv_run_plan(training, &(km_cv_run){0}) : KM_OK); /* to refuse it early */
    KM_TRY(learns ? km_fit_automatically(training, &account, &model->search, &fitted, &shortlist)
                  : choose_and_fit(training, model, &account, &fitted));
    km_warn_of_solver_status(ctx, &fitted);
    KM_TRY(km_apply_threshold(training, &fitted.expansion, &account));
    KM_TRY(km_diagnose_fit(training, &fitted));
    KM_TRY(keep_fitted(training, &fitted, model));
    KM_TRY(keep_label_order(training, model));
    add_facts(&training->task, &fitted, &account);
    if (training->hyperparameters.search_failed)
        km_put(&account, "converged", json_false());
    if (training->positive < classes->count && (training->options.search.positive || !training->positive))
        km_put(&account, "positive", json_string(classes->names[training->positive]));
    const char *fault = km_model_fault(model);
    if (fault)
        return km_fail(ctx, KM_ENUMERIC, "the fit gave no usable model: %s; scale the data", fault);
    KM_TRY(learns ? name_columns(training, model, &shortlist, &account) : KM_OK);
    KM_TRY(training->held_back.points ? km_score_held_back(training, model, &account) : KM_OK);
    model->residuals = training->residuals;
    model->fit = json_incref(account.root);
    return model->fit ? KM_OK : km_out_of_memory(ctx);
}
