/* The periods that a target shows along one feature. */
#ifndef KM_METHODS_GP_PERIODOGRAM_H
#define KM_METHODS_GP_PERIODOGRAM_H

#include "fit/method.h"

enum { KM_PERIOD_GUESSES = 5 };

typedef struct {
    double span;                       /* of the feature */
    double periods[KM_PERIOD_GUESSES]; /* the likeliest first; 0 where there is none */
} km_cycles;

km_status km_find_cycles(const km_task *task, const km_points *points, size_t feature, km_cycles *cycles);

#endif
