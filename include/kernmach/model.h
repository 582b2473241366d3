/* Fitting, saving and applying models. A model does not change, so threads may share one. */
#ifndef KERNMACH_MODEL_H
#define KERNMACH_MODEL_H

#include <kernmach/data.h>
#include <kernmach/output.h>
#include <kernmach/report.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The model keeps no pointer to the data or the options. What they do not give is chosen, as by kfit, unless "no-tune"
 * is set; the callback can end such a search alone, by cancelling once. The options "scores" and "cv-predictions" name
 * files to write. */
km_status km_fit(km_context *ctx, const km_data *data, const km_options *options, km_model **model);

/* The same in two steps, from a file. With "nystrom" or "fourier" and no search or held-out rows asked for, one that
 * is large beside the memory budget is never held whole, and passes through temporary files. The options must
 * outlive the source. */
typedef struct km_source km_source;
km_status km_source_open(km_context *ctx, const char *path, const km_options *options, km_source **source);
km_status km_fit_source(km_context *ctx, const km_source *source, km_model **model);
/* Whether that fit is a search, which a cancelling callback ends with the best model so far. */
bool km_source_searches(km_context *ctx, const km_source *source);
void km_source_free(km_source *source);

/* Scores the same fit on the folds that the option "cv" sets, 5 by default. */
km_status km_cross_validate(km_context *ctx, const km_data *data, const km_options *options, km_report **report);
void km_model_free(km_model *model);

/* Writes the format that the option "model-format" names. The caller commits the output. */
km_status km_model_save(km_context *ctx, const km_model *model, const km_options *options, km_output *output);
/* Writes an ONNX graph, as kmodel(1) does. If ONNX cannot hold the model, it writes nothing and returns KM_EOPTION.
 * The mode of a loaded model's file limits the output's, as a data file's does. */
km_status km_model_save_onnx(km_context *ctx, const km_model *model, km_output *output);
/* Reads kernmach's format or libsvm's. */
km_status km_model_load(km_context *ctx, const char *path, km_model **model);
km_status km_model_from_bytes(km_context *ctx, const void *bytes, size_t size, km_model **model);
/* Whether a file starts as a model of either format does. */
km_status km_is_model(km_context *ctx, const char *path, bool *is_model);

/* The summary that kmodel(1) prints. */
km_status km_model_report(km_context *ctx, const km_model *model, km_report **report);

typedef enum { KM_COEFFICIENTS, KM_POINTS, KM_WEIGHTS } km_model_part;

/* Writes one part as kmodel(1) does. */
km_status km_model_write_part(km_context *ctx, const km_model *model, km_model_part part, const km_options *options,
                              km_output *output);

typedef struct km_predictor km_predictor;

/* For rows with the columns of `heading`, which may be the data itself. The context, the model and the options must
 * outlive the predictor. Its calls return KM_EDATA for data that has another number of columns, that is sparse where
 * the heading was a table or the reverse, or whose header puts one of the model's features elsewhere. */
km_status km_predictor_create(km_context *ctx, const km_model *model, const km_data *heading, const km_options *options,
                              km_predictor **predictor);
void km_predictor_free(km_predictor *predictor);
/* Predicts the rows, replacing the last results, and adds them to the score. After a bad row's error, the rows
 * before it are still predicted. */
km_status km_predict(km_predictor *predictor, const km_data *data);

/* Frees the last results, and forgets the score and the odd rows so far. That costs far less than a new predictor,
 * so a server should keep one for each thread, and restart it between requests. */
void km_predictor_restart(km_predictor *predictor);

/* The last call's results. A row's numbers are its predicted values and any deviations, bounds, quantiles and draws;
 * or the decisions and probabilities asked for, and with the option "interval" a 1 or 0 for whether each class is in
 * the row's set. Functions are drawn for the rows of one call together. */
size_t km_predicted_rows(const km_predictor *predictor);
/* NULL for a model of values, past the last row, or for a bad row that the option "on-error" let pass. */
const char *km_predicted_class(const km_predictor *predictor, size_t row);
/* Its position among km_model_classes, or for inliers 1 and for outliers 0. SIZE_MAX where the class is NULL. */
size_t km_predicted_class_index(const km_predictor *predictor, size_t row);
/* NaN past the last column, or for such a row. */
double km_predicted_number(const km_predictor *predictor, size_t row, size_t column);
/* With the option "terms", how many of a row's numbers are the bias, the terms and their deviations. They come last,
 * from the column `first` on, and have kpredict's `names`. Either may be NULL. */
size_t km_predictor_terms(const km_predictor *predictor, size_t *first, const char *const **names);

typedef enum { KM_USE_NONE, KM_USE_NUMBER, KM_USE_CATEGORY, KM_USE_OBJECT } km_use;

/* What the model takes a column of the heading for. An object is a string, a graph or a precomputed kernel value. */
km_use km_predictor_use(const km_predictor *predictor, size_t column);

typedef enum { KM_UNDATED, KM_DATES, KM_TIMES_OF_DAY } km_dating;

/* Whether a column of KM_USE_NUMBER holds dates. Their numbers are years, 1970 + seconds since then / 31556952, and a
 * time of day counts as on 1970-01-01. */
km_dating km_predictor_dating(const km_predictor *predictor, size_t column);
/* The column that holds a target, counted from 0 among the model's; false if the heading lacks it. */
bool km_predictor_target(const km_predictor *predictor, size_t target, size_t *column);
/* Sets a flag for each row that is a stored point of the model. None is set unless `data` has every such point, as the
 * training data does, and no objects. The rows must have been predicted without error. */
km_status km_predictor_find_stored(const km_predictor *predictor, const km_data *data, bool *stored);

/* These write as kpredict(1) does: any header, and then the results for the `data` last predicted. With the option
 * "keep", data that has fewer rows than that is refused. */
km_status km_predictor_write_header(const km_predictor *predictor, const km_data *heading, km_output *output);
km_status km_predictor_write(const km_predictor *predictor, const km_data *data, km_output *output);
/* Scores all rows so far, and warns of what was odd in them. */
km_status km_predictor_report(const km_predictor *predictor, km_report **report);
/* Writes each class's part of that score, as kpredict --report does. */
km_status km_predictor_write_classes(const km_predictor *predictor, km_output *output);

/* Explanations, as kpredict(1) and kplot(1) define them, with the keys of their reports.
 * A column is one of the heading's, from 0, or an index of sparse data. */

/* With the option "explain", the parts that add up to a row's value for one of the model's targets, or with `target`
 * 0 to its log-odds or decision. NaN without the option, for a bad row, or past the last row or target. A column
 * that the model does not read gives 0. The option "row" explains only that row of each call, counted from 1, and
 * "top" makes km_predictor_write list reasons. */
double km_predicted_baseline(const km_predictor *predictor, size_t row, size_t target);
double km_predicted_contribution(const km_predictor *predictor, size_t row, size_t target, size_t column);
/* Gives up to `most` of those contributions, with their columns, from the largest in size, and returns how many. It
 * leaves out any that is 0, or goes against the option "direction". *rest is the sum of those not given. */
size_t km_predicted_reasons(const km_predictor *predictor, size_t row, size_t target, size_t most, size_t *columns,
                            double *contributions, double *rest);
/* What the parts add up to: "value", "log-odds" or "decision". */
const char *km_explained_scale(const km_predictor *predictor);
/* The class that a positive contribution favours; NULL for values, labels, or a row that was not explained. */
const char *km_explained_class(const km_predictor *predictor, size_t row);
/* The loss that shuffling each column of `data` adds, by the options "metric" and "seed". The data needs the target. */
km_status km_importance(km_predictor *predictor, const km_data *data, km_report **report);
/* Writes that report as kpredict(1) does. */
km_status km_importance_write(const km_predictor *predictor, const km_report *report, km_output *output);
/* The mean prediction for `data`, with a number or a category set to each of some values in turn. Like
 * km_importance, it leaves the predictor's results and score as they were. */
km_status km_effect(km_predictor *predictor, const km_data *data, size_t column, km_report **report);

#ifdef __cplusplus
}
#endif

#endif
