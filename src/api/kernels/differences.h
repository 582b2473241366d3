/* The columns in which two samples differ. */
#ifndef KM_API_KERNELS_DIFFERENCES_H
#define KM_API_KERNELS_DIFFERENCES_H

#include "io/report.h"
#include "table/encode/examples.h"

/* Compares the first `split` selected rows with the rest, in each column of numbers or categories. Lists under
 * "columns" those whose p-value, corrected for the number of columns, is at most `level`, the surest first. */
km_status km_report_differences(km_context *ctx, const km_encoded *table, size_t split, double level,
                                km_report *report);

#endif
