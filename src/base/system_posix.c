#include "base/system.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

void km_system_allowed_cpus(bool allowed[KM_MAX_CPUS])
{
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    for (long cpu = 0; cpu < online && cpu < KM_MAX_CPUS; cpu++)
        allowed[cpu] = true;
}

km_cgroup_limits km_system_cgroup_limits(void)
{
    return (km_cgroup_limits){INFINITY, INFINITY};
}

km_mapped km_system_mapped(void)
{
    return (km_mapped){0};
}

const char *km_system_trusted_environment(const char *name)
{
    return getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
}

void km_system_prefer_huge_pages(void *allocation)
{
    (void)allocation;
}

/* posix_fallocate would lengthen the file. */
void km_system_reserve_blocks(int descriptor, off_t start, off_t bytes)
{
    (void)descriptor, (void)start, (void)bytes;
}

void km_system_release_blocks(int descriptor, off_t bytes)
{
    (void)descriptor, (void)bytes;
}

int km_system_open_nameless(const char *folder, mode_t mode)
{
    (void)folder, (void)mode;
    return -1;
}

bool km_system_link_nameless(int descriptor, const char *path)
{
    (void)descriptor, (void)path;
    errno = ENOTSUP;
    return false;
}

/* Where there is a /dev/fd, opening it may only duplicate the descriptor, with its offset. */
bool km_system_descriptor_path(int descriptor, char *path, size_t size)
{
    (void)descriptor, (void)path, (void)size;
    return false;
}

bool km_system_has_acl(int descriptor)
{
    (void)descriptor;
    return false;
}

void km_system_copy_acl(const char *from, int descriptor)
{
    (void)from, (void)descriptor;
}
