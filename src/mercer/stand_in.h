/* Columns that stand in for data when there is none, so that a kernel can be bound, proved and searched. */
#ifndef KM_MERCER_STAND_IN_H
#define KM_MERCER_STAND_IN_H

#include "kernel/expression.h"

/* Parses a kernel and binds it to `dimension` numeric columns, then strings and graphs. They take the names that the
 * kernel uses, in order. `schema`, which may be NULL, gets them. */
km_status km_bind_without_data(km_context *ctx, km_arena *arena, const char *source, size_t dimension,
                               km_expression *kernel, const km_schema **schema);

#endif
