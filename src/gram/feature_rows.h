/* Products with the matrix F of some points' explicit features, for a kernel whose feature map is short. The rows are
 * summed in parts that follow from the sizes alone, so no result depends on the threads. */
#ifndef KM_GRAM_FEATURE_ROWS_H
#define KM_GRAM_FEATURE_ROWS_H

#include "gram/gram.h"

typedef struct {
    km_context *ctx;
    km_matrix matrix;
    size_t features; /* any later column of the matrix is left out */
    const uint32_t *rows;
    size_t count;
    const float *rounded; /* NULL, or the dense matrix again, in which only the listed rows are set */
} km_feature_rows;

/* For an operator that has km_gram_factor. */
km_feature_rows km_subset_features(km_subset on);
/* Of the right points of any operator. There are no features unless its kernel has a map. */
km_status km_right_features(km_arena *arena, const km_gram *gram, const uint32_t *ids, size_t count,
                            km_feature_rows *on);
/* Lists the few left points that are enough to give a factored operator's features their meaning and order, and counts
 * them. Only a kernel that counts needs any. `points` has room for all. */
size_t km_list_vocabulary_points(const km_gram *gram, uint32_t *points);
/* Copies a caller's sparse rows, which are slow to read many times. Marks the arena if memory runs out. */
void km_hold_features(km_arena *arena, km_feature_rows *on);
/* Where short sparse rows differ in length, copies them in order of that, so that the ends of their loops are
 * predicted. Returns the places that they had in the list, or NULL if they are left. Marks the arena if memory runs
 * out. */
const uint32_t *km_sort_short_rows(km_arena *arena, km_feature_rows *on);
/* Gives dense rows that do not lie in single precision a copy that does, if it fits the budget. */
km_status km_round_features(km_arena *arena, km_feature_rows *on, size_t budget);

/* Roughly the nanoseconds on one thread of a product with so many columns, and of km_feature_gram. */
double km_feature_product_cost(const km_feature_rows *on, size_t width, km_precision precision);
double km_feature_gram_cost(const km_feature_rows *on, km_precision precision);

enum { KM_FEATURE_BATCH = 192 };

/* Changes the values of `count` rows, up to KM_FEATURE_BATCH, whose places in the list start at `first`. It may add to
 * the totals. `work` has room for as many values again. */
typedef struct {
    size_t first, count;
    double *values, *totals, *work;
} km_feature_batch;

typedef void km_feature_rule(const void *argument, km_feature_batch batch);

/* out = [F 1]' rule([F 1] in), with `width` values for each row. `in` and `out` have a row for each feature, and then
 * one for the constant. */
typedef struct {
    size_t width;
    const double *in; /* NULL for values of 0 */
    km_feature_rule *rule;
    const void *argument;
    double *out; /* may be NULL */
    km_precision precision;
    size_t total_count;
    double *totals;
    const double *bias; /* NULL, or the last row of `in`, if that lies apart */
} km_feature_sweep;

km_status km_sweep_features(const km_feature_rows *on, km_feature_sweep sweep);
/* Sets the upper triangle of F'WF, for a weight of each row that is not negative. Rows of weight 0 cost nothing. */
km_status km_feature_gram(const km_feature_rows *on, km_precision precision, const double *weights, double *upper);
/* The weighted sum of each feature, and after those the weighted sum of each one's square. */
km_status km_feature_moments(const km_feature_rows *on, const double *weights, double *moments);

#endif
