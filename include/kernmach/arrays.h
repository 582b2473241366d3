/* Fitting to a caller's arrays, and predicting into them. Nothing is guessed, scaled, filled in or left out. */
#ifndef KERNMACH_ARRAYS_H
#define KERNMACH_ARRAYS_H

#include <kernmach/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { KM_FLOAT64, KM_FLOAT32 } km_real_type;
typedef enum { KM_INT32, KM_INT64 } km_index_type;

/* A matrix with a row for each point, and any targets, weights, errors and groups, which NULL removes. They are all
 * borrowed: they must outlive the handle, and not change. A value that is not finite is an error, whose message
 * gives its position from 0. */
typedef struct km_arrays km_arrays;

/* Entry (i, j) is `i * row_stride + j * column_stride` bytes from `values`. A stride may be negative, and need not
 * keep the values aligned. */
km_status km_arrays_dense(km_context *ctx, size_t rows, size_t columns, km_real_type type, const void *values,
                          ptrdiff_t row_stride, ptrdiff_t column_stride, km_arrays **arrays);
/* Compressed sparse rows: row i has the entries from starts[i] up to starts[i + 1], whose indices rise, from 0. Both
 * `starts` and `indices` are of `index_type`. */
km_status km_arrays_csr(km_context *ctx, size_t rows, size_t columns, km_real_type type, const void *values,
                        km_index_type index_type, const void *starts, const void *indices, km_arrays **arrays);
/* `width` targets for each row, by rows. A class is any number; a classifier's several targets are labels, 0 or 1. */
km_status km_arrays_set_targets(km_context *ctx, km_arrays *arrays, const double *targets, size_t width);
/* One for each row. A row of weight 0 takes no part. */
km_status km_arrays_set_weights(km_context *ctx, km_arrays *arrays, const double *weights);
/* For gp, the known standard deviation of each row's target. */
km_status km_arrays_set_errors(km_context *ctx, km_arrays *arrays, const double *errors);
/* Cross-validation keeps rows with the same number in one fold. */
void km_arrays_set_groups(km_arrays *arrays, const int64_t *groups);
/* For the model to keep, so that kpredict finds columns by them: a name in UTF-8 for each column, and then for each
 * target. Sparse and precomputed rows still go by index. */
km_status km_arrays_set_names(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count);
/* Likewise for the classes. Each target is then a position among these names, from 0. The classes keep that order. */
km_status km_arrays_set_classes(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count);
/* The same for names that are text even where they look like numbers, and match only as they are spelt. */
km_status km_arrays_set_text_classes(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count);
/* Of all the matrix's entries together, by any weights that are set. scikit-learn's default gamma follows from it. */
km_status km_arrays_variance(km_context *ctx, const km_arrays *arrays, double *variance);
void km_arrays_free(km_arrays *arrays);

/* As km_fit, with the defaults of a table even for sparse rows. The option "method" must be given. The options
 * target, ignore, categorical, weight, group, scale-from and save-scale are refused, and so is any scale but none.
 * krr, lms and knn take the targets as values, unless "classify" is set. A kernel numbers the columns from 1, and
 * for "precomputed" the matrix is the square of kernel values.
 * kpredict applies the saved model to a table of the same columns or, if it was fitted to sparse rows with one
 * target or none, to libsvm's format with indices from 1. */
km_status km_fit_arrays(km_context *ctx, const km_arrays *arrays, const km_options *options, km_model **model);
/* As km_cross_validate, with no search. `held_out` is NULL, or gets each row's held-out predictions, laid out as the
 * targets are, or one for each row if there are none. A row of weight 0 gets NaN. */
km_status km_cross_validate_arrays(km_context *ctx, const km_arrays *arrays, const km_options *options,
                                   double *held_out, km_report **report);

typedef enum {
    KM_PREDICTIONS,         /* the values, or the class's number; 1 for an inlier, and -1 for an outlier */
    KM_CLASS_INDICES,       /* the class's position among km_model_classes; 1 for an inlier, and 0 for an outlier */
    KM_DECISIONS,           /* the model's outputs, as kpredict --decision has them */
    KM_CLASS_SCORES,        /* as --decision=class */
    KM_PROBABILITIES,       /* one for each class, or label */
    KM_STANDARD_DEVIATIONS, /* of a Gaussian process's function */
    KM_P_VALUES,            /* of a model of inliers that was fitted with the option "false-alarm" */
} km_result;

typedef struct km_array_predictor km_array_predictor;

/* For any model whose features are all numbers. The context and the model must outlive it. */
km_status km_array_predictor_create(km_context *ctx, const km_model *model, km_array_predictor **predictor);
void km_array_predictor_free(km_array_predictor *predictor);
/* The numbers that a row has in this result. */
size_t km_result_width(const km_model *model, km_result result);
/* Fills `out` by rows. The arrays, dense or sparse, have a column for each of km_model_features; a model's own
 * scaling is applied. A result that the model cannot give, such as KM_PREDICTIONS for classes that are words, is
 * KM_EOPTION. */
km_status km_predict_arrays(km_array_predictor *predictor, const km_arrays *arrays, km_result result, double *out);
/* Fills `out`, rows x rows, with the posterior covariance of a Gaussian process's function for one target, from 0. */
km_status km_predict_covariance(km_array_predictor *predictor, const km_arrays *arrays, size_t target, double *out);

/* A model's own arrays, which last as long as it does. Each call returns a count, and takes NULL for an array that is
 * not wanted. */
size_t km_model_features(const km_model *model);
/* The classes, in sorted order. The number of one that is a word is NaN. */
size_t km_model_classes(const km_model *model, const double **numbers, const char *const **names);
/* The training row, from 0, of each support vector or other stored point. With "fourier" the points are frequencies,
 * and these are their own numbers. A linear head has none. */
size_t km_model_support(const km_model *model, const uint32_t **rows);
/* Compressed sparse rows, with a row for each stored point and a column for each of the outputs, which are counted.
 * With one output, `values` has an entry for every point. kernmach-model(5) says how they make a prediction. */
size_t km_model_coefficients(const km_model *model, const size_t **starts, const uint32_t **outputs,
                             const double **values);
/* One for each output. */
size_t km_model_biases(const km_model *model, const double **biases);
/* For each pair of classes of an SVM with probabilities, the slope and the offset of the later one's log-odds. */
size_t km_model_sigmoids(const km_model *model, const double **sigmoids);
/* The solver's steps for each pair of classes of an SVM. A model that was loaded has none. */
size_t km_model_iterations(const km_model *model, const size_t **steps);
/* The parameters that a search by cross-validation varied. A model that was loaded has none. */
size_t km_model_search_axes(const km_model *model, const char *const **names);
/* Its candidates: a row of those parameters' values for each, and a score, which is NaN if it could not be fitted.
 * Under "tune", some scores come from a sample of the rows or from only some folds. */
size_t km_model_search_scores(const km_model *model, const double **values, const double **scores);

#ifdef __cplusplus
}
#endif

#endif
