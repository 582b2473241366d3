/* L-BFGS on the logarithms of the parameters. The given start and the best of many random ones climb side by side on a
 * sample of the rows, and the winner goes on with all of them. */
#include "learn/gp.h"

#include "base/parallel.h"
#include "base/random.h"

#include <nlopt.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 16, CLIMBERS = 2, SAMPLE = 1200 };

typedef struct {
    const km_task *task;
    const km_family *family;
    size_t size;  /* the knobs, and the noise unless that is held */
    double noise; /* if it is */
    double *low, *high;
    atomic_bool interrupted;
} landscape;

typedef struct {
    landscape *land;
    double *best, height; /* the highest place so far */
    km_status status;
    nlopt_opt optimiser;
} climber;

/* A place where a parameter is out of its range, or the matrix cannot be factored, is merely low. */
static km_status survey(const landscape *land, const double *logs, double *height, double *gradient)
{
    KM_SCRATCH(scratch);
    km_family family = *land->family;
    km_knobs knobs = *family.overrides.knobs;
    family.overrides.knobs = &knobs;
    const size_t last = knobs.names.count;
    knobs.values = km_alloc(&scratch, last + 1, sizeof *knobs.values);
    double *slopes = km_alloc(&scratch, last + 1, sizeof *slopes);
    KM_TRY(km_arena_check(family.ctx, &scratch));
    knobs.values[last] = land->noise;
    for (size_t k = 0; k < land->size; k++)
        knobs.values[k] = exp(logs[k]);
    *height = NAN;
    const km_status status = km_gp_evidence(land->task, &family, knobs.values[last], height, gradient ? slopes : NULL);
    const bool unbound = status == KM_EOPTION && isnan(*height);
    if (gradient)
        memcpy(gradient, slopes, land->size * sizeof *gradient);
    if (status != KM_OK || !isfinite(*height))
        *height = -INFINITY;
    return status == KM_ENUMERIC || unbound ? KM_OK : status;
}

static bool must_stop(const landscape *land)
{
    return land->interrupted || km_now() > land->task->deadline;
}

/* Per row, so that the first step, which is as long as the gradient, is a modest one. */
static double depth(unsigned size, const double *logs, double *gradient, void *argument)
{
    climber *self = argument;
    const km_task *task = self->land->task;
    double height = 0;
    self->status = survey(self->land, logs, &height, gradient);
    if (self->status == KM_OK && task->stage)
        self->status = km_progress(task->ctx, "marginal likelihood", 0);
    if (self->status == KM_ECANCELLED) {
        self->land->interrupted = true;
        self->status = KM_OK;
    }
    if (height > self->height) {
        self->height = height;
        memcpy(self->best, logs, size * sizeof *logs);
    }
    if (self->status != KM_OK || self->height == -(double)INFINITY || must_stop(self->land))
        nlopt_force_stop(self->optimiser);
    for (size_t k = 0; gradient && k < size; k++)
        gradient[k] = isfinite(height) ? -gradient[k] / (double)task->count : 0;
    return isfinite(height) ? -height / (double)task->count : 10 - self->height / (double)task->count;
}

static km_status climb(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    climber *self = (climber *)argument + first;
    const landscape *land = self->land;
    double *place = km_clone(&scratch, self->best, land->size, sizeof *place), reached = 0;
    (void)last;
    (void)worker;
    self->optimiser = place ? nlopt_create(NLOPT_LD_LBFGS, (unsigned)land->size) : NULL;
    if (!self->optimiser)
        return km_out_of_memory(land->task->ctx);
    self->height = -INFINITY;
    nlopt_set_min_objective(self->optimiser, depth, self);
    nlopt_set_lower_bounds(self->optimiser, land->low);
    nlopt_set_upper_bounds(self->optimiser, land->high);
    nlopt_set_ftol_abs(self->optimiser, 1e-5 / (double)land->task->count);
    nlopt_set_maxeval(self->optimiser, 400);
    nlopt_optimize(self->optimiser, place, &reached); /* however it ends, the best place is kept */
    nlopt_destroy(self->optimiser);
    return self->status;
}

static km_status rate_draw(void *argument, size_t first, size_t last, size_t worker)
{
    climber *self = (climber *)argument + first;
    (void)last;
    (void)worker;
    return survey(self->land, self->best, &self->height, NULL);
}

/* A free name starts at 1 whatever it stands for, so half the draws try it at the target's variance. */
static void draw(const landscape *land, const double *start, size_t nth, double variance, double *logs)
{
    km_random random = km_random_start(land->task->settings->seed, nth);
    const km_knobs *knobs = land->family->overrides.knobs;
    const double shared = km_random_normal(&random);
    for (size_t k = 0; k < land->size; k++) {
        const bool lifted = k < knobs->names.count && km_knob_is_named(knobs, k) && km_random_bits(&random) % 2;
        logs[k] = (lifted ? log(variance) : start[k]) + shared + km_random_normal(&random) / 2;
        logs[k] = fmin(fmax(logs[k], land->low[k]), land->high[k]);
    }
}

static int higher_first(const void *a, const void *b)
{
    return km_compare_doubles(&((const climber *)b)->height, &((const climber *)a)->height);
}

static km_status choose_sample(km_arena *arena, km_task *part)
{
    uint32_t *rows = km_clone(arena, part->rows, part->count, sizeof *rows);
    km_random random = km_random_start(part->settings->seed, 0);
    KM_TRY(km_arena_check(part->ctx, arena));
    km_shuffle(&random, rows, part->count);
    part->count = km_min(part->count, SAMPLE);
    qsort(rows, part->count, sizeof *rows, km_compare_indices);
    part->rows = rows;
    return KM_OK;
}

km_status km_gp_tune(const km_task *task, const km_family *family, double *noise)
{
    KM_SCRATCH(scratch);
    const double reach = log(1e14), measured = km_target_variance(task), variance = measured > 0 ? measured : 1;
    const km_knobs *knobs = family->overrides.knobs;
    const size_t count = knobs->names.count, size = count + (isnan(task->settings->noise) ? 1 : 0);
    if (!size)
        return KM_OK;
    km_task part = *task;
    landscape land = {&part,
                      family,
                      size,
                      *noise,
                      km_alloc(&scratch, size, sizeof(double)),
                      km_alloc(&scratch, size, sizeof(double))};
    double *places = km_alloc(&scratch, 1 + DRAWS, size * sizeof *places);
    KM_TRY(choose_sample(&scratch, &part));
    for (size_t k = 0; k < size; k++) {
        places[k] = log(k < count ? knobs->values[k] : fmax(*noise, 1e-10 * variance));
        land.low[k] = k < count ? places[k] - reach : log(1e-10 * variance);
        land.high[k] = places[k] + reach;
    }
    climber team[1 + DRAWS];
    for (size_t c = 0; c <= DRAWS; c++) {
        team[c] = (climber){&land, .best = places + c * size};
        if (c)
            draw(&land, places, c, variance, team[c].best);
    }
    KM_TRY(km_parallel(task->ctx, DRAWS, 1, rate_draw, team + 1));
    qsort(team + 1, DRAWS, sizeof *team, higher_first);
    KM_TRY(km_parallel(task->ctx, CLIMBERS, 1, climb, team));
    qsort(team, CLIMBERS, sizeof *team, higher_first);
    land.task = task;
    if (part.count < task->count && !must_stop(&land))
        KM_TRY(climb(team, 0, 1, 0));
    if (land.interrupted)
        km_warn(task->ctx, "tuning was interrupted; the best parameters so far are used");
    for (size_t k = 0; k < size; k++)
        *(k < count ? &knobs->values[k] : noise) = exp(team->best[k]);
    return KM_OK;
}
