/* A kernel K = sum_t K_t splits a model in the same way: f(z) = b + sum_t f_t(z), with f_t(z) = sum_i coef_i K_t(x_i,
 * z). In a Gaussian process the f_t are independent a priori, so each has the posterior variance K_t(z,z) - k_t'(K +
 * noise)^-1 k_t. */
#ifndef KM_MODEL_TERMS_H
#define KM_MODEL_TERMS_H

#include "model/evaluator.h"

typedef struct {
    const char *name; /* its kernels and any columns that it picks, such as "periodic_month"; no other term's */
    const km_node *node;
    double factor; /* K_t is this times the node */
    km_program program;
    const km_gram *gram;                 /* its left side only */
    size_t first_feature, feature_count; /* among those of a model that holds weights */
} km_model_term;

typedef struct km_model_terms {
    const km_evaluator *evaluator;
    size_t count;
    km_model_term *terms;
    struct km_model_terms *by_output; /* NULL, or those of each output's separate member; the first lends its names */
} km_model_terms;

/* An error unless the model is such a sum. */
km_status km_terms_start(km_arena *arena, const km_evaluator *evaluator, km_model_terms *terms);
/* The bias and the terms add up to an output, before any link or floor. */
double km_terms_bias(const km_model_terms *terms, size_t output);
/* Both arrays have a place for each point's each output. `deviations` may be NULL, and else the evaluator must have its
 * posterior. */
km_status km_term_evaluate(const km_model_terms *terms, size_t term, const km_points *points, double *values,
                           double *deviations);

#endif
