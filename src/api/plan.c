#include "api/plan.h"

#include "auto/auto.h"
#include "fit/response.h"

#include <string.h>

bool km_may_split(const km_options *options, km_purpose purpose)
{
    return purpose == KM_TO_CROSS_VALIDATE || km_searches(options) || km_holds_rows_out(options);
}

bool km_tunes_by_likelihood(const km_plan *plan)
{
    return plan->strategy == km_maximise_likelihood || (plan->strategy == km_try_kernels && plan->method->tune);
}

static km_strategy *choose_strategy(const km_options *options, const km_schema *schema, km_purpose purpose)
{
    const km_method *method = km_given_method(options);
    if (purpose == KM_TO_CROSS_VALIDATE || !km_searches(options))
        return km_fit_as_given;
    if (km_chooses_kernel(options) && (schema->features || !schema->objects))
        return km_learn_kernel;
    if (options->search.grid.count)
        return km_search_grid;
    if (km_chooses_kernel(options) && options->search.folds != KM_LEAVE_ONE_OUT &&
        (!method || method->target != KM_TARGET_NONE))
        return km_try_kernels;
    return method && method->tune ? km_maximise_likelihood : km_climb;
}

static km_status choose_method(const km_options *options, const km_targets *targets, km_plan *plan)
{
    enum { FEW_OUTPUTS = 4 }; /* more are better served by ridge regression, whose one solve gives them all */
    km_context *ctx = plan->ctx;
    const km_method *given = km_given_method(options);
    const char *for_classes = plan->strategy != km_learn_kernel           ? "svc"
                              : km_response_width(targets) <= FEW_OUTPUTS ? "logistic"
                                                                          : "krr";
    if (given && options->method && given != options->method)
        return km_fail(ctx, KM_EOPTION, "--method %s and -s %zu, which is %s, disagree", options->method->name,
                       options->svm_type, given->name);
    plan->method = given ? given : km_method_named(km_are_discrete(targets) ? for_classes : "krr");
    if (options->search.automatic && plan->strategy != km_learn_kernel && plan->strategy != km_try_kernels)
        km_note(ctx, "--auto learns no kernel %s, and only tunes it",
                km_chooses_kernel(options) ? "on strings or graphs with --grid, --cv loo or no target"
                                           : "where one is given");
    return KM_OK;
}

static km_status check_learning(const km_plan *plan)
{
    const km_options *options = &plan->options;
    if (plan->method->target == KM_TARGET_NONE)
        return km_fail(
            plan->ctx, KM_EOPTION,
            "--auto learns a kernel from a target, and %s has none; --kernel-from gives it one that was learned",
            plan->method->name);
    if (options->search.grid.count || options->search.folds == KM_LEAVE_ONE_OUT)
        return km_fail(
            plan->ctx, KM_EOPTION,
            "--auto takes no --grid or --cv loo; fit with it first, and then give its model to --kernel-from");
    if (options->fit.basis.fourier != KM_UNSET)
        return km_fail(plan->ctx, KM_EOPTION,
                       "--fourier does not go with --auto, whose kernel has no known spectrum; --nystrom does");
    if (options->output.model_format == KM_LIBSVM_MODEL)
        return km_fail(plan->ctx, KM_EOPTION, "--model-format libsvm cannot hold a learned kernel");
    return KM_OK;
}

static km_status check_directions(const km_plan *plan, const km_examples *examples)
{
    const km_options *options = &plan->options;
    const char *name = options->read.increasing ? "increasing" : "decreasing";
    if (!examples->from_file || examples->schema->sparse)
        return km_fail(plan->ctx, KM_EOPTION, "--%s needs a table with columns", name);
    if (plan->strategy != km_learn_kernel || km_given_method(options) || km_approximates(&options->fit))
        return km_fail(plan->ctx, KM_EOPTION,
                       "--%s needs the members of --auto; give that, and no method, kernel or approximation", name);
    if (examples->targets.class_count > 2 || examples->targets.multilabel)
        return km_fail(plan->ctx, KM_EOPTION, "--%s needs values or two classes, which have an order", name);
    return KM_OK;
}

static km_status check_errors(const km_plan *plan, const km_targets *targets)
{
    if (!km_listed(plan->method->options, "errors"))
        return km_fail(plan->ctx, KM_EOPTION, "--errors is for gp, and not %s; other methods may take --weight",
                       plan->method->name);
    if (plan->strategy == km_learn_kernel)
        return km_fail(plan->ctx, KM_EOPTION, "--errors does not go with --auto; try --kernel 'rbf(ard)'");
    if (targets->columns > 1 && !plan->separates_targets)
        return km_fail(plan->ctx, KM_EOPTION, "--errors with several targets takes no labels or --auto");
    return KM_OK;
}

/* Targets can share one factor only if they have the same rows, and the same noise for their variance. */
static bool separates_targets(const km_options *options, const km_examples *examples, const km_plan *plan)
{
    const km_targets *targets = &examples->targets;
    if (targets->columns < 2 || targets->multilabel || !km_may_separate_targets(options))
        return false;
    return plan->strategy == km_maximise_likelihood || targets->errors ||
           !km_all_finite(targets->values, examples->points->count * targets->columns);
}

static void note_constant_labels(km_context *ctx, const km_examples *examples)
{
    size_t counts[KM_MAX_CLASSES] = {0}, constant = 0, first = 0;
    char others[KM_STAGE_SIZE] = "";
    km_count_labels(examples, counts);
    for (size_t label = 0; label < examples->targets.columns; label++)
        if ((!counts[label] || counts[label] == examples->points->count) && !constant++)
            first = label;
    if (constant > 1)
        snprintf(others, sizeof others, ", as with %zu more", constant - 1);
    if (constant)
        km_note(ctx, "%s training row has the label \"%.60s\", so there is nothing to learn of it%s",
                counts[first] ? "every" : "no", km_target_name(examples->schema, first), others);
}

static km_status check_labels(const km_plan *plan, const km_examples *examples)
{
    const km_search_parameters *search = &plan->options.search;
    if (examples->targets.columns > KM_MAX_CLASSES)
        return km_fail(plan->ctx, KM_EDATA, "%s has %zu labels, past the limit of %d", examples->source,
                       examples->targets.columns, KM_MAX_CLASSES);
    if (search->threshold || search->positive)
        return km_fail(plan->ctx, KM_EOPTION,
                       "--%s is for classes, and these rows have several labels; --class-weight favours rare ones",
                       search->threshold ? "threshold" : "positive");
    note_constant_labels(plan->ctx, examples);
    return KM_OK;
}

/* The labels, to be found by name as classes are. */
static km_levels label_levels(km_arena *arena, const km_schema *schema)
{
    km_levels labels = {0};
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->role == KM_ROLE_TARGET)
            km_levels_add(arena, &labels, column->name, km_parse_number(column->name));
    return labels;
}

/* Reads `L=W,L=W,...`. A label may itself hold commas and equals signs: an entry ends with the first number. */
static km_status weigh_classes(km_context *ctx, const km_schema *schema, const char *list, bool strict, double *factors)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_levels labels = schema->multilabel ? label_levels(&scratch, schema) : (km_levels){0};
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

static km_status find_class_factors(km_arena *arena, const km_examples *examples, km_plan *plan)
{
    const km_options *options = &plan->options;
    const size_t count = examples->targets.multilabel ? examples->targets.columns : examples->targets.class_count;
    double *factors = km_alloc(arena, count, sizeof *factors);
    KM_TRY(km_arena_check(plan->ctx, arena));
    for (size_t c = 0; c < count; c++)
        factors[c] = 1;
    plan->class_factors = count ? factors : NULL;
    if (options->class_weight && !options->fit.balanced)
        KM_TRY(weigh_classes(plan->ctx, examples->schema, options->class_weight, true, factors));
    return weigh_classes(plan->ctx, examples->schema, options->label_weight, false, factors);
}

static km_status read_threshold(km_plan *plan, size_t classes)
{
    const char *text = plan->options.search.threshold;
    km_threshold *threshold = &plan->scoring.threshold;
    if (!text)
        return KM_OK;
    if (classes != 2)
        return km_fail(plan->ctx, KM_EOPTION, "--threshold needs two classes, and the target has %zu%s", classes,
                       classes ? "" : "; --classify takes numbers as classes");
    for (km_criterion k = KM_ACCURACY; km_counts_classes(k); k++)
        threshold->metric = strcasecmp(text, km_criteria[k].name) ? threshold->metric : k;
    threshold->probability = threshold->metric ? 0 : km_parse_number(text);
    if (threshold->metric || (threshold->probability > 0 && threshold->probability < 1))
        return KM_OK;
    return km_fail(plan->ctx, KM_EOPTION,
                   "--threshold: \"%.60s\" is not a probability between 0 and 1, or accuracy, balanced-accuracy, f1, "
                   "macro-f1 or mcc",
                   text);
}

/* Of two classes it is the rarer, but for 1 beside 0 or -1. With no target it is the inliers. */
static km_status choose_positive(const km_examples *examples, km_plan *plan)
{
    const km_levels *classes = &examples->schema->classes;
    size_t second = 0;
    plan->scoring.positive = plan->method->target == KM_TARGET_NONE ? 1 : KM_NONE;
    if (plan->options.search.positive)
        return km_find_positive(plan->ctx, classes, plan->options.search.positive, &plan->scoring.positive);
    if (classes->count != 2)
        return KM_OK;
    for (size_t i = 0; i < examples->points->count; i++)
        second += examples->targets.classes[i];
    const bool indicator = classes->numbers[1] == 1 && (classes->numbers[0] == 0 || classes->numbers[0] == -1);
    plan->scoring.positive = indicator || 2 * second <= examples->points->count;
    return KM_OK;
}

/* An SVM is calibrated if they are needed. A learned kernel's held-out rows calibrate any method. */
static km_status provide_probabilities(const km_targets *targets, km_plan *plan)
{
    km_options *options = &plan->options;
    const bool by_threshold = plan->scoring.threshold.probability > 0;
    if (!km_are_discrete(targets))
        return KM_OK;
    if (plan->strategy == km_learn_kernel) {
        options->fit.probability = false;
        return KM_OK;
    }
    if (by_threshold || options->search.metric == KM_LOG_LOSS) {
        options->fit.probability = true;
        if (!km_listed(plan->method->options, "probability"))
            return km_fail(plan->ctx, KM_EOPTION, "%s needs probabilities, and %s gives none; try logistic or svc",
                           by_threshold ? "this --threshold" : "--metric log-loss", plan->method->name);
    }
    return KM_OK;
}

/* --auto runs only as many of the folds as make a score and weigh its members, unless --cv says how many there are. A
 * rare class needs enough rows of its own, though on a large table one among several is not worth every fold. */
static size_t count_held_out(const km_plan *plan, const km_examples *examples)
{
    enum { USUAL = 1500, OF_THE_RAREST = 100, FOR_FALSE_ALARMS = 50000 };
    const double false_alarm = plan->options.fit.false_alarm;
    const km_search_parameters *search = &plan->options.search;
    const bool asked = plan->purpose == KM_TO_CROSS_VALIDATE || search->folds != KM_UNSET;
    if (plan->strategy == km_try_kernels && plan->method->tune)
        return 0;
    if (plan->strategy == km_fit_as_given && false_alarm > 0 && !asked)
        return (size_t)fmin(fmax(FOR_FALSE_ALARMS, OF_THE_RAREST / false_alarm), UINT32_MAX);
    if (plan->strategy == km_fit_as_given || plan->strategy == km_maximise_likelihood)
        return asked || plan->scoring.threshold.metric ? SIZE_MAX : 0;
    if (plan->strategy == km_search_grid || plan->strategy == km_climb || asked)
        return SIZE_MAX;
    const size_t n = examples->points->count;
    size_t sizes[KM_MAX_CLASSES] = {0}, enough = USUAL;
    for (size_t i = 0; i < n && examples->targets.class_count; i++)
        sizes[examples->targets.classes[i]]++;
    for (size_t c = 0; c < examples->targets.class_count; c++)
        if (sizes[c] && (examples->targets.class_count == 2 || n <= (size_t)10 * USUAL))
            enough = km_max(enough, OF_THE_RAREST * n / sizes[c]);
    return enough;
}

static km_status choose_metric(const km_examples *examples, km_plan *plan)
{
    km_scoring *scoring = &plan->scoring;
    const km_method *method = plan->method;
    scoring->metric = plan->options.search.metric    ? plan->options.search.metric
                      : examples->targets.multilabel ? KM_F1
                      : scoring->threshold.metric    ? scoring->threshold.metric
                      : scoring->classes             ? KM_ACCURACY
                                                     : KM_RMSE;
    if (method->rule > KM_RULE_INLIER)
        return km_fail(plan->ctx, KM_EOPTION,
                       "%s has no target to be scored on, so it takes no --cv, --tune or --holdout", method->name);
    if (scoring->metric == KM_LOG_LOSS && method->target == KM_TARGET_NONE)
        return km_fail(plan->ctx, KM_EOPTION, "--metric log-loss needs a target of classes");
    return examples->targets.multilabel ? km_check_label_criterion(plan->ctx, scoring->metric)
                                        : km_check_criterion(plan->ctx, scoring->metric, scoring->classes);
}

/* Options that act only on folds, on any held-out rows, or on a search's candidates. */
static void warn_of_idle_options(const km_plan *plan)
{
    const km_options *options = &plan->options;
    const bool has_folds = plan->enough_held_out, scored = has_folds || options->search.holdout > 0;
    const struct {
        const char *name;
        bool acts;
    } uses[] = {{"cv", has_folds},
                {"cv-predictions", has_folds},
                {"metric", scored},
                {"group", scored},
                {"scores", plan->strategy != km_fit_as_given && !km_tunes_by_likelihood(plan)}};
    for (size_t k = 0; k < KM_COUNT(uses); k++)
        if (!uses[k].acts && km_options_given(options, uses[k].name))
            km_warn(plan->ctx, "--%s is ignored: this fit has no %s", uses[k].name,
                    strcmp(uses[k].name, "scores") != 0 ? "folds" : "candidates to score");
    if (!scored && options->read.time)
        km_warn(plan->ctx, "--time makes no folds without --cv or --holdout");
}

km_status km_resolve(km_context *ctx, km_arena *arena, const km_options *options, const km_examples *examples,
                     km_purpose purpose, double started, km_plan *plan)
{
    const km_targets *targets = &examples->targets;
    *plan = (km_plan){ctx, purpose, .strategy = choose_strategy(options, examples->schema, purpose),
                      .budget = {started, started + options->search.max_time}};
    KM_TRY(choose_method(options, targets, plan));
    plan->separates_targets = separates_targets(options, examples, plan);
    if (targets->errors)
        KM_TRY(check_errors(plan, targets));
    plan->options = km_options_for(ctx, options, plan->method);
    plan->options.fit.in_cells = plan->strategy == km_learn_kernel;
    plan->scoring = (km_scoring){ctx, targets, plan->method->target == KM_TARGET_NONE ? 2 : targets->class_count,
                                 .details = options->output.cv_details};
    plan->as_given = (!examples->from_file || examples->libsvm_defaults) && !km_chooses_kernel(options);
    if (options->read.increasing || options->read.decreasing)
        KM_TRY(check_directions(plan, examples));
    if (plan->strategy == km_learn_kernel)
        KM_TRY(check_learning(plan));
    if (targets->multilabel)
        KM_TRY(check_labels(plan, examples));
    KM_TRY(find_class_factors(arena, examples, plan));
    KM_TRY(read_threshold(plan, targets->class_count));
    KM_TRY(choose_positive(examples, plan));
    KM_TRY(provide_probabilities(targets, plan));
    plan->enough_held_out = count_held_out(plan, examples);
    if (examples->from_file)
        warn_of_idle_options(plan);
    return plan->enough_held_out || options->search.holdout > 0 ? choose_metric(examples, plan) : KM_OK;
}
