/* Applies a model to points. */
#ifndef KM_MODEL_EVALUATOR_H
#define KM_MODEL_EVALUATOR_H

#include "learn/posterior.h"
#include "model/model.h"

/* It must not move. */
typedef struct {
    km_context *ctx;
    const km_model *model;
    km_expression kernel;
    km_program program;
    const km_gram *gram;    /* its left side only */
    km_posterior posterior; /* after km_evaluator_add_posterior */
} km_evaluator;

/* With KM_SINGLE, classes alone are quicker. */
km_status km_evaluator_start(km_context *ctx, km_arena *arena, const km_model *model, km_precision least,
                             km_evaluator *evaluator);
/* An error, which names the option, unless the model is a Gaussian process. */
km_status km_evaluator_add_posterior(km_arena *arena, km_evaluator *evaluator, const char *option);

/* Arrays by point, each NULL if it is not wanted. With probabilities, the class is the likeliest. */
typedef struct {
    uint32_t *classes;
    double *outputs;
    double *class_scores, *probabilities; /* one for each class */
    double *standard_deviations;
    bool *remote; /* the point is so far from every stored one that it gets only the bias */
} km_predictions;

km_status km_evaluate(const km_evaluator *evaluator, const km_points *points, km_predictions wanted);

/* A one-class model's outliers are class 0, and its inliers class 1. */
static inline size_t km_predicted_classes(const km_expansion *expansion)
{
    return expansion->rule == KM_RULE_INLIER ? 2 : expansion->classes;
}

#endif
