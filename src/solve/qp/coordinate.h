/* The dual of smo.h where K = F F', by coordinate descent on w = F'beta (Hsieh, Chang, Lin, Keerthi and Sundararajan
 * 2008). A step moves one variable, at the cost of its point's non-zeros. Each segment's sum is held by an augmented
 * Lagrangian, whose multiplier is the bias, so the problem and the stopping rule are the same. */
#ifndef KM_SOLVE_QP_COORDINATE_H
#define KM_SOLVE_QP_COORDINATE_H

#include "solve/qp/smo.h"

/* The mean width of the bounds over the mean size of the linear terms, which is a classifier's C. */
double km_dual_cost(const km_dual *problem);
/* For a problem of that cost, whose variables need not be set yet. */
bool km_suits_coordinate_descent(const km_dual *problem, double cost);
/* Leaves a feasible beta and its f. *solved is false if SMO would be quicker from there, or the time is up. */
km_status km_descend_coordinates(const km_dual *problem, km_dual_solution *solution, bool *solved);

#endif
