/* Least mean squares: gradient descent on sum_i w_i (y_i - f(x_i))^2 / 2 in feature space, which in the coefficients is
 *
 *     beta += rate W (y - K beta),  from beta = 0,
 *
 * for all rows at once, or for one after another. The epochs are the only regulariser, so they are always all run. */
#include "fit/response.h"
#include "solve/eigen/lanczos.h"

#include <cblas.h>
#include <math.h>

enum { BAND_ROWS = 16 };

typedef struct {
    const km_task *task;
    km_response y;
    km_symmetric matrix;
    const km_columns *columns; /* for stochastic steps, with room for a band of rows */
    double *band;
    double rate, *product; /* K beta */
} lms_descent;

/* A batch step diverges past 2 / (the largest eigenvalue of W K), and a single row's past 2 / (w_i K_ii). */
static km_status choose_rate(km_arena *arena, lms_descent *run)
{
    const km_task *task = run->task;
    const bool stochastic = task->parameters->stochastic;
    double *roots = km_alloc(arena, task->count, sizeof *roots), largest = 0;
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++) {
        roots[i] = sqrt(task->weights[task->rows[i]]);
        largest = fmax(largest, task->weights[task->rows[i]] * km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]]);
    }
    if (!stochastic)
        KM_TRY(km_largest_eigenvalue(&run->matrix, roots, &largest));
    run->rate = !isnan(task->parameters->rate) ? task->parameters->rate
                : largest > 0                  ? (stochastic ? 0.5 : 1) / largest
                                               : 1;
    if (run->rate * largest > 2 * (1 + 1e-9))
        return km_fail(task->ctx, KM_EOPTION, "--rate %g diverges: the limit is %.6g, which is 2 / (K's largest %s)",
                       run->rate, 2 / largest, stochastic ? "diagonal entry" : "eigenvalue");
    return KM_OK;
}

static void step_row(const lms_descent *run, size_t i)
{
    const double rate = run->rate * run->task->weights[run->task->rows[i]];
    for (size_t k = i * run->y.width; k < (i + 1) * run->y.width; k++)
        run->y.coefs[k] += rate * (run->y.values[k] - run->product[k]);
}

static km_status batch_epoch(const lms_descent *run)
{
    KM_TRY(km_symmetric_multiply(&run->matrix, KM_DOUBLE, run->y.coefs, run->y.width, run->product));
    for (size_t i = 0; i < run->task->count; i++)
        step_row(run, i);
    return KM_OK;
}

static km_status stochastic_epoch(const lms_descent *run)
{
    const size_t n = run->task->count, width = run->y.width;
    for (size_t first = 0; first < n; first += BAND_ROWS) {
        const size_t loaded = km_min(BAND_ROWS, n - first);
        KM_TRY(km_columns_block(run->columns, run->task->rows + first, loaded, run->band, n));
        for (size_t i = first; i < first + loaded; i++) {
            const double *row = run->band + (i - first) * n;
            if (width == 1)
                run->product[i] = cblas_ddot((int)n, row, 1, run->y.coefs, 1);
            else
                cblas_dgemv(CblasRowMajor, CblasTrans, (int)n, (int)width, 1, run->y.coefs, (int)width, row, 1, 0,
                            run->product + i * width, 1);
            step_row(run, i);
        }
    }
    return KM_OK;
}

/* |y - K beta| / |y|. */
static km_status find_residual(const lms_descent *run, double *residual)
{
    double left = 0, whole = 0;
    KM_TRY(km_symmetric_multiply(&run->matrix, KM_DOUBLE, run->y.coefs, run->y.width, run->product));
    for (size_t k = 0; k < run->task->count * run->y.width; k++) {
        left = hypot(left, run->y.values[k] - run->product[k]);
        whole = hypot(whole, run->y.values[k]);
    }
    *residual = whole > 0 ? left / whole : 0;
    if (!(*residual < 1e3))
        return km_fail(run->task->ctx, KM_ENUMERIC, "lms diverged; lower --rate, or check the kernel with kmercer");
    return KM_OK;
}

static km_status prepare_matrix(km_arena *arena, lms_descent *run)
{
    const km_task *task = run->task;
    const km_gram *gram = task->gram;
    size_t budget = task->memory;
    if (!task->parameters->stochastic)
        return km_symmetric_create(arena, km_task_subset(task), KM_READ_MANY_PASSES, budget, &run->matrix);
    run->band = km_alloc_raw(arena, BAND_ROWS, task->count * sizeof *run->band);
    KM_TRY(km_gram_store(arena, &gram, KM_DOUBLE, KM_READ_MANY_PASSES, task->rows, task->count, &budget));
    KM_TRY(km_columns_prepare(arena, gram, KM_DOUBLE, task->rows, task->count, &run->columns));
    return km_symmetric_create(arena, km_task_subset(task), KM_READ_ONCE, 0, &run->matrix);
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_fit_parameters *parameters = task->parameters;
    km_solver_status *solver_status = &fitted->solver_status;
    lms_descent run = {.task = task};
    double residual = 0;
    KM_TRY(km_response_create(&scratch, task, !parameters->no_intercept, &run.y));
    run.product = km_alloc(&scratch, task->count, run.y.width * sizeof *run.product);
    KM_TRY(prepare_matrix(&scratch, &run));
    KM_TRY(choose_rate(&scratch, &run));
    const km_limits limits = km_task_limits(task, 0);
    for (; solver_status->steps < parameters->epochs; solver_status->steps++) {
        solver_status->outcome = km_limit_reached(&limits, limits.steps, solver_status->steps);
        if (solver_status->outcome != KM_CONVERGED)
            break;
        if (task->stage)
            KM_TRY(km_progress(task->ctx, task->stage, (double)solver_status->steps / (double)parameters->epochs));
        KM_TRY(parameters->stochastic ? stochastic_epoch(&run) : batch_epoch(&run));
    }
    KM_TRY(find_residual(&run, &residual));
    km_record_fact(fitted, "rate", run.rate);
    km_record_fact(fitted, "residual", residual);
    return km_response_keep(task, &run.y, arena, &fitted->scorer);
}

const km_method km_lms = {
    .name = "lms",
    .target = KM_TARGET_BY_TYPE,
    .options = "rate epochs stochastic classify no-intercept max-iterations weight",
    .fit = fit,
    .vectors = 8,
    .axes = {km_epochs_axis},
    .approximated_by = "krr",
    .profile = &km_dense_profile,
};
