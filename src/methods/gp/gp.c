/* Gaussian process regression: y_i = f(x_i) + an error of variance noise / w_i + e_i^2, where f has the
 * covariance K, and e_i is any known error. */
#include "methods/gp/gp.h"

#include "base/dense.h"
#include "fit/linear_head.h"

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

/* log p(y | X) is this for each target, less y'alpha / 2. */
static double log_normaliser(double log_determinant, size_t count)
{
    return -(log_determinant + (double)count * log(2 * M_PI)) / 2;
}

/* log p(y | X) with each target at its own scale. It leaves each target's coefficients divided by its scale. */
static km_status log_evidence(km_context *ctx, const km_response *y, size_t n, double log_determinant, double *coefs,
                              double *value)
{
    KM_SCRATCH(scratch);
    const size_t width = y->width;
    double *scales = km_alloc(&scratch, width, sizeof *scales);
    KM_TRY(km_arena_check(ctx, &scratch));
    km_target_scales(y->values, y->weights, n, width, scales);
    *value = (double)width * log_normaliser(log_determinant, n);
    for (size_t o = 0; o < width; o++) {
        const double scale = scales[o] > 1e-100 ? scales[o] : 1; /* a constant target says nothing */
        cblas_dscal((int)n, 1 / scale, coefs + o, (int)width);
        *value -=
            cblas_ddot((int)n, y->values + o, (int)width, coefs + o, (int)width) / scale / 2 + (double)n * log(scale);
    }
    return KM_OK;
}

/* From each target's y'(K + noise)^-1 y. */
static km_status record_evidence(const km_task *task, const km_response *y, double log_determinant,
                                 const double *misfits, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    double *scales = km_alloc(&scratch, y->width, sizeof *scales);
    double plain = (double)y->width * log_normaliser(log_determinant, task->count), scaled = plain;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    km_target_scales(y->values, y->weights, task->count, y->width, scales);
    for (size_t o = 0; o < y->width; o++) {
        const double scale = scales[o] > 1e-100 ? scales[o] : 1;
        plain -= misfits[o] / 2;
        scaled -= misfits[o] / scale / scale / 2 + (double)task->count * log(scale);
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

static km_status fit_rows(const km_task *task, const km_response *y, double noise, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    km_linear_system system;
    km_factor factor;
    double *misfits = km_alloc(&scratch, y->width, sizeof *misfits);
    double *noises = fitted->scorer.point_weights = km_alloc(arena, task->count, sizeof *noises);
    if (!misfits || !noises)
        return km_out_of_memory(task->ctx);
    KM_TRY(km_ridge_system(&scratch, task, y, noise, "noise", &system));
    KM_TRY(km_ridge_solve(&scratch, task, &system, true, y->coefs, &factor, fitted));
    for (size_t o = 0; o < y->width; o++)
        misfits[o] = cblas_ddot((int)task->count, y->values + o, (int)y->width, y->coefs + o, (int)y->width);
    if (factor.upper) {
        double log_determinant = 0;
        KM_TRY(km_factor_log_determinant(&factor, &log_determinant));
        KM_TRY(record_evidence(task, y, log_determinant, misfits, fitted));
    }
    km_record_fact(fitted, "jitter", fitted->jitter = factor.jitter);
    for (size_t i = 0; i < task->count; i++)
        noises[i] = system.ridge[i] + fitted->jitter;
    return km_response_keep(task, y, arena, &fitted->scorer);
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
    return head.x ? keep_head(task, &y, noise, &head, arena, fitted) : fit_rows(task, &y, noise, arena, fitted);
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
    .ridge = noise_of,
    .ridge_option = "noise",
    .ridge_offset = offsetof(km_fit_parameters, noise),
    .approximated_by = "krr",
    .scale_kernel = km_gp_scale_kernel,
    .fits_labels = true,
    .profile = &km_dense_profile,
};

/* With G = K + noise and alpha = G^-1 y, the derivative by t is sum_ij W_ij dG_ij/dt, for W = (alpha alpha' - G^-1) / 2
 * (Rasmussen and Williams 2006, equation 5.9). */
km_status km_gp_evidence(const km_task *task, const km_parametrised_kernel *parametrised, double noise, double *value,
                         double *gradient)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, hyperparameters = parametrised->overrides.hyperparameters->names.count;
    km_kernel_instance instance;
    km_response y;
    km_linear_system system;
    km_factor factor;
    double log_determinant = 0, *w = NULL;
    KM_TRY(km_instantiate_kernel(&scratch, parametrised, KM_DOUBLE, &instance));
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    KM_TRY(km_ridge_system(&scratch, task, &y, noise, "noise", &system));
    system.on.gram = instance.gram;
    KM_TRY(km_cholesky_factor(&scratch, &system, false, &factor));
    KM_TRY(km_factor_solve(&factor, memcpy(y.coefs, y.values, n * y.width * sizeof *y.coefs), y.width, true));
    KM_TRY(km_factor_log_determinant(&factor, &log_determinant));
    KM_TRY(log_evidence(task->ctx, &y, n, log_determinant, y.coefs, value));
    if (!gradient)
        return KM_OK;
    KM_TRY(km_factor_invert(&scratch, &factor, &w));
    const km_operand alpha = km_dense(y.coefs, n, y.width);
    KM_TRY(km_gemm(task->ctx, 0.5, alpha, km_transposed(alpha), -0.5 * (double)y.width, w, n));
    gradient[hyperparameters] = 0;
    for (size_t i = 0; i < n; i++) /* the known errors do not move with the noise */
        gradient[hyperparameters] += w[i * n + i] * (noise / y.weights[i]);
    km_kernel_gradient slopes;
    memset(gradient, 0, hyperparameters * sizeof *gradient);
    KM_TRY(km_kernel_gradient_create(&scratch, parametrised, &instance, &slopes));
    KM_TRY(km_contract_gradient(&slopes, task->rows, n, w, gradient));
    for (size_t k = 0; k < hyperparameters; k++)
        if (!parametrised->overrides.hyperparameters->ranges[k].linear)
            gradient[k] *= parametrised->overrides.hyperparameters->values[k];
    return KM_OK;
}
