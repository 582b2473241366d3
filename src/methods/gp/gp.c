/* Gaussian process regression: y_i = f(x_i) + an error of variance noise / w_i + e_i^2, where f has the
 * covariance K, and e_i is any known error. */
#include "methods/gp/gp.h"

#include "fit/linear_head.h"
#include "fit/pilot.h"
#include "methods/gp/vecchia.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* In the kernel's units, where the target has this variance. The default kernel is scaled by the variance of all the
 * rows, but a fold must use its own. Rescaling the noise by their ratio has the same effect. */
static double noise_of(const km_task *task, double variance)
{
    variance = variance > 0 ? variance : 1;
    const double noise = isnan(task->parameters->noise) ? variance / 10 : task->parameters->noise;
    return task->parameters->amplitude > 0 ? noise * (task->parameters->amplitude / variance) : noise;
}

/* From each target's y'(K + noise)^-1 y. */
static km_status record_evidence(const km_task *task, const km_response *y, double log_determinant,
                                 const double *misfits, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    double *scales = km_alloc(&scratch, y->width, sizeof *scales);
    double plain = (double)y->width * km_log_normaliser(log_determinant, task->count), scaled = plain;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    km_gp_target_scales(y, task->count, scales);
    for (size_t o = 0; o < y->width; o++) {
        plain -= misfits[o] / 2;
        scaled -= misfits[o] / scales[o] / scales[o] / 2 + (double)task->count * log(scales[o]);
    }
    km_record_fact(fitted, "log_marginal_likelihood", plain);
    if (y->width > 1)
        km_record_fact(fitted, "scaled_log_marginal_likelihood", scaled);
    return KM_OK;
}

static bool has_head(const km_task *task)
{
    enum { MATRICES = 4 };
    return km_has_ridge_head(task) && km_gram_factor(task->gram)->columns <= task->count &&
           km_factor_fits(km_gram_factor(task->gram)->columns, task->memory / MATRICES);
}

/* The weights have the posterior precision A = I + F'D^-1 F, where D is the rows' noise, and
 * det(F F' + D) = det A det D. */
static km_status keep_head(const km_task *task, const km_response *y, double noise, const km_least_squares_fit *head,
                           km_arena *arena, km_fitted *fitted)
{
    km_scorer *scorer = &fitted->scorer;
    const size_t d = head->factor.count;
    KM_TRY(km_keep_linear_head(task, arena, head->x, y->means, y->width, scorer));
    scorer->precision_factor = km_alloc(arena, d, d * sizeof(double));
    scorer->noise_and_scales = km_alloc(arena, 1 + y->width, sizeof(double));
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t k = 0; k < d; k++)
        cblas_daxpy((int)(d - k), 1 / sqrt(noise), head->factor.upper + k * d + k, 1,
                    scorer->precision_factor + k * d + k, 1);
    double log_determinant = 0;
    KM_TRY(km_factor_log_determinant(&(km_factor){km_cpu(task->ctx), d, scorer->precision_factor}, &log_determinant));
    for (size_t i = 0; i < task->count; i++) {
        log_determinant += log(noise / y->weights[i]);
        scorer->noise_and_scales[0] += noise / y->weights[i] / (double)task->count;
    }
    km_target_scales(y->values, y->weights, task->count, y->width, scorer->noise_and_scales + 1);
    for (size_t o = 0; o < y->width; o++)
        head->losses[o] /= noise;
    KM_TRY(record_evidence(task, y, log_determinant, head->losses, fitted));
    km_record_fact(fitted, "jitter", 0);
    return KM_OK;
}

static km_status announce_exact_fit(const km_task *task, const km_linear_system *system)
{
    km_fit_parameters parameters = *task->parameters;
    km_task exact = *task;
    if (parameters.solver == KM_SOLVER_AUTO && km_least_ridge(system) > 0 && !km_factor_fits(task->count, task->memory))
        parameters.solver = KM_SOLVER_CG;
    else if (parameters.solver == KM_SOLVER_AUTO)
        parameters.solver = KM_SOLVER_CHOLESKY;
    parameters.repair = KM_NO_REPAIR; /* the task's operator has had it */
    exact.parameters = &parameters;
    return km_announce_long_fit(km_method_named("gp"), &exact, "--solver vecchia is approximate, and quicker");
}

static km_status solve_exactly(const km_task *task, const km_response *y, const km_linear_system *system,
                               km_arena *arena, km_fitted *fitted, double *log_determinant, double *misfits)
{
    KM_SCRATCH(scratch);
    km_factor factor;
    KM_TRY(announce_exact_fit(task, system));
    KM_TRY(km_ridge_solve(&scratch, task, system, true, y->coefs, &factor, fitted));
    for (size_t o = 0; o < y->width; o++)
        misfits[o] = cblas_ddot((int)task->count, y->values + o, (int)y->width, y->coefs + o, (int)y->width);
    if (factor.upper)
        KM_TRY(km_factor_log_determinant(&factor, log_determinant));
    fitted->jitter = factor.jitter;
    for (size_t i = 0; i < task->count; i++)
        fitted->scorer.point_weights[i] += fitted->jitter;
    return km_response_keep(task, y, arena, &fitted->scorer);
}

static km_status fit_rows(const km_task *task, const km_response *y, double noise, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    km_linear_system system;
    double *misfits = km_alloc(&scratch, y->width, sizeof *misfits), log_determinant = NAN;
    KM_TRY(km_ridge_system(&scratch, task, y, noise, "noise", &system));
    fitted->scorer.point_weights = km_clone(arena, system.ridge, task->count, sizeof *system.ridge);
    if (scratch.failed || arena->failed)
        return km_out_of_memory(task->ctx);
    if (km_may_use_vecchia(task))
        KM_TRY(km_fit_vecchia(task, y, arena, fitted, &log_determinant, misfits));
    if (!fitted->scorer.form)
        KM_TRY(solve_exactly(task, y, &system, arena, fitted, &log_determinant, misfits));
    if (!isnan(log_determinant))
        KM_TRY(record_evidence(task, y, log_determinant, misfits, fitted));
    km_record_fact(fitted, "jitter", fitted->jitter);
    return KM_OK;
}

/* The solution is exact for targets that differ by its residual. A noiseless target's likelihood peaks at the edge of
 * rounding, so by default rounding or a jitter may cost all but three digits. */
static void excuse_small_residual(const km_task *task, km_fitted *fitted)
{
    const double harmless = 1e-3;
    if (!(km_fact_of(fitted, "residual") <= km_task_limits(task, harmless).tolerance))
        return;
    fitted->jitter = 0;
    if (fitted->solver_status.outcome == KM_STALLED)
        fitted->solver_status.outcome = KM_CONVERGED;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const double noise = noise_of(task, km_target_variance(task));
    km_response y;
    km_least_squares_fit head = {0};
    km_record_fact(fitted, "noise", noise);
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    if (task->targets->errors)
        KM_TRY(km_gp_summarise_errors(task, noise, arena, &fitted->scorer));
    if (noise > 0 && has_head(task))
        KM_TRY(km_solve_ridge_head(&scratch, task, &y, noise, true, &head, fitted));
    if (head.x)
        KM_TRY(keep_head(task, &y, noise, &head, arena, fitted));
    else
        KM_TRY(fit_rows(task, &y, noise, arena, fitted));
    excuse_small_residual(task, fitted);
    return KM_OK;
}

const km_method km_gp = {
    .name = "gp",
    .target = KM_TARGET_VALUES,
    .precision = KM_SINGLE,
    .options = "noise likelihood solver no-intercept tolerance max-iterations weight errors",
    .fit = fit,
    .has_head = has_head,
    .vectors = 12,
    .tune = km_gp_tune,
    .forecasts_itself = true,
    .ridge = noise_of,
    .ridge_option = "noise",
    .ridge_offset = offsetof(km_fit_parameters, noise),
    .approximated_by = "krr",
    .scale_kernel = km_gp_scale_kernel,
    .fits_labels = true,
    .profile = &km_dense_profile,
};
