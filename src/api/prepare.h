/* From a file's rows and the options to points and a compiled kernel: the start of fitting, kgram and kmercer. */
#ifndef KM_API_PREPARE_H
#define KM_API_PREPARE_H

#include "gram/parametrised.h"
#include "table/encode.h"

typedef struct {
    km_schema schema;
    km_selection selection;
    km_encoder encoder;
    km_points points;
    km_parametrised_kernel parametrised;
    km_expression kernel;
    const char *kernel_text; /* with every parameter filled in */
    km_program program;
} km_prepared;

/* By --kernel or -t; NULL if the data is to decide. */
const char *km_given_kernel(const km_settings *settings);
/* The schema and the kernel's text are made in `lasting`, and the rest in `arena`. `hyperparameters` is NULL unless the
 * kernel is to be tuned. `prepared` must then not move. */
km_status km_prepare(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                     const km_settings *settings, km_needs needs, km_hyperparameters *hyperparameters,
                     km_prepared *prepared);

#endif
