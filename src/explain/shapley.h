/* Shapley values of the columns of a point, against one reference point.
 *
 * The columns change from the reference's to the point's, one at a time. A column's value is the change that it then
 * makes in g, averaged over all the orders. So the values add up to the whole change, a term of one column goes to that
 * column alone, and what columns do only together is shared equally among them. */
#ifndef KM_EXPLAIN_SHAPLEY_H
#define KM_EXPLAIN_SHAPLEY_H

#include "model/evaluator.h"

typedef struct {
    const km_evaluator *evaluator;
    const km_points *reference, *points;
    uint32_t row;
    const double *direction; /* g = sum_o direction[o] output_o */
    double from, to;         /* g at the reference, and at the row */
    size_t count;
    const uint32_t *columns; /* in which the two differ, numbered as in swap.h */
    double other_size; /* the norm of any values that these are to be added to, so that less may be precise enough */
} km_game;

/* Exact for a few columns. For more it draws orders, the same for every row, and takes each forwards and backwards,
 * which is exact unless three columns act together. Where the kernel is undefined, g counts as at the reference. */
km_status km_shapley_values(const km_game *game, double *values);

#endif
