/* The first trials are a low-discrepancy sequence. Each later one maximises the expected improvement under a tuned
 * Gaussian process. A trial that has no result yet is given the process's mean (the kriging believer), which steers the
 * next away from it. Failed trials take no part in the tuning; a second process learns where they happen, and the
 * improvement is weighted by the chance of success. Candidates are rounded before they are judged, so the point that
 * is chosen is the one that is printed. */
#include "suggest/suggest.h"

#include "base/random.h"
#include "suggest/failures.h"
#include "suggest/surrogate.h"

#include <string.h>

typedef enum { SUCCEEDED, FAILED, PENDING } trial_state;
/* In rising order of merit. */
typedef enum { REPEATED, CROWDED, FRESH } novelty;

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const km_search_space *space;
    uint64_t seed;
    km_matrix *points, places, features; /* each trial in its own units, in the unit cube, and for the processes */
    km_dictionary tried;
    trial_state *states;
    double *values; /* NaN until it is known or imputed */
    size_t successes, failures;
    km_surrogate objective, success;
    km_belief success_belief; /* if there are failures */
} search;

static double *row_of(const km_matrix *matrix, size_t i)
{
    return matrix->values + i * matrix->columns;
}

static void place_of(const km_search_space *space, const double *point, double *place)
{
    for (size_t k = 0; k < space->count; k++)
        place[k] = km_dimension_to_unit(&space->parameters[k], point[k]);
}

/* Takes in the first row of `points` that is not yet known. */
static km_status record(search *self, double value)
{
    const size_t i = self->places.rows++;
    const double *point = row_of(self->points, i);
    place_of(self->space, point, row_of(&self->places, i));
    km_search_space_features(self->space, point, row_of(&self->features, self->features.rows++));
    self->values[i] = value;
    self->states[i] = isnan(value) ? PENDING : SUCCEEDED;
    km_dictionary_add(self->arena, &self->tried, point, self->space->count * sizeof *point);
    return km_arena_check(self->ctx, self->arena);
}

/* A fresh point differs visibly from every trial and, with `avoids_pending`, is well apart from any that awaits its
 * result. Both distances shrink so as to leave half the cube free. */
static novelty judge_novelty(const search *self, const double *point, bool avoids_pending)
{
    const size_t d = self->space->count, n = self->places.rows;
    const double room = pow(0.5 / (double)km_max(n, 1), 1 / (double)d) / 2;
    const double near = fmin(KM_RESOLUTION, room), apart = fmin(0.02, room);
    double place[KM_MOST_PARAMETERS];
    if (km_search_space_is_tried(self->space, &self->tried, point))
        return REPEATED;
    place_of(self->space, point, place);
    for (size_t i = 0; i < n; i++) {
        const double *other = row_of(&self->places, i);
        const bool running = avoids_pending && self->states[i] == PENDING;
        size_t k = 0;
        for (; k < d; k++) {
            const km_dimension_kind kind = self->space->parameters[k].kind;
            const double reach = kind == KM_DIMENSION_CHOICE ? 0
                                 : running                   ? apart
                                 : kind == KM_DIMENSION_REAL ? near
                                                             : 0;
            if (fabs(other[k] - place[k]) > reach)
                break;
        }
        if (k == d)
            return CROWDED;
    }
    return FRESH;
}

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

/* Moves each nominal parameter on to one of its least tried levels, which a short sequence might miss. */
static km_status balance_levels(const search *self, double *point)
{
    KM_SCRATCH(scratch);
    for (size_t k = 0; k < self->space->count; k++) {
        const km_dimension *own = &self->space->parameters[k];
        if (!km_dimension_is_nominal(own))
            continue;
        const size_t listed = (size_t)own->last + 1, drawn = (size_t)point[k];
        size_t *uses = km_alloc(&scratch, own->levels, sizeof *uses), rarest = drawn;
        KM_TRY(km_arena_check(self->ctx, &scratch));
        for (size_t i = 0; i < self->places.rows; i++)
            uses[(size_t)row_of(self->points, i)[k]]++;
        for (size_t step = 1; step < listed; step++)
            rarest = uses[(drawn + step) % listed] < uses[rarest] ? (drawn + step) % listed : rarest;
        point[k] = (double)rarest;
    }
    return KM_OK;
}

/* Takes the sequence's next fresh point, from number *nth on. Failing that, `best` stays untried. */
static km_status continue_sequence(const search *self, size_t *nth, double *best)
{
    enum { BALANCED_TRIES = 8, TRIES = 100 };
    const size_t d = self->space->count;
    double place[KM_MOST_PARAMETERS], point[KM_MOST_PARAMETERS];
    novelty highest = REPEATED;
    for (int attempt = 0; attempt < TRIES && highest != FRESH; attempt++) {
        fill_evenly(self->seed, (*nth)++, d, place);
        km_search_space_point(self->space, place, point);
        KM_TRY(attempt < BALANCED_TRIES ? balance_levels(self, point) : KM_OK);
        const novelty own = judge_novelty(self, point, false);
        if (own > highest) {
            highest = own;
            memcpy(best, point, d * sizeof *best);
        }
    }
    return KM_OK;
}

static double log_normal_density(double u)
{
    return -u * u / 2 - log(2 * M_PI) / 2;
}

/* The logarithm of E max(least - f, 0) = s (u Phi(u) + phi(u)), for u = (least - mean) / s. Far out it is about
 * s phi(u) / u^2, which would underflow. */
static double log_improvement(double least, double mean, double deviation)
{
    const double s = fmax(deviation, 1e-12), u = (least - mean) / s, log_density = log_normal_density(u);
    return log(s) + (u < -25 ? log_density - 2 * log(-u) : log(u * erfc(-u / M_SQRT2) / 2 + exp(log_density)));
}

/* The logarithm of P(f > 0) = Phi(u), for u = mean / s. Far out it is about phi(u) / -u. */
static double log_chance(double mean, double deviation)
{
    const double u = mean / fmax(deviation, 1e-12);
    return u < -25 ? log_normal_density(u) - log(-u) : log(erfc(-u / M_SQRT2) / 2);
}

/* The logarithm of each candidate's expected improvement, times its chance of success. */
static km_status acquisition(const search *self, const km_belief *belief, const km_matrix *candidates, double *gains)
{
    KM_SCRATCH(scratch);
    const size_t count = candidates->rows;
    km_matrix features = km_matrix_dense(&scratch, count, self->features.columns);
    double *means = km_alloc(&scratch, count, sizeof *means), *deviations = km_alloc(&scratch, count, sizeof *means);
    double least = INFINITY;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t i = 0; i < self->places.rows; i++)
        least = fmin(least, self->values[i]);
    for (size_t j = 0; j < count; j++)
        km_search_space_features(self->space, row_of(candidates, j), row_of(&features, j));
    KM_TRY(km_belief_predict(belief, &features, means, deviations));
    for (size_t j = 0; j < count; j++)
        gains[j] = log_improvement(least, means[j], deviations[j]);
    KM_TRY(self->failures ? km_belief_predict(&self->success_belief, &features, means, deviations) : KM_OK);
    for (size_t j = 0; j < count && self->failures; j++)
        gains[j] += log_chance(means[j], deviations[j]);
    return KM_OK;
}

/* A point about `radius` from a place, or with `anywhere` a uniform one. A choice has no near values, so about one of
 * them is drawn anew. */
static void draw(const km_search_space *space, const double *centre, double radius, bool anywhere, km_random *random,
                 double *point)
{
    double place[KM_MOST_PARAMETERS];
    for (size_t k = 0; k < space->count; k++) {
        const bool choice = space->parameters[k].kind == KM_DIMENSION_CHOICE;
        const double near = centre[k] + (choice ? 0 : radius * km_random_normal(random));
        const bool anew = anywhere || (choice && !km_random_below(random, space->count + 1));
        place[k] = anew ? km_random_unit(random) : fmin(fmax(near, 0), 1);
    }
    km_search_space_point(space, place, point);
}

/* A wide draw, half of it around the best trials, and then ever closer draws around the best so far. `best` is untried
 * on entry, and stays so. */
static km_status maximise_acquisition(const search *self, const km_belief *belief, double *best)
{
    enum { WIDE = 4000, CLOSE = 200, ROUNDS = 12 };
    KM_SCRATCH(scratch);
    const size_t d = self->space->count, n = self->places.rows;
    km_random random = km_random_start(self->seed, n);
    km_matrix drawn = km_matrix_dense(&scratch, WIDE, d);
    double *gains = km_alloc(&scratch, WIDE, sizeof *gains), highest = -INFINITY, centre[KM_MOST_PARAMETERS];
    novelty best_novelty = CROWDED;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (int round = 0; round <= ROUNDS; round++, drawn.rows = CLOSE) {
        place_of(self->space, best, centre);
        for (size_t j = 0; j < drawn.rows; j++) {
            const size_t a = km_random_below(&random, n), b = km_random_below(&random, n);
            draw(self->space, round ? centre : row_of(&self->places, self->values[a] < self->values[b] ? a : b),
                 0.1 * pow(0.6, round), !round && j % 2, &random, row_of(&drawn, j));
        }
        KM_TRY(acquisition(self, belief, &drawn, gains));
        for (size_t j = 0; j < drawn.rows; j++) {
            if (best_novelty == FRESH && gains[j] <= highest)
                continue;
            const novelty own = judge_novelty(self, row_of(&drawn, j), true);
            if (own > best_novelty || (own == best_novelty && gains[j] > highest)) {
                best_novelty = own;
                highest = gains[j];
                memcpy(best, row_of(&drawn, j), d * sizeof *best);
            }
        }
    }
    return KM_OK;
}

/* Gives values to the trials that have none. A failure's is plausible, so that it makes no cliff, but is on the bad
 * side, and never the best. */
static km_status impute(search *self)
{
    KM_SCRATCH(scratch);
    const size_t n = self->places.rows;
    double *means = km_alloc(&scratch, n, sizeof *means), *deviations = km_alloc(&scratch, n, sizeof *deviations);
    double least = INFINITY;
    size_t unknown = 0;
    km_belief belief;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        least = fmin(least, self->values[i]);
        unknown += isnan(self->values[i]) != 0;
    }
    if (!unknown)
        return KM_OK;
    KM_TRY(km_surrogate_condition(&scratch, &self->objective, n, &belief));
    KM_TRY(km_belief_predict(&belief, &self->features, means, deviations));
    for (size_t i = 0; i < n; i++)
        if (isnan(self->values[i]))
            self->values[i] = self->states[i] == FAILED ? fmax(means[i] + deviations[i], least) : means[i];
    return KM_OK;
}

static km_status choose_by_model(search *self, double *best)
{
    KM_SCRATCH(scratch);
    km_belief belief;
    KM_TRY(impute(self));
    KM_TRY(km_surrogate_condition(&scratch, &self->objective, self->places.rows, &belief));
    return maximise_acquisition(self, &belief, best);
}

static km_status set_failures_aside(search *self)
{
    double penalty = INFINITY;
    KM_TRY(km_find_penalty(self->ctx, &self->features, self->values, &penalty));
    for (size_t i = 0; i < self->places.rows; i++) {
        if (self->values[i] >= penalty) {
            self->states[i] = FAILED;
            self->values[i] = NAN;
        }
        self->failures += self->states[i] == FAILED;
        self->successes += self->states[i] == SUCCEEDED;
    }
    return KM_OK;
}

/* The process of success is a regression on 1 and -1. Failures that strike at random are its noise. */
static km_status tune(search *self, const km_fit_parameters *parameters, size_t capacity)
{
    const size_t n = self->places.rows;
    KM_TRY(km_surrogate_tune(self->ctx, self->arena, parameters, &self->features, self->values, capacity,
                             &self->objective));
    if (!self->failures)
        return KM_OK;
    double *signs = km_alloc(self->arena, n, sizeof *signs);
    KM_TRY(km_arena_check(self->ctx, self->arena));
    for (size_t i = 0; i < n; i++)
        signs[i] = self->states[i] == PENDING ? (double)NAN : self->states[i] == FAILED ? -1 : 1;
    KM_TRY(km_surrogate_tune(self->ctx, self->arena, parameters, &self->features, signs, n, &self->success));
    return km_surrogate_condition(self->arena, &self->success, n, &self->success_belief);
}

static bool is_starting(const search *self)
{
    size_t needed = km_max(2 * self->space->count + 2, 5);
    for (size_t k = 0; k < self->space->count; k++)
        if (km_dimension_is_nominal(&self->space->parameters[k]))
            needed = km_max(needed, (size_t)self->space->parameters[k].last + 1);
    return self->successes + self->failures < needed || self->successes < 2;
}

km_status km_suggest_points(km_context *ctx, const km_fit_parameters *parameters, const km_search_space *space,
                            km_matrix *points, const double *results, size_t wanted, size_t *failures)
{
    KM_SCRATCH(scratch);
    const size_t total = points->rows + wanted;
    search self = {.ctx = ctx,
                   .arena = &scratch,
                   .space = space,
                   .seed = parameters->seed,
                   .points = points,
                   .places = km_matrix_dense(&scratch, total, space->count),
                   .features = km_matrix_dense(&scratch, total, km_search_space_width(space)),
                   .states = km_alloc(&scratch, total, sizeof(trial_state)),
                   .values = km_alloc(&scratch, total, sizeof(double))};
    KM_TRY(km_arena_check(ctx, &scratch));
    self.places.rows = self.features.rows = 0;
    for (size_t i = 0; i < points->rows; i++)
        KM_TRY(record(&self, results[i]));
    KM_TRY(set_failures_aside(&self));
    const bool starting = is_starting(&self);
    *failures = starting ? 0 : self.failures;
    KM_TRY(starting ? KM_OK : tune(&self, parameters, total));
    for (size_t nth = points->rows; points->rows < total; points->rows++) {
        double *point = row_of(points, points->rows);
        KM_TRY(km_progress(ctx, "points", 1 - (double)(total - points->rows) / (double)wanted));
        if (!km_search_space_find_untried(space, &self.tried, point))
            break;
        KM_TRY(starting ? continue_sequence(&self, &nth, point) : choose_by_model(&self, point));
        KM_TRY(record(&self, NAN));
    }
    return KM_OK;
}
