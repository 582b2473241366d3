#include "fit/pilot.h"

#include "base/text.h"
#include "solve/linear/cholesky.h"

#include <stdio.h>

typedef struct {
    km_attempt *attempt;
    void *user;
    double first_rows, most_share; /* of the samples */
    double seconds;                /* that the pilots may take */
    double ample;                  /* they stop once the whole is sure to take less than this many seconds */
    bool factors;                  /* the work is mostly a dense factorisation */
} pilot_plan;

/* Of the last pilot that succeeded. Its rows are 0 if none did. */
typedef struct {
    size_t rows;
    double seconds, forecast;
} pilot_result;

static km_status attempt_quietly(const pilot_plan *plan, const km_task *sample, double cutoff)
{
    KM_MUTE(sample->ctx);
    KM_WATCH(sample->ctx, cutoff);
    return plan->attempt(plan->user, sample);
}

/* Time grows about as the square of the rows, and nearly as their cube for a factorisation. The power is taken from the
 * last two pilots, within reason. */
static pilot_result extrapolate(const pilot_plan *plan, pilot_result last, size_t rows, double seconds, size_t all)
{
    const double usual_power = plan->factors ? 2.8 : 2, least_power = usual_power - 0.4,
                 most_power = fmin(usual_power + 0.3, 3);
    const double power = last.rows && rows > last.rows
                             ? log(seconds / last.seconds) / log((double)rows / (double)last.rows)
                             : usual_power;
    return (pilot_result){rows, seconds,
                          seconds * pow((double)all / (double)rows, fmin(fmax(power, least_power), most_power))};
}

/* The first sample that can be fitted has no cutoff. */
static km_status run_pilots(km_arena *arena, const km_task *task, const pilot_plan *plan, pilot_result *result)
{
    const double least_growth = 1.4, most_growth = 4, margin = 4, end = km_now() + plan->seconds;
    *result = (pilot_result){0};
    for (double share = plan->first_rows / (double)task->count; share <= plan->most_share;) {
        km_task sample = km_subtask(task, km_sample_rows(arena, task, share, 1));
        sample.budget = KM_UNLIMITED;
        KM_TRY(km_arena_check(task->ctx, arena));
        const double start = km_now();
        const km_status status = attempt_quietly(plan, &sample, result->rows ? end : (double)NAN);
        if (status == KM_ETIMEOUT)
            break;
        if (status == KM_EOPTION || status == KM_EDATA || status == KM_ENUMERIC) { /* so few rows may not suit it */
            share *= most_growth;
            continue;
        }
        KM_TRY(status);
        *result = extrapolate(plan, *result, sample.count, km_now() - start, task->count);
        const double affordable_growth = sqrt(fmax(end - km_now(), 0) / (2 * result->seconds));
        if (affordable_growth < least_growth || margin * result->forecast < plan->ample)
            break;
        share *= fmin(affordable_growth, most_growth);
    }
    return KM_OK;
}

km_status km_attempt_in_time(km_arena *arena, const km_task *task, const km_task *pilots, km_attempt *attempt,
                             void *user, size_t *rows)
{
    const double least_seconds = 0.3, left = task->budget.deadline - km_now();
    const pilot_plan plan = {attempt,
                             user,
                             .first_rows = 8,
                             .most_share = 0.25,
                             .seconds = fmax(KM_SHARE_FOR_PILOTS * left, least_seconds),
                             .ample = left};
    pilot_result fallback = {0};
    if (!isnan(km_budget_cutoff(task->budget, task->ranks)))
        KM_TRY(run_pilots(arena, pilots ? pilots : task, &plan, &fallback));
    KM_WATCH(task->ctx, fallback.rows ? km_budget_cutoff(task->budget, task->ranks) : (double)NAN);
    const km_status status = attempt(user, task);
    *rows = status == KM_ETIMEOUT ? fallback.rows : task->count;
    return status == KM_ETIMEOUT ? KM_OK : status;
}

enum { LONG_SECONDS = 20 };

static bool could_be_long(const km_method *method, const km_task *task, bool factors)
{
    const double overhead = 16; /* multiply-adds for each entry, beside the kernel's own */
    const double entries = pow((double)task->count, 2) * method->profile->passes;
    const double operations =
        entries * (km_gram_cost(task->gram, KM_DOUBLE) + overhead) + (factors ? km_factor_operations(task->count) : 0);
    return !km_gram_factor(task->gram) && operations > km_budget_operations((km_budget){0, LONG_SECONDS}, task->ctx);
}

static km_status fit_and_discard(void *method, const km_task *task)
{
    KM_SCRATCH(scratch);
    return km_learn(method, task, &scratch, &(km_fitted){0});
}

/* An exact SVM soon sets most rows aside, so an approximate one is seldom quicker. Landmarks alone miss all that is
 * rough in a series or a field, where neighbours serve. */
static const char *advise(const km_method *method, const km_task *task, char text[KM_STAGE_SIZE])
{
    enum { FIELD_FEATURES = 3 };
    const size_t features = task->schema->features;
    if (method->profile->sparse || (!method->fit_features && !method->approximated_by))
        return "--max-time keeps the model so far";
    if (!km_are_discrete(task->targets) && features && features <= FIELD_FEATURES)
        return "--method gp predicts from neighbours, and is quicker";
    if (method->fit_features)
        return "--nystrom 2000 is approximate, and quicker";
    snprintf(text, KM_STAGE_SIZE, "--method %s --nystrom 2000 is approximate, and quicker", method->approximated_by);
    return text;
}

km_status km_announce_long_fit(const km_method *method, const km_task *task, const char *advice)
{
    enum { MOST_FIRST_ROWS = 2000, PILOT_SECONDS = 3 };
    KM_SCRATCH(scratch);
    km_fit_parameters parameters = *task->parameters;
    km_task timed = *task;
    pilot_plan plan = {fit_and_discard, (void *)method, .most_share = 0.125, .seconds = PILOT_SECONDS,
                       .ample = LONG_SECONDS};
    pilot_result pilot;
    char text[KM_STAGE_SIZE];
    if (parameters.solver == KM_SOLVER_AUTO) /* the pilots must take the way that all the rows will */
        parameters.solver = parameters.lambda > 0 ? KM_SOLVER_CG : KM_SOLVER_CHOLESKY;
    plan.factors = km_listed(method->options, "solver") && parameters.solver != KM_SOLVER_CG;
    if (!task->stage || km_approximates(&parameters) || parameters.in_cells || !isnan(task->budget.deadline) ||
        !task->ctx->callback || !could_be_long(method, task, plan.factors))
        return KM_OK;
    plan.first_rows = fmin(MOST_FIRST_ROWS, plan.most_share * (double)task->count);
    timed.parameters = &parameters;
    KM_TRY(km_progress(task->ctx, "timing a sample", 0));
    KM_TRY(run_pilots(&scratch, &timed, &plan, &pilot));
    const double seconds = pilot.forecast / (double)km_rank_count(task->ranks);
    const bool in_hours = seconds > 2 * 3600, in_minutes = seconds > 2 * 60;
    const double amount = seconds / (in_hours ? 3600 : in_minutes ? 60 : 1), unit = amount < 20 ? 1 : 10;
    if (seconds > LONG_SECONDS)
        km_note(task->ctx, "an exact fit of %zu rows will take roughly %.0f %s; %s", task->count,
                unit * round(amount / unit),
                in_hours     ? "hours"
                : in_minutes ? "minutes"
                             : "seconds",
                advice ? advice : advise(method, task, text));
    return KM_OK;
}
