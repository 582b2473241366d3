/* What the system allows this process. Each call asks anew, which takes some tens of microseconds. */
#ifndef KM_BASE_HOST_H
#define KM_BASE_HOST_H

#include <stdbool.h>
#include <stddef.h>

/* Bytes: the least of physical memory, the cgroups' limit, and the address space that threads will leave. */
size_t km_host_memory(void);
/* Whether the limit on the address space leaves room for so many bytes. */
bool km_address_space_holds(size_t bytes);
/* OMP_NUM_THREADS, or else the cores in the affinity mask and the CPU quota; within OMP_THREAD_LIMIT. Schedulers and
 * process pools set both. */
size_t km_default_threads(void);
/* How many of `threads` the address space has room for, beside the data. At least 1. */
size_t km_threads_with_room(size_t threads);

#endif
