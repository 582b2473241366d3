/* Kernels by themselves: their matrices, and whether they are kernels at all. */
#ifndef KERNMACH_KERNEL_H
#define KERNMACH_KERNEL_H

#include <kernmach/data.h>
#include <kernmach/output.h>
#include <kernmach/report.h>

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

#endif
