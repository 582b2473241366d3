#ifndef KM_DATA_POOL_H
#define KM_DATA_POOL_H

#include "data/schema.h"

/* Declares a table that is freed on leaving the scope. */
#define KM_DATA(name) km_data name __attribute__((cleanup(km_data_release))) = {0}

/* The rows of two files as one table, with the first's columns. Those that --target and --ignore name, or that are
 * named like a target, need not be in both. */
km_status km_data_pool(km_context *ctx, const km_data *first, const km_data *second, const km_settings *settings,
                       km_data *pooled);

#endif
