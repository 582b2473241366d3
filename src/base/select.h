/* Selection, in linear time, where a sort would do more than is needed. */
#ifndef KM_BASE_SELECT_H
#define KM_BASE_SELECT_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double key;
    uint32_t item;
} km_keyed;

/* Moves the `rank` least keys to the front, and the least of the others to follow them. */
void km_select(km_keyed *items, size_t count, size_t rank);

#endif
