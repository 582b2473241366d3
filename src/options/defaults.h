/* What is not given is chosen. Once the data's format is known, the options become those that the user would have had
 * to give. */
#ifndef KM_OPTIONS_DEFAULTS_H
#define KM_OPTIONS_DEFAULTS_H

#include "options/options.h"

/* Gives a copy that borrows the options' text. A table is fitted as by --auto; or as by --tune if the options name a
 * method or a kernel; or just as they say if they give a number. Data in libsvm's format is never searched. */
km_status km_complete_options(km_context *ctx, const km_options *given, bool libsvm_format, size_t rows,
                              km_options *completed);

#endif
