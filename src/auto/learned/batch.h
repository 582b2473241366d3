/* Ridge regression on a batch of embedded rows: the part of a learning step that costs the square of their number, or
 * its cube. Its matrix is G = sum_m a_m K_m off the diagonal, for the terms of kernel.h.
 *
 * With Q = G^-1, alpha = Q y and q = diag Q, the residual of a row that is left out is r = alpha / q. For a loss L(r)
 * with slopes e = dL/dr, and z = Q (e / q),
 *
 *     dL/dG = Q diag(e.r / q) Q - (z alpha' + alpha z') / 2        (Rasmussen and Williams 2006, equation 5.13).
 *
 * The marginal likelihood may take a share of the loss. Its derivative is (Q - alpha alpha' / width) / 2. */
#ifndef KM_AUTO_LEARNED_BATCH_H
#define KM_AUTO_LEARNED_BATCH_H

#include <stddef.h>
#include <stdint.h>

typedef enum { KM_WARP_TERM, KM_METRIC_TERM, KM_EMBEDDED_TERMS, KM_PLAIN_TERM = KM_EMBEDDED_TERMS, KM_TERMS } km_term;

enum { KM_MOST_BATCH = 320 };

/* The arrays are by rows, and lie in one block in this order, so that each group can travel in one copy. */
typedef struct {
    size_t count, features, width, coded_count;
    float amplitudes[KM_TERMS], likelihood_share;
    /* What a solve is given. */
    float *embedded[KM_EMBEDDED_TERMS];
    float *code_factors[KM_EMBEDDED_TERMS]; /* exp(-w), for each coded category */
    uint32_t *codes;                        /* by category and row */
    float *plain;                           /* NULL, or the last term's matrix, below the diagonal */
    float *diagonal, *y;
    /* What it finds. The first is not finite unless G is positive definite. */
    float *log_determinant, *alpha, *q;
    /* What a pull-back is given: e / q, and e.r / q. */
    float *errors, *d;
    /* What it finds: the loss's gradients. That by an amplitude counts K's diagonal as 1. */
    float *by_diagonal, *by_amplitude, *by_embedded[KM_EMBEDDED_TERMS];
    float *by_code[KM_EMBEDDED_TERMS]; /* by the log of its factor, over twice the term's amplitude */
    float *end;
} km_minibatch;

#endif
