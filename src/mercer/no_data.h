/* Placeholder columns for when there is no data, so that a kernel can be bound, proved and searched. */
#ifndef KM_MERCER_NO_DATA_H
#define KM_MERCER_NO_DATA_H

#include "kernel/expression.h"

/* Parses a kernel and binds it to `dimension` numeric columns, followed by string and graph columns. The columns take
 * the names that the kernel uses, in order. If `layout` is not NULL, it receives them. */
km_status km_bind_without_data(km_context *ctx, km_arena *arena, const char *source, size_t dimension,
                               km_expression *kernel, km_feature_layout *layout);

#endif
