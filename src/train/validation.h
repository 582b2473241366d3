/* Cross-validation as the options ask for it, by itself or for a search. */
#ifndef KM_TRAIN_VALIDATION_H
#define KM_TRAIN_VALIDATION_H

#include "io/output.h"
#include "io/report.h"
#include "select/search.h"
#include "train/training.h"

/* folds.c. Sets out the folds and the metric, for the training's own operator. */
km_status km_cv_run_start(km_arena *arena, const km_training *training, km_cv_run *cv);
/* The same, but for the folds. */
km_status km_cv_run_plan(const km_training *training, km_cv_run *cv);

/* cross_validate.c. Validates the parameters as they stand, and concludes as below. */
km_status km_validate_as_given(km_training *training, km_report *account);

/* verdict.c. For a candidate that has done every fold, puts "cv" in the account, warns of what is amiss, and keeps its
 * boundary and its residuals. */
km_status km_conclude_validation(km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                                 km_report *account);
/* The same under another key, for rows that may be in `groups`. It keeps no boundary. */
km_status km_judge_held_out(km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                            const uint32_t *groups, const char *key, km_report *account);

/* listing.c: the file of --cv-predictions. It is opened before the work; *output stays NULL if none is wanted. */
km_status km_open_held_out(const km_training *training, km_output **output);
km_status km_write_held_out(const km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                            km_output *output);

/* grid.c. The axes of --grid are read before the kernel is bound, since they say which of its parameters are open. */
km_status km_read_grid(km_training *training, const km_options *options);
/* Finds what the grid's names stand for. */
km_status km_place_grid(km_training *training);
/* Finds the option or the hyperparameter that an axis names. */
km_status km_resolve_axis(const km_training *training, km_axis *axis);
/* Whether a hyperparameter is the whole of some parameter that counts, such as a degree. */
bool km_hyperparameter_counts(const km_node *node, size_t hyperparameter);
/* axes.c. With no grid, chooses axes from the method and the data. */
km_status km_choose_axes(km_training *training);

/* tune.c. Leaves the training at the best parameters. `account` gets "best" and "cv". */
km_status km_tune(km_training *training, km_report *account, km_search_record *record);

#endif
