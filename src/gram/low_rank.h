/* K is about F'F, by Cholesky's method with pivots drawn in proportion to the diagonal of the residual
 * (randomly pivoted Cholesky: Chen, Epperly, Tropp and Webber 2022). A duplicate of a pivot has no residual, and is
 * never drawn. */
#ifndef KM_GRAM_LOW_RANK_H
#define KM_GRAM_LOW_RANK_H

#include "gram/processor.h"

typedef struct {
    size_t rank;
    km_share local;   /* the points whose columns of F this rank has */
    double *factor;   /* `rank` rows of local.count */
    uint32_t *pivots; /* by position among the points; F is upper triangular on them */
    double missed;    /* the sum of |diagonal| of K - F'F, over that of K */
    km_precision precision;
    km_processor processor; /* that holds the factor */
} km_low_rank;

/* The factor stops at rank `most`, or when the trace of the residual is only rounding, or is below the rank penalty
 * times rank^4. */
typedef struct {
    size_t most;
    double rank_penalty;
    const double *weights; /* NULL, or how much more often each point is to be drawn */
} km_rank_rule;

km_status km_low_rank_create_on(km_processor processor, km_arena *arena, km_subset on, km_rank_rule rule, uint64_t seed,
                                km_low_rank *low);

static inline km_status km_low_rank_create(km_arena *arena, km_subset on, km_rank_rule rule, uint64_t seed,
                                           km_low_rank *low)
{
    return km_low_rank_create_on(km_cpu(km_gram_context(on.gram)), arena, on, rule, seed, low);
}

/* How many rows of K that holds at once, beside the factor. */
size_t km_low_rank_batch(km_subset on);

/* Turns a factor on the CPU into floats, in place. Products then take one right-hand side. */
km_status km_low_rank_narrow(km_context *ctx, km_low_rank *low);
/* out = F in, and out -= F' in, over this rank's columns. */
km_status km_low_rank_project(km_context *ctx, const km_low_rank *low, const double *in, size_t nrhs, double *out);
km_status km_low_rank_subtract(km_context *ctx, const km_low_rank *low, const double *in, size_t nrhs, double *out);

#endif
