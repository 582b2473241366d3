/* The rows that a method is to learn from, and the means that it has. */
#ifndef KM_FIT_TASK_H
#define KM_FIT_TASK_H

#include "columns/schema.h"
#include "fit/budget.h"
#include "fit/parameters.h"
#include "points/spool.h"
#include "solve/linear/least_squares.h"
#include "solve/qp/smo.h"

/* The last solution of one support vector problem, from which another cost can start. */
typedef struct {
    km_arena arena;
    double *beta; /* NULL before the first solve */
    double *f;    /* K beta; NULL unless it was kept in double precision */
    double cost, epsilon, tolerance;
    km_dual_solution solution;
} km_last_solution;

/* What one fit leaves for the next on the same rows and kernel. */
typedef struct {
    km_arena arena;
    size_t count;
    km_last_solution *problems;
    struct km_approximation *approximation;
    km_cross_products products;
    const struct km_repaired *repaired;
} km_warm_start;

#define KM_WARM_START(name) km_warm_start name __attribute__((cleanup(km_warm_start_end))) = {0}
void km_warm_start_end(km_warm_start *warm);

/* Targets and weights are indexed by the operator's points, of which `rows` lists those to learn from. */
typedef struct km_task {
    km_context *ctx;
    const km_fit_parameters *parameters;
    const km_schema *schema;
    const km_gram *gram;
    const km_targets *targets;
    const double *class_factors; /* NULL, or what multiplies the weights of each class, or label */
    const uint32_t *groups;      /* NULL, or as in km_examples, for a calibration's folds; each is below point_count */
    const uint32_t *rows;        /* rising */
    size_t count;
    size_t point_count; /* of all the points, which the operator lacks if they are in a spool */
    size_t memory;      /* in bytes, for caches and matrices */
    km_budget budget;
    bool libsvm_defaults;              /* no default follows the scale of the target */
    const char *stage;                 /* for progress; NULL where the caller reports it */
    bool is_part;                      /* of a larger fit, which reports the progress that its solver would */
    bool needs_rows;                   /* the scorer must be the plain sum */
    const km_shared_gram *shared_gram; /* NULL, or what the folds of a linear head share */
    km_warm_start *warm;               /* may be NULL */
    const km_ranks *ranks;             /* that share this fit */
    /* NULL, or for an approximation the points, and a task on a sample of them. The operator is then the sample's. */
    const km_spool *spool;
    const struct km_task *sample;
    const double *weights;                        /* km_learn sets them, all above 0 */
    const struct km_approximation *approximation; /* and this, or NULL for an exact fit */
} km_task;

static inline km_selection km_task_rows(const km_task *task)
{
    return (km_selection){task->count, (uint32_t *)task->rows};
}

static inline km_subset km_task_subset(const km_task *task)
{
    return (km_subset){task->gram, task->rows, task->count, task->ranks};
}

/* The same task on other rows, which this process does alone and in silence. */
km_task km_subtask(const km_task *task, km_selection rows);
/* A share of each class's rows, but `fewest` at least. A larger sample contains every smaller one. Marks the arena if
 * memory runs out. */
km_selection km_sample_rows(km_arena *arena, const km_task *task, double share, size_t fewest);
/* The task with its weights set, less the rows of weight 0. */
km_status km_weigh_rows(km_arena *arena, const km_task *task, km_task *weighted);
/* The rows of the two largest classes, or all of them. */
size_t km_largest_pair(const km_task *task);
/* The weighted variance of the targets over the task's rows, averaged over their columns. Gaps do not count. */
double km_target_variance(const km_task *task);
/* As the options set them, with this tolerance by default. */
km_limits km_task_limits(const km_task *task, double tolerance);
/* Makes room for `count` problems in the task's warm start, if it has one. */
km_status km_reserve_warm_starts(const km_task *task, size_t count);

#endif
