/* A kernel in MPFR's arithmetic, by a plain walk of its tree: slow, and independent of the compiled loops. */
#ifndef KM_KERNEL_PRECISE_H
#define KM_KERNEL_PRECISE_H

#include "kernel/expression.h"
#include "points/points.h"

#include <mpfr.h>

typedef struct {
    uint32_t x, z;           /* the two points */
    double value, remainder; /* the double nearest to K(x, z), and what that leaves over */
} km_precise;

/* Fills in each entry's value and remainder. `node` is any part of a bound expression. */
km_status km_precise_entries(km_context *ctx, const km_node *node, const km_points *points, km_precise *entries,
                             size_t count);

/* km_operate in MPFR, correctly rounded. `b` is not read by a function of one number. */
void km_operate_precisely(km_op op, mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding);

#endif
