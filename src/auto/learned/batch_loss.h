/* The loss of ridge regression on a batch, from its leave-one-out residuals. */
#ifndef KM_AUTO_LEARNED_BATCH_LOSS_H
#define KM_AUTO_LEARNED_BATCH_LOSS_H

#include "auto/learned/kernel.h"

typedef struct {
    double loss, mean_square; /* the second is of the leave-one-out residuals of values */
    float temperature_slope;  /* d loss / d log temperature */
} km_batch_result;

/* Takes a batch that has been solved, and gives it what its pull-back needs. The weights' mean is about 1. */
km_batch_result km_batch_loss(const km_learned_kernel *kernel, const uint32_t *rows, const float *weights,
                              km_minibatch *batch);

#endif
