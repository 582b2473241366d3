/* Kernels by themselves: their matrices, and whether they are kernels at all. */
#ifndef KERNMACH_KERNEL_H
#define KERNMACH_KERNEL_H

#include <kernmach/data.h>
#include <kernmach/output.h>
#include <kernmach/report.h>

#ifdef __cplusplus
extern "C" {
#endif

/* K(x, z) for two points as scaled, with `features` numbers each. It is called from several threads at once. */
typedef double km_kernel_function(void *user, const double *x, const double *z, size_t features);
/* Makes `name` a kernel in this context's expressions. A model that uses it loads, and predicts, only in a context that
 * has it too. */
km_status km_define_kernel(km_context *ctx, const char *name, km_kernel_function *function, void *user);

/* The matrix that kgram(1) would write, to be taken a block at a time. `columns` may be NULL for the same as `rows`.
 * The context and the options must outlive it. */
typedef struct km_operator km_operator;
km_status km_operator_create(km_context *ctx, const km_data *rows, const km_data *columns, const km_options *options,
                             km_operator **matrix);
size_t km_operator_rows(const km_operator *matrix);
size_t km_operator_columns(const km_operator *matrix);
/* Fills `values` by rows. */
km_status km_operator_block(const km_operator *matrix, size_t first_row, size_t rows, size_t first_column,
                            size_t columns, double *values);
/* The same for the listed rows and columns of a plain Gram matrix, without "center" or "features". */
km_status km_operator_pick(const km_operator *matrix, const uint32_t *rows, size_t row_count, const uint32_t *columns,
                           size_t column_count, double *values);
/* The row of the data, from 0, behind a row of the matrix. They differ where the option "missing" drops some. */
size_t km_operator_origin(const km_operator *matrix, size_t row);
/* The expression, with every parameter filled in. */
const char *km_operator_kernel(const km_operator *matrix);
void km_operator_free(km_operator *matrix);

/* Writes what kgram(1) does, with a row for each of `rows` and a column for each of `columns`, which may be NULL for
 * the same. The caller commits the output. */
km_status km_gram_write(km_context *ctx, const km_data *rows, const km_data *columns, const km_options *options,
                        km_output *output, km_report **report);

/* Judges the option "kernel" as kmercer(1) does, on `data`, or if that is NULL on points of its own.
 * With the option "repair", the mended matrix goes to `repaired`, which may otherwise be NULL. */
km_status km_mercer_kernel(km_context *ctx, const km_data *data, const km_options *options, km_output *repaired,
                           km_report **report);
/* The same for a table that is the matrix. */
km_status km_mercer_matrix(km_context *ctx, const km_data *table, const km_options *options, km_output *repaired,
                           km_report **report);

#ifdef __cplusplus
}
#endif

#endif
