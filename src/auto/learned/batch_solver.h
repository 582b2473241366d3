/* The two halves of a batch's work, by whichever processor does them. */
#ifndef KM_AUTO_LEARNED_BATCH_SOLVER_H
#define KM_AUTO_LEARNED_BATCH_SOLVER_H

#include "auto/learned/batch.h"
#include "kernel/program.h"
#include "points/points.h"

#define KM_WARP_KERNEL "laplacian(gamma=1)"
#define KM_METRIC_KERNEL "matern(nu=2.5, length=1)"

/* A pull-back must follow a solve that succeeded, and spoils what that kept. */
typedef struct {
    void *state;
    km_status (*solve)(void *state), (*pull_back)(void *state);
} km_batch_solver;

/* The batch must outlive it. */
km_status km_batch_solver_on_cpu(km_context *ctx, km_arena *arena, const km_minibatch *batch, km_batch_solver *solver);

/* A kernel's matrix in single precision, below the diagonal and on it. */
km_status km_fill_lower_triangle(km_context *ctx, const km_program *program, const km_points *points, float *out);

#endif
