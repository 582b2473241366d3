/* Support vector regression. A point has two variables: one in [0, C w] for a target above the tube, and one in
 * [-C w, 0] for a target below it. */
#include "methods/svm/svm.h"

#include <math.h>

/* minimise  beta'K beta / 2 - y'beta + epsilon sum |beta|    with  sum beta = 0. */
static km_status state_epsilon(km_svm *svm)
{
    const km_dual *dual = &svm->dual;
    for (size_t i = 0, n = dual->points; i < n; i++) {
        dual->upper[i] = svm->cost * km_svm_weight(svm, i);
        dual->lower[n + i] = -dual->upper[i];
        dual->linear[i] = km_svm_target(svm, i) - svm->epsilon;
        dual->linear[n + i] = km_svm_target(svm, i) + svm->epsilon;
    }
    return KM_OK;
}

/* The same with no epsilon, and each half of the variables summing to C nu sum(w) / 2 in size. */
static km_status state_nu(km_svm *svm)
{
    const size_t n = svm->dual.points;
    const double share = svm->cost * svm->task->parameters->nu * km_svm_total_weight(svm, 0, n) / 2;
    svm->epsilon = 0;
    KM_TRY(state_epsilon(svm));
    for (size_t i = 0; i < n; i++)
        svm->dual.segments[n + i] = 1;
    km_svm_fill(svm, 0, n, share);
    km_svm_fill(svm, n, n, -share);
    return KM_OK;
}

/* The two multipliers are the tube's edges. */
static km_status conclude_nu(km_svm *svm)
{
    svm->bias = (svm->solution.multipliers[0] + svm->solution.multipliers[1]) / 2;
    svm->epsilon = (svm->solution.multipliers[0] - svm->solution.multipliers[1]) / 2;
    return KM_OK;
}

/* The target's standard deviation, but 1 for libsvm's files, whose users expect libsvm's defaults. */
static double unit_of_target(const km_task *task)
{
    const double variance = km_target_variance(task);
    return task->libsvm_defaults || variance == 0 ? 1 : sqrt(variance);
}

static km_status fit(const km_task *task, const km_svm_kind *kind, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    if (task->targets->columns > 1)
        return km_fail(task->ctx, KM_EOPTION, "svr and nu-svr fit one target; --method krr takes several");
    km_svm svm = km_svm_define(task, kind, unit_of_target(task));
    KM_TRY(km_svm_allocate(&scratch, &svm, task->rows, task->count));
    if (task->parameters->probability)
        KM_TRY(km_calibrate_errors(&svm, arena, fitted));
    KM_TRY(km_reserve_warm_starts(task, 1));
    svm.memory = km_svm_memory_of(&svm, 0);
    KM_TRY(km_svm_solve(&svm));
    km_record_fact(fitted, "cost", svm.cost);
    km_record_fact(fitted, "epsilon", svm.epsilon);
    return km_svm_keep(&svm, arena, fitted);
}

static km_status fit_epsilon(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    return fit(task, &(km_svm_kind){.copies = 2, .two_segments = false, .state = state_epsilon, .conclude = NULL},
               arena, fitted);
}

static km_status fit_nu(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    km_record_fact(fitted, "nu", task->parameters->nu);
    return fit(task, &(km_svm_kind){.copies = 2, .two_segments = true, .state = state_nu, .conclude = conclude_nu},
               arena, fitted);
}

const km_method km_svr = {
    .name = "svr",
    .target = KM_TARGET_VALUES,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " " KM_PROBABILITY_OPTIONS " cost epsilon",
    .fit = fit_epsilon,
    .fit_features = fit_epsilon,
    .axes = {km_cost_axis, km_epsilon_axis},
    .profile = &km_smo_profile,
};

const km_method km_nu_svr = {
    .name = "nu-svr",
    .target = KM_TARGET_VALUES,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " " KM_PROBABILITY_OPTIONS " cost nu",
    .fit = fit_nu,
    .axes = {km_cost_axis},
    .profile = &km_smo_profile,
};
