/* A table that is itself a Gram matrix. */
#ifndef KM_TABLE_READ_PRINTED_MATRIX_H
#define KM_TABLE_READ_PRINTED_MATRIX_H

#include "mercer/candidate.h"
#include "table/table.h"

/* Takes the listed rows and columns of a square table. The entries' error follows from the digits printed. */
km_status km_candidate_from_table(km_context *ctx, km_arena *arena, const km_data *table, size_t first_column,
                                  const uint32_t *rows, size_t count, km_candidate_matrix *matrix);

#endif
