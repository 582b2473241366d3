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
} km_committee;

/* feature_members.c. The first two give their member its trial. The third follows the weighing. */
km_status km_enter_additive(km_committee *all);
km_status km_enter_networks(km_committee *all);
km_status km_reinforce_networks(km_committee *all);

#endif
