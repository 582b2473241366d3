/* The last stage of a fit, which learns the model's errors from the rows that were held out. */
#ifndef KM_API_UNCERTAINTY_H
#define KM_API_UNCERTAINTY_H

#include "search/search.h"

/* Predictions for some of the examples' rows, which had no part in them. It has no examples if there are none. */
typedef struct {
    const km_examples *examples;
    km_held_out held_out;
} km_evidence;

typedef struct {
    km_evidence folds, holdout;
    km_evidence latest; /* predicted from the earlier rows */
    uint32_t date;      /* the feature that orders those */
} km_all_evidence;

/* The model's predictions for all of the examples, which may have no points. */
km_status km_gather_evidence(km_arena *arena, const km_problem *problem, const km_model *model,
                             const km_examples *examples, km_evidence *evidence);
km_status km_learn_uncertainty(const km_problem *problem, const km_choice *choice, const km_all_evidence *evidence,
                               km_model *model);

#endif
