/* What a supervised method is to predict for each point. */
#ifndef KM_POINTS_TARGETS_H
#define KM_POINTS_TARGETS_H

#include "base/dictionary.h"

enum { KM_MAX_CLASSES = 1000 };

typedef struct {
    size_t class_count; /* 0 where the targets are values */
    uint32_t *classes;  /* KM_NONE for a label that is missing or not known */
    size_t columns;
    double *values;  /* points x columns; NaN where there is no number */
    double *weights; /* NULL if all are 1 */
    /* The values are 1 for each label that a point has, and -1 for the rest. Its class is 0, or KM_NONE if it has a
     * label that is not known. */
    bool multilabel;
    const double *offsets; /* NULL, or for two classes the log-odds that a network adds to its own */
    double copies;         /* 0, or if copies share one row's weight, the rows for each that is distinct */
    /* NULL, or the values' known standard deviations: for each point, one that its targets share or one for each. */
    double *errors;
    size_t error_columns;
} km_targets;

/* Whether it can be a standard deviation, whose square must be finite too. */
static inline bool km_is_error(double error)
{
    return error >= 0 && error <= 1e150;
}

/* The mean weight of a distinct row among these. */
static inline double km_mean_weight(const km_targets *targets, const uint32_t *rows, size_t count)
{
    double mean = !targets->weights;
    for (size_t i = 0; targets->weights && i < count; i++)
        mean += targets->weights[rows[i]] / (double)count;
    return targets->copies > 0 ? mean * targets->copies : mean;
}

/* Whether the targets are classes or labels. */
static inline bool km_are_discrete(const km_targets *targets)
{
    return targets->class_count || targets->multilabel;
}

/* For scoring. Where training had no classes, 1 or no label at all is an inlier (class 1), and -1 an outlier (class 0).
 */
static inline uint32_t km_actual_class(const km_targets *targets, size_t point)
{
    const double label = targets->columns ? targets->values[point * targets->columns] : 1;
    return targets->class_count ? targets->classes[point] : label == 1 ? 1 : label == -1 ? 0 : KM_NONE;
}

#endif
