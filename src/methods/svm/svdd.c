/* Support vector data description (Tax and Duin 2004): the smallest sphere in feature space that leaves a share nu of
 * the weight outside at most. Its output is R^2 - |phi(z) - c|^2, which has K(z,z) in it, and so is no plain sum. */
#include "methods/svm/svm.h"

#include <math.h>

static double coefficient_sum(const km_svm *svm)
{
    return svm->task->parameters->nu * km_svm_total_weight(svm, 0, svm->dual.points);
}

/* minimise  beta'K beta / 2 - s diag(K)'beta / 2    with  0 <= beta_i <= w_i  and  sum beta = s = nu sum(w).
 * The centre is c = sum beta_i phi(x_i) / s. With a constant diagonal this is one-class's problem. */
static km_status state(km_svm *svm)
{
    const double s = coefficient_sum(svm), *diagonal = km_gram_diagonal(svm->task->gram, KM_LEFT);
    for (size_t i = 0; i < svm->dual.points; i++) {
        svm->dual.upper[i] = km_svm_weight(svm, i);
        svm->dual.linear[i] = s * diagonal[svm->dual.rows[i]] / 2;
    }
    km_svm_fill(svm, 0, svm->dual.points, s);
    svm->dual.limits.tolerance *= fmin(1, s);
    return KM_OK;
}

/* Where K(z,z) is constant, no point's output is below the bias less that. Else the sphere's R^2 is the unit. */
static double depth(const km_task *task, double bias, double radius_squared)
{
    const double *diagonal = km_gram_diagonal(task->gram, KM_LEFT), first = diagonal[task->rows[0]];
    for (size_t i = 0; i < task->count; i++)
        if (fabs(diagonal[task->rows[i]] - first) > 1e-9 * fabs(first))
            return radius_squared;
    return first - bias;
}

/* The gradient at x is s (|phi(x) - c|^2 - |c|^2) / 2, and on the sphere it equals the multiplier. */
static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    static const km_svm_kind kind = {.copies = 1, .state = state};
    KM_SCRATCH(scratch);
    km_scorer *scorer = &fitted->scorer;
    km_svm svm = km_svm_define(task, &kind, 1);
    if (task->schema->precomputed)
        return km_fail(task->ctx, KM_EOPTION,
                       "svdd predicts with K(z,z), which precomputed rows do not hold; where that is constant, "
                       "one-class finds the same inliers");
    KM_TRY(km_svm_allocate(&scratch, &svm, task->rows, task->count));
    KM_TRY(km_svm_solve(&svm));
    KM_TRY(km_svm_keep(&svm, arena, fitted));
    const double s = coefficient_sum(&svm);
    double centre_squared = 0;
    for (size_t i = 0; i < svm.dual.points; i++)
        centre_squared += svm.dual.beta[i] / s * (svm.dual.f[i] / s);
    for (size_t i = 0; i < scorer->count; i++)
        scorer->weights.values[i] *= 2 / s;
    scorer->bias[0] *= 2 / s;
    km_record_fact(fitted, "nu", task->parameters->nu);
    const double radius_squared = fmax(scorer->bias[0] + centre_squared, 0);
    km_record_fact(fitted, "radius", sqrt(radius_squared));
    if (task->parameters->false_alarm > 0)
        return km_svm_set_unit(task->ctx, arena, depth(task, scorer->bias[0], radius_squared), fitted);
    return KM_OK;
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_TRY(km_scorer_sum(scorer, gram, KM_DOUBLE, ids, count, outputs));
    for (size_t j = 0; j < count; j++)
        outputs[j] -= km_gram_diagonal(gram, KM_RIGHT)[ids[j]];
    return KM_OK;
}

static bool is_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    (void)scorer;
    return decoder->rule == KM_RULE_INLIER && !decoder->calibration && !schema->precomputed;
}

static const km_form sphere = {.name = "sphere", .evaluate = evaluate, .is_sound = is_sound};

const km_method km_svdd = {
    .name = "svdd",
    .target = KM_TARGET_NONE,
    .rule = KM_RULE_INLIER,
    .precision = KM_SINGLE,
    .options = KM_SVM_OPTIONS " nu false-alarm",
    .fit = fit,
    .form = &sphere,
    .axes = {km_nu_axis},
    .profile = &km_smo_profile,
};
