/* Wide, dense points as small integers, whose products are two or four times as quick as floats'. They stand in for the
 * floats of a Gaussian measure, so the results are still in single precision, with an error that is estimated as any
 * other. A point is rounded once, so the matrix is exactly that of slightly different points. */
#ifndef KM_GRAM_CPU_INTEGERS_H
#define KM_GRAM_CPU_INTEGERS_H

#include "gram/cpu/simd/simd.h"

/* Bytes count steps from an origin, which suits pixels and counts exactly. Shorts count from the centre, in a step for
 * each point that makes its squared norm just fit 31 bits. */
typedef struct {
    km_storage storage;
    double origin, step; /* of bytes */
} km_lattice;

/* The 32-bit words of one point. */
size_t km_stored_width(km_storage storage, size_t features);
/* The quickest that this CPU has and that suits a sample of the points. */
km_lattice km_choose_lattice(const km_matrix *points, km_row_buffer buffer, size_t features);

typedef struct {
    double squared_norm; /* of the rounded point */
    double rounding;     /* the root mean square of what its coordinates lost */
} km_rounded_point;

/* Writes a point, as km_left has it. Every result is for coordinates times `factor`. */
km_rounded_point km_round_point(km_lattice lattice, const double *point, const double *centre, size_t features,
                                double factor, void *out);

#endif
