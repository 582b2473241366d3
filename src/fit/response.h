/* What most methods but SVMs fit: the targets, or a +1/-1 column for each class (one for two). */
#ifndef KM_FIT_RESPONSE_H
#define KM_FIT_RESPONSE_H

#include "fit/method.h"

static inline size_t km_response_width(const km_targets *targets)
{
    return targets->class_count == 2 ? 1 : targets->class_count ? targets->class_count : targets->columns;
}

static inline double km_response_value(const km_targets *targets, size_t point, size_t output)
{
    if (!targets->class_count)
        return targets->values[point * targets->columns + output];
    return targets->classes[point] == output + (targets->class_count == 2) ? 1 : -1;
}

typedef struct {
    size_t width;
    double *values, *means; /* `width` for each of the task's rows; and what was taken off */
    double *coefs;          /* zeroed room for the solution */
    double *offsets;        /* NULL, or the task's, like the values. Only centring takes them off. */
    double *weights;        /* for each of the task's rows */
} km_response;

/* With `centred`, the weighted means are taken off. */
km_status km_response_create(km_arena *arena, const km_task *task, bool centred, km_response *response);
/* Makes a kernel expansion of the coefficients. */
km_status km_response_keep(const km_task *task, const km_response *response, km_arena *arena, km_scorer *scorer);

#endif
