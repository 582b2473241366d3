/* The kernels that are worth trying on a column of strings or graphs. The targets have no say in the list. */
#ifndef KM_AUTO_OBJECT_KERNELS_H
#define KM_AUTO_OBJECT_KERNELS_H

#include "columns/examples.h"

enum { KM_MOST_OBJECT_KERNELS = 12 };

typedef struct {
    const km_column *column;
    size_t count;
    const char *sources[KM_MOST_OBJECT_KERNELS]; /* the likeliest first */
} km_kernel_list;

/* A list for each of the schema's objects. Where there are other features, each kernel names its column in on(). NULL
 * if there is no memory. */
const km_kernel_list *km_list_object_kernels(km_arena *arena, const km_examples *examples);

#endif
