#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *folder(void)
{
    const char *given = secure_getenv("TMPDIR");
    return given && *given ? given : P_tmpdir;
}

km_status km_temporary_fail(km_context *ctx)
{
    return km_fail(ctx, KM_ESYSTEM, "a temporary file in %s: %s; set TMPDIR to a folder with room for the data",
                   folder(), strerror(errno));
}

km_status km_temporary_open(km_context *ctx, FILE **file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kernmach-XXXXXX", folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return km_temporary_fail(ctx);
    unlink(path);
    *file = fdopen(descriptor, "w+");
    if (!*file)
        close(descriptor);
    return *file ? KM_OK : km_out_of_memory(ctx);
}
