/* A member as linear heads: its outputs are a bias, plus weights on the features or on embeddings of them. Linear
 * models and the additive and network members of --auto are such. */
#ifndef KM_EXPLAIN_HEAD_H
#define KM_EXPLAIN_HEAD_H

#include "explain/path.h"
#include "model/evaluator.h"

typedef struct {
    const km_scope *scope;
    double factor;         /* on the weights; it includes the member's */
    size_t count;          /* of coordinates: an embedding's outputs, the scope's features, or for a whole scope all */
    const double *weights; /* a row of outputs for each */
} km_head;

typedef struct {
    km_context *ctx;
    size_t count, outputs; /* the first is 0 if the member is of another kind */
    km_head *all;
} km_heads;

/* It takes a model of one member. */
km_status km_find_heads(km_arena *arena, const km_evaluator *evaluator, km_heads *heads);
/* As km_integrate_gradient, but the path need not be cut. A rectifier's slope over a step is its secant, so the
 * integrals add up to the change exactly. */
km_status km_integrate_heads(const km_heads *heads, const km_path *path, const double *direction, double *integrals);

#endif
