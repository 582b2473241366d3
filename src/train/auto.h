/* --auto. A kernel is learned in each fold, without the fold's own rows, and so each held-out prediction comes from a
 * kernel and a fit that never saw its row. Those predictions choose the regulariser, calibrate the probabilities and
 * give the score. The last kernel starts from the mean of the folds', and goes on learning from all the rows. */
#ifndef KM_TRAIN_AUTO_H
#define KM_TRAIN_AUTO_H

#include "metric/metric.h"
#include "train/validation.h"

/* Whether --auto is given, and leaves the kernel to be learned. */
bool km_learns_kernel(const km_options *options, const km_schema *schema);
/* Chooses everything, and fits. `account` gets what was chosen, and the score. */
km_status km_fit_automatically(km_training *training, km_report *account, km_search_record *record, km_fitted *fitted);
/* auto_report.c: the report's "auto" object. Columns are named only if the model is `useful`. */
km_status km_describe_learned(const km_learned_kernel *kernel, bool useful, km_report *account);

#endif
