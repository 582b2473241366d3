/* Support vector classifiers, for one pair of classes: the points with y = -1, then those with y = 1. */
#include "methods/svm/svm.h"

#include <math.h>

static void bound(const km_svm *svm, double cost)
{
    for (size_t i = 0; i < svm->dual.points; i++) {
        const bool negative = km_svm_target(svm, i) < 0;
        svm->dual.lower[i] = negative ? -cost * km_svm_weight(svm, i) : 0;
        svm->dual.upper[i] = negative ? 0 : cost * km_svm_weight(svm, i);
    }
}

/* minimise  beta'K beta / 2 - y'beta    with  0 <= y_i beta_i <= C w_i  and  sum beta = 0. */
static km_status state_c(km_svm *svm)
{
    bound(svm, svm->cost);
    for (size_t i = 0; i < svm->dual.points; i++)
        svm->dual.linear[i] = km_svm_target(svm, i);
    return KM_OK;
}

static const char *class_name(const km_svm *svm, size_t point)
{
    return svm->task->schema->classes.names[svm->task->targets->classes[svm->dual.rows[point]]];
}

/* minimise  beta'K beta / 2    with  0 <= y_i beta_i <= w_i,  and each class's |beta| summing to nu sum(w) / 2. */
static km_status state_nu(km_svm *svm)
{
    const size_t n = svm->dual.points;
    size_t negatives = 0;
    bound(svm, 1);
    for (size_t i = 0; i < n; i++) {
        svm->dual.segments[i] = km_svm_target(svm, i) > 0;
        negatives += km_svm_target(svm, i) < 0;
    }
    const double first = km_svm_total_weight(svm, 0, negatives),
                 second = km_svm_total_weight(svm, negatives, n - negatives);
    const double nu = svm->task->parameters->nu, share = nu * (first + second) / 2;
    if (share > fmin(first, second) * (1 + 1e-12))
        return km_fail(svm->task->ctx, KM_EOPTION,
                       "--nu %g is infeasible: the sizes of classes \"%.60s\" and \"%.60s\" "
                       "allow %g at most",
                       nu, class_name(svm, 0), class_name(svm, n - 1),
                       floor(2e6 * fmin(first, second) / (first + second)) / 1e6);
    km_svm_fill(svm, 0, negatives, -share);
    km_svm_fill(svm, negatives, n - negatives, share);
    return KM_OK;
}

/* The classes lie at K beta + b = -r and r. Dividing by r puts them at -1 and 1, as in C-SVC with C = 1 / r. An r
 * within the solver's own error may be none at all, and is taken for none if that error is already tiny. */
static km_status conclude_nu(km_svm *svm)
{
    const double *multipliers = svm->solution.multipliers, r = (multipliers[0] - multipliers[1]) / 2;
    const double *diagonal = km_gram_diagonal(svm->task->gram, KM_LEFT);
    const char *first = class_name(svm, 0), *second = class_name(svm, svm->dual.points - 1);
    double size = 0;
    for (size_t i = 0; i < svm->dual.points; i++)
        size += fabs(svm->dual.beta[i] * diagonal[svm->dual.rows[i]]);
    const double rounding = 1e-15 * size;
    const bool converged = svm->solution.solver_status.outcome == KM_CONVERGED, unsure = r < svm->solution.violation;
    if (converged && (!(r > rounding) || (unsure && r < 1e-9 * size)))
        return km_fail(svm->task->ctx, KM_ENUMERIC,
                       "classes \"%.60s\" and \"%.60s\" cannot be separated at --nu %g: the "
                       "margin is 0; raise --nu, or use --method svc",
                       first, second, svm->task->parameters->nu);
    if (converged && unsure && svm->task->stage && !svm->folds)
        km_warn(
            svm->task->ctx,
            "the margin between classes \"%.60s\" and \"%.60s\" is within the solver's error, so the boundary may be "
            "arbitrary; raise --nu, lower --tolerance, or use --method svc",
            first, second);
    svm->scale = r > rounding ? 1 / r : 1;
    svm->bias = svm->scale * (multipliers[0] + multipliers[1]) / 2;
    svm->solution.objective *= svm->scale * svm->scale;
    return KM_OK;
}

static km_status fit_c(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    static const km_svm_kind kind = {.copies = 1, .two_segments = false, .state = state_c, .conclude = NULL};
    const km_svm svm = km_svm_define(task, &kind, 1);
    km_record_fact(fitted, "cost", svm.cost);
    return km_fit_pairs(&svm, arena, fitted);
}

static km_status fit_nu(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    static const km_svm_kind kind = {.copies = 1, .two_segments = true, .state = state_nu, .conclude = conclude_nu};
    const km_svm svm = km_svm_define(task, &kind, 1);
    km_record_fact(fitted, "nu", task->parameters->nu);
    return km_fit_pairs(&svm, arena, fitted);
}

const km_method km_svc = {
    .name = "svc",
    .target = KM_TARGET_CLASSES,
    .rule = KM_RULE_PAIRS,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " " KM_PROBABILITY_OPTIONS " cost class-weight label-weight classify",
    .fit = fit_c,
    .fit_features = fit_c,
    .axes = {km_cost_axis},
    .default_cost = 1,
    .profile = &km_smo_profile,
    .workspace = km_pairs_workspace,
    .rereads_entries = km_has_tiny_pairs,
};

const km_method km_nu_svc = {
    .name = "nu-svc",
    .target = KM_TARGET_CLASSES,
    .rule = KM_RULE_PAIRS,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " " KM_PROBABILITY_OPTIONS " nu class-weight classify",
    .fit = fit_nu,
    .axes = {km_nu_axis},
    .profile = &km_smo_profile,
    .workspace = km_pairs_workspace,
    .rereads_entries = km_has_tiny_pairs,
};
