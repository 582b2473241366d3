/* The quantiles and ranks of a column, from a sample of its values in bounded memory. */
#ifndef KM_TABLE_ENCODE_QUANTILES_H
#define KM_TABLE_ENCODE_QUANTILES_H

#include "base/text.h"
#include "columns/schema.h"
#include "io/input.h"

/* The values whose priority is below 2^-halvings, for the fewest halvings that keep them within a capacity. That does
 * not depend on the order of the values, so a file has one sample however it is cut into pieces. It starts as {0}. */
typedef struct {
    size_t count, halvings;
    struct km_drawn_value *items;
} km_value_sample;

/* The capacity of each sample, where there are that many. */
size_t km_value_sample_capacity(size_t columns);
/* These mark the arena if memory runs out. A priority is uniform in [0, 1). */
void km_value_sample_add(km_arena *arena, km_value_sample *sample, size_t capacity, double value, double priority);
void km_value_sample_pack(km_buffer *bytes, const km_value_sample *sample);
/* Unpacks a sample of other rows, and adds it. */
void km_value_sample_merge(km_arena *arena, km_value_sample *sample, size_t capacity, km_span *bytes);

typedef struct {
    double value, weight;
} km_weighted_value;

/* Distinct rising values, and how many cells have each. */
typedef struct {
    size_t count;
    double total;
    km_weighted_value *items;
} km_distribution;

/* Of `cells` cells that the sample stands for, and of some more that are 0. Marks the arena if memory runs out. */
km_distribution km_distribution_of(km_arena *arena, const km_value_sample *sample, size_t cells, size_t zeros);
/* Interpolates between the two nearest cells, as NumPy's percentile does. 0 if there is no cell. */
double km_quantile(const km_distribution *values, double share);
/* The median and the interquartile range. Where that is 0, the scale is the median distance of the other cells. */
km_scaling km_robust_scaling(km_arena *scratch, const km_distribution *values);
/* Fills table `nth`, which must follow the last that was filled. With `keeps_zero`, a 0 that most cells have stays 0.
 */
void km_add_rank_table(km_arena *arena, const km_distribution *values, bool keeps_zero, size_t nth,
                       km_rank_tables *ranks);

#endif
