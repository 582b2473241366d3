#include "base/host.h"

#include "base/context.h"
#include "base/serial_blas.h"
#include "base/system.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    THREAD_SPACE = KM_BLAS_BUFFER + (68 << 20), /* with a stack of 4 MB, and the 64 MB that glibc maps for a heap */
    THREADS_PART = 4,                           /* those past the first may take one part in this many of the space */
    LEAST_MEMORY = 2 << 20,                     /* with less, work fails where it can name the cause */
};

static double bytes_of(struct rlimit limit)
{
    return limit.rlim_cur == RLIM_INFINITY ? INFINITY : (double)limit.rlim_cur;
}

/* What ulimit -v and -d leave for data and further threads, once the first has its BLAS buffer. What earlier threads
 * mapped will be used again, so it counts as free. */
static double spare_address_space(void)
{
    struct rlimit all, data;
    if (getrlimit(RLIMIT_AS, &all) || getrlimit(RLIMIT_DATA, &data) || isinf(fmin(bytes_of(all), bytes_of(data))))
        return INFINITY;
    const km_mapped mapped = km_system_mapped();
    const double left = fmin(bytes_of(all) - (double)mapped.all, bytes_of(data) - (double)mapped.data);
    return fmax(left + ((double)km_blas_buffers() - 1) * KM_BLAS_BUFFER, 0);
}

size_t km_threads_with_room(size_t threads)
{
    return (size_t)fmin((double)threads, 1 + spare_address_space() / THREADS_PART / THREAD_SPACE);
}

static double space_for_data(void)
{
    return spare_address_space() * (THREADS_PART - 1) / THREADS_PART;
}

bool km_address_space_holds(size_t bytes)
{
    return (double)bytes <= fmax(space_for_data(), LEAST_MEMORY);
}

/* The memory of each process. The processes share the machine and the cgroup, but each has its address space. */
static size_t memory_share(double processes)
{
    const double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double shared = fmin(physical > 0 ? physical : INFINITY, km_system_cgroup_limits().memory) / processes;
    return (size_t)fmax(fmin(fmin(shared, space_for_data()), (double)(SIZE_MAX / 2)), LEAST_MEMORY);
}

size_t km_host_memory(void)
{
    return memory_share(1);
}

static size_t count_in_environment(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? (size_t)count : otherwise;
}

/* A quota is rounded up, so that all of it can be used. */
size_t km_default_threads(void)
{
    bool allowed[KM_MAX_CPUS] = {0};
    size_t cpus = 0;
    km_system_allowed_cpus(allowed);
    for (size_t cpu = 0; cpu < KM_MAX_CPUS; cpu++)
        cpus += allowed[cpu];
    cpus = (size_t)fmax(fmin((double)cpus, ceil(km_system_cgroup_limits().cpus)), 1);
    return km_threads_with_room(km_min(count_in_environment("OMP_NUM_THREADS", cpus),
                                       count_in_environment("OMP_THREAD_LIMIT", KM_MAX_THREADS)));
}

/* Each CPU is divided among the processes that may run on it, whether they are bound to cores, to sockets or not. */
bool km_context_share_machine(km_context *ctx, km_sum_hook *sum, void *user)
{
    bool allowed[KM_MAX_CPUS] = {0};
    double users[KM_MAX_CPUS + 1], *processes = users + KM_MAX_CPUS, cpus = 0;
    km_system_allowed_cpus(allowed);
    for (size_t cpu = 0; cpu < KM_MAX_CPUS; cpu++)
        users[cpu] = allowed[cpu];
    *processes = 1;
    if (!sum(user, users, KM_COUNT(users)))
        return false;
    for (size_t cpu = 0; cpu < KM_MAX_CPUS; cpu++)
        cpus += allowed[cpu] ? 1 / users[cpu] : 0;
    cpus = fmin(cpus, ceil(km_system_cgroup_limits().cpus) / *processes) + 1e-6; /* thirds must add up to 1 */
    km_context_set_threads(ctx, km_min(km_default_threads(), km_max((size_t)cpus, 1)));
    km_context_set_memory(ctx, memory_share(*processes) / 2);
    return true;
}
