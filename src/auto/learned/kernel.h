/* A kernel that is learned from the data:
 *
 *     K(x, z) = a0 exp(-|u(x) - u(z)|_1) + a1 matern_5/2(|v(x) - v(z)|) + a2 rbf(x, z)
 *
 * u warps each feature freely. Under exp(-l1) that is an infinite forest of random trees, whose cuts lie densest where
 * the warp is steepest, so it suits steps and thresholds. v scales each feature, as a blend of its standard and its
 * rank encoding, and mixes them by a matrix I + A, which suits smooth and oblique functions. The last term is there
 * only if there are too many features to learn, and keeps sight of them all. Each of the first two is also multiplied
 * by exp(-w) for every coded category in which the points differ.
 *
 * All of it, with the ridge, is fitted by stochastic gradient steps on the leave-one-out loss of small batches. */
#ifndef KM_AUTO_LEARNED_KERNEL_H
#define KM_AUTO_LEARNED_KERNEL_H

#include "auto/adam.h"
#include "auto/knots.h"
#include "auto/learned/batch.h"
#include "auto/learned/trend.h"
#include "base/random.h"
#include "base/ranks.h"
#include "columns/examples.h"

/* One vector, and its parts. All but the blends and the matrix are logarithms. A piece's rise is its blend of the two
 * encodings, times the exponentials of its term's scale, its column's, its feature's and, in u, its own. */
typedef struct {
    size_t count;
    float *all;
    float *noise, *temperature, *amplitudes;
    float *scales, *blends; /* for each embedded term; a blend is the log-odds of the rank encoding */
    float *columns[KM_EMBEDDED_TERMS], *features[KM_EMBEDDED_TERMS], *pieces;
    float *codes[KM_EMBEDDED_TERMS]; /* the distance between two levels of each coded category */
    float *matrix;                   /* A; NULL where the features are too many */
} km_metric_vector;

typedef struct km_learned_kernel {
    km_context *ctx;
    const km_examples *examples; /* less the trend */
    km_trend trend;
    km_knots knots;
    double units[KM_EMBEDDED_TERMS]; /* the factors that made the mean distances 1 at the start */
    double gamma;                    /* of the last term; 0 if there is none */
    size_t width;                    /* of the targets, with a column for each class */
    double *means, *deviations;      /* of those */
    km_metric_vector theta;
    double mean_square; /* of recent batches' residuals, or for classes their Brier score; 0 before the first */
    km_adam adam;
    km_random random;
} km_learned_kernel;

/* How long to learn. */
typedef struct {
    size_t steps, batch;
    double rate;
    double deadline;      /* NaN for none. The rate falls to 0 by then, as it would by the last step. */
    bool round;           /* every column keeps one scale, and the warps their shapes */
    atomic_bool *stopped; /* set if the callback cancels, and obeyed */
} km_schedule;

/* The starting point. Nothing of the targets is seen, but for those of `rows`. */
km_status km_metric_start(km_context *ctx, km_arena *arena, const km_examples *examples, const km_knots *knots,
                          km_selection rows, km_random random, km_learned_kernel *kernel);
/* Takes the trend, the mean and the deviation of the targets from these rows. */
km_status km_metric_level_targets(km_arena *arena, const km_examples *examples, km_selection rows,
                                  km_learned_kernel *kernel);
km_status km_metric_learn(km_learned_kernel *kernel, km_selection rows, km_schedule schedule);
/* Gives every rank the kernel as the one that owns `job` has learned it. */
km_status km_metric_broadcast(const km_ranks *ranks, size_t job, km_learned_kernel *kernel);
/* With parameters of its own. Marks the arena if memory runs out. */
km_learned_kernel km_metric_copy(km_arena *arena, const km_learned_kernel *kernel);
/* Moves a kernel to the mean of `count` that share their knots. */
void km_metric_average(km_learned_kernel *kernel, const km_learned_kernel *all, size_t count);

/* Puts the embeddings in the layout, and gives the expression, times `factor`. */
km_status km_metric_export(km_arena *arena, const km_learned_kernel *kernel, double factor, km_feature_layout *layout,
                           const char **source);
/* The share of the targets' variance that recent batches left unexplained. */
double km_metric_unexplained(const km_learned_kernel *kernel);
/* What goes with a factor of 1, for rows of mean weight. */
double km_metric_ridge(const km_learned_kernel *kernel);

/* What the kernel attends to: shares of the variance that it gives a function. Each list sums to 1. */
typedef struct {
    double terms[KM_TERMS];
    double *columns;   /* for each of the knots' columns */
    double rank_share; /* of v's encoding */
} km_relevance;

km_status km_metric_relevance(km_arena *arena, const km_learned_kernel *kernel, km_relevance *relevance);

#endif
