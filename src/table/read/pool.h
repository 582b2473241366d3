#ifndef KM_TABLE_READ_POOL_H
#define KM_TABLE_READ_POOL_H

#include "table/schema/infer.h"

/* The rows of two files as one table. Columns that --target and --ignore name, that are named like a target, or that
 * number the rows need not be in both. The last kind is added to the parameters' --ignore. */
km_status km_data_pool(km_context *ctx, const km_data *first, const km_data *second, km_read_parameters *parameters,
                       km_data *pooled);
/* Copies the rows of a dense table that have no missing cell in either list of columns. The copy borrows the
 * heading. */
km_status km_data_complete_rows(km_context *ctx, const km_data *table, const char *const lists[2], km_data *complete);

#endif
