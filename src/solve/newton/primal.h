/* minimise  sum_i loss_i(f_i) + lambda/2 |w|^2    over  f = Phi [w; bias],  with `width` outputs,
 *
 * by Newton steps, for convex losses with a continuous slope. Between calls the caller may change the losses. */
#ifndef KM_SOLVE_NEWTON_PRIMAL_H
#define KM_SOLVE_NEWTON_PRIMAL_H

#include "solve/linear/normal.h"

/* A loss. The index i is a row's place in the list of rows. */
typedef struct {
    void (*slope)(const void *self, size_t i, const double *f, double *out);
    /* out = (the second derivative at f) v, where out may be v. */
    void (*curve)(const void *self, size_t i, const double *f, const double *v, double *out);
    /* The mean of the second derivative's diagonal. */
    double (*curvature)(const void *self, size_t i, const double *f);
} km_row_loss;

typedef struct {
    km_design_rows on;
    size_t width;
    double lambda;
    const km_row_loss *loss;
    const void *self;

    double *w, *f;                  /* the bias is w's last row */
    double *slopes, *loss_gradient; /* as of the last gradient; loss gradient = Phi' slopes */
    double *gradient, *step, *moves, *sampled;
    km_normal normal;
} km_primal;

/* The first five fields must be set. Starts at w = 0, with these biases. */
km_status km_primal_start(km_arena *arena, km_primal *primal, const double *bias);
/* Only rows whose slope has changed cost anything. In the norm, the bias is scaled as a feature whose size is that of
 * all the others together. */
km_status km_primal_gradient(km_primal *primal, double *norm);
/* One step from the last gradient, which its direction would shrink by `forcing`. *moved is false if no step lowers the
 * objective. */
km_status km_primal_step(km_primal *primal, double forcing, km_limits limits, bool *moved);

#endif
