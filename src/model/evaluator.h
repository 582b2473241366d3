/* Applies a model to points. */
#ifndef KM_MODEL_EVALUATOR_H
#define KM_MODEL_EVALUATOR_H

#include "model/ensemble.h"
#include "model/model.h"
#include "model/posterior.h"

typedef struct {
    const km_member *member;
    km_expression kernel;
    km_program program;
    const km_gram *gram; /* its left side only */
} km_compiled_member;

typedef struct {
    km_context *ctx;
    const km_model *model;
    km_schema schema; /* the model's, with every member's embeddings */
    km_compiled_member *members;
    km_posterior *posteriors; /* NULL, or after km_evaluator_add_posterior one for each member */
} km_evaluator;

static inline bool km_is_process(const km_model *model)
{
    return (model->member_count == 1 || model->members->scorer.separate) && km_has_posterior(&model->members->scorer);
}

/* Of a Gaussian process, the member that gives an output. */
static inline size_t km_process_of(const km_model *model, size_t output)
{
    return model->member_count > 1 ? output : 0;
}

/* The factor from that member's standard deviations to the output's. */
static inline double km_output_scale(const km_evaluator *evaluator, size_t output)
{
    return evaluator->model->members->scorer.separate ? 1 : evaluator->posteriors->scales[output];
}

/* With KM_SINGLE, classes alone are quicker. */
km_status km_evaluator_start(km_context *ctx, km_arena *arena, const km_model *model, km_precision least,
                             km_evaluator *evaluator);
/* A model of member m alone, whose outputs are its part of the weighted sum, and its evaluator. Both borrow all. */
void km_isolate_member(const km_evaluator *whole, size_t m, km_model *model, km_evaluator *alone);
/* Roughly the multiply-adds of predicting one point. */
double km_evaluator_cost(const km_evaluator *evaluator);
/* An error, which names the option, unless the model is a Gaussian process. */
km_status km_evaluator_add_posterior(km_arena *arena, km_evaluator *evaluator, const char *option);

/* For member m's posterior: the operators that join its stored points with these, and these with themselves. */
km_status km_join_for_covariance(km_arena *arena, const km_evaluator *evaluator, size_t m, const km_points *points,
                                 const km_gram **across, const km_gram **among);

/* Arrays by point, each NULL if it is not wanted. With probabilities, the class is the likeliest. */
typedef struct {
    uint32_t *classes;
    double *outputs;
    double *class_scores, *probabilities; /* one for each class */
    double *standard_deviations;          /* the root mean square of those of the outputs */
    double *output_deviations;            /* those themselves; only beside the above */
    bool *remote;                         /* the point is so far from every stored one that it gets only the bias */
} km_predictions;

km_status km_evaluate(const km_evaluator *evaluator, const km_points *points, km_predictions wanted);
/* Its last step: fills in the classes, their scores and their probabilities from the outputs. */
km_status km_decide_points(const km_evaluator *evaluator, size_t count, km_predictions wanted);

#endif
