/* The first trials are a low-discrepancy sequence in the cube. Each later one maximises the expected improvement under
 * a tuned Gaussian process. A trial that has no result yet is given the process's mean (the kriging believer), which
 * steers the next away from it. */
#include "select/suggest.h"

#include "base/random.h"
#include "learn/gp.h"
#include "learn/posterior.h"

#include <string.h>

typedef struct {
    km_fit_parameters parameters;
    km_schema schema;
    km_points points;
    km_targets targets;
    km_hyperparameters hyperparameters;
    km_parametrised_kernel parametrised;
    km_task task;
    uint32_t *rows; /* the places whose value is known or believed */
    bool *pending;  /* by place: it has no result */
} surrogate;

/* The process as fitted to the task's rows. */
typedef struct {
    km_kernel_instance instance;
    km_fitted fitted;
    km_posterior spread;
    double least;
} posterior;

/* Steps by the powers of 1/r, where r^(d+1) = r + 1: the golden ratio's sequence in d dimensions, from a seeded
 * start. */
static void fill_evenly(uint64_t seed, size_t nth, size_t dimension, double *place)
{
    km_random random = km_random_start(seed, 0);
    double root = 2;
    for (int round = 0; round < 64; round++)
        root = pow(root + 1, 1 / ((double)dimension + 1));
    for (size_t k = 0; k < dimension; k++)
        place[k] = fmod(km_random_unit(&random) + (double)nth * pow(root, -((double)k + 1)), 1);
}

/* Whether a point is worth a trial: it differs from every earlier one, and is well apart from any that `pending` marks
 * as awaiting a result. Both distances shrink so as to leave half the cube free. */
static bool is_fresh(const km_matrix *places, const bool *pending, const double *place)
{
    const size_t d = places->columns;
    const double room = pow(0.5 / (double)km_max(places->rows, 1), 1 / (double)d) / 2;
    const double near = fmin(1e-4, room), apart = fmin(0.02, room);
    for (size_t i = 0; i < places->rows; i++) {
        size_t k = 0;
        while (k < d && fabs(places->values[i * d + k] - place[k]) < (pending && pending[i] ? apart : near))
            k++;
        if (k == d)
            return false;
    }
    return true;
}

static km_status predict(const posterior *belief, const km_matrix *places, double *means, double *deviations)
{
    KM_SCRATCH(scratch);
    const km_points points = {places->rows, *places, .whence = "", .origins = km_iota(&scratch, places->rows)};
    const km_gram *gram = NULL;
    KM_TRY(km_gram_join(&scratch, belief->instance.gram, &points, &gram));
    KM_TRY(km_expansion_evaluate(&belief->fitted.expansion, gram, points.origins, points.count, means));
    return deviations ? km_posterior_deviations(&belief->spread, gram, points.count, deviations) : KM_OK;
}

/* The logarithm of E max(least - f, 0) = s (u Phi(u) + phi(u)), for u = (least - mean) / s. Far out it is about
 * s phi(u) / u^2, which would underflow. */
static double log_improvement(double least, double mean, double deviation)
{
    const double s = fmax(deviation, 1e-12), u = (least - mean) / s, log_density = -u * u / 2 - log(2 * M_PI) / 2;
    return log(s) + (u < -25 ? log_density - 2 * log(-u) : log(u * erfc(-u / M_SQRT2) / 2 + exp(log_density)));
}

/* A wide draw, half of it around the best trials, and then ever closer draws around the best so far. */
static km_status maximise_improvement(const surrogate *model, const posterior *belief, km_random *random, double *best)
{
    enum { WIDE = 4000, CLOSE = 200, ROUNDS = 12 };
    KM_SCRATCH(scratch);
    const km_matrix *tried = &model->points.numbers;
    const size_t d = tried->columns;
    km_matrix drawn = km_matrix_dense(&scratch, WIDE, d);
    double *means = km_alloc(&scratch, WIDE, sizeof *means), *deviations = km_alloc(&scratch, WIDE, sizeof *deviations);
    double highest = -INFINITY;
    KM_TRY(km_arena_check(model->task.ctx, &scratch));
    for (int round = 0; round <= ROUNDS; round++, drawn.rows = CLOSE) {
        for (size_t j = 0; j < drawn.rows; j++) {
            const uint32_t a = model->rows[km_random_below(random, model->task.count)],
                           b = model->rows[km_random_below(random, model->task.count)];
            const double *centre =
                round ? best : km_matrix_row(tried, model->targets.values[a] < model->targets.values[b] ? a : b).values;
            for (size_t k = 0; k < d; k++) {
                const double near = centre[k] + 0.1 * pow(0.6, round) * km_random_normal(random);
                drawn.values[j * d + k] = !round && j % 2 ? km_random_unit(random) : fmin(fmax(near, 0), 1);
            }
        }
        KM_TRY(predict(belief, &drawn, means, deviations));
        for (size_t j = 0; j < drawn.rows; j++) {
            const double gain = log_improvement(belief->least, means[j], deviations[j]);
            if (gain > highest && is_fresh(tried, model->pending, drawn.values + j * d)) {
                highest = gain;
                memcpy(best, drawn.values + j * d, d * sizeof *best);
            }
        }
    }
    return KM_OK;
}

static km_status condition(km_arena *arena, surrogate *model, posterior *belief)
{
    km_task task = model->task;
    KM_TRY(km_instantiate_kernel(arena, &model->parametrised, KM_DOUBLE, &belief->instance));
    task.gram = belief->instance.gram;
    KM_TRY(km_learn(km_method_named("gp"), &task, arena, &belief->fitted));
    belief->least = INFINITY;
    for (size_t i = 0; i < task.count; i++)
        belief->least = fmin(belief->least, model->targets.values[task.rows[i]]);
    return km_posterior_start(arena, &belief->fitted.expansion, task.gram, &belief->spread);
}

/* Imputes the mean at the trials that have no value yet, and then chooses one more. */
static km_status add_place(surrogate *model, km_matrix *places)
{
    KM_SCRATCH(scratch);
    const size_t n = places->rows;
    km_random random = km_random_start(model->parameters.seed, n);
    double *means = km_alloc(&scratch, n, sizeof *means);
    posterior belief;
    model->task.point_count = model->points.count = n;
    model->points.numbers = *places;
    KM_TRY(condition(&scratch, model, &belief));
    if (model->task.count < n) {
        KM_TRY(predict(&belief, places, means, NULL));
        for (uint32_t i = 0; i < n; i++) {
            model->rows[i] = i;
            model->targets.values[i] = isnan(model->targets.values[i]) ? means[i] : model->targets.values[i];
        }
        model->task.count = n;
        KM_TRY(condition(&scratch, model, &belief));
    }
    return maximise_improvement(model, &belief, &random, places->values + places->rows++ * places->columns);
}

/* Results are standardised, so that the process starts at variance 1 with little noise. */
static km_status tune(km_arena *arena, surrogate *model)
{
    km_kernel_instance instance;
    double largest = 0;
    for (size_t i = 0; i < model->task.count; i++)
        largest = fmax(largest, fabs(model->targets.values[model->rows[i]]));
    for (size_t i = 0; i < model->task.count; i++)
        model->targets.values[model->rows[i]] /= largest > 0 ? largest : 1;
    const double spread = sqrt(km_target_variance(&model->task));
    for (size_t i = 0; i < model->task.count && spread > 0; i++)
        model->targets.values[model->rows[i]] /= spread;
    KM_TRY(
        km_instantiate_kernel(arena, &model->parametrised, KM_DOUBLE, &instance)); /* which finds the hyperparameters */
    double noise = 1e-3;
    model->parameters.noise = NAN; /* so that it is tuned too */
    KM_TRY(spread > 0 ? km_gp_tune_locally(&model->task, &model->parametrised, &noise) : KM_OK);
    model->parameters.noise = noise;
    return KM_OK;
}

km_status km_suggest_places(km_context *ctx, const km_fit_parameters *parameters, km_matrix *places,
                            const double *results, size_t wanted)
{
    KM_SCRATCH(scratch);
    const size_t d = places->columns, total = places->rows + wanted;
    surrogate model = {.parameters = *parameters,
                       .schema = {.features = d},
                       .points = {places->rows, *places, .whence = "", .origins = km_iota(&scratch, total)},
                       .targets = {.columns = 1, .values = km_alloc(&scratch, total, sizeof(double))},
                       .hyperparameters = {&scratch, .everything = true},
                       .rows = km_alloc(&scratch, total, sizeof(uint32_t)),
                       .pending = km_alloc(&scratch, total, sizeof(bool))};
    KM_TRY(km_arena_check(ctx, &scratch));
    model.parametrised = (km_parametrised_kernel){.ctx = ctx,
                                                  .source = "1*matern(2.5, ard)",
                                                  .overrides = {NAN, NAN, NAN, &model.hyperparameters},
                                                  .schema = &model.schema,
                                                  .points = &model.points};
    model.task = (km_task){.ctx = ctx,
                           .parameters = &model.parameters,
                           .schema = &model.schema,
                           .targets = &model.targets,
                           .rows = model.rows,
                           .budget = ctx->memory,
                           .deadline = NAN};
    for (uint32_t i = 0; i < total; i++) {
        model.targets.values[i] = i < places->rows ? results[i] : (double)NAN;
        model.rows[model.task.count] = i;
        model.pending[i] = isnan(model.targets.values[i]);
        model.task.count += !model.pending[i];
    }
    const bool starting = model.task.count < km_max(2 * d + 2, 5);
    KM_TRY(starting ? KM_OK : tune(&scratch, &model));
    for (size_t nth = places->rows; places->rows < total; nth++) {
        KM_TRY(km_progress(ctx, "points", 1 - (double)(total - places->rows) / (double)wanted));
        if (starting) {
            double *place = places->values + places->rows * d;
            fill_evenly(parameters->seed, nth, d, place);
            places->rows += is_fresh(places, NULL, place); /* it may repeat a trial, if the user deleted a row */
        } else {
            KM_TRY(add_place(&model, places));
        }
    }
    return KM_OK;
}
