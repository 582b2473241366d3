/* Checked option values, for the layers below the option table (api/option_table.c), which documents and fills them.
 * A number with no value is NaN, and text with none is NULL. */
#ifndef KM_BASE_SETTINGS_H
#define KM_BASE_SETTINGS_H

#include <stdbool.h>

typedef struct {
    const char *format, *separator, *decimal, *encoding;
    const char *target, *ignore, *categorical, *weight, *scale, *missing;
    const char *kernel, *method, *class_weight, *label_weight, *model_format, *solver;
    const char *cv, *metric, *group, *cv_predictions, *grid, *scores;
    const char *decision, *on_error, *keep, *output, *output_format;
    const char *domain, *repair, *x, *y, *y_kernel, *bounds;

    double skip, seed, digits;
    double cost, nu, epsilon, lambda, noise, rate, epochs, components, clusters, neighbors;
    double tolerance, max_iterations, max_time, nystrom, fourier;
    double svm_type, kernel_type, gamma, degree, coef0, shrinking, cache_size, libsvm_probability, libsvm_cv;
    double dim, permutations, count;

    bool header, no_header;
    bool probability, stochastic, average, classify, no_intercept, tune;
    bool json, std, center, features, maximize;
} km_settings;

#endif
