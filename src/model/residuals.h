/* Held-out errors, which give a model of values its intervals by split conformal prediction (Lei, G'Sell, Rinaldo,
 * Tibshirani and Wasserman 2018). */
#ifndef KM_MODEL_RESIDUALS_H
#define KM_MODEL_RESIDUALS_H

#include "base/arena.h"

#include <jansson.h>

typedef struct {
    size_t count;  /* 0 if there are none */
    double *sizes; /* `count` rising ones for each target */
} km_residuals;

/* Keeps up to 999 evenly ranked ones of `count` absolute errors for each target, which it sorts. Marks the arena if
 * memory runs out. */
km_residuals km_keep_residuals(km_arena *arena, double *errors, size_t count, size_t targets);
/* What a new row's error is within, with that probability at least. NaN if they are too few to say. */
double km_conformal_radius(const km_residuals *residuals, size_t target, double level);

json_t *km_residuals_to_json(const km_residuals *residuals, size_t targets);
/* `list` may be NULL. False if it is not as the above writes it. */
bool km_residuals_from_json(km_arena *arena, const json_t *list, size_t targets, km_residuals *residuals);

#endif
