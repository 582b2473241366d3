/* The rows that are nearest to a random one, under the v of a kernel that is being learned. */
#ifndef KM_AUTO_LEARNED_NEIGHBOURHOODS_H
#define KM_AUTO_LEARNED_NEIGHBOURHOODS_H

#include "auto/learned/kernel.h"

typedef struct km_row_map km_row_map;

/* The rows must be in random order. Where they are many, only the first are mapped. */
km_status km_map_rows(km_arena *arena, km_learned_kernel *kernel, km_selection rows, km_row_map **map);
/* Draws a centre. `count` is how many of its neighbours are on offer: several batches, or all. The map follows the
 * kernel every few steps. */
km_status km_choose_neighbourhood(km_row_map *map, size_t step, size_t batch, size_t *count);
/* They must be asked for in order, from the nearest. */
uint32_t km_nearest_row(km_row_map *map, size_t nth);

#endif
