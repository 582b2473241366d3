/* Builds a table from a caller's typed columns. Messages give a row's number, from 1, in place of a line number. */
#ifndef KM_TABLE_READ_TYPED_FILL_H
#define KM_TABLE_READ_TYPED_FILL_H

#include "table/read/typed/chunk.h"
#include "table/table.h"

/* Its chunks are all of one type, and together have the table's rows. */
typedef struct {
    size_t count;
    km_chunk *chunks;
} km_typed_column;

/* An empty table on the heap, for that many rows. Whatever the status, km_data_conclude must follow. */
km_status km_data_begin(km_context *ctx, size_t rows, km_data **data);
/* Turns the first faulty row into an error, and frees the table on any failure. */
km_status km_data_conclude(km_context *ctx, km_status status, km_data **data);
/* Numbers stay binary, and any other cell is spelt as a CSV file would have it. `names` may be NULL. */
km_status km_data_fill(km_context *ctx, size_t rows, size_t count, const km_typed_column *columns,
                       const char *const *names, km_data *data);

#endif
