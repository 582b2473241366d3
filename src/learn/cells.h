/* Exact fits in the cells of a tree, in time linear in the rows.
 *
 * The tree is stored as a heap: node v has the children 2v + 1 and 2v + 2, and the last `cells` nodes are its leaves.
 * Each node is a kernel expansion. An inner node's has one output, the first principal component of a sample of its
 * rows, and sends a point to the second child where that is positive. A leaf's is the method's own fit, to its rows and
 * to half as many again from beyond its borders, so that no point is predicted from one side only. */
#ifndef KM_LEARN_CELLS_H
#define KM_LEARN_CELLS_H

#include "learn/method.h"

extern const km_form km_cells_form;

/* A leaf is fitted to this many times the rows that it holds. */
#define KM_CELL_OVERLAP 1.5

static inline bool km_fits_in_cells(const km_method *method)
{
    return !method->form && !method->is_process && method->target != KM_TARGET_NONE;
}

/* As km_learn, with two cells or more. */
km_status km_learn_in_cells(const km_method *method, const km_task *task, size_t cells, km_arena *arena,
                            km_fitted *fitted);

#endif
