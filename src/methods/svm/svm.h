/* One support vector problem, of any of the five kinds. */
#ifndef KM_METHODS_SVM_SVM_H
#define KM_METHODS_SVM_SVM_H

#include "fit/method.h"
#include "solve/qp/smo.h"

/* The options that every support vector machine reads. */
#define KM_SVM_OPTIONS "tolerance max-iterations weight cache-size shrinking"
#define KM_PROBABILITY_OPTIONS "probability libsvm-probability"

typedef struct km_svm km_svm;

typedef struct {
    size_t copies; /* variables for each point */
    bool two_segments;
    /* Fills in the dual, whose coefficients start at 0. A point may have weight 0. */
    km_status (*state)(km_svm *svm);
    /* Sets the bias, and anything else that follows from the solution. NULL if the bias is the multiplier of the one
     * equality constraint. */
    km_status (*conclude)(km_svm *svm);
} km_svm_kind;

/* f = scale K beta + bias. */
struct km_svm {
    const km_task *task;
    const km_svm_kind *kind;
    double cost, epsilon, tolerance;
    const uint32_t *folds; /* NULL, or each point's fold; those in fold `held_out` have weight 0 */
    uint32_t held_out;
    km_dual dual;
    km_dual_solution solution;
    double scale, bias;
    double *w;                /* under an approximation, the weights of its features; else NULL */
    km_last_solution *memory; /* NULL, or a solution to start from, which the next replaces; then f may not be set */
};

/* The parameters as given, or by default in the target's `unit`. */
km_svm km_svm_define(const km_task *task, const km_svm_kind *kind, double unit);
km_status km_svm_allocate(km_arena *arena, km_svm *svm, const uint32_t *rows, size_t count);
km_status km_svm_solve(km_svm *svm);
/* One problem's entry in the task's warm start, or NULL. */
km_last_solution *km_svm_memory_of(const km_svm *svm, size_t problem);
/* Each point's f from a fit that left out its fifth of the points. Overwrites the solution. */
km_status km_svm_hold_out(km_svm *svm, uint64_t stream, double *outputs);
/* Makes the solved problem the task's whole kernel expansion, with one output. */
km_status km_svm_keep(const km_svm *svm, km_arena *arena, km_fitted *fitted);

/* Starts the `count` variables from `first` at a sum of `total`, filling each to its bound in turn. */
void km_svm_fill(const km_svm *svm, size_t first, size_t count, double total);
double km_svm_total_weight(const km_svm *svm, size_t first, size_t count);

/* y: the point's value, or with classes 1 for the last point's class and -1 for the other. */
static inline double km_svm_target(const km_svm *svm, size_t point)
{
    const km_targets *targets = svm->task->targets;
    const uint32_t *rows = svm->dual.rows;
    if (targets->class_count)
        return targets->classes[rows[point]] == targets->classes[rows[svm->dual.points - 1]] ? 1 : -1;
    return targets->values[rows[point] * targets->columns];
}

static inline double km_svm_weight(const km_svm *svm, size_t point)
{
    return svm->folds && svm->folds[point] == svm->held_out ? 0 : svm->task->weights[svm->dual.rows[point]];
}

static inline double km_svm_output(const km_svm *svm, size_t point)
{
    return svm->scale * svm->dual.f[point] + svm->bias;
}

/* pairs.c */
/* One-vs-one: solves a copy of `pattern`, which is defined but not allocated, for each pair of classes. */
km_status km_fit_pairs(const km_svm *pattern, km_arena *arena, km_fitted *fitted);
/* Whether the pairs of classes are so small that fetching their entries from a stored matrix, in double, beats
 * computing them, however cheap the kernel. */
bool km_has_tiny_pairs(const km_task *task);
/* The most memory that it takes beside the caches. */
size_t km_pairs_workspace(const km_task *task);

/* probability.c, in the forms that km_scorer's calibration holds. */
/* These two run fits of their own, so they come before the problem is solved. */
km_status km_calibrate_pair(km_svm *svm, size_t pair, double sigmoid[2], bool *calibrated);
km_status km_calibrate_errors(km_svm *svm, km_arena *arena, km_fitted *fitted);
/* This one comes after. */
km_status km_calibrate_density(const km_svm *svm, km_arena *arena, km_fitted *fitted);

/* Divides the output of a model of inliers by `depth`, which is how far below the boundary a point lies that is like no
 * other. Fits to different rows then agree both at the boundary, which is 0, and far out, at -1. */
km_status km_svm_set_unit(km_context *ctx, km_arena *arena, double depth, km_fitted *fitted);

#endif
