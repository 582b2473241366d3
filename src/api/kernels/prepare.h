/* From a file's rows and the options to points and a compiled kernel: the start of kgram, kmercer and ktest. */
#ifndef KM_API_KERNELS_PREPARE_H
#define KM_API_KERNELS_PREPARE_H

#include "api/kernel_choice.h"
#include "options/options.h"
#include "table/encode/examples.h"

/* It must not move. */
typedef struct {
    km_encoded table;
    km_chosen_kernel kernel;
} km_prepared;

km_status km_prepare(km_context *ctx, km_arena *arena, const km_data *data, const km_options *options, km_needs needs,
                     km_prepared *prepared);

#endif
