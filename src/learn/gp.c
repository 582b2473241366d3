/* Gaussian process regression: y_i = f(x_i) + an error of variance noise / w_i, where f has the covariance K. */
#include "learn/gp.h"

#include "base/parallel.h"
#include "gram/symmetric.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The default kernel is scaled by the variance of all the rows, but a fold must use its own. Rescaling the noise by
 * their ratio has the same effect. */
double km_gp_noise(const km_task *task, double variance)
{
    variance = variance > 0 ? variance : 1;
    const double noise = isnan(task->parameters->noise) ? variance / 10 : task->parameters->noise;
    return task->amplitude > 0 ? noise * (task->amplitude / variance) : noise;
}

double km_log_evidence(const km_linear_system *system, const km_factor *factor, const double *coefs)
{
    const double fit = cblas_ddot((int)(system->on.count * system->nrhs), system->rhs, 1, coefs, 1);
    return -(fit +
             (double)system->nrhs * (km_factor_log_determinant(factor) + (double)system->on.count * log(2 * M_PI))) /
           2;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const double noise = km_gp_noise(task, km_target_variance(task));
    km_response y;
    km_linear_system system;
    km_factor factor;
    km_record_fact(fitted, "noise", noise);
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    KM_TRY(km_ridge_system(&scratch, task, &y, noise, "noise", &system));
    KM_TRY(km_ridge_solve(&scratch, task, &system, true, y.coefs, &factor, fitted));
    if (factor.upper)
        km_record_fact(fitted, "log_marginal_likelihood", km_log_evidence(&system, &factor, y.coefs));
    km_record_fact(fitted, "jitter", fitted->jitter = factor.jitter);
    double *noises = fitted->expansion.point_weights = km_alloc(arena, task->count, sizeof *noises);
    for (size_t i = 0; noises && i < task->count; i++)
        noises[i] = system.ridge[i] + factor.jitter;
    return km_response_keep(task, &y, arena, &fitted->expansion);
}

const km_method km_gp = {
    .name = "gp",
    .target = KM_TARGET_VALUES,
    .precision = KM_SINGLE,
    .options = "noise solver no-intercept tolerance max-iterations weight",
    .fit = fit,
    .tune = km_gp_tune,
    .ridge = km_gp_noise,
    .ridge_option = "noise",
    .ridge_offset = offsetof(km_fit_parameters, noise),
    .quicker = "--method krr",
    .is_process = true,
};

typedef struct {
    const km_task *task;
    const km_parametrised_kernel *parametrised;
    const km_expression *kernel;
    const double *w;
    double *gradient;
} contraction;

static km_status contract_hyperparameter(void *argument, size_t hyperparameter, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const contraction *job = argument;
    km_program program;
    const km_gram *gram = NULL;
    km_symmetric slopes;
    (void)last;
    (void)worker;
    KM_TRY(km_compile_derivative(job->task->ctx, &scratch, job->kernel, hyperparameter, &program));
    KM_TRY(km_gram_create(job->task->ctx, &scratch, &program, job->parametrised->points, KM_DOUBLE, &gram));
    KM_TRY(km_symmetric_create(&scratch, (km_subset){gram, job->task->rows, job->task->count, NULL}, KM_READ_ONCE, 0,
                               &slopes));
    KM_TRY(km_symmetric_contract(&slopes, job->w, &job->gradient[hyperparameter]));
    job->gradient[hyperparameter] *= job->parametrised->overrides.hyperparameters->values[hyperparameter];
    return KM_OK;
}

/* With G = K + noise and alpha = G^-1 y, the derivative by t is sum_ij W_ij dG_ij/dt, for W = (alpha alpha' - G^-1) / 2
 * (Rasmussen and Williams 2006, equation 5.9). */
km_status km_gp_evidence(const km_task *task, const km_parametrised_kernel *parametrised, double noise, double *value,
                         double *gradient)
{
    KM_SCRATCH(scratch);
    KM_BLAS_THREADS(task->ctx);
    const size_t n = task->count, hyperparameters = parametrised->overrides.hyperparameters->names.count;
    km_kernel_instance instance;
    km_response y;
    km_linear_system system;
    km_factor factor;
    KM_TRY(km_instantiate_kernel(&scratch, parametrised, KM_DOUBLE, &instance));
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    KM_TRY(km_ridge_system(&scratch, task, &y, noise, "noise", &system));
    system.on.gram = instance.gram;
    KM_TRY(km_cholesky_factor(&scratch, &system, false, &factor));
    km_factor_solve(&factor, memcpy(y.coefs, y.values, n * y.width * sizeof *y.coefs), y.width, true);
    *value = km_log_evidence(&system, &factor, y.coefs);
    if (!gradient)
        return KM_OK;
    km_factor_invert(&factor);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)n, (int)n, (int)y.width, 0.5, y.coefs, (int)y.width,
                y.coefs, (int)y.width, -0.5 * (double)y.width, factor.upper, (int)n);
    gradient[hyperparameters] = cblas_ddot((int)n, factor.upper, (int)n + 1, system.ridge, 1);
    return km_parallel(task->ctx, hyperparameters, 1, contract_hyperparameter,
                       &(contraction){.task = task,
                                      .parametrised = parametrised,
                                      .kernel = &instance.kernel,
                                      .w = factor.upper,
                                      .gradient = gradient});
}
