/* The perceptron: f = sum alpha_i y_i K(x_i, .), and alpha_i += rate at each mistake, y_i f(x_i) <= 0, in file order.
 * More than two classes are fitted one-vs-rest. The averaged form keeps the mean of f over every step of every
 * epoch. */
#include "fit/response.h"
#include "gram/cache.h"
#include "points/row_products.h"

#include <math.h>

typedef struct {
    const km_task *task;
    km_response y;
    km_cache *cache;
    const km_matrix *features; /* NULL, or F in K = F F' */
    km_row_buffer buffer;
    double rate;
    double *f; /* for each class, the points' outputs; or with features, their weights */
} learner;

static km_status run_epoch(const learner *run, size_t epoch, size_t *mistakes)
{
    const km_fit_parameters *parameters = run->task->parameters;
    const km_matrix *features = run->features;
    const size_t n = run->task->count, width = run->y.width;
    for (uint32_t i = 0; i < n; i++) {
        const km_row x = features ? km_matrix_read(features, run->task->rows[i], run->buffer) : (km_row){0};
        for (size_t o = 0; o < width; o++) {
            const double y = run->y.values[i * width + o], change = run->rate * run->y.weights[i] * y;
            double *f = run->f + o * (features ? features->columns : n);
            if (y * (features ? km_row_dot(x, f) : f[i]) > 0)
                continue;
            const double steps_gone = ((double)epoch + i / (double)n) / (double)parameters->epochs;
            run->y.coefs[i * width + o] += parameters->average ? change * (1 - steps_gone) : change;
            ++*mistakes;
            if (features)
                km_row_add(x, change, f);
            else
                KM_TRY(km_cache_apply(run->cache, &i, &change, 1, f));
        }
    }
    return KM_OK;
}

static km_status start(km_arena *arena, learner *run)
{
    const km_task *task = run->task;
    km_group *group = NULL;
    KM_TRY(km_response_create(arena, task, false, &run->y));
    run->features = km_gram_factor(task->gram);
    run->f = km_alloc(arena, run->features ? run->features->columns : task->count, run->y.width * sizeof *run->f);
    if (run->features) {
        run->buffer = km_row_buffer_for(arena, run->features);
        return km_arena_check(task->ctx, arena);
    }
    KM_TRY(km_group_create(arena, task->gram, KM_DOUBLE, task->rows, task->count, 0, &group));
    return km_cache_start(arena, group, NULL, task->memory, run->cache);
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    KM_CACHE(cache);
    const km_limits limits = km_task_limits(task, 0);
    learner run = {task, .cache = &cache, .rate = isnan(task->parameters->rate) ? 1 : task->parameters->rate};
    km_solver_status *solver_status = &fitted->solver_status;
    size_t total = 0;
    KM_TRY(start(&scratch, &run));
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
    return km_response_keep(task, &run.y, arena, &fitted->scorer);
}

const km_method km_perceptron = {
    .name = "perceptron",
    .target = KM_TARGET_CLASSES,
    .options = "rate epochs average classify max-iterations weight",
    .fit = fit,
    .vectors = 4,
    .approximated_by = "krr",
    .profile = &km_dense_profile,
};
