/* The plan of a fit: every default decided once, from the options and what the rows are. */
#ifndef KM_API_PLAN_H
#define KM_API_PLAN_H

#include "search/search.h"

typedef enum { KM_TO_FIT, KM_TO_CROSS_VALIDATE } km_purpose;

typedef struct {
    km_context *ctx;
    km_purpose purpose;
    km_options options; /* less those that the method ignores */
    km_strategy *strategy;
    const km_method *method;
    const double *class_factors;
    km_scoring scoring;
    size_t enough_held_out; /* rows, after which no more folds are run; 0 if there are no folds at all */
    km_budget budget;
    bool as_given;          /* the rows are taken as libsvm and scikit-learn take them */
    bool separates_targets; /* each of several has a member of its own */
} km_plan;

/* Whether rows may be held out, so that --group and --time matter. */
bool km_may_split(const km_options *options, km_purpose purpose);

bool km_tunes_by_likelihood(const km_plan *plan);

/* `started` is when --max-time began. Options that contradict one another or the rows are refused here. */
km_status km_resolve(km_context *ctx, km_arena *arena, const km_options *options, const km_examples *examples,
                     km_purpose purpose, double started, km_plan *plan);

#endif
