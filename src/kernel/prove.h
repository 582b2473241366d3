/* Proves that an expression is a kernel, on all inputs, by the closure rules. */
#ifndef KM_KERNEL_PROVE_H
#define KM_KERNEL_PROVE_H

#include "kernel/expression.h"

typedef struct {
    bool proved;
    size_t count;
    const char **steps;   /* from the leaves up, as far as they got */
    const char *obstacle; /* the part that no rule justifies, and why */
} km_proof;

/* The expression must be bound. */
km_status km_prove(km_context *ctx, km_arena *arena, const km_expression *expression, km_proof *proof);

#endif
