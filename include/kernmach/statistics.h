/* Kernel tests, and Bayesian optimisation. */
#ifndef KERNMACH_STATISTICS_H
#define KERNMACH_STATISTICS_H

#include <kernmach/data.h>
#include <kernmach/output.h>
#include <kernmach/report.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The two tests of ktest(1). The second takes its columns from the options "x" and "y". */
km_status km_mmd(km_context *ctx, const km_data *first, const km_data *second, const km_options *options,
                 km_report **report);
km_status km_hsic(km_context *ctx, const km_data *data, const km_options *options, km_report **report);

/* The next points to try, as ksuggest(1) finds them. They are in the report, and as CSV in `output` unless it is NULL.
 */
km_status km_suggest(km_context *ctx, const km_data *trials, const km_options *options, km_output *output,
                     km_report **report);

#ifdef __cplusplus
}
#endif

#endif
