/* Logistic and Poisson regression: a summed negative log-likelihood, plus lambda/2 |f|^2, with a free bias. */
#include "fit/approximation.h"
#include "fit/linear_head.h"
#include "fit/response.h"
#include "solve/linear/iterative.h"
#include "solve/newton/newton.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Codes the classes as 1 and 0, or checks the counts, and starts each bias at the best constant. */
static km_status start(const km_task *task, km_response *y)
{
    const bool classes = task->targets->class_count;
    double total = 0, *sums = y->means;
    for (size_t i = 0; i < task->count; i++) {
        double *values = y->values + i * y->width;
        total += y->weights[i];
        if (classes && y->width > 1) {
            const uint32_t own = task->targets->classes[task->rows[i]];
            memset(values, 0, y->width * sizeof *values);
            values[own] = 1;
            sums[own] += y->weights[i];
            continue;
        }
        for (size_t o = 0; o < y->width; o++) {
            values[o] = classes ? values[o] > 0 : values[o];
            if (values[o] < 0)
                return km_fail(task->ctx, KM_EDATA, "poisson needs counts, but the target of row %u is %g",
                               km_gram_points(task->gram, KM_LEFT)->origins[task->rows[i]] + 1, values[o]);
            sums[o] += y->weights[i] * values[o];
        }
    }
    for (size_t o = 0; o < y->width; o++) {
        const double sum = sums[o], rest = classes && y->width == 1 ? total - sum : total; /* a fold may lack a class */
        if (!classes && sum == 0)
            return km_fail(task->ctx, KM_EDATA, "poisson needs a count above 0, and every target is 0");
        y->means[o] = y->offsets ? 0 : log(classes ? fmax(sum, 1e-9 * total) / fmax(rest, 1e-9 * total) : sum / total);
    }
    return KM_OK;
}

/* As in km_system_precision, for entries that are exact but for their rounding to single precision. Those under 1e-15
 * become 0, so K(x,x) must be far from that. */
static bool survives_rounding(const km_task *task, const double *ridge)
{
    const double *diagonal = km_gram_diagonal(task->gram, KM_LEFT), unit = km_newton_bias_unit(km_task_subset(task));
    double squares = 0;
    for (size_t i = 0; i < task->count; i++)
        squares += pow((double)FLT_EPSILON * diagonal[task->rows[i]] / ridge[i], 2);
    return squares < 1 && unit > 1e-6 && unit < 1e12;
}

/* A Newton step solves (K + lambda / curvature) d = r, and a point's curvature is at most about w max(y, 1). */
static km_status start_products(km_arena *arena, const km_task *task, const km_response *y, km_symmetric *matrix,
                                km_precision *precision)
{
    enum { FEW_POINTS = 2000 }; /* whose stored matrix is quicker */
    double *ridge = km_alloc_raw(arena, task->count, sizeof *ridge);
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++)
        ridge[i] = task->parameters->lambda / (y->weights[i] * fmax(y->values[i * y->width], 1));
    *precision = task->count > FEW_POINTS ? km_system_precision(km_task_subset(task), ridge) : KM_DOUBLE;
    const km_reading stored = task->parameters->tolerance >= KM_ROUGH_TOLERANCE ? KM_READ_ROUGHLY : KM_READ_MANY_PASSES;
    const size_t budget = task->memory - task->memory / 4;
    KM_TRY(km_symmetric_create(arena, km_task_subset(task), *precision == KM_SINGLE ? KM_READ_ONCE : stored, budget,
                               matrix));
    bool rounded = false;
    if (survives_rounding(task, ridge))
        KM_TRY(km_symmetric_round(arena, matrix, y->width, budget, &rounded));
    *precision = rounded ? KM_SINGLE : *precision;
    return KM_OK;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const bool classes = task->targets->class_count, linear = km_has_linear_head(task);
    km_response y;
    km_symmetric matrix;
    if (task->parameters->lambda == 0)
        return km_fail(task->ctx, KM_EOPTION, "logistic and poisson need a --lambda above 0");
    KM_TRY(km_response_create(&scratch, task, false, &y));
    KM_TRY(start(task, &y));
    km_precision precision = KM_DOUBLE;
    if (task->approximation)
        y.coefs = km_alloc(&scratch, task->approximation->basis.size, y.width * sizeof *y.coefs);
    else if (linear)
        y.coefs = km_alloc(&scratch, km_gram_factor(task->gram)->columns, y.width * sizeof *y.coefs);
    else
        KM_TRY(start_products(&scratch, task, &y, &matrix, &precision));
    KM_TRY(km_arena_check(task->ctx, &scratch));
    km_newton problem = {.matrix = &matrix,
                         .precision = precision,
                         .loss = classes ? KM_SOFTMAX_LOSS : KM_POISSON_LOSS,
                         .width = y.width,
                         .y = y.values,
                         .weights = y.weights,
                         .offsets = y.offsets,
                         .lambda = task->parameters->lambda,
                         .limits = km_task_limits(task, 1e-7),
                         .budget = task->memory / 4,
                         .alpha = y.coefs,
                         .bias = y.means};
    KM_TRY(task->approximation ? km_newton_solve_in_features(&problem, km_task_design(task))
           : linear            ? km_newton_solve_for_weights(&problem, km_task_subset(task))
                               : km_newton_solve(&problem));
    fitted->solver_status = problem.solver_status;
    km_record_fact(fitted, "lambda", problem.lambda);
    km_record_fact(fitted, "tolerance", problem.limits.tolerance);
    km_record_fact(fitted, "objective", problem.objective);
    km_record_fact(fitted, "gradient", problem.gradient);
    return linear ? km_keep_linear_head(task, arena, y.coefs, y.means, y.width, &fitted->scorer)
                  : km_response_keep(task, &y, arena, &fitted->scorer);
}

const km_method km_logistic = {
    .name = "logistic",
    .target = KM_TARGET_CLASSES,
    .precision = KM_SINGLE,
    .options = "lambda classify tolerance max-iterations probability weight",
    .fit = fit,
    .has_head = km_has_linear_head,
    .vectors = 22,
    .fit_features = fit,
    .axes = {km_lambda_axis},
    .class_link = KM_LINK_LOGIT,
    .profile = &km_dense_profile,
};

const km_method km_poisson = {
    .name = "poisson",
    .target = KM_TARGET_VALUES,
    .precision = KM_SINGLE,
    .options = "lambda tolerance max-iterations weight",
    .fit = fit,
    .has_head = km_has_linear_head,
    .vectors = 22,
    .axes = {km_lambda_axis},
    .value_link = KM_LINK_LOG,
    .profile = &km_dense_profile,
};
