/* The leading eigenpairs of the centred Gram matrix H K H, where H takes the mean off. */
#ifndef KM_SOLVE_EIGENPAIRS_H
#define KM_SOLVE_EIGENPAIRS_H

#include "gram/symmetric.h"
#include "solve/limits.h"

typedef struct {
    size_t count;    /* wanted: fewer than the points */
    double *values;  /* falling */
    double *vectors; /* `count` rows, each of unit length */
    double residual; /* the largest |H K H v - value v|, over the largest |value| */
    km_ending ending;
} km_eigenpairs;

km_status km_leading_eigenpairs(const km_symmetric *matrix, km_limits limits, km_eigenpairs *pairs);

#endif
