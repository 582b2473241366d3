#include "solve/newton/primal.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static size_t weight_count(const km_primal *primal)
{
    return primal->on.design->basis->size * primal->width;
}

km_status km_primal_start(km_arena *arena, km_primal *primal, const double *bias)
{
    const size_t width = primal->width, n = primal->on.count;
    double **const by_feature[] = {&primal->w, &primal->loss_gradient, &primal->gradient, &primal->step};
    double **const by_row[] = {&primal->f, &primal->slopes, &primal->moves};
    for (size_t k = 0; k < KM_COUNT(by_feature); k++)
        *by_feature[k] = km_alloc(arena, weight_count(primal) + width, sizeof(double));
    for (size_t k = 0; k < KM_COUNT(by_row); k++)
        *by_row[k] = km_alloc(arena, n, width * sizeof(double));
    primal->sampled = km_alloc(arena, n, sizeof *primal->sampled);
    KM_TRY(km_normal_start(arena, primal->on.design, primal->lambda, true, &primal->normal));
    memcpy(primal->w + weight_count(primal), bias, width * sizeof *bias);
    for (size_t i = 0; i < n; i++)
        memcpy(primal->f + i * width, bias, width * sizeof *bias);
    return KM_OK;
}

km_status km_primal_gradient(km_primal *primal, double *norm)
{
    const size_t width = primal->width, weights = weight_count(primal);
    double *changes = primal->moves, squares = 0;
    for (size_t i = 0; i < primal->on.count; i++) {
        primal->loss->slope(primal->self, i, primal->f + i * width, changes + i * width);
        for (size_t k = i * width; k < (i + 1) * width; k++) {
            const double slope = changes[k];
            changes[k] = slope - primal->slopes[k];
            primal->slopes[k] = slope;
        }
    }
    KM_TRY(km_design_gather(primal->on, changes, width, primal->gradient));
    for (size_t k = 0; k < weights + width; k++) {
        primal->loss_gradient[k] += primal->gradient[k];
        primal->gradient[k] = primal->loss_gradient[k] + (k < weights ? primal->lambda * primal->w[k] : 0);
        squares += pow(primal->gradient[k], 2) * (k < weights ? 1 : primal->on.design->basis->diagonal);
    }
    *norm = sqrt(squares);
    return isfinite(*norm)
               ? KM_OK
               : km_fail(primal->on.design->ctx, KM_ENUMERIC, "the fit overflowed; scale the data, or regularise more");
}

static const double resample_change = 0.25; /* the relative change in a row's weight that updates the sample */
/* A line search ends where the derivative is within these shares of its first size, below and above 0. */
static const double short_slope = 0.02, long_slope = 0.002;

/* Some of the rows, with their places in the whole list and a number for each. */
typedef struct {
    const km_primal *primal;
    km_design_rows on;
    uint32_t *rows, *places;
    double *numbers;
} row_subset;

static row_subset start_part(km_arena *arena, const km_primal *primal)
{
    const size_t n = primal->on.count;
    uint32_t *rows = km_alloc_raw(arena, n, sizeof *rows);
    return (row_subset){.primal = primal,
                        .on = {primal->on.design, rows, 0},
                        .rows = rows,
                        .places = km_alloc_raw(arena, n, sizeof(uint32_t)),
                        .numbers = km_alloc_raw(arena, n, sizeof(double))};
}

static void add_to_part(row_subset *some, size_t place, double number)
{
    some->rows[some->on.count] = some->primal->on.rows[place];
    some->places[some->on.count] = (uint32_t)place;
    some->numbers[some->on.count++] = number;
}

static void give_numbers(const void *argument, km_batch batch, double *values)
{
    for (size_t i = 0; i < batch.count; i++)
        values[i] = ((const row_subset *)argument)->numbers[batch.places[i]];
}

static void apply_curvature(const void *argument, km_batch batch, double *values)
{
    const row_subset *curved = argument;
    const km_primal *primal = curved->primal;
    for (size_t i = 0; i < batch.count; i++, values += primal->width) {
        const size_t place = curved->places[batch.places[i]];
        primal->loss->curve(primal->self, place, primal->f + place * primal->width, values, values);
    }
}

/* Brings the preconditioner's sample up to date, by adding and removing only the rows whose weight in it has changed
 * much. */
static km_status resample(km_primal *primal, const row_subset *curved, double total)
{
    KM_SCRATCH(scratch);
    row_subset changed = start_part(&scratch, primal);
    double least = INFINITY;
    size_t drawn = 0;
    KM_TRY(km_arena_check(primal->on.design->ctx, &scratch));
    for (size_t k = 0; k < curved->on.count; k++)
        least = fmin(least, curved->numbers[k]);
    const double unit = curved->on.count ? fmax(km_sample_unit(primal->on.design, total, 0), least) : 1;
    for (size_t i = 0, k = 0; i < primal->on.count; i++) {
        const bool is_curved = k < curved->on.count && curved->places[k] == i;
        const double wanted = is_curved ? km_sample_weight(i, curved->numbers[k++] / unit) : 0,
                     held = primal->sampled[i];
        if (fabs(wanted - held) > resample_change * fmin(wanted, held)) {
            add_to_part(&changed, i, wanted - held);
            primal->sampled[i] = wanted;
        }
        drawn += wanted > 0;
    }
    if (changed.on.count > drawn) { /* then it is quicker to start afresh */
        memset(primal->normal.sample, 0, primal->normal.factor.count * primal->normal.factor.count * sizeof(double));
        changed.on.count = 0;
        for (size_t i = 0; i < primal->on.count; i++)
            if (primal->sampled[i] > 0)
                add_to_part(&changed, i, primal->sampled[i]);
    }
    for (int sign = -1; sign <= 1; sign += 2)
        KM_TRY(km_design_syrk(changed.on, give_numbers, &changed, sign, primal->normal.sample));
    return km_normal_factor(&primal->normal, unit);
}

static km_status find_direction(km_primal *primal, double forcing, km_limits limits)
{
    enum { MOST_PRODUCTS = 100 };
    KM_SCRATCH(scratch);
    row_subset curved = start_part(&scratch, primal);
    double total = 0, residual = 0;
    km_solver_status solver_status;
    KM_TRY(km_arena_check(primal->on.design->ctx, &scratch));
    for (size_t i = 0; i < primal->on.count; i++) {
        const double curvature = primal->loss->curvature(primal->self, i, primal->f + i * primal->width);
        total += curvature;
        if (curvature > 0)
            add_to_part(&curved, i, curvature);
    }
    KM_TRY(resample(primal, &curved, total));
    const km_normal_problem problem = {.on = curved.on,
                                       .curve = apply_curvature,
                                       .argument = &curved,
                                       .curvature = total,
                                       .width = primal->width,
                                       .newton = true,
                                       .rhs = primal->gradient,
                                       .limits = {forcing, MOST_PRODUCTS, limits.deadline, NULL, limits.ranks}};
    KM_TRY(km_normal_solve(&primal->normal, &problem, primal->step, &solver_status, &residual));
    cblas_dscal((int)(weight_count(primal) + primal->width), -1, primal->step, 1);
    return km_design_multiply(primal->on, primal->step, primal->width, primal->moves);
}

/* The objective's derivative at `length` along the step. `f` and `slope` have room for one row. */
static double derivative(const km_primal *primal, double length, double *f, double *slope)
{
    const size_t width = primal->width;
    double sum = 0;
    for (size_t k = 0; k < weight_count(primal); k++)
        sum += primal->lambda * (primal->w[k] + length * primal->step[k]) * primal->step[k];
    for (size_t i = 0; i < primal->on.count; i++) {
        const double *move = primal->moves + i * width;
        for (size_t o = 0; o < width; o++)
            f[o] = primal->f[i * width + o] + length * move[o];
        primal->loss->slope(primal->self, i, f, slope);
        for (size_t o = 0; o < width; o++)
            sum += slope[o] * move[o];
    }
    return sum;
}

/* The objective is convex. This brackets the root of its derivative, and then takes secant steps, with every third a
 * bisection. */
static double search_line(const km_primal *primal, double *f, double *slope)
{
    enum { MOST_TRIES = 60 };
    const double start = derivative(primal, 0, f, slope);
    double low = 0, high = INFINITY, at_low = start, at_high = 0, length = 1;
    if (!(start < 0))
        return 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const double here = derivative(primal, length, f, slope);
        if (here >= short_slope * start && here <= -long_slope * start)
            return length;
        *(here < 0 ? &low : &high) = length;
        *(here < 0 ? &at_low : &at_high) = here;
        length = isinf(high) ? 2 * length : low + (high - low) * (tries % 3 == 2 ? 0.5 : at_low / (at_low - at_high));
    }
    return low;
}

km_status km_primal_step(km_primal *primal, double forcing, km_limits limits, bool *moved)
{
    KM_SCRATCH(scratch);
    double *work = km_alloc(&scratch, 2, primal->width * sizeof *work);
    KM_TRY(km_arena_check(primal->on.design->ctx, &scratch));
    KM_TRY(find_direction(primal, forcing, limits));
    const double length = search_line(primal, work, work + primal->width);
    for (size_t k = 0; k < weight_count(primal) + primal->width; k++)
        primal->w[k] += length * primal->step[k];
    for (size_t k = 0; k < primal->on.count * primal->width; k++)
        primal->f[k] += length * primal->moves[k];
    *moved = length > 0;
    return KM_OK;
}
