/* The few hundred variables that one outer step of SMO optimises together. Part of smo.c. */
#ifndef KM_SOLVE_QP_WORKING_SET_H
#define KM_SOLVE_QP_WORKING_SET_H

#include "gram/working_block.h"
#include "solve/qp/active.h"

typedef struct {
    double score;
    uint32_t slot;
} km_violator;

typedef struct {
    km_active *active;
    size_t capacity, count;
    uint32_t *variables; /* the newest first */
    bool *member;        /* for each variable */
    /* From the last scan: each index set's best score, and the largest violation. */
    double tops[KM_MAX_INDEX_SETS], gap;
    size_t candidate_count;
    km_violator *candidates[KM_MAX_INDEX_SETS];
    km_working_block *block;
    bool widest;
    double credit; /* multiply-adds spent on subproblems that hit their step limit; the budget for km_polish */
} km_working_set;

/* The set's capacity suits the problem's size, or with `widest` is the largest possible. */
km_status km_working_set_start(km_arena *arena, km_active *active, bool widest, km_working_set *set);
/* Scores the active points, in one pass for each index set. */
km_status km_working_set_scan(km_working_set *set);
/* Chooses the set from the last scan, and improves it until it violates by less than `aim` or by a tenth of the gap.
 * Adds to *steps, by `most_steps` at most. *moved is false if no variable changed. */
km_status km_working_set_improve(km_working_set *set, double aim, size_t most_steps, size_t *steps, bool *moved);

#endif
