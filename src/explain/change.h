/* What a swap of one column changes in the coordinates of a scope: its weighted features, or an embedding's warps. */
#ifndef KM_EXPLAIN_CHANGE_H
#define KM_EXPLAIN_CHANGE_H

#include "explain/swap.h"

typedef struct {
    uint32_t feature;
    uint32_t index; /* of its warp, or among the scope's features; for a whole scope, the feature */
    double *stored; /* left to the caller */
} km_coordinate;

/* Those of some columns. The nth has all[starts[n]] up to all[starts[n + 1]]. */
typedef struct {
    const km_scope *scope;
    km_selection columns;
    size_t *starts;
    km_coordinate *all;
} km_coordinates;

typedef struct {
    const km_coordinate *of;
    double from, to;
} km_change;

/* Those of some swaps, laid out likewise. */
typedef struct {
    size_t *starts;
    km_change *all;
} km_changes;

/* These two mark the arena if memory runs out. Each swap's column must lie in the coordinates' `columns`. */
km_coordinates km_list_coordinates(km_arena *arena, const km_schema *schema, const km_scope *scope,
                                   km_selection columns);
km_changes km_list_changes(km_arena *arena, const km_coordinates *coordinates, const km_points *points,
                           const km_swap *swaps, size_t count);
double km_coordinate_of(const km_scope *scope, const km_coordinate *coordinate, const km_points *points, size_t i);

#endif
