/* The perceptron: f = sum alpha_i y_i K(x_i, .), and alpha_i += rate at each mistake, y_i f(x_i) <= 0, in file order.
 * More than two classes are fitted one-vs-rest. The averaged form keeps the mean of f over every step of every
 * epoch. */
#include "gram/cache.h"
#include "learn/response.h"

#include <math.h>

typedef struct {
    const km_task *task;
    km_response y;
    km_cache *cache;
    double rate, *f; /* a row of the points' outputs for each class */
} learner;

static km_status run_epoch(const learner *run, size_t epoch, size_t *mistakes)
{
    const km_fit_parameters *parameters = run->task->parameters;
    const size_t n = run->task->count, width = run->y.width;
    for (uint32_t i = 0; i < n; i++)
        for (size_t o = 0; o < width; o++) {
            const double y = run->y.values[i * width + o], change = run->rate * run->y.weights[i] * y;
            if (y * run->f[o * n + i] > 0)
                continue;
            const double steps_gone = ((double)epoch + i / (double)n) / (double)parameters->epochs;
            run->y.coefs[i * width + o] += parameters->average ? change * (1 - steps_gone) : change;
            ++*mistakes;
            KM_TRY(km_cache_apply(run->cache, &i, &change, 1, run->f + o * n));
        }
    return KM_OK;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    KM_CACHE(cache);
    const km_limits limits = km_task_limits(task, 0);
    learner run = {task, .cache = &cache, isnan(task->parameters->rate) ? 1 : task->parameters->rate};
    km_solver_status *solver_status = &fitted->solver_status;
    km_group *group = NULL;
    size_t total = 0;
    KM_TRY(km_response_create(&scratch, task, false, &run.y));
    run.f = km_alloc(&scratch, task->count, run.y.width * sizeof *run.f);
    KM_TRY(km_group_create(&scratch, task->gram, KM_DOUBLE, task->rows, task->count, 0, &group));
    KM_TRY(km_cache_start(&scratch, group, NULL, task->budget, &cache));
    for (size_t mistakes = 1; mistakes && solver_status->outcome == KM_CONVERGED; total += mistakes) {
        mistakes = 0;
        KM_TRY(task->stage ? km_progress(task->ctx, task->stage,
                                         (double)solver_status->steps / (double)task->parameters->epochs)
                           : KM_OK);
        KM_TRY(run_epoch(&run, solver_status->steps++, &mistakes));
        if (mistakes)
            solver_status->outcome = solver_status->steps >= task->parameters->epochs
                                         ? KM_OUT_OF_EPOCHS
                                         : km_limit_reached(&limits, limits.steps, solver_status->steps);
    }
    km_record_fact(fitted, "rate", run.rate);
    km_record_fact(fitted, "mistakes", (double)total);
    return km_response_keep(task, &run.y, arena, &fitted->expansion);
}

const km_method km_perceptron = {
    .name = "perceptron",
    .target = KM_TARGET_CLASSES,
    .options = "rate epochs average classify max-iterations weight",
    .fit = fit,
    .quicker = "--method krr",
};
