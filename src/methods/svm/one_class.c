#include "methods/svm/svm.h"

#include <math.h>

/* minimise  beta'K beta / 2    with  0 <= beta_i <= w_i  and  sum beta = nu sum(w).
 * Gradients are no larger than that sum, so where it is under 1 the tolerance shrinks with it. */
static km_status state(km_svm *svm)
{
    const size_t n = svm->dual.points;
    const double total = svm->task->parameters->nu * km_svm_total_weight(svm, 0, n);
    for (size_t i = 0; i < n; i++)
        svm->dual.upper[i] = km_svm_weight(svm, i);
    km_svm_fill(svm, 0, n, total);
    svm->dual.limits.tolerance *= fmin(1, total);
    return KM_OK;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    static const km_svm_kind kind = {.copies = 1, .two_segments = false, .state = state, .conclude = NULL};
    KM_SCRATCH(scratch);
    km_svm svm = km_svm_define(task, &kind, 1);
    KM_TRY(km_svm_allocate(&scratch, &svm, task->rows, task->count));
    KM_TRY(km_svm_solve(&svm));

    km_record_fact(fitted, "nu", task->parameters->nu);
    KM_TRY(km_svm_keep(&svm, arena, fitted));
    if (task->parameters->false_alarm > 0) /* its p-values take the place of any probabilities */
        return km_svm_set_unit(task->ctx, arena, -fitted->scorer.bias[0], fitted);
    return task->parameters->probability ? km_calibrate_density(&svm, arena, fitted) : KM_OK;
}

const km_method km_one_class = {
    .name = "one-class",
    .target = KM_TARGET_NONE,
    .rule = KM_RULE_INLIER,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " " KM_PROBABILITY_OPTIONS " nu false-alarm",
    .fit = fit,
    .axes = {km_nu_axis},
    .profile = &km_smo_profile,
};
