/* Predicts swaps of one column by updating their rows' predictions.
 *
 * A column changes a few terms of each dot product, distance or first layer. So those are found once for a row, and a
 * swap then costs the same however many other columns there are. */
#ifndef KM_EXPLAIN_UPDATE_H
#define KM_EXPLAIN_UPDATE_H

#include "explain/head.h"
#include "explain/swap.h"

typedef struct {
    km_model model; /* as km_isolate_member makes it */
    km_evaluator evaluator;
    km_heads heads;
    bool by_measures;    /* with neither this nor heads, each swap is predicted afresh */
    km_matrix *embedded; /* for each measure that has a layer, the stored points */
} km_updated_member;

typedef struct {
    const km_evaluator *evaluator;
    km_updated_member *members;
    double cost;         /* of a swap, as km_evaluator_cost */
    size_t most_columns; /* for one call, in bounded memory */
} km_updater;

km_status km_updater_start(km_arena *arena, const km_evaluator *evaluator, km_updater *updater);
/* As km_evaluate_swaps, with `points` as the donors too. Each swap has one column, which lies in `columns`. */
km_status km_update_swaps(const km_updater *updater, const km_points *points, km_selection columns,
                          const km_swap *swaps, size_t count, km_predictions wanted);

#endif
