/* Newton steps on a working set's free variables. Part of smo.c.
 *
 * With a large cost or a kernel of low rank their block is nearly singular, and SMO's pairs zigzag down a long valley
 * that one Newton step crosses. A step ends at the first bound that it meets, and the next goes on without that
 * variable. */
#ifndef KM_SOLVE_QP_POLISH_H
#define KM_SOLVE_QP_POLISH_H

#include "gram/working_block.h"

/* Improves problem->beta, which has one segment, and has moved from `start`, where the gradients were taken. It does so
 * only if that costs fewer multiply-adds than *credit, which is then 0. */
km_status km_polish(km_context *ctx, const km_working_block *block, km_subproblem *problem, km_precision precision,
                    const double *start, double *credit);

#endif
