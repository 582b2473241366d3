#include "train/training.h"

#include "base/random.h"
#include "base/watch.h"
#include "mercer/mercer.h"
#include "train/auto.h"
#include "train/labels.h"
#include "train/object_kernels.h"

#include <string.h>

/* Reads `L=W,L=W,...`. A label may itself hold commas and equals signs: an entry ends with the first number. */
static km_status weigh_classes(const km_training *training, const char *list, bool strict, double *factors)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    km_context *ctx = training->ctx;
    const km_schema *schema = training->examples.schema;
    const km_levels labels = schema->multilabel ? km_label_levels(&scratch, schema) : (km_levels){0};
    const km_levels *classes = schema->multilabel ? &labels : &schema->classes;
    while (list && *list) {
        const char *equals = list, *end = NULL;
        double weight = NAN;
        while (equals && isnan(weight) && (equals = strchr(equals + 1, '='))) {
            weight = km_scan_number(equals + 1, &end);
            weight = *end && *end != ',' ? (double)NAN : weight;
        }
        if (!equals || !(weight >= 0 && weight < 1e100))
            return km_fail(ctx, KM_EOPTION, "class weights: \"%.60s\" is not a class, = and a weight of 0 or more",
                           list);
        const char *label = km_clone_text(&scratch, list, (size_t)(equals - list));
        KM_TRY(km_arena_check(ctx, &scratch));
        const uint32_t found = km_levels_find(classes, label, km_parse_number(label));
        km_guess guess = {.typed = label};
        for (size_t c = 0; c < classes->count; c++)
            km_guess_consider(&guess, classes->names[c]);
        if (found != KM_NONE)
            factors[found] *= weight;
        else if (strict)
            return km_fail(ctx, KM_EOPTION, "--class-weight: there is no class \"%.60s\"%s", label, guess.hint);
        else
            km_warn(ctx, "-w%.60s is ignored: there is no such class", label);
        list = end + (*end != '\0');
    }
    return KM_OK;
}

static km_status find_class_factors(km_arena *arena, km_training *training)
{
    const km_options *options = &training->options;
    const km_targets *targets = &training->examples.targets;
    const size_t count = targets->multilabel ? targets->columns : targets->class_count;
    double *factors = km_alloc(arena, count, sizeof *factors);
    KM_TRY(km_arena_check(training->ctx, arena));
    for (size_t c = 0; c < count; c++)
        factors[c] = 1;
    training->task.class_factors = count ? factors : NULL;
    if (options->class_weight && !options->fit.balanced)
        KM_TRY(weigh_classes(training, options->class_weight, true, factors));
    return weigh_classes(training, options->label_weight, false, factors);
}

/* Ranks that differed in any of these would take different steps, and mix up their sums. */
static km_status check_ranks_agree(const km_training *training)
{
    const km_task *task = &training->task;
    const km_points *points = training->examples.points;
    struct {
        uint64_t rows;
        char machine[128];
    } own = {0}, first;
    if (!task->ranks)
        return KM_OK;
    KM_SCRATCH(scratch);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < points->count; i++)
        own.rows = km_mix(own.rows + km_point_fingerprint(points, i, buffer) + task->targets->classes[i]);
    for (size_t k = 0; k < points->count * task->targets->columns; k++)
        own.rows = km_mix_real(own.rows, task->targets->values[k]);
    for (size_t i = 0; i < points->count && task->targets->weights; i++)
        own.rows = km_mix_real(own.rows, task->targets->weights[i]);
    own.rows += training->examples.digest;
    snprintf(own.machine, sizeof own.machine, "%s%s, %.40s, %zu threads and %zu bytes",
             task->ctx->uses_cuda ? "cuda, " : "", km_vector_path(), km_blas_core(), task->ctx->threads,
             task->ctx->memory);
    first = own;
    KM_TRY(km_broadcast(task->ranks, 0, &first, sizeof first));
    if (strcmp(own.machine, first.machine) != 0)
        return km_fail(task->ctx, KM_ESYSTEM,
                       "rank %zu has %s, but rank 0 has %s; set --device, KERNMACH_SIMD and OPENBLAS_CORETYPE alike",
                       task->ranks->own, own.machine, first.machine);
    return own.rows == first.rows ? KM_OK
                                  : km_fail(task->ctx, KM_EDATA, "%s has other rows for rank %zu than for rank 0",
                                            training->examples.source, task->ranks->own);
}

km_status km_check_kernel(const km_training *training)
{
    if (training->method->takes_any_weight)
        return KM_OK;
    KM_WATCH(training->ctx, km_now() + km_time_for_checks(training));
    const km_status status = km_warn_unless_kernel(&training->instance, training->kernel.text,
                                                   training->options.fit.seed, "the fit may be no optimum");
    if (status == KM_ELATE)
        km_warn(training->ctx, "--max-time is too short to check that the kernel is one; kmercer does that");
    return status == KM_ELATE ? KM_OK : status;
}

km_status km_training_rebind(km_training *training)
{
    KM_TRY(km_instantiate_kernel(training->arena, &training->kernel.parametrised, training->method->precision,
                                 &training->instance));
    training->task.gram = training->instance.gram;
    training->kernel.text = km_node_print(training->lasting, training->instance.kernel.root);
    return km_arena_check(training->ctx, training->lasting);
}

bool km_searches_by_folds(const km_options *options)
{
    return options->search.grid || (km_searches(options) && !(options->method && options->method->tune));
}

static km_status choose_method(km_training *training, const km_options *options)
{
    const km_method *given = km_given_method(options);
    const size_t classes = training->examples.targets.class_count;
    const bool learns = km_learns_kernel(options, training->examples.schema);
    if (given && options->method && given != options->method)
        return km_fail(training->ctx, KM_EOPTION, "--method %s and -s %zu, which is %s, disagree",
                       options->method->name, options->svm_type, given->name);
    const bool labels = training->examples.targets.multilabel;
    const bool by_svc = (classes || labels) && (!learns || options->class_weight || options->label_weight);
    training->method = given ? given : km_method_named(by_svc ? "svc" : "krr");
    if (!given && by_svc && labels)
        km_note(training->ctx,
                "a row may have several of %zu labels, so the method is svc for each (--method overrides)",
                training->examples.targets.columns);
    else if (!given && by_svc)
        km_note(training->ctx, "the target has %zu classes, so the method is svc (--method overrides)", classes);
    else if (!given && !classes && !labels)
        km_note(training->ctx, "the target is taken as values, so the method is krr (--method overrides)");
    if (options->search.automatic && !learns && !km_tries_kernels(options, training->examples.schema))
        km_note(training->ctx, "--auto learns no kernel %s, and only tunes it",
                km_chooses_kernel(options) ? "on strings or graphs with --grid, --cv loo or no target"
                                           : "where one is given");
    training->options = km_options_for(training->ctx, options, training->method);
    return KM_OK;
}

/* The kernel that serves --auto on strings or graphs until it has chosen one. */
static km_status find_stand_in(const km_training *training, const km_options *options, km_kernel_parameters *kernel)
{
    const km_schema *schema = training->examples.schema;
    km_buffer sum = {.arena = training->arena};
    if (!schema->features && schema->objects == 1 && !km_tries_kernels(options, schema))
        return KM_OK; /* the default stays */
    const km_kernel_list *lists =
        schema->features ? NULL : km_list_object_kernels(training->arena, &training->examples);
    for (size_t c = 0; lists && c < schema->objects; c++)
        km_append(&sum, c ? " + %s" : "%s", lists[c].sources[0]);
    kernel->source = schema->features ? "rbf" : sum.text;
    return km_arena_check(training->ctx, training->arena);
}

km_status km_training_start(km_training *training, const km_examples *examples, const km_options *options,
                            bool searches)
{
    km_context *ctx = training->ctx;
    training->examples = *examples;
    KM_TRY(options->search.holdout > 0 ? km_hold_back_rows(training, options) : KM_OK);
    examples = &training->examples;
    const size_t count = examples->points->count;
    training->search.arena = training->arena;
    training->hyperparameters = (km_hyperparameters){training->arena, .everything = !km_searches_by_folds(options)};
    KM_TRY(searches ? km_read_grid(training, options) : KM_OK);
    km_kernel_parameters kernel = options->kernel;
    KM_TRY(examples->schema->objects && km_chooses_kernel(options) ? find_stand_in(training, options, &kernel) : KM_OK);
    KM_TRY(km_choose_kernel(ctx, training->lasting, training->arena, &kernel, examples->schema, examples->points,
                            searches ? &training->hyperparameters : NULL, &training->kernel));
    KM_TRY(choose_method(training, options));
    training->task = (km_task){.ctx = ctx,
                               .parameters = &training->options.fit,
                               .schema = examples->schema,
                               .targets = &training->examples.targets,
                               .rows = km_iota(training->arena, count),
                               .count = count,
                               .budget = ctx->memory,
                               .point_count = count,
                               .libsvm_defaults = examples->libsvm_defaults,
                               .deadline = training->started + options->search.max_time,
                               .stage = training->method->name,
                               .ranks = km_ranks_of(ctx)};
    if (training->method->takes_any_weight) /* a trend's term can be negative, and local planes extrapolate anyway */
        training->examples.time_column = NULL;
    KM_TRY(check_ranks_agree(training));
    KM_TRY(examples->targets.multilabel ? km_check_labels(training) : KM_OK);
    KM_TRY(find_class_factors(training->arena, training));
    KM_TRY(km_plan_decisions(training));
    km_warn_of_workspace(training->method, &training->task);
    return km_instantiate_in_time(training, searches);
}
