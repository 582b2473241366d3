/* --auto. A kernel is learned in each fold, without the fold's own rows, and so each held-out prediction comes from a
 * kernel and a fit that never saw its row. Those predictions choose the regulariser, calibrate the probabilities and
 * give the score. The last kernel starts from the mean of the folds', and goes on learning from all the rows. */
#ifndef KM_TRAIN_AUTO_H
#define KM_TRAIN_AUTO_H

#include "explain/sensitivity.h"
#include "train/validation.h"

/* Whether --auto is given, and leaves the kernel to be learned. */
bool km_learns_kernel(const km_options *options, const km_schema *schema);
/* The columns that the kernel attends to most; none if the held-out rows show no skill. */
typedef struct {
    size_t count;
    km_sensitivity columns[32];
} km_shortlist;

/* Chooses everything, and fits. `account` gets what was chosen, and the score. */
km_status km_fit_automatically(km_training *training, km_report *account, km_search_record *record, km_fitted *fitted,
                               km_shortlist *shortlist);
/* auto_report.c. Adds to the account which of those columns move the model's predictions. */
km_status km_name_important_columns(const km_training *training, const km_model *model, km_shortlist *shortlist,
                                    km_report *account);

#endif
