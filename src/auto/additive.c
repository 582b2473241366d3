/* Backfitting (Hastie and Tibshirani 1990): each sweep takes a Newton step in one term at a time. After it, a column's
 * amplitude becomes its terms' penalty over their degrees of freedom (MacKay 1992), pulled toward those of the rest. */
#include "auto/additive.h"

#include "auto/goal.h"
#include "base/serial_blas.h"
#include "base/watch.h"
#include "model/feature_weights.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

typedef struct {
    double variance;
    double penalty, freedom; /* of the present sweep; the first is for a variance of 1 */
} amplitude;

typedef struct {
    const km_knots *knots;
    int *directions; /* of each input */
    km_goal goal;
    km_located located;
    size_t count; /* of the points. Those that are not fitted have a weight of 0, and are only predicted. */
    float *weights;
    double *outputs; /* by point and output */
    double *biases;
    float *heights;        /* by knot and output */
    float **effects;       /* for each category, by code and output */
    amplitude *amplitudes; /* of each column's inputs, and then of each category's effects */
    /* Of the output in hand, for each point: the loss's negative slope and its curvature, and how far it has moved. */
    float *pulls, *curvatures, *moves;
    double *work;
} backfitting;

/* The curvature is raised where a class is a surprise, which bounds the step and leaves the optimum as it is. */
static void linearise(const backfitting *fit, size_t o)
{
    const km_goal *goal = &fit->goal;
    const bool discrete = km_are_discrete(goal->targets);
    double errors[KM_MAX_CLASSES], squares = 1e-12, total = 0;
    for (size_t i = 0; i < fit->count; i++) {
        km_goal_loss(goal, i, fit->outputs + i * goal->width, errors);
        const double size = fabs(errors[o]);
        fit->pulls[i] = (float)(-fit->weights[i] * errors[o]);
        fit->curvatures[i] = (float)(fit->weights[i] * (discrete ? size * (size < 0.75 ? 1 - size : 0.25) : 1));
        fit->moves[i] = 0;
        squares += fit->weights[i] * size * size;
        total += fit->weights[i];
    }
    const float precision = (float)fmin(total / squares, 1e8); /* of the noise in values */
    for (size_t i = 0; i < fit->count && !discrete; i++) {
        fit->pulls[i] *= precision;
        fit->curvatures[i] *= precision;
    }
}

static void move_point(const backfitting *fit, size_t i, float move)
{
    fit->moves[i] += move;
    fit->pulls[i] -= fit->curvatures[i] * move;
}

static void step_bias(const backfitting *fit, size_t o)
{
    double pull = 0, curvature = 1e-6;
    for (size_t i = 0; i < fit->count; i++) {
        pull += fit->pulls[i];
        curvature += fit->curvatures[i];
    }
    fit->biases[o] += pull / curvature;
    for (size_t i = 0; i < fit->count; i++)
        move_point(fit, i, (float)(pull / curvature));
}

/* The precision of an input's heights, for a variance of 1. A constant is free. */
static void state_prior(const km_knots *knots, size_t k, double *prior)
{
    const double line = 10; /* the variance of the line's whole rise, over that of the Brownian motion's */
    const size_t m = km_knot_count(knots, k), last = m - 1;
    const float *rank = knots->rank + knots->starts[k];
    double span = 0;
    memset(prior, 0, m * m * sizeof *prior);
    for (size_t t = 0; t < last; t++)
        span += rank[t];
    for (size_t t = 0; t <= last; t++) { /* each piece; and then the whole rise, which the line makes less stiff */
        const size_t low = t < last ? t : 0, high = t < last ? t + 1 : last;
        const double stiffness = t < last ? 2 / (rank[t] / span + 1 / (double)last) : -line / (1 + line);
        prior[low * m + low] += stiffness;
        prior[high * m + high] += stiffness;
        prior[low * m + high] -= stiffness;
        prior[high * m + low] -= stiffness;
    }
}

/* Solves for the step, and leaves the Hessian's factor. Under a direction, each piece that the step would slope the
 * wrong way is then held level by a stiff spring, until there is none. `spare` has room for a Hessian. */
static bool solve_step(size_t m, int direction, const double *heights, double *hessian, double *spare, double *step)
{
    const lapack_int order = (lapack_int)m;
    double pulls[KM_MOST_PIECES + 1];
    bool held[KM_MOST_PIECES + 1] = {false};
    const double stiffness = 1e5 * cblas_dasum(order, hessian, order + 1);
    memcpy(pulls, step, m * sizeof *step);
    memcpy(spare, hessian, direction ? m * m * sizeof *hessian : 0);
    for (;;) {
        bool settled = true;
        if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', order, 1, hessian, order, step, order))
            return false;
        for (size_t t = 1; t < m && direction; t++) {
            const double rise = heights[t] - heights[t - 1];
            if (held[t] || direction * (rise + step[t] - step[t - 1]) >= 0)
                continue;
            spare[t * m + t] += stiffness;
            spare[(t - 1) * m + t - 1] += stiffness;
            spare[t * m + t - 1] -= stiffness;
            pulls[t] -= stiffness * rise;
            pulls[t - 1] += stiffness * rise;
            held[t] = true;
            settled = false;
        }
        if (settled)
            return true;
        memcpy(step, pulls, m * sizeof *step);
        memcpy(hessian, spare, m * m * sizeof *hessian);
    }
}

static void step_warp(const backfitting *fit, size_t k, size_t o)
{
    const size_t m = km_knot_count(fit->knots, k), width = fit->goal.width;
    const float *places = fit->located.places + k * fit->count;
    amplitude *own = &fit->amplitudes[fit->knots->columns[k]];
    float *heights = fit->heights + fit->knots->starts[k] * width + o, rounded[KM_MOST_PIECES + 2] = {0};
    double *prior = fit->work, *hessian = prior + m * m, step[KM_MOST_PIECES + 1] = {0};
    double sums[KM_MOST_PIECES + 1][5] = {{0}}; /* the moments of the pulls and the curvatures along each piece */
    for (size_t i = 0; i < fit->count; i++) {
        const float share = places[i] - (float)(int)places[i];
        double *sum = sums[(int)places[i]];
        sum[0] += fit->pulls[i];
        sum[1] += fit->pulls[i] * share;
        sum[2] += fit->curvatures[i];
        sum[3] += fit->curvatures[i] * share;
        sum[4] += fit->curvatures[i] * share * share;
    }
    state_prior(fit->knots, k, prior);
    for (size_t at = 0; at < m * m; at++) {
        hessian[at] = prior[at] / own->variance;
        step[at / m] -= hessian[at] * heights[at % m * width];
    }
    for (size_t t = 0; t < m; t++) {
        step[t] += sums[t][0] - sums[t][1] + (t ? sums[t - 1][1] : 0);
        hessian[t * m + t] += sums[t][2] - 2 * sums[t][3] + sums[t][4] + (t ? sums[t - 1][4] : 0);
        if (t)
            hessian[t * m + t - 1] += sums[t - 1][3] - sums[t - 1][4];
    }
    double before[KM_MOST_PIECES + 1] = {0};
    for (size_t t = 0; t < m; t++)
        before[t] = heights[t * width];
    if (!solve_step(m, fit->directions[k], before, hessian, hessian + m * m, step))
        return;
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (lapack_int)m, hessian, (lapack_int)m);
    for (size_t t = 0; t < m; t++) {
        float *height = heights + t * width;
        *height += rounded[t] = (float)step[t];
        if (t && (float)fit->directions[k] * (*height - *(height - width)) < 0) /* a spring gives a little */
            *height = *(height - width);
    }
    own->freedom += (double)m - 1;
    for (size_t s = 0; s < m; s++)
        for (size_t t = 0; t <= s; t++) {
            const double entry = (s == t ? 1 : 2) * prior[s * m + t];
            own->freedom -= entry * hessian[s * m + t] / own->variance;
            own->penalty += entry * (heights[s * width] - heights[0]) * (heights[t * width] - heights[0]);
        }
    for (size_t i = 0; i < fit->count; i++) {
        const float *ends = rounded + (int)places[i];
        move_point(fit, i, ends[0] + (places[i] - (float)(int)places[i]) * (ends[1] - ends[0]));
    }
}

static void step_effects(const backfitting *fit, size_t c, size_t o)
{
    const size_t count = fit->knots->coded[c].count, width = fit->goal.width;
    const uint32_t *codes = fit->located.codes + c * fit->count;
    amplitude *own = &fit->amplitudes[fit->knots->column_count + c];
    double *steps = memset(fit->work, 0, 2 * count * sizeof *steps), *curvatures = steps + count;
    for (size_t i = 0; i < fit->count; i++) {
        steps[codes[i]] += fit->pulls[i];
        curvatures[codes[i]] += fit->curvatures[i];
    }
    for (size_t code = 0; code < count; code++) {
        float *effect = fit->effects[c] + code * width + o;
        const double total = curvatures[code] + 1 / own->variance;
        steps[code] = (steps[code] - *effect / own->variance) / total;
        *effect += (float)steps[code];
        own->freedom += curvatures[code] / total;
        own->penalty += (double)*effect * *effect;
    }
    for (size_t i = 0; i < fit->count; i++)
        move_point(fit, i, (float)steps[codes[i]]);
}

static void update_amplitudes(const backfitting *fit)
{
    const double pull = 2; /* in degrees of freedom */
    const size_t count = fit->knots->column_count + fit->knots->coded_count;
    double log_typical = 0;
    for (size_t a = 0; a < count; a++)
        log_typical += log(fit->amplitudes[a].variance) / (double)count;
    for (amplitude *own = fit->amplitudes; own < fit->amplitudes + count; own++) {
        const double variance = (own->penalty + pull * exp(log_typical)) / (fmax(own->freedom, 0) + pull);
        *own = (amplitude){fmin(fmax(variance, 1e-10), 100)};
    }
}

static void sweep(const backfitting *fit, bool backwards)
{
    const size_t d = fit->knots->count, width = fit->goal.width;
    for (size_t o = 0; o < width; o++) {
        linearise(fit, o);
        step_bias(fit, o);
        for (size_t k = 0; k < d; k++)
            step_warp(fit, backwards ? d - 1 - k : k, o);
        for (size_t c = 0; c < fit->knots->coded_count; c++)
            step_effects(fit, c, o);
        for (size_t i = 0; i < fit->count; i++)
            fit->outputs[i * width + o] += fit->moves[i];
    }
    update_amplitudes(fit);
}

static km_status start(km_arena *arena, const km_task *task, const km_examples *examples, backfitting *fit)
{
    const double first_variance = 0.2; /* of all the terms together */
    const km_knots *knots = fit->knots;
    const size_t n = fit->count = examples->points->count, terms = knots->column_count + knots->coded_count;
    size_t work = (size_t)3 * (KM_MOST_PIECES + 1) * (KM_MOST_PIECES + 1);
    fit->goal = km_goal_on(arena, task->targets, km_task_rows(task));
    const size_t width = fit->goal.width;
    float **const by_point[] = {&fit->weights, &fit->pulls, &fit->curvatures, &fit->moves};
    for (size_t v = 0; v < KM_COUNT(by_point); v++)
        *by_point[v] = km_alloc(arena, n, sizeof(float));
    fit->directions = km_alloc(arena, knots->count, sizeof(int));
    fit->biases = km_alloc(arena, width, sizeof(double));
    fit->heights = km_alloc(arena, knots->starts[knots->count], width * sizeof(float));
    fit->amplitudes = km_alloc(arena, terms, sizeof(amplitude));
    fit->effects = km_alloc(arena, knots->coded_count, sizeof(float *));
    for (size_t c = 0; c < knots->coded_count && fit->effects; c++) {
        fit->effects[c] = km_alloc(arena, knots->coded[c].count, width * sizeof(float));
        work = km_max(work, 2 * knots->coded[c].count);
    }
    fit->work = km_alloc_raw(arena, work, sizeof(double));
    const km_selection all = {n, km_iota(arena, n)};
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++)
        fit->weights[task->rows[i]] = (float)km_goal_weight(&fit->goal, task->rows[i]);
    const bool directed = km_has_directions(examples->schema);
    for (size_t k = 0; k < knots->count && directed; k++)
        fit->directions[k] =
            km_direction_of(examples->schema, knots->features[k]) * (examples->first_is_positive ? -1 : 1);
    for (size_t a = 0; a < terms; a++)
        fit->amplitudes[a].variance = first_variance / (double)terms;
    for (size_t at = 0; at < n * width; at++)
        fit->outputs[at] = fit->biases[at % width] = km_goal_start(&fit->goal, at % width);
    return km_locate(task->ctx, arena, knots, &examples->points->numbers, all, true, &fit->located);
}

/* Each term is a feature for each output, and the weights only add them up. */
static void export(km_arena *arena, const backfitting *fit, km_member *member)
{
    const km_knots *knots = fit->knots;
    const size_t width = fit->goal.width;
    km_embedding embedding = {.name = "additive"};
    for (size_t k = 0; k < knots->count; k++)
        for (size_t o = 0; o < width; o++)
            km_export_warp(arena, knots, k, fit->heights + knots->starts[k] * width + o, width,
                           knots->codes[k] ? fit->effects[knots->codes[k] - knots->coded] + o : NULL, &embedding);
    *member = (km_member){.kernel = "embed(linear, additive)",
                          .embedding_count = 1,
                          .embeddings = km_clone(arena, &embedding, 1, sizeof embedding),
                          .scorer = km_feature_scorer(arena, knots->count * width, width)};
    for (size_t f = 0; f < knots->count * width && !arena->failed; f++) {
        member->scorer.feature_weights[f * width + f % width] = fit->goal.deviations[f % width];
        member->scorer.bias[f % width] = km_to_model_units(&fit->goal, f % width, fit->biases[f % width]);
    }
}

km_status km_fit_additive(km_arena *arena, const km_task *task, const km_examples *examples, const km_knots *knots,
                          double *outputs, km_member *member)
{
    enum { SWEEPS = 12 };
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    backfitting fit = {knots, .outputs = outputs};
    KM_TRY(start(&scratch, task, examples, &fit));
    for (size_t done = 0; done < SWEEPS && (!done || !km_budget_expired(task->budget, task->ranks)); done++) {
        KM_TRY(km_proceed(task->ctx));
        sweep(&fit, done % 2);
    }
    for (size_t at = 0; at < fit.count * fit.goal.width; at++)
        outputs[at] = km_to_model_units(&fit.goal, at % fit.goal.width, outputs[at]);
    if (member)
        export(arena, &fit, member);
    return member ? km_arena_check(task->ctx, arena) : KM_OK;
}
