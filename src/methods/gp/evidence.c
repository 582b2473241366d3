/* A Gaussian process's log marginal likelihood, and its gradient. With G = K + noise and alpha = G^-1 y, the derivative
 * by t is sum_ij W_ij dG_ij/dt, for W = (alpha alpha' - G^-1) / 2 (Rasmussen and Williams 2006, equation 5.9). To
 * condition on the first rows is to take off their own likelihood, and their own W. */
#include "base/dense.h"
#include "methods/gp/gp.h"

#include <cblas.h>
#include <string.h>

typedef struct {
    km_response y; /* its coefficients are alpha */
    km_factor factor;
    size_t given;
    double *given_alpha;
    double log_scales; /* the sum over the targets */
} solved_rows;

void km_gp_target_scales(const km_response *y, size_t count, double *scales)
{
    km_target_scales(y->values, y->weights, count, y->width, scales);
    for (size_t o = 0; o < y->width; o++)
        if (scales[o] <= KM_LEAST_TARGET_SCALE)
            scales[o] = 1;
}

km_status km_gp_scale_targets(km_context *ctx, const km_response *y, size_t count, double *log_scales)
{
    KM_SCRATCH(scratch);
    double *scales = km_alloc(&scratch, y->width, sizeof *scales);
    KM_TRY(km_arena_check(ctx, &scratch));
    km_gp_target_scales(y, count, scales);
    for (size_t o = 0; o < y->width; o++) {
        cblas_dscal((int)count, 1 / scales[o], y->values + o, (int)y->width);
        *log_scales += log(scales[o]);
    }
    return KM_OK;
}

km_status km_last_inverse_columns(km_context *ctx, km_arena *arena, km_operand upper, size_t count, double **columns)
{
    *columns = km_alloc(arena, upper.rows, count * sizeof **columns);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t j = 0; j < count; j++)
        (*columns)[(upper.rows - count + j) * count + j] = 1;
    return km_triangular(ctx, KM_INVERSE_TIMES, upper, *columns, count, count);
}

static km_status find_value(km_arena *arena, solved_rows *rows, double *value)
{
    km_context *ctx = rows->factor.processor.ctx;
    const km_response *y = &rows->y;
    const size_t n = rows->factor.count, given = rows->given, width = y->width;
    double log_determinant = 0;
    KM_TRY(km_factor_solve(&rows->factor, memcpy(y->coefs, y->values, n * width * sizeof *y->coefs), width, true));
    KM_TRY(km_factor_log_determinant(&rows->factor, &log_determinant));
    double misfit = cblas_ddot((int)(n * width), y->values, 1, y->coefs, 1);
    if (given) {
        const km_operand corner = km_submatrix(km_dense(rows->factor.upper, n, n), 0, 0, given, given);
        rows->given_alpha = km_clone(arena, y->values, given, width * sizeof *y->values);
        KM_TRY(km_arena_check(ctx, arena));
        KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, km_transposed(corner), rows->given_alpha, width, width));
        KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, corner, rows->given_alpha, width, width));
        misfit -= cblas_ddot((int)(given * width), y->values, 1, rows->given_alpha, 1);
        for (size_t i = 0; i < given; i++)
            log_determinant -= 2 * log(rows->factor.upper[i * n + i]);
    }
    *value = (double)width * km_log_normaliser(log_determinant, n - given) - misfit / 2 -
             (double)(n - given) * rows->log_scales;
    return KM_OK;
}

/* W's upper triangle. Of G^-1, conditioning leaves V V', for the later columns V of the factor's inverse. */
static km_status find_slope_weights(km_arena *arena, const solved_rows *rows, double **w)
{
    km_context *ctx = rows->factor.processor.ctx;
    const size_t n = rows->factor.count, given = rows->given, own = n - given, width = rows->y.width;
    if (!given) {
        KM_TRY(km_factor_invert(arena, &rows->factor, w));
    } else {
        double *v = NULL;
        KM_TRY(km_last_inverse_columns(ctx, arena, km_dense(rows->factor.upper, n, n), own, &v));
        KM_TRY(km_syrk(ctx, 1, km_dense(v, n, own), 0, *w = rows->factor.upper, n));
    }
    KM_TRY(km_syrk(ctx, 0.5, km_dense(rows->y.coefs, n, width), -0.5 * (double)width, *w, n));
    return given ? km_syrk(ctx, -0.5, km_dense(rows->given_alpha, given, width), 1, *w, n) : KM_OK;
}

km_status km_gp_evidence(const km_task *task, const km_gp_conditioning *block,
                         const km_parametrised_kernel *parametrised, double noise, double *value, double *gradient)
{
    KM_SCRATCH(scratch);
    const km_hyperparameters *hyperparameters = parametrised->overrides.hyperparameters;
    const size_t n = task->count, count = hyperparameters->names.count;
    solved_rows rows = {.given = block ? block->given : 0};
    km_kernel_instance instance;
    km_linear_system system;
    KM_TRY(km_instantiate_kernel(&scratch, parametrised, KM_DOUBLE, &instance));
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &rows.y));
    if (!block)
        KM_TRY(km_gp_scale_targets(task->ctx, &rows.y, n, &rows.log_scales));
    KM_TRY(km_ridge_system(&scratch, task, &rows.y, noise, "noise", &system));
    system.on.gram = instance.gram;
    system.is_local = block != NULL;
    KM_TRY(km_cholesky_factor(&scratch, &system, false, &rows.factor));
    KM_TRY(find_value(&scratch, &rows, value));
    if (!gradient)
        return KM_OK;
    double *w = NULL;
    km_kernel_gradient slopes;
    memset(gradient, 0, (count + 1) * sizeof *gradient);
    KM_TRY(find_slope_weights(&scratch, &rows, &w));
    for (size_t i = 0; i < n; i++) /* the known errors do not move with the noise */
        gradient[count] += w[i * n + i] * (noise / rows.y.weights[i]);
    KM_TRY(km_kernel_gradient_create(&scratch, parametrised, &instance, &slopes));
    KM_TRY(km_contract_gradient(&slopes, task->rows, n, w, gradient));
    for (size_t k = 0; k < count; k++)
        if (!hyperparameters->ranges[k].linear)
            gradient[k] *= hyperparameters->values[k];
    return KM_OK;
}
