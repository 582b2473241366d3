/* Files with no name in $TMPDIR, which are gone when they are closed or the process ends. */
#ifndef KM_BASE_TEMPORARY_H
#define KM_BASE_TEMPORARY_H

#include "base/context.h"

#include <limits.h>
#include <stdio.h>

km_status km_temporary_open(km_context *ctx, FILE **file);
/* -1, with errno set, if it fails. */
int km_temporary_descriptor(void);
/* Sets the error message from errno, and returns KM_ESYSTEM. */
km_status km_temporary_fail(km_context *ctx);

/* A temporary file that can be opened by a path. On some systems it has a name, which a killed process leaves. */
typedef struct {
    FILE *stream;
    bool has_name;
    char path[PATH_MAX];
} km_reopenable;

km_status km_reopenable_create(km_context *ctx, km_reopenable *file);
/* `file` may be {0}. */
void km_reopenable_remove(km_reopenable *file);

#endif
