/* All that a fit and a cross-validation share: the method, its operator and its task. */
#ifndef KM_API_TRAINING_H
#define KM_API_TRAINING_H

#include "api/options.h"
#include "api/prepare.h"
#include "learn/method.h"

typedef struct {
    km_prepared prepared;
    const km_method *method;
    km_settings settings;
    km_targets targets;
    km_gram gram;
    km_task task;
} km_training;

/* The arenas are as for km_prepare. `training` must then not move. */
km_status km_training_start(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                            const km_options *options, km_training *training);

#endif
