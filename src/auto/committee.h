/* The members of --auto, while they are fitted and weighed. Only this folder includes it. */
#ifndef KM_AUTO_COMMITTEE_H
#define KM_AUTO_COMMITTEE_H

#include "auto/kernel_member.h"

/* The exact fits come first. */
typedef enum { KM_SEAT_LEARNED, KM_SEAT_ROUND, KM_SEAT_ADDITIVE, KM_SEAT_NETWORK, KM_SEATS } km_seat;

extern const char *const km_seat_names[KM_SEATS];

typedef struct {
    km_search *search;
    const km_problem *problem;
    double effort; /* multiplies the networks and the steps */
    atomic_bool stopped;
    bool sits[KM_SEATS];
    km_trial *trials[KM_SEATS]; /* NULL for one that has not predicted the folds */
    double weights[KM_SEATS];
    km_kernel_member kernels[KM_SEAT_ADDITIVE];
    km_member finished[KM_SEATS]; /* of those that stand on features */
    double **additive_outputs;    /* at every point, of each fold's fit and then of the last */
    const km_knots *fine_knots;   /* for each fold that was dealt, and then for all the rows */
    double error_ratio;           /* these two are as in km_choice */
    km_trial *unconstrained;

    /* What all but the additive member learn from. They differ from its own only if columns have directions. */
    const km_examples *free_examples;
    const km_knots *free_knots;
    double **directed_outputs; /* NULL, or the part of additive_outputs that those columns give */
    km_member directed;        /* that part of the last fit */
} km_committee;

/* feature_members.c. The first two give their member its trial. The third follows the weighing. */
km_status km_enter_additive(km_committee *all);
km_status km_enter_networks(km_committee *all);
km_status km_reinforce_networks(km_committee *all);

/* monotone.c. The first fills in the above for a fold's additive member, or the last. The others give NULL if there is
 * no memory. */
km_status km_split_off_directed(km_committee *all, size_t fit, const km_member *additive, km_arena *arena);
const km_examples *km_free_examples(km_arena *arena, const km_examples *all, const double *directed_outputs);
const km_problem *km_unconstrained(km_arena *arena, const km_problem *given);

/* These follow the weighing. shrink.c may give a kernel member landmarks, if they raise the loss by no more than that
 * share. rehearsal.c may lower the error ratio. */
km_status km_shrink_member(km_committee *all, km_seat seat, double allowance);
km_status km_rehearse(km_committee *all);

#endif
