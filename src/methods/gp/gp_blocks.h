/* A Gaussian process's likelihood as a sum over blocks of rows: either one, or Vecchia's, each of which is conditional
 * on its neighbours (see neighbourhoods.h). */
#ifndef KM_METHODS_GP_GP_BLOCKS_H
#define KM_METHODS_GP_GP_BLOCKS_H

#include "methods/gp/gp.h"

typedef struct {
    size_t count, rows;
    struct km_gp_block *all;
} km_gp_blocks;

/* The task's rows, of which the first `count` are in a seeded order whose every start is a sample. `by_scale` puts
 * runs of near rows among them, which show what a random sample of very many rows would take for noise. */
km_status km_gp_order_rows(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                           size_t count, bool by_scale, uint32_t **rows);
/* One block of these rows. */
km_status km_gp_sample(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                       km_selection rows, km_gp_blocks *blocks);
/* Vecchia's blocks under the parametrised kernel's present values. Of very many at one scale, only a sample is kept. */
km_status km_gp_partition(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                          km_gp_blocks *blocks);
/* The sum of km_gp_evidence over the blocks. */
km_status km_gp_block_evidence(const km_gp_blocks *blocks, const km_parametrised_kernel *parametrised, double noise,
                               double *value, double *gradient);

#endif
