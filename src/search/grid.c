/* --grid: every combination of the values given, on all the rows and folds. */
#include "search/axes.h"

#include <string.h>

static void warn_of_failures(const km_search *search)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_failure *first = &search->validation.failure;
    km_buffer place = {.arena = &scratch};
    size_t failed = 0;
    if (first->status == KM_OK)
        return;
    for (size_t t = 0; t < search->count; t++)
        failed += search->trials[t]->candidate.fits.status != KM_OK;
    for (size_t a = 0; a < search->axis_count; a++)
        km_append(&place, "%s%.60s %g", a ? ", " : "", search->axes[a].name,
                  search->trials[first->candidate]->values[a]);
    if (!scratch.failed)
        km_warn(search->problem->task.ctx, "%zu of the grid's points could not be fitted, such as %s%s%.*s", failed,
                place.text, *first->message ? ": " : "", (int)strcspn(first->message, "\n"), first->message);
}

static bool is_at_edge(const km_axis *axis, double value)
{
    size_t below = 0;
    for (size_t k = 0; k < axis->count; k++)
        below += axis->values[k] < value;
    return axis->count > 2 && (!below || below == axis->count - 1);
}

static void tell_of_outcome(const km_search *search)
{
    km_context *ctx = search->problem->task.ctx;
    size_t unfinished = 0;
    warn_of_failures(search);
    for (size_t t = 0; t < search->count; t++)
        unfinished += search->trials[t]->candidate.fits.solver_status.outcome != KM_CONVERGED;
    if (unfinished)
        km_warn(ctx, "%zu of the grid's points were scored on fits that had not converged", unfinished);
    for (size_t a = 0; a < search->axis_count; a++)
        if (is_at_edge(&search->axes[a], search->best->values[a]))
            km_note(ctx, "the best %s, %g, is at the edge of the grid", search->axes[a].name, search->best->values[a]);
}

km_status km_search_grid(km_search *search, km_choice *choice)
{
    int place[KM_MAX_AXES] = {0};
    search->is_grid = true;
    km_search_until(search, KM_SHARE_FOR_SEARCH);
    KM_TRY(km_place_grid(search));
    do {
        double values[KM_MAX_AXES] = {0};
        for (size_t a = 0; a < search->axis_count; a++)
            values[a] = search->axes[a].values[place[a]];
        KM_TRY(km_propose_values(search, values, NULL));
    } while (km_next_place(search, place));
    search->validation.fits_planned = search->count * search->folds.count;
    KM_TRY(km_search_run(search, 0));
    KM_TRY(km_choose_best(search, choice));
    tell_of_outcome(search);
    return KM_OK;
}
