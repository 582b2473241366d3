/* Ridge regression in features:  (Phi'W Phi + lambda I) w = Phi'W (y - mean).  It keeps nothing for each row, so the
 * rows may be more than memory holds. */
#include "fit/approximation.h"
#include "methods/ridge.h"
#include "solve/linear/normal.h"

typedef struct {
    size_t width;
    const double *guesses; /* estimates of the means, subtracted first to avoid cancellation */
    const double *offsets; /* as in km_fit_parameters */
    double unit;
} regression;

static double weight_of(km_batch batch, size_t i)
{
    return batch.targets->weights ? batch.targets->weights[batch.rows[i]] : 1;
}

/* A column of w (y - guess) for each output, and last w itself. */
static void give_targets(const void *argument, km_batch batch, double *values)
{
    const regression *job = argument;
    for (size_t i = 0; i < batch.count; i++) {
        for (size_t o = 0; o < job->width; o++) {
            const double known = job->guesses[o] + (job->offsets ? job->offsets[batch.rows[i] * job->width + o] : 0);
            *values++ = weight_of(batch, i) * (km_response_value(batch.targets, batch.rows[i], o) - known);
        }
        *values++ = weight_of(batch, i);
    }
}

static void apply_weights(const void *argument, km_batch batch, double *values)
{
    const regression *job = argument;
    for (size_t k = 0; k < batch.count * job->width; k++)
        values[k] *= weight_of(batch, k / job->width);
}

static void draw_sample(const void *argument, km_batch batch, double *values)
{
    for (size_t i = 0; i < batch.count; i++)
        values[i] = km_sample_weight(batch.places[i], weight_of(batch, i) / ((const regression *)argument)->unit);
}

km_status km_fit_ridge_features(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_design_rows on = km_task_design(task);
    const size_t m = on.design->basis->size, width = km_response_width(task->targets);
    const bool centred = !task->parameters->no_intercept;
    km_response y = {width, .means = km_alloc(&scratch, width, sizeof(double)),
                     km_alloc(&scratch, m + 1, width * sizeof(double))};
    double *sums = km_alloc(&scratch, m + 1, (width + 1) * sizeof *sums), residual = 0;
    double *rhs = km_alloc(&scratch, m + 1, width * sizeof *rhs);
    regression job = {width, .guesses = y.means, task->parameters->offsets};
    km_normal normal;
    KM_TRY(km_normal_start(&scratch, on.design, task->parameters->lambda, false, &normal));
    for (size_t o = 0; o < width && centred; o++)
        y.means[o] = km_response_value(task->targets, task->rows[0], o);
    KM_TRY(km_design_sweep(on, (km_sweep){.width = width + 1,
                                          .in = NULL,
                                          .rule = give_targets,
                                          .argument = &job,
                                          .out = sums,
                                          .precision = KM_DOUBLE}));
    const double *totals = sums + m * (width + 1), total = totals[width];
    for (size_t o = 0; o < width; o++) {
        const double shift = centred ? totals[o] / total : 0;
        y.means[o] += shift;
        for (size_t k = 0; k < m; k++)
            rhs[k * width + o] = sums[k * (width + 1) + o] - shift * sums[k * (width + 1) + width];
    }
    KM_TRY(task->stage ? km_progress(task->ctx, "preconditioner", 0) : KM_OK);
    job.unit = km_sample_unit(on.design, total, on.count);
    KM_TRY(km_design_syrk(on, draw_sample, &job, 1, normal.sample));
    KM_TRY(km_normal_factor(&normal, job.unit));
    const km_normal_problem problem = {.on = on,
                                       .curve = apply_weights,
                                       .argument = &job,
                                       .curvature = total,
                                       .width = width,
                                       .newton = false,
                                       .rhs = rhs,
                                       .limits = km_task_limits(task, 1e-6)};
    KM_TRY(km_normal_solve(&normal, &problem, y.coefs, &fitted->solver_status, &residual));
    km_record_fact(fitted, "lambda", task->parameters->lambda);
    km_record_fact(fitted, "residual", residual);
    return km_response_keep(task, &y, arena, &fitted->scorer);
}
