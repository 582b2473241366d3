/* Free text beside the learned kernel. To that kernel, what the text explains is noise, which its ridge measures. So a
 * text's kernel is added in multiples of the ridge, and the ridge shrinks as it grows. */
#include "auto/object_kernels.h"
#include "auto/recipes.h"

#include <float.h>

static const struct {
    double weight, ridge_share;
} strengths[] = {{2, 0.5}, {0.5, 1}, {4, 0.15}};

enum { KERNELS_TRIED = 3 }; /* of a column's list */

typedef struct {
    const km_problem *problem;
    km_folds folds;
    const km_learned_kernel *kernels;
    km_rung rung;
    km_text_terms *text;
    double best; /* the merit of the terms as they stand */
} text_search;

/* Classes are judged by their log loss, which is steadier than a count of rows. */
static km_status measure(const text_search *terms, double *merit)
{
    KM_SCRATCH(scratch);
    km_search search;
    km_recipe *recipes = NULL;
    km_search_start(&scratch, terms->problem, &terms->folds, &search);
    search.calibrates = true;
    KM_TRY(km_learned_recipes(&scratch, terms->problem, terms->problem->examples, terms->kernels, terms->folds.count,
                              terms->text, &recipes));
    KM_TRY(km_propose_rung(&search, terms->kernels, recipes, terms->text, terms->rung));
    KM_TRY(km_search_run(&search, 0));
    *merit = !search.best                                    ? -DBL_MAX
             : km_are_discrete(terms->problem->task.targets) ? -search.best->loss
                                                             : search.best->merit;
    return KM_OK;
}

/* Keeps the term if the held-out rows prefer it to the best so far. */
static km_status try_term(text_search *terms, km_text_term *term, const char *source, size_t strength)
{
    const double least_gain = 0.01; /* which a column must bring, as the model then needs it */
    const km_text_term before = *term;
    const double ridge_share = terms->text->ridge_share;
    double merit = 0;
    *term = (km_text_term){source, strengths[strength].weight};
    terms->text->ridge_share = strengths[strength].ridge_share;
    KM_TRY(measure(terms, &merit));
    if (merit > terms->best + (before.source ? 0 : least_gain * fabs(terms->best))) {
        terms->best = merit;
    } else {
        *term = before;
        terms->text->ridge_share = ridge_share;
    }
    return KM_OK;
}

/* The trials are many, so a large table's first fold trains on only a sample. */
static km_folds sample_folds(km_arena *arena, const km_task *task, const km_folds *folds)
{
    enum { MOST_ROWS = 3000, FEWEST_OF_A_CLASS = 5 };
    const double share = fmin((double)MOST_ROWS / (double)(task->count - folds->starts[1]), 1);
    const km_selection sample = km_sample_rows(arena, task, share, FEWEST_OF_A_CLASS);
    km_selection kept = {0, km_alloc_raw(arena, task->count, sizeof(uint32_t))};
    for (uint32_t row = 0, next = 0; row < task->count && !arena->failed; row++) {
        const bool sampled = next < sample.count && sample.rows[next] == row;
        next += sampled;
        if (sampled || folds->fold_of[row] == 0)
            kept.rows[kept.count++] = row;
    }
    return km_folds_on(arena, folds, kept);
}

static bool has_time(const km_task *task)
{
    return !km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_RIVALS), task->ranks);
}

km_status km_choose_text_terms(const km_search *search, const km_learned_kernel *kernels, km_rung rung,
                               km_text_terms *text)
{
    const km_problem *problem = search->problem;
    const km_task *task = &problem->task;
    const size_t count = task->schema->objects;
    if (!count)
        return KM_OK;
    const km_kernel_list *lists = km_list_object_kernels(search->arena, problem->examples);
    text_search terms = {problem, sample_folds(search->arena, task, &search->folds), kernels, rung, text};
    text->terms = km_alloc(search->arena, text->count = count, sizeof *text->terms);
    KM_TRY(km_arena_check(task->ctx, search->arena));
    KM_TRY(measure(&terms, &terms.best));
    for (size_t c = 0; c < count; c++) {
        km_text_term *term = &text->terms[c];
        for (size_t k = 0; k < km_min(lists[c].count, KERNELS_TRIED); k++)
            if (!k || has_time(task))
                KM_TRY(try_term(&terms, term, lists[c].sources[k], 0));
        for (size_t s = 1; s < KM_COUNT(strengths); s++)
            if (has_time(task))
                KM_TRY(try_term(&terms, term, term->source ? term->source : lists[c].sources[0], s));
        km_note(task->ctx,
                term->source ? "column \"%.60s\" is used as free text (--ignore leaves it out)"
                             : "column \"%.60s\" is left out: its text does not help on the held-out rows",
                lists[c].column->name);
    }
    return KM_OK;
}
