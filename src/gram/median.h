#ifndef KM_GRAM_MEDIAN_H
#define KM_GRAM_MEDIAN_H

#include "gram/gram.h"

/* The median distance between two points, among at most `sample` evenly spread ones. Where most pairs coincide, it is
 * that of the rest; 1 if all do. The operator gives dist^2. */
km_status km_median_distance(const km_gram *squared, size_t sample, double *median);

#endif
