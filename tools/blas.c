/* OpenBLAS takes a CPU that is newer than itself for a very old one, and then runs several times slower. It can be told
 * otherwise only through the environment, and only before it loads. */
#include "tool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *better_blas_core(void)
{
    if (!strstr("Prescott Core2 Nehalem Barcelona", km_blas_core()) || !strcmp(km_vector_path(), "generic"))
        return NULL;
    return !strcmp(km_vector_path(), "avx512") ? "SkylakeX" : "Haswell";
}

void restart_for_blas(char **argv)
{
    if (better_blas_core() && !getenv("OPENBLAS_CORETYPE") && !setenv("OPENBLAS_CORETYPE", better_blas_core(), 0))
        execv("/proc/self/exe", argv);
}
