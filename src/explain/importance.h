/* Permutation importance (Breiman 2001): how much worse a model scores once a column is shuffled among the rows. */
#ifndef KM_EXPLAIN_IMPORTANCE_H
#define KM_EXPLAIN_IMPORTANCE_H

#include "explain/update.h"
#include "points/targets.h"
#include "validate/score.h"

enum { KM_SHUFFLES = 5 }; /* of each column */

typedef struct {
    uint32_t column;             /* as in swap.h */
    double mean, standard_error; /* of the loss added, over the shuffles */
} km_column_importance;

typedef struct {
    const km_evaluator *evaluator;
    const km_updater *updater;
    const km_points *points;
    const km_targets *targets; /* none is missing */
    km_criterion criterion;
    uint64_t seed;
    uint32_t positive; /* as in km_score */
} km_importance_task;

/* Fills in the rest for each given `column`, and sorts them, the most important first. *score is that of the points as
 * they are; it is an error if that is not defined. */
km_status km_rank_columns(const km_importance_task *task, km_column_importance *columns, size_t count, double *score);

#endif
