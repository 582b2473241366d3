/* Cross-validation as the options ask for it, by itself or for a search. */
#ifndef KM_API_VALIDATION_H
#define KM_API_VALIDATION_H

#include "api/training.h"
#include "io/output.h"
#include "io/report.h"
#include "select/search.h"

/* Sets out the folds and the metric, for the training's own operator. */
km_status km_cv_run_start(km_arena *arena, const km_training *training, km_cv_run *cv);
/* The report's "cv" object for a candidate that has done every fold. */
json_t *km_describe_validation(const km_training *training, const km_cv_run *cv, const km_candidate *candidate);
/* Writes and commits the file of --cv-predictions, if `output` is not NULL. */
km_status km_write_held_out(const km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                            km_output *output);

/* tune_axes.c. The axes of --grid are read before the kernel is bound, since they say which of its parameters are open.
 */
km_status km_read_grid(km_context *ctx, const km_settings *settings, km_search_state *search,
                       km_hyperparameters *hyperparameters);
/* Finds what the grid's names stand for, or with no grid chooses axes from the data. */
km_status km_place_axes(const km_training *training, km_search_state *search);

/* tune.c. Starts a training, and leaves it at the best parameters. `account` gets "best" and "cv". */
km_status km_tune(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data, const km_options *options,
                  km_training *training, km_report *account);

#endif
