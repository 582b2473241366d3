/* Wide, dense points as small integers, whose products are two or four times as quick as floats'. They stand in for the
 * floats of a Gaussian measure, so the results are still in single precision, with an error that is estimated as any
 * other. A point is rounded once, so the matrix is exactly that of slightly different points. */
#ifndef KM_GRAM_CPU_INTEGERS_H
#define KM_GRAM_CPU_INTEGERS_H

#include "gram/cpu/simd/simd.h"

/* The quickest that this CPU has and that suits a sample of the points. */
km_lattice km_choose_lattice(const km_matrix *points, km_row_buffer buffer, size_t features);

#endif
