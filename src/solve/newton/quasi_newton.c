/* newton.h's problem in explicit features, by limited-memory BFGS (Nocedal 1980) around feature_hessian.h. Where that
 * is cheap to renew, these are Newton's steps. So are they, by conjugate gradients, once many steps have passed.
 *
 * A step takes two products with F: one for how the outputs move, along which the line search needs no more, and one
 * for the change in the gradient. Once whole steps are good enough, one sweep takes both. They are products of changes,
 * so the errors of single precision shrink with the steps. What the early steps have left is removed by taking the
 * gradient afresh in double, as the one that ends the fit is. */
#include "base/cg.h"
#include "points/row_products.h"
#include "solve/newton/driver.h"
#include "solve/newton/feature_hessian.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { MOST_PAIRS = 12 };

typedef struct {
    km_newton *problem;
    km_feature_rows on;
    km_feature_hessian hessian;
    km_precision precision;
    size_t size;                        /* of a vector of weights, whose last row is the bias */
    double bias_unit;                   /* by km_newton_bias_unit */
    double *w, *gradient, *step, *work; /* each such a vector */
    double *f, *moves, *slopes;         /* for each row and output */
    double *new_slopes;                 /* at the point of the last gradient, which may yet be refused */
    double *totals;                     /* of the last sweep: each output's curvature, and then the loss */
    double pending;                     /* the outputs are f + pending moves */
    double length;                      /* along the step, for the next sweep */
    bool afresh;                        /* whether that sweep gives the outputs themselves */
    /* The last steps and the changes of the gradient that they made, from the oldest. */
    size_t pairs, most_pairs;
    double *steps[MOST_PAIRS], *changes[MOST_PAIRS];
    double scale;                    /* of the approximate Hessian's inverse */
    bool whole_steps;                /* the last step would have served at its full length */
    double norm, checked_norm, goal; /* of the gradient: now, when it was last taken afresh, and to stop at */
    double first_norm;
    size_t taken;       /* steps */
    bool checked;       /* there has been no step since */
    double least_start; /* as in km_newton_space */
} quasi_newton;

static double inner(const quasi_newton *s, const double *a, const double *b)
{
    return cblas_ddot((int)s->size, a, 1, b, 1);
}

static int penalised_count(const quasi_newton *s)
{
    return (int)(s->size - s->problem->width);
}

/* Completes the loss's gradient at `factor` w, or its change. No step could remove a common part that rounding left. */
static void add_penalty(const quasi_newton *s, double factor, const double *w, double *gradient)
{
    km_drop_common_part(s->problem->loss, gradient, s->on.features + 1, s->problem->width);
    cblas_daxpy(penalised_count(s), s->problem->lambda * factor, w, 1, gradient, 1);
}

/* The outputs at `length` along the step. */
static void find_outputs(const quasi_newton *s, km_feature_batch batch)
{
    const size_t width = s->problem->width, start = batch.first * width;
    const double *f = s->f + start, *moves = s->moves + start, length = s->length;
#pragma omp simd
    for (size_t k = 0; k < batch.count * width; k++)
        batch.values[k] = f[k] + length * moves[k];
}

/* Replaces the outputs by the changes of the loss's slopes. */
static void find_slopes(const quasi_newton *s, km_feature_batch batch)
{
    const km_newton *problem = s->problem;
    const size_t width = problem->width, start = batch.first * width, size = batch.count * width;
    const double *y = problem->y + start, *weights = problem->weights + batch.first, kept = !s->afresh;
    const double softmax = problem->loss == KM_SOFTMAX_LOSS, *slopes = s->slopes + start;
    double *new_slopes = s->new_slopes + start, losses[KM_FEATURE_BATCH];
    km_loss_means(problem->loss, batch.values, batch.count, width, batch.work, y, s->afresh ? losses : NULL);
    if (s->afresh)
        batch.totals[width] += cblas_ddot((int)batch.count, weights, 1, losses, 1);
    if (width == 1) {
        double curvature = 0;
#pragma omp simd reduction(+ : curvature)
        for (size_t i = 0; i < size; i++) {
            const double mean = batch.work[i], slope = weights[i] * (mean - y[i]);
            batch.values[i] = slope - kept * slopes[i];
            new_slopes[i] = slope;
            curvature += weights[i] * mean * (1 - softmax * mean);
        }
        batch.totals[0] += curvature;
        return;
    }
    for (size_t i = 0, at = 0; i < batch.count; i++, at += width) {
        const double weight = weights[i];
#pragma omp simd
        for (size_t o = 0; o < width; o++) {
            const double mean = batch.work[at + o], slope = weight * (mean - y[at + o]);
            batch.values[at + o] = slope - kept * slopes[at + o];
            new_slopes[at + o] = slope;
            batch.totals[o] += weight * mean * (1 - softmax * mean);
        }
    }
}

static void set_rows(const void *argument, km_feature_batch batch)
{
    const quasi_newton *s = argument;
    const size_t start = batch.first * s->problem->width, size = batch.count * s->problem->width;
    if (s->problem->offsets)
        cblas_daxpy((int)size, 1, s->problem->offsets + start, 1, batch.values, 1);
    memcpy(s->f + start, batch.values, size * sizeof *s->f);
    find_slopes(s, batch);
}

static void move_rows(const void *argument, km_feature_batch batch)
{
    find_outputs(argument, batch);
    find_slopes(argument, batch);
}

/* Before the first step every row's outputs are the bias. */
static void start_rows(const void *argument, km_feature_batch batch)
{
    const km_newton *problem = ((const quasi_newton *)argument)->problem;
    for (size_t i = 0; i < batch.count; i++)
        memcpy(batch.values + i * problem->width, problem->bias, problem->width * sizeof *batch.values);
    set_rows(argument, batch);
}

/* Takes the last gradient's point as the present one. */
static km_status measure_gradient(quasi_newton *s)
{
    const int width = (int)s->problem->width;
    double *slopes = s->new_slopes;
    s->new_slopes = s->slopes;
    s->slopes = slopes;
    s->norm = hypot(cblas_dnrm2(penalised_count(s), s->gradient, 1),
                    sqrt(s->bias_unit) * cblas_dnrm2(width, s->gradient + penalised_count(s), 1));
    memcpy(s->hessian.curvatures, s->totals, (size_t)width * sizeof *s->totals);
    return isfinite(s->norm)
               ? KM_OK
               : km_fail(s->on.ctx, KM_ENUMERIC, "the fit overflowed; scale the data, or regularise more");
}

static km_status take_gradient_afresh(quasi_newton *s, bool first, km_precision precision)
{
    km_newton *problem = s->problem;
    const size_t width = problem->width;
    s->afresh = s->checked = true;
    s->pending = 0;
    KM_TRY(km_sweep_features(&s->on, (km_feature_sweep){width, first ? NULL : s->w, first ? start_rows : set_rows, s,
                                                        s->gradient, precision, width + 1, s->totals}));
    add_penalty(s, 1, s->w, s->gradient);
    problem->objective = s->totals[width] + problem->lambda / 2 * pow(cblas_dnrm2(penalised_count(s), s->w, 1), 2);
    KM_TRY(measure_gradient(s));
    s->checked_norm = s->norm;
    return KM_OK;
}

/* The total is the loss's derivative at `length` along the step. */
static void add_derivative(const void *argument, km_feature_batch batch)
{
    const quasi_newton *s = argument;
    const km_newton *problem = s->problem;
    const size_t width = problem->width, start = batch.first * width, size = batch.count * width;
    const double *moves = s->moves + start, *y = problem->y + start, *weights = problem->weights + batch.first;
    find_outputs(s, batch);
    km_loss_means(problem->loss, batch.values, batch.count, width, batch.work, NULL, NULL);
    cblas_daxpy((int)size, -1, y, 1, batch.work, 1);
    if (width == 1) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < size; i++)
            sum += weights[i] * batch.work[i] * moves[i];
        batch.totals[0] += sum;
        return;
    }
    for (size_t i = 0; i < batch.count; i++)
        batch.totals[0] += weights[i] * km_row_dot((km_row){width, moves + i * width}, batch.work + i * width);
}

static void keep_moves(const quasi_newton *s, km_feature_batch batch)
{
    const size_t start = batch.first * s->problem->width, size = batch.count * s->problem->width;
    if (s->pending != 0)
        cblas_daxpy((int)size, s->pending, s->moves + start, 1, s->f + start, 1);
    memcpy(s->moves + start, batch.values, size * sizeof *s->moves);
}

static void keep_and_add_derivative(const void *argument, km_feature_batch batch)
{
    keep_moves(argument, batch);
    add_derivative(argument, batch);
}

static void keep_and_move_rows(const void *argument, km_feature_batch batch)
{
    keep_moves(argument, batch);
    move_rows(argument, batch);
}

/* The objective's, at `length`. The first sweep of a step finds its moves. */
static km_status find_derivative(const quasi_newton *s, bool first, double *derivative)
{
    const int count = penalised_count(s);
    KM_TRY(km_sweep_features(&s->on, (km_feature_sweep){s->problem->width, first ? s->step : NULL,
                                                        first ? keep_and_add_derivative : add_derivative, s, NULL,
                                                        s->precision, 1, derivative}));
    *derivative += s->problem->lambda *
                   (cblas_ddot(count, s->w, 1, s->step, 1) + s->length * cblas_ddot(count, s->step, 1, s->step, 1));
    return KM_OK;
}

/* The change in the gradient at `length`, as that of the next pair. */
static km_status find_change(const quasi_newton *s, bool first)
{
    const size_t width = s->problem->width;
    double *change = s->changes[s->pairs];
    KM_TRY(km_sweep_features(&s->on,
                             (km_feature_sweep){width, first ? s->step : NULL, first ? keep_and_move_rows : move_rows,
                                                s, change, s->precision, width + 1, s->totals}));
    add_penalty(s, s->length, s->step, change);
    return KM_OK;
}

/* Finds the root of the objective's derivative, which is `start` at 0 and `here` at 1. Secants are kept off the ends of
 * their bracket. One from a point that is close enough is taken on trust. */
static km_status search_line(quasi_newton *s, double start, double here)
{
    enum { MOST_TRIES = 60, MOST_GROWTH = 8 };
    const double close_below = 0.3, close_above = 0.1, margin = 0.1;
    double low = 0, high = INFINITY, at_low = start, at_high = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const double length = s->length;
        if (tries)
            KM_TRY(find_derivative(s, false, &here));
        const double onward = here > at_low ? (length - low) * here / (at_low - here) : (double)INFINITY;
        *(here < 0 ? &low : &high) = length;
        *(here < 0 ? &at_low : &at_high) = isfinite(here) ? here : (double)INFINITY;
        const double share = at_low / (at_low - at_high);
        if (here >= close_below * start && here <= -close_above * start) {
            s->length = isinf(high) ? length + fmin(onward, length) : low + (high - low) * share;
            return KM_OK;
        }
        s->length = isinf(high) ? length + fmin(onward, MOST_GROWTH * length)
                                : low + (high - low) * (tries % 3 == 2 ? 0.5 : fmin(fmax(share, margin), 1 - margin));
    }
    s->length = low;
    return KM_OK;
}

/* Sets the length, which is 0 if none lowers the objective, and the change in the gradient there. */
static km_status find_length(quasi_newton *s, double start)
{
    const double most_below = 0.6, most_above = 0.4; /* shares of `start`, for the derivative after a whole step */
    const bool hopeful = s->whole_steps;
    double here = 0;
    s->afresh = false;
    s->length = 1;
    if (hopeful) {
        KM_TRY(find_change(s, true));
        here = start + inner(s, s->changes[s->pairs], s->step);
    } else {
        KM_TRY(find_derivative(s, true, &here));
    }
    s->pending = 0;
    s->whole_steps = here >= most_below * start && here <= -most_above * start;
    if (hopeful && s->whole_steps)
        return KM_OK;
    KM_TRY(search_line(s, start, here));
    return s->length > 0 ? find_change(s, false) : KM_OK;
}

/* Makes the approximate Hessian agree with the last pair. */
static km_status rescale(quasi_newton *s)
{
    const double *change = s->changes[s->pairs - 1];
    KM_TRY(km_feature_hessian_solve(&s->hessian, memcpy(s->work, change, s->size * sizeof *change)));
    s->scale = inner(s, s->steps[s->pairs - 1], change) / inner(s, change, s->work);
    return KM_OK;
}

/* The two-loop recursion. A new scale takes a second solve, and while whole steps serve it changes little. */
static km_status find_direction(quasi_newton *s, bool renewed)
{
    enum { STEPS_PER_SCALE = 4 };
    const int size = (int)s->size;
    double shares[MOST_PAIRS], curvatures[MOST_PAIRS];
    cblas_daxpby(size, -1, s->gradient, 1, 0, s->step, 1);
    for (size_t k = s->pairs; k--;) {
        curvatures[k] = inner(s, s->steps[k], s->changes[k]);
        shares[k] = inner(s, s->steps[k], s->step) / curvatures[k];
        cblas_daxpy(size, -shares[k], s->changes[k], 1, s->step, 1);
    }
    KM_TRY(km_feature_hessian_solve(&s->hessian, s->step));
    if (s->pairs && (renewed || s->pairs <= STEPS_PER_SCALE || !s->whole_steps || s->taken % STEPS_PER_SCALE == 0))
        KM_TRY(rescale(s));
    if (s->pairs)
        cblas_dscal(size, s->scale, s->step, 1);
    for (size_t k = 0; k < s->pairs; k++)
        cblas_daxpy(size, shares[k] - inner(s, s->changes[k], s->step) / curvatures[k], s->steps[k], 1, s->step, 1);
    return KM_OK;
}

static void apply_curvature(const void *argument, km_feature_batch batch)
{
    const quasi_newton *s = argument;
    const km_newton *problem = s->problem;
    const size_t width = problem->width;
    for (size_t i = batch.first; i < batch.first + batch.count; i++, batch.values += width) {
        for (size_t o = 0; o < width; o++) {
            batch.work[o] = s->slopes[i * width + o] / problem->weights[i] + problem->y[i * width + o];
            batch.values[o] *= problem->weights[i];
        }
        km_loss_curve(problem->loss, batch.work, batch.values, width, batch.values);
    }
}

static km_status apply_hessian(const void *self, const double *in, double *out)
{
    const quasi_newton *s = self;
    KM_TRY(km_sweep_features(&s->on, (km_feature_sweep){s->problem->width, in, apply_curvature, s, out, s->precision}));
    add_penalty(s, 1, in, out);
    return KM_OK;
}

static km_status precondition(const void *self, const double *in, double *out)
{
    const quasi_newton *s = self;
    return km_feature_hessian_solve(&s->hessian, memcpy(out, in, s->size * sizeof *in));
}

/* Newton's own direction, by conjugate gradients in the room of the pairs. *products counts theirs. */
static km_status find_newton_direction(quasi_newton *s, size_t *products)
{
    enum { MOST_PRODUCTS = 500 };
    const double forcing = 0.1, aim = fmax(forcing, s->goal / s->norm / 2) * cblas_dnrm2((int)s->size, s->gradient, 1);
    double rz = 0, curvature = 1;
    km_cg cg = {s->size, 1,       s,           apply_hessian, precondition, NULL,
                s->step, s->work, s->steps[0], s->changes[0], &rz,          &curvature};
    s->pairs = 0;
    memset(cg.x, 0, s->size * sizeof *cg.x);
    cblas_daxpby((int)s->size, -1, s->gradient, 1, 0, cg.r, 1);
    km_cg_restart(&cg);
    for (*products = 0; curvature > 0 && cblas_dnrm2((int)s->size, cg.r, 1) > aim &&
                        km_limit_reached(&s->problem->limits, MOST_PRODUCTS, *products) == KM_CONVERGED;
         ++*products)
        KM_TRY(km_cg_step(&cg));
    return KM_OK;
}

static void forget_oldest_pair(quasi_newton *s)
{
    double *step = s->steps[0], *change = s->changes[0];
    s->pairs--;
    memmove((void *)s->steps, (void *)(s->steps + 1), s->pairs * sizeof step);
    memmove((void *)s->changes, (void *)(s->changes + 1), s->pairs * sizeof change);
    s->steps[s->pairs] = step;
    s->changes[s->pairs] = change;
}

static km_status advance(quasi_newton *s)
{
    double *step = s->steps[s->pairs], *change = s->changes[s->pairs];
    s->checked = false;
    s->pending = s->length;
    for (size_t k = 0; k < s->size; k++) {
        s->w[k] += step[k] = s->length * s->step[k];
        s->gradient[k] += change[k];
    }
    s->pairs += inner(s, step, change) > 0;
    return measure_gradient(s);
}

static km_status take_one_step(quasi_newton *s, bool *moved)
{
    enum { COST_OF_AN_OUTPUT = 10, COST_OF_A_WEIGHT = 10, STEPS_OF_BFGS = 25, STEPS_WITH_FACTORS = 40 };
    const size_t width = s->problem->width;
    const double cost = 2 * km_feature_product_cost(&s->on, width, s->precision) +
                        (double)(COST_OF_AN_OUTPUT * s->on.count * width + COST_OF_A_WEIGHT * s->size);
    bool renewed = false;
    const double pace = s->taken ? log(s->first_norm / s->norm) / (double)s->taken : 0;
    const double steps_left = pace > 0 ? log(s->norm / s->goal) / pace : (double)INFINITY;
    s->taken++;
    KM_TRY(km_feature_hessian_update(&s->hessian, s->slopes, s->precision, cost, steps_left, &renewed));
    s->pairs = renewed && width == 1 ? 0 : s->pairs;
    size_t products = 0;
    if (s->taken > (s->hessian.blocks ? STEPS_WITH_FACTORS : STEPS_OF_BFGS))
        KM_TRY(find_newton_direction(s, &products));
    else
        KM_TRY(find_direction(s, renewed));
    s->hessian.spent += cost * (double)products;
    s->taken += products;
    const double start = inner(s, s->gradient, s->step);
    s->length = 0;
    if (s->pairs == s->most_pairs)
        forget_oldest_pair(s);
    if (start < 0 && isfinite(start))
        KM_TRY(find_length(s, start));
    *moved = s->length > 0;
    return *moved ? advance(s) : KM_OK;
}

/* The gradient may rise from one step to the next, so the driver's step is a run of them. */
static km_status take_steps(void *self, double forcing, bool *moved)
{
    enum { LONGEST_RUN = 200 };
    quasi_newton *s = self;
    const double aim = fmax(forcing * s->norm, s->goal);
    bool going = true;
    for (size_t k = 0; going && s->norm > aim && km_limit_reached(&s->problem->limits, LONGEST_RUN, k) == KM_CONVERGED;
         k++)
        KM_TRY(take_one_step(s, &going));
    *moved = going || !s->checked || s->pairs || s->precision == KM_SINGLE;
    if (going)
        return KM_OK;
    s->pairs = 0;
    s->precision = KM_DOUBLE;
    return take_gradient_afresh(s, false, KM_DOUBLE);
}

static km_status find_gradient(void *self, double *norm, bool *lost)
{
    const double reaches[KM_PRECISIONS] = {[KM_DOUBLE] = 1e-10, [KM_SINGLE] = 1e-6}, most_surprise = 1e-3;
    quasi_newton *s = self;
    const double before = s->checked_norm;
    if (!s->checked && s->norm <= fmax(reaches[s->precision] * before, s->goal)) {
        const double believed = s->norm;
        KM_TRY(take_gradient_afresh(s, false, KM_DOUBLE));
        if (s->norm > 2 * believed + most_surprise * before)
            s->precision = KM_DOUBLE;
    }
    *norm = s->norm;
    *lost = false;
    return KM_OK;
}

static km_status start(km_arena *arena, quasi_newton *s)
{
    enum { NEGLIGIBLE_COST = 200000 };
    const km_newton *problem = s->problem;
    const size_t width = problem->width;
    double **const by_feature[] = {&s->w, &s->gradient, &s->step, &s->work};
    double **const by_row[] = {&s->f, &s->moves, &s->slopes, &s->new_slopes};
    s->most_pairs = km_min(km_max(problem->budget / (2 * s->size * sizeof(double)), 2), MOST_PAIRS);
    for (size_t k = 0; k < KM_COUNT(by_feature); k++)
        *by_feature[k] = km_alloc(arena, s->size, sizeof(double));
    for (size_t k = 0; k < KM_COUNT(by_row); k++)
        *by_row[k] = km_alloc(arena, s->on.count, width * sizeof(double));
    for (size_t k = 0; k < s->most_pairs; k++) {
        s->steps[k] = km_alloc_raw(arena, s->size, sizeof(double));
        s->changes[k] = km_alloc_raw(arena, s->size, sizeof(double));
    }
    s->totals = km_alloc(arena, width + 1, sizeof(double));
    KM_TRY(km_feature_hessian_start(arena, problem, &s->on, &s->hessian));
    if (s->hessian.suits_single && (width > 1 || !km_is_sparse(&s->on.matrix)) &&
        km_feature_product_cost(&s->on, width, KM_DOUBLE) > NEGLIGIBLE_COST)
        s->precision = KM_SINGLE;
    if (s->precision == KM_SINGLE && (width > 1 || s->on.matrix.view))
        KM_TRY(km_round_features(arena, &s->on, problem->budget));
    memcpy(s->w + penalised_count(s), problem->bias, width * sizeof *s->w);
    KM_TRY(take_gradient_afresh(s, true, s->precision));
    s->first_norm = s->norm;
    s->goal = problem->limits.tolerance * fmax(s->norm, s->least_start);
    s->checked = s->precision == KM_DOUBLE;
    return KM_OK;
}

/* The weights do not depend on the order of the rows, so those can be put in the quickest. */
static km_status arrange_rows(km_arena *arena, km_newton *problem, km_feature_rows *on)
{
    const uint32_t *order = problem->width == 1 ? km_sort_short_rows(arena, on) : NULL;
    if (order) {
        problem->y = km_gather(arena, problem->y, sizeof(double), order, on->count);
        problem->weights = km_gather(arena, problem->weights, sizeof(double), order, on->count);
        problem->offsets = km_gather(arena, problem->offsets, sizeof(double), order, on->count);
    }
    km_hold_features(arena, on);
    return km_arena_check(on->ctx, arena);
}

km_status km_newton_solve_for_weights(km_newton *problem, km_subset on)
{
    KM_SCRATCH(scratch);
    km_newton arranged = *problem;
    quasi_newton s = {&arranged, km_subset_features(on), .precision = KM_DOUBLE};
    KM_TRY(arrange_rows(&scratch, &arranged, &s.on));
    s.size = (s.on.features + 1) * problem->width;
    s.bias_unit = km_newton_bias_unit(on);
    s.least_start = km_newton_least_start(problem, on.count, s.bias_unit);
    const km_newton_space space = {s.on.ctx, &s, find_gradient, take_steps, .loosest_forcing = 0.1, s.least_start};
    KM_TRY(start(&scratch, &s));
    KM_TRY(km_newton_iterate(&space, &problem->limits, &problem->gradient, &problem->solver_status));
    if (!s.checked)
        KM_TRY(take_gradient_afresh(&s, false, KM_DOUBLE));
    problem->objective = arranged.objective;
    memcpy(problem->alpha, s.w, (size_t)penalised_count(&s) * sizeof *s.w);
    memcpy(problem->bias, s.w + penalised_count(&s), problem->width * sizeof *s.w);
    return KM_OK;
}
