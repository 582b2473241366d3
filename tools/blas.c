/* What OpenBLAS must be told before it loads. */
#include "tool.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
/* As it loads, OpenBLAS starts a thread with a large buffer for each core that it sees. The library never uses them,
 * and under ulimit -v they spin for ever. So the process has one core until its libraries have loaded. */
static cpu_set_t allowed_cores;

static void hide_cores(void)
{
    cpu_set_t one = {0};
    const int current = sched_getcpu();
    if (current >= 0 && current < CPU_SETSIZE && !sched_getaffinity(0, sizeof allowed_cores, &allowed_cores)) {
        CPU_SET((size_t)current, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

__attribute__((section(".preinit_array"), used)) static void (*const before_libraries)(void) = hide_cores;

__attribute__((constructor)) static void show_cores(void)
{
    if (CPU_COUNT(&allowed_cores))
        sched_setaffinity(0, sizeof allowed_cores, &allowed_cores);
}
#endif

/* OpenBLAS takes a CPU that is newer than itself for a very old one, and then runs several times slower. */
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
