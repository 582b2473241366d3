/* Exact fits in the cells of a tree, in time linear in the rows.
 *
 * The tree is stored as a heap: node v has the children 2v + 1 and 2v + 2, and the last `cells` nodes are its leaves.
 * Each node is a kernel expansion. An inner node's has one output, the first principal component of a sample of its
 * rows, and sends a point to the second child where that is positive; near 0 it
 * blends the two, so that the function has no jump. A leaf's is the method's own fit, to its rows and
 * to half as many again from beyond its borders, so that no point is predicted from one side only. */
#ifndef KM_FIT_CELLS_H
#define KM_FIT_CELLS_H

#include "fit/method.h"

extern const km_form km_cells_form;
/* Node v of a scorer in that form, as a plain sum. */
km_scorer km_cell_node(const km_scorer *whole, size_t v);

/* 1 for few rows. Cells shrink to keep within the task's memory and its budget. */
size_t km_count_cells(const km_method *method, const km_task *task);
/* km_learn's work, where there are several. */
km_status km_learn_in_cells(const km_method *method, const km_task *task, size_t cells, km_arena *arena,
                            km_fitted *fitted);

#endif
