/* The loss of ridge regression on a batch, as a function of its matrix G = K + ridge. */
#ifndef KM_AUTO_LEARNED_BATCH_LOSS_H
#define KM_AUTO_LEARNED_BATCH_LOSS_H

#include "auto/learned/kernel.h"

/* Matrices are count x count, by rows, and only their lower triangles matter. */
typedef struct {
    size_t count, width;
    float *g;           /* the caller fills it, and it is spoilt */
    float *w;           /* the result: d loss / d G */
    float *y, *weights; /* the caller fills them: standardised targets, and weights whose mean is about 1 */
    float *alpha, *errors, *back, *scaled; /* work */
} km_batch_system;

typedef struct {
    double loss, mean_square; /* the second is of the leave-one-out residuals of values */
} km_batch_result;

/* Marks the arena if memory runs out. */
km_batch_system km_batch_system_for(km_arena *arena, size_t count, size_t width);
/* False if G is not positive definite. *temperature_slope gets d loss / d log temperature. */
bool km_batch_loss(const km_learned_kernel *kernel, const uint32_t *rows, const km_batch_system *system,
                   km_batch_result *result, float *temperature_slope);

#endif
