/* A Gaussian process's likelihood on blocks of rows that are taken as independent. Blocks of near neighbours keep most
 * of what the whole says of the kernel, in time linear in the rows. */
#ifndef KM_METHODS_GP_GP_BLOCKS_H
#define KM_METHODS_GP_GP_BLOCKS_H

#include "methods/gp/gp.h"

typedef struct {
    size_t count, rows;
    struct km_gp_block *all;
} km_gp_blocks;

/* One block: the task's rows, or a seeded sample of `most` of them. */
km_status km_gp_sample(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised, size_t most,
                       km_gp_blocks *blocks);
/* Blocks of rows that are alike under the parametrised kernel's present values. Of very many, only a sample is kept. */
km_status km_gp_partition(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                          km_gp_blocks *blocks);
/* The sum of km_gp_evidence over the blocks. */
km_status km_gp_block_evidence(const km_gp_blocks *blocks, const km_parametrised_kernel *parametrised, double noise,
                               double *value, double *gradient);

#endif
