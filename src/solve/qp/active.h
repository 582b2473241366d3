/* SMO's active set, and K beta at its points. Part of smo.c.
 *
 * Shrinking removes points that can be in no violating pair. Those removed together are a generation, which saves the
 * coefficients of the points that stay. One product with the changes since then reconstructs its gradients. */
#ifndef KM_SOLVE_QP_ACTIVE_H
#define KM_SOLVE_QP_ACTIVE_H

#include "gram/mirror.h"
#include "solve/qp/smo.h"

/* Index set 2s is I_up of segment s, scored by g; index set 2s + 1 is its I_low, scored by -g. */
enum { KM_MAX_INDEX_SETS = 4, KM_MAX_GENERATIONS = 64 };

typedef struct {
    size_t first, last; /* its points are order[first .. last) */
    uint32_t *others;   /* the `first` points that stayed */
    double *then;       /* their coefficients at the time */
} km_generation;

typedef struct {
    const km_dual *problem;
    km_precision precision;
    km_cache *cache; /* NULL to recompute; with one, there is no shrinking */
    size_t count, index_sets;
    uint32_t *order, *slots; /* the point in each slot, active ones first; and the inverse */
    double *f,
        *base[KM_MAX_INDEX_SETS]; /* by slot; a score is base -+ f, and base is -inf if no variable can move so */
    double path;                  /* the sum of the squares of all changes */
    km_arena column_memory, history;
    const km_columns *columns; /* of the active points; NULL until they are next needed */
    const km_mirror *mirror;   /* takes their place for many points on a GPU, and then `f` is stale */
    size_t generation_count;
    km_generation generations[KM_MAX_GENERATIONS];
} km_active;

/* Takes K beta from the problem's `f`. */
km_status km_active_start(km_arena *arena, const km_dual *problem, km_active *active);
void km_active_end(km_active *active);
/* Updates K beta for changes of the listed points' coefficients. */
km_status km_active_update(km_active *active, const uint32_t *points, const double *changes, size_t count);
/* Makes `f` current at the slots of up to KM_MAX_WORKING_SET variables. */
km_status km_active_refresh(const km_active *active, const uint32_t *variables, size_t count);
/* Shrinks away the points whose score is below `thresholds` in every index set, if they are enough to be worth it. */
km_status km_active_shrink(km_active *active, const double *thresholds);
/* Makes every point active, with slot and point the same, copies K beta to the problem's `f`, and frees the prepared
 * columns. */
km_status km_active_restore(km_active *active);
/* Rescores a point whose variables have moved. */
void km_active_rescore(km_active *active, uint32_t point);
/* The point's best variable in an index set, or KM_NONE. */
uint32_t km_index_set_variable(const km_dual *problem, size_t index_set, uint32_t point);
/* sums[t] += sum_r weights[r] K(points[r], t), for each point t among `targets`, which is NULL for all. */
km_status km_dual_product(const km_dual *problem, km_precision precision, const uint32_t *points, const double *weights,
                          size_t count, const uint32_t *targets, size_t target_count, double *sums);

static inline double km_index_set_sign(size_t index_set)
{
    return index_set % 2 ? 1 : -1;
}

static inline double km_active_score(const km_active *active, size_t index_set, size_t slot)
{
    return active->base[index_set][slot] + km_index_set_sign(index_set) * active->f[slot];
}

#endif
