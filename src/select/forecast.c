/* The time of a fit is forecast from pilot fits on samples that double, while those cost little beside it. */
#include "select/forecast.h"

#include "base/random.h"
#include "gram/basis.h"
#include "solve/linear/cholesky.h"

#include <stdio.h>

enum { LONG_SECONDS = 20, MOST_FIRST_ROWS = 2000, LEAST_DIVISOR = 8 };

static const double multiply_adds_per_second = 2e10; /* for one thread */
/* Of the time, when the rows double: about quadratic. */
static const double least_growth = 3, usual_growth = 4, most_growth = 5;
/* Pilot fits stop after one of this many seconds, or before one that would cost this fraction of the whole fit. */
enum { LONGEST_PILOT = 2, PILOT_FRACTION = 40 };

/* An overestimate: a support vector fit meets each entry about once, and the others at each of many steps. */
static bool could_be_long(const km_method *method, const km_task *task)
{
    const double entries = pow((double)task->count, 2) * (method->solves_dual ? 1 : 20);
    return !km_gram_factor(task->gram) && entries * (km_gram_cost(task->gram, KM_DOUBLE) + 16) >
                                              multiply_adds_per_second * LONG_SECONDS * (double)task->ctx->threads;
}

/* Fails if the sample cannot be fitted, which says nothing of the whole. */
static km_status time_pilot(const km_method *method, const km_task *task, size_t divisor, double *seconds)
{
    KM_SCRATCH(scratch);
    KM_MUTE(task->ctx);
    uint32_t *rows = km_alloc_raw(&scratch, task->count, sizeof *rows);
    km_fit_parameters parameters = *task->parameters;
    km_task pilot = *task;
    km_fitted fitted;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    pilot.parameters = &parameters;
    pilot.rows = rows;
    pilot.count = 0;
    pilot.stage = NULL;
    pilot.ranks = NULL;
    for (size_t i = 0; i < task->count; i++)
        if (km_row_priority(parameters.seed, i) * (double)divisor < 1)
            rows[pilot.count++] = task->rows[i];
    const bool iterates = !method->is_process || !km_factor_fits(task->count, task->budget);
    if (parameters.solver == KM_SOLVER_AUTO)
        parameters.solver = iterates && parameters.lambda > 0 ? KM_SOLVER_CG : KM_SOLVER_CHOLESKY;
    const double start = km_now();
    KM_TRY(km_learn(method, &pilot, &scratch, &fitted));
    *seconds = km_now() - start;
    return KM_OK;
}

/* Extrapolates by the factor that the last doubling of the rows cost, clamped to a plausible range. */
static double forecast(const km_method *method, const km_task *task)
{
    size_t divisor = LEAST_DIVISOR;
    double estimate = 0, last = 0, seconds = 0;
    while (task->count / divisor > MOST_FIRST_ROWS)
        divisor *= 2;
    for (; divisor >= LEAST_DIVISOR; divisor /= 2, last = seconds) {
        if (time_pilot(method, task, divisor, &seconds) != KM_OK)
            return 0;
        const double growth = last > 0 ? fmin(fmax(seconds / last, least_growth), most_growth) : usual_growth;
        estimate = seconds * pow(growth, log2((double)divisor)) / (double)km_rank_count(task->ranks);
        if (seconds > LONGEST_PILOT || (last > 0 && seconds * growth > estimate / PILOT_FRACTION))
            break;
    }
    return estimate;
}

/* An exact SVM soon sets most rows aside, so an approximate one is seldom quicker. */
static const char *advise(const km_method *method, char text[KM_STAGE_SIZE])
{
    if (method->solves_dual || (!method->fit_features && !method->quicker))
        return "--max-time keeps the model so far";
    snprintf(text, KM_STAGE_SIZE, "%s%s--nystrom 2000 is approximate, and quicker",
             method->quicker ? method->quicker : "", method->quicker ? " " : "");
    return text;
}

km_status km_announce_long_fit(const km_method *method, const km_task *task)
{
    if (km_approximates(task->parameters) || !isnan(task->deadline) || !task->ctx->callback ||
        !could_be_long(method, task))
        return KM_OK;
    KM_TRY(km_progress(task->ctx, "timing a sample", 0));
    char advice[KM_STAGE_SIZE];
    const double seconds = forecast(method, task);
    const bool in_hours = seconds > 2 * 3600, in_minutes = seconds > 2 * 60;
    const double amount = seconds / (in_hours ? 3600 : in_minutes ? 60 : 1), unit = amount < 20 ? 1 : 10;
    if (seconds > LONG_SECONDS)
        km_note(task->ctx, "an exact fit of %zu rows will take roughly %.0f %s; %s", task->count,
                unit * round(amount / unit),
                in_hours     ? "hours"
                : in_minutes ? "minutes"
                             : "seconds",
                advise(method, advice));
    return KM_OK;
}
