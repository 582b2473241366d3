/* Writes a matrix a band of rows at a time, in the format that the options choose. */
#ifndef KM_API_KERNELS_MATRIX_OUTPUT_H
#define KM_API_KERNELS_MATRIX_OUTPUT_H

#include "io/lines.h"
#include "options/options.h"
#include "table/encode/columns.h"

typedef struct {
    km_context *ctx;
    km_output *output;
    km_matrix_format format;
    int digits;
    size_t rows, columns;
    bool features;        /* the rows are points, not kernel values */
    const double *labels; /* for libsvm's format; NULL for zeros */
    /* Cells to copy through: row i has those of the data's row origins[i]. */
    const km_data *data;
    const uint32_t *origins;
    km_column_list kept;
} km_matrix_output;

km_matrix_output km_matrix_output_for(km_context *ctx, const km_options *options, km_output *output, size_t rows,
                                      size_t columns);
km_status km_matrix_write_header(const km_matrix_output *out);
km_status km_matrix_write_band(const km_matrix_output *out, size_t first, size_t count, const double *values);

#endif
