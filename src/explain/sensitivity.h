/* Total-effect indices (Sobol 2001): how much of the variance of a model's outputs involves each column. */
#ifndef KM_EXPLAIN_SENSITIVITY_H
#define KM_EXPLAIN_SENSITIVITY_H

#include "model/evaluator.h"

typedef struct {
    double share;
    uint32_t column; /* as in swap.h */
} km_sensitivity;

/* Gives each listed `column` its share among them, and sorts them, the largest first. The points must be in random
 * order. */
km_status km_rank_sensitivities(const km_evaluator *evaluator, const km_points *points, km_sensitivity *columns,
                                size_t count);

#endif
