/* Tests of whether one column has the same distribution in two samples. They need no permutations, so their p-values
 * can be small enough to survive a correction for many columns. */
#ifndef KM_STATS_MARGINAL_H
#define KM_STATS_MARGINAL_H

#include "base/arena.h"

typedef enum {
    KM_DIFFERS_IN_LOCATION,
    KM_DIFFERS_IN_SPREAD,
    KM_DIFFERS_IN_SHAPE,
    KM_DIFFERS_IN_CATEGORY,
    KM_DIFFERS_IN_MISSING,
    KM_DIFFERENCES
} km_difference;

extern const char *const km_difference_names[KM_DIFFERENCES];

/* A value, or a category's number, and how often each sample has it. */
typedef struct {
    double value; /* first, so that they sort as doubles do */
    size_t counts[2];
} km_value_count;

typedef struct {
    size_t count;
    km_value_count *values;      /* distinct and rising */
    size_t sizes[2], missing[2]; /* the cells with a value, and without */
    bool nominal;
} km_marginal;

typedef struct {
    km_difference difference;                   /* the one with the most evidence */
    double log_p;                               /* corrected for all the tests of this column */
    km_value_count category;                    /* of a nominal column, the one whose shares differ most surely */
    double means[2], medians[2], deviations[2]; /* of numbers; NaN without enough of them */
} km_marginal_test;

/* Sorts `values`, which may repeat, merges the equal ones, and sets `sizes`. `spare` has room for as many. */
void km_marginal_tabulate(km_marginal *column, km_value_count *spare);
/* log k! for k from 0 to n. Marks the arena if memory runs out. */
const double *km_log_factorials(km_arena *arena, size_t n);
/* `log_factorials` reaches the rows of both samples together. */
km_marginal_test km_test_marginal(const km_marginal *column, const double *log_factorials);

#endif
