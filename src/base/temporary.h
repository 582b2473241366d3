/* Files with no name in $TMPDIR, which are gone when they are closed or the process ends. */
#ifndef KM_BASE_TEMPORARY_H
#define KM_BASE_TEMPORARY_H

#include "base/context.h"

#include <stdio.h>

km_status km_temporary_open(km_context *ctx, FILE **file);
/* Sets the error message from errno, and returns KM_ESYSTEM. */
km_status km_temporary_fail(km_context *ctx);

#endif
