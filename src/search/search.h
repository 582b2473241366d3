/* The one search. A strategy proposes candidates; the search validates them, scores them, and keeps the best. */
#ifndef KM_SEARCH_SEARCH_H
#define KM_SEARCH_SEARCH_H

#include "search/problem.h"
#include "validate/validate.h"

/* A candidate, where it lies on the search's axes, and how it did. */
typedef struct {
    km_candidate candidate;
    double values[KM_MAX_AXES]; /* NaN on an axis that its method lacks */
    int place[KM_MAX_AXES];     /* in steps from a climb's start */
    km_arena arena;             /* has its held-out predictions, until it can no longer win */
    size_t scored_folds;
    double score; /* over those folds; NaN if a fit was impossible */
    double merit; /* what it is chosen by; higher is better */
    double loss; /* breaks ties: the log loss that calibration leaves, beside that the squared error, or else the margin
                    loss */
    double skill;
} km_trial;

/* Of a trial of values, or of one that is calibrated. */
static inline double *km_trial_outputs(const km_trial *trial)
{
    return trial->candidate.outputs ? trial->candidate.outputs : trial->candidate.held_out.numbers;
}

/* It must not move. */
typedef struct {
    km_arena *arena;
    const km_problem *problem;
    km_validation validation;
    km_folds folds; /* of the trials that are added from now on */
    size_t axis_count;
    km_axis axes[KM_MAX_AXES];
    bool is_grid;    /* ties go straight to the smoother model */
    bool calibrates; /* a classifier's held-out outputs give it probabilities; by default, their loss chooses */
    bool keeps_all;  /* even a trial that has lost keeps its held-out predictions */
    size_t count;
    km_trial **trials;
    km_trial *best; /* of those that did every fold on the largest sample; NULL if none did */
    size_t completed;
    double leading; /* the best score so far, for progress */
} km_search;

/* `folds` is NULL if nothing is to be held out. */
void km_search_start(km_arena *arena, const km_problem *problem, const km_folds *folds, km_search *search);
/* Adds a trial of the recipe, which may differ `in_folds`. `values` and `place` may be NULL. */
km_status km_propose(km_search *search, km_recipe recipe, const km_recipe *in_folds, const double *values,
                     const int *place);
/* Adds and scores a trial whose outputs for the held-out rows are known. */
km_status km_propose_outputs(km_search *search, km_recipe recipe, const double *outputs, km_trial **trial);
/* As km_propose, for the problem's starting recipe, with the values set on the axes. */
km_status km_propose_values(km_search *search, const double *values, const int *place);
/* Validates the trials from `first` on, up to `last_fold`, but not those whose merit so far is below `bar`. */
km_status km_search_advance(km_search *search, size_t first, size_t last_fold, double bar);
/* Scores a trial on its first folds. */
km_status km_score_trial(const km_search *search, km_trial *trial, size_t folds);
/* An error, with the reason, unless there is a best. */
km_status km_require_best(const km_search *search);
/* Validates the best again, and keeps its decisions and probabilities, which would be too much for every trial. */
km_status km_repeat_in_detail(km_search *search);

static inline km_status km_search_run(km_search *search, size_t first)
{
    return km_search_advance(search, first, search->folds.count, -INFINITY);
}

/* Makes it stop, with what it has, once that share of the budget has gone, or if the callback cancels. */
static inline void km_search_until(km_search *search, double share)
{
    search->validation.stops_early = true;
    search->validation.task.budget = km_budget_share(search->problem->task.budget, share);
}

/* An SVM that needs more steps than this is no contender. */
static inline size_t km_search_steps(size_t rows)
{
    return 100000 + 200 * rows;
}

typedef struct {
    km_recipe recipe;
    double weight;
} km_chosen_member;

/* What a strategy gives. */
typedef struct {
    size_t count;
    km_chosen_member *members;
    const km_examples *examples; /* those of the problem, less any columns that no member needs */
    km_trial *validated;         /* NULL, or the trial whose held-out predictions stand for the model's */
    km_trial *nested;            /* NULL, or one that does so without the luck of having been chosen */
    const km_search *inner;      /* NULL, or a search within each fold, as it went on all the rows */
    const km_search *by_target;  /* NULL, or each target's own search */
    size_t tuned_count;
    km_fact *tuned;                          /* the parameters that were chosen */
    const struct km_learned_kernel *learned; /* NULL unless the kernel was */
    const struct km_edges *edges;            /* NULL unless they have been studied */
    km_trial *unconstrained;                 /* NULL, or as `validated` would be if no column had a direction */
    double error_ratio;                      /* of the last fit's errors to the held-out ones */
    bool follows_trends;                     /* a member carries on those that the edges support */
    bool skilful;                            /* it does clearly better than chance */
} km_choice;

/* The trial whose score is reported; NULL if there is none. */
static inline km_trial *km_scored_trial(const km_choice *choice)
{
    return choice->nested ? choice->nested : choice->validated;
}

/* These mark the arena if memory runs out. A member moves ahead of lighter ones, but a finished one stays behind those
 * that are still to be fitted. */
void km_choose_member(km_arena *arena, km_recipe recipe, double weight, km_choice *choice);
void km_note_tuned(km_arena *arena, const char *name, double value, km_choice *choice);
/* Chooses the search's best, with its values on the axes. */
km_status km_choose_best(km_search *search, km_choice *choice);

typedef km_status km_strategy(km_search *search, km_choice *choice);

/* as_given.c, grid.c, climb.c and likelihood.c */
km_strategy km_fit_as_given, km_search_grid, km_climb, km_maximise_likelihood;
/* each_target.c. Chooses a member for each of the problem's `by_target`, in order, by a strategy that gives one. */
km_status km_choose_for_each_target(km_search *search, km_strategy *strategy, km_choice *choice);
/* nested.c. Sets choice->nested, if the rows are few, for a strategy that has made the choice. */
km_status km_nest(const km_search *search, km_strategy *strategy, km_choice *choice);

#endif
