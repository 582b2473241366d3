/* Adam (Kingma and Ba 2015), in single precision. */
#ifndef KM_AUTO_ADAM_H
#define KM_AUTO_ADAM_H

#include "base/arena.h"

#include <math.h>

typedef struct {
    size_t count, steps;
    float *momentum, *second_moment;
} km_adam;

/* Marks the arena if memory runs out. */
static inline km_adam km_adam_for(km_arena *arena, size_t count)
{
    return (km_adam){count, 0, km_alloc(arena, count, sizeof(float)), km_alloc(arena, count, sizeof(float))};
}

/* Parameter k moves by about rate * rates[k]. */
static inline void km_adam_step(km_adam *adam, float rate, const float *rates, const float *gradient, float *theta)
{
    const float first_decay = 0.9F, second_decay = 0.99F, steps = (float)++adam->steps;
    const float length = rate / (1 - powf(first_decay, steps)), unbias = 1 / (1 - powf(second_decay, steps));
    const float least_slope = 1e-15F; /* keeps the moments of an idle parameter from turning subnormal, and slow */
    float *momentum = adam->momentum, *second = adam->second_moment;
#pragma omp simd
    for (size_t k = 0; k < adam->count; k++) {
        const float slope = gradient[k] + least_slope;
        momentum[k] += (1 - first_decay) * (slope - momentum[k]);
        second[k] += (1 - second_decay) * (slope * slope - second[k]);
        theta[k] -= length * rates[k] * momentum[k] / (sqrtf(unbias * second[k]) + 1e-8F);
    }
}

#endif
