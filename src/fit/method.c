#include "fit/method.h"

#include "base/serial_blas.h"
#include "base/text.h"
#include "fit/approximation.h"
#include "fit/cells.h"
#include "fit/per_label.h"
#include "fit/repair.h"
#include "fit/response.h"

#include <math.h>
#include <string.h>

const km_solver_profile km_dense_profile = {.passes = 20, .cell_rows = 2600, .stored = KM_DOUBLE};
const km_solver_profile km_smo_profile = {
    .passes = 1, .cell_rows = 20000, .stored = KM_SINGLE, .serial = true, .sparse = true};

km_decoder km_method_decoder(km_arena *arena, const km_method *method, const km_targets *targets)
{
    const size_t classes = method->target == KM_TARGET_NONE ? 0 : targets->class_count;
    km_decoder decoder = {.rule = method->rule,
                          .classes = classes,
                          .outputs = 1,
                          .positive = classes == 2 ? 1 : KM_NONE,
                          .link = km_are_discrete(targets) ? method->class_link : method->value_link,
                          .places = km_iota(arena, classes)};
    if (targets->multilabel) {
        decoder.rule = KM_RULE_LABELS;
        decoder.outputs = targets->columns;
    } else if (method->rule == KM_RULE_PAIRS) {
        decoder.outputs = km_pair_count(classes);
    } else if (method->rule == KM_RULE_VALUES) {
        decoder.rule = !classes ? KM_RULE_VALUES : classes == 2 ? KM_RULE_PAIRS : KM_RULE_LARGEST;
        decoder.outputs = km_response_width(targets);
        if (classes == 2) /* so that an output of 0 means the earlier class */
            decoder.places = km_clone(arena, (uint32_t[]){1, 0}, 2, sizeof(uint32_t));
    }
    return decoder;
}

km_status km_run_method(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    if (task->targets->multilabel && method->target == KM_TARGET_CLASSES)
        return km_fit_each_label(method, task, arena, fitted);
    return (task->approximation ? method->fit_features : method->fit)(task, arena, fitted);
}

/* Less what is counted in the documented cost of a row. */
static size_t count_workspace(const km_method *method, const km_task *task)
{
    enum { BYTES_OF_A_ROW = 100, VECTORS_OF_A_HEAD = 4 };
    const size_t vectors = km_fits_head(method, task) ? VECTORS_OF_A_HEAD : method->vectors;
    const size_t bytes = method->workspace ? method->workspace(task)
                                           : vectors * task->count * km_response_width(task->targets) * sizeof(double);
    return task->spool && method->streams ? 0 : bytes - km_min(bytes, BYTES_OF_A_ROW * task->count);
}

void km_warn_of_workspace(const km_method *method, const km_task *task)
{
    enum { NEGLIGIBLE = 8 << 20 };
    char needed[KM_NUMBER_SIZE];
    const size_t bytes = count_workspace(method, task);
    if (bytes > NEGLIGIBLE && bytes - NEGLIGIBLE > task->memory)
        km_warn(task->ctx, "%s needs about %s of its own for these %zu rows, and will go past --memory", method->name,
                km_format_bytes((double)bytes, needed), task->count);
}

km_status km_learn(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SERIAL_BLAS;
    KM_SCRATCH(scratch);
    const km_decoder decoder = km_method_decoder(arena, method, task->targets);
    const size_t cells = km_count_cells(method, task);
    km_task weighted;
    *fitted = (km_fitted){arena, {.outputs = decoder.outputs, .form = method->form}, decoder};
    KM_TRY(km_arena_check(task->ctx, arena));
    if (cells > 1)
        return km_learn_in_cells(method, task, cells, arena, fitted);
    KM_TRY(km_weigh_rows(&scratch, task, &weighted));
    if (km_approximates(task->parameters)) {
        KM_TRY(km_learn_approximately(method, &weighted, arena, fitted));
    } else {
        weighted.memory -= km_min(count_workspace(method, task), task->memory - task->memory / 4);
        KM_TRY((km_repairs(task->parameters) ? km_run_repaired : km_run_method)(method, &weighted, arena, fitted));
    }
    fitted->decoder.outputs = fitted->scorer.outputs;
    fitted->decoder.keeps_boundary = fitted->decoder.calibration && task->parameters->keeps_boundary;
    if (method->rule == KM_RULE_CLUSTERS)
        fitted->decoder.places = km_iota(arena, fitted->decoder.classes = fitted->scorer.outputs);
    return km_arena_check(task->ctx, arena);
}

/* Losses add up over the parts. Any other fact is a parameter that they share, or an error, of which the worst tells.
 */
static void join_fact(km_fitted *whole, km_fact fact)
{
    for (km_fact *known = whole->facts; known && known < whole->facts + whole->fact_count; known++)
        if (!strcmp(known->name, fact.name)) {
            known->value =
                km_listed("objective mistakes", fact.name) ? known->value + fact.value : fmax(known->value, fact.value);
            return;
        }
    km_record_fact(whole, fact.name, fact.value);
}

void km_join_fit(km_fitted *whole, const km_fitted *part)
{
    km_join_solver_statuses(&whole->solver_status, part->solver_status);
    whole->jitter = fmax(whole->jitter, part->jitter);
    whole->uncalibrated += part->uncalibrated;
    for (size_t k = 0; k < part->fact_count; k++)
        join_fact(whole, part->facts[k]);
}

void km_record_fact(km_fitted *fitted, const char *name, double value)
{
    if (KM_RESERVE(fitted->arena, fitted->facts, fitted->fact_count + 1))
        fitted->facts[fitted->fact_count++] = (km_fact){name, value};
}

double km_fact_of(const km_fitted *fitted, const char *name)
{
    for (size_t k = 0; k < fitted->fact_count; k++)
        if (!strcmp(fitted->facts[k].name, name))
            return fitted->facts[k].value;
    return NAN;
}

void km_join_solver_statuses(km_solver_status *whole, km_solver_status part)
{
    whole->outcome = part.outcome > whole->outcome ? part.outcome : whole->outcome;
    whole->steps += part.steps;
}

static km_status keep_rows(const km_task *task, km_arena *arena, const double *coefs, km_scorer *scorer)
{
    km_weights *weights = &scorer->weights;
    const size_t width = scorer->outputs;
    scorer->count = task->count;
    KM_TRY(km_scorer_allocate(task->ctx, arena, scorer, task->count * width));
    scorer->count = 0;
    for (size_t i = 0, end = 0; i < task->count; i++) {
        for (uint32_t o = 0; o < width; o++) {
            weights->outputs[end] = o;
            weights->values[end] = coefs[i * width + o];
            end += coefs[i * width + o] != 0 || scorer->point_weights;
        }
        if (end > weights->starts[scorer->count]) {
            scorer->support[scorer->count] = task->rows[i];
            weights->starts[++scorer->count] = end;
        }
    }
    return KM_OK;
}

km_status km_keep_support(const km_task *task, km_arena *arena, const double *coefs, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    if (!task->approximation)
        return keep_rows(task, arena, coefs, scorer);
    const km_basis *basis = &task->approximation->basis;
    const km_task of_basis = {.ctx = task->ctx, .rows = km_iota(&scratch, basis->size), .count = basis->size};
    double *own = km_clone(&scratch, coefs, basis->size, scorer->outputs * sizeof *own);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_basis_to_coefficients(task->ctx, basis, own, scorer->outputs));
    return keep_rows(&of_basis, arena, own, scorer);
}

km_status km_provide_operator(km_arena *arena, km_recipe *recipe)
{
    km_parametrised_kernel kernel = *recipe->kernel;
    km_hyperparameters hyperparameters;
    if (recipe->instance)
        return KM_OK;
    km_kernel_instance *instance = km_alloc(arena, 1, sizeof *instance);
    KM_TRY(km_arena_check(kernel.ctx, arena));
    if (recipe->hyperparameters) {
        hyperparameters = *kernel.overrides.hyperparameters;
        hyperparameters.values = recipe->hyperparameters;
        kernel.overrides.hyperparameters = &hyperparameters;
    }
    /* A linear head rounds its own features, where that pays. */
    const bool is_linear = recipe->method->has_head && km_listed("linear dot", kernel.source);
    KM_TRY(km_instantiate_kernel(
        arena, &kernel, is_linear || recipe->computes_little ? KM_DOUBLE : recipe->method->precision, instance));
    recipe->instance = instance;
    return KM_OK;
}
