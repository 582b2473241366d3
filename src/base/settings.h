/* Checked option values, for the layers below the option table (api/option_table.c), which documents and fills them.
 * A number with no value is NaN, and text with none is NULL. */
#ifndef KM_BASE_SETTINGS_H
#define KM_BASE_SETTINGS_H

#include <stdbool.h>

typedef struct {
    const char *format, *separator, *decimal, *encoding;
    double skip;
    bool header, no_header;

    const char *target, *ignore, *categorical, *weight, *scale, *missing;

    const char *kernel;
    double kernel_type, gamma, degree, coef0;

    const char *method, *class_weight, *label_weight, *model_format, *solver;
    double svm_type, cost, nu, epsilon, lambda, rate, epochs, shrinking, cache_size, libsvm_probability;
    double noise, components, clusters, neighbors;
    bool average, probability, stochastic, classify, no_intercept;
    double tolerance, max_iterations, max_time, seed, digits;

    const char *cv, *metric, *group, *cv_predictions, *grid, *scores;
    bool tune;
    double libsvm_cv;

    const char *decision, *on_error, *keep;
    bool json, std;

    const char *output, *output_format, *domain, *repair;
    bool center, features;
    double dim;

    const char *x, *y, *y_kernel, *bounds;
    double permutations, count;
    bool maximize;
} km_settings;

#endif
