/* All that a fit and a cross-validation share: the method, its operator and its task. */
#ifndef KM_API_TRAINING_H
#define KM_API_TRAINING_H

#include "api/prepare.h"
#include "learn/method.h"
#include "options/options.h"

typedef struct {
    const km_data *data;
    const km_options *options;
    km_prepared prepared;
    const km_method *method;
    km_settings settings;
    km_targets targets;
    km_kernel_instance instance;
    km_task task;
} km_training;

/* By --method or -s; NULL if the target is to decide. */
const km_method *km_given_method(const km_settings *settings);
/* The arenas and the hyperparameters are as for km_prepare. `training` must then not move. */
km_status km_training_start(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                            const km_options *options, km_hyperparameters *hyperparameters, km_training *training);
/* Takes in new values of the hyperparameters. */
km_status km_training_rebind(km_arena *lasting, km_arena *arena, km_training *training);
/* Warns if the kernel is none. */
km_status km_check_kernel(const km_training *training);

#endif
