#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

void km_system_allowed_cpus(bool allowed[KM_MAX_CPUS])
{
    cpu_set_t mask[KM_MAX_CPUS / CPU_SETSIZE];
    const bool known = !sched_getaffinity(0, sizeof mask, mask);
    const long online = known ? 0 : sysconf(_SC_NPROCESSORS_ONLN);
    for (size_t cpu = 0; cpu < KM_MAX_CPUS; cpu++)
        allowed[cpu] = known ? CPU_ISSET_S(cpu, sizeof mask, mask) : (long)cpu < online;
}

km_cgroup_limits km_system_cgroup_limits(void)
{
    return km_read_cgroup_limits("/proc/self/cgroup", "/proc/self/mountinfo");
}

km_mapped km_system_mapped(void)
{
    enum { SIZE, DATA = 5, FIELDS }; /* of statm */
    size_t pages[FIELDS] = {0};
    char line[256], *at = line;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file && fgets(line, sizeof line, file))
        for (size_t k = 0; k < FIELDS; k++)
            pages[k] = strtoul(at, &at, 10);
    if (file)
        fclose(file);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (km_mapped){pages[SIZE] * page, pages[DATA] * page};
}

const char *km_system_trusted_environment(const char *name)
{
    return secure_getenv(name);
}

/* Advice on only a part of a mapping would split it, and realloc would then copy the pages instead of moving them. */
void km_system_prefer_huge_pages(void *allocation)
{
    const size_t before = (uintptr_t)allocation % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)allocation - before, before + malloc_usable_size(allocation), MADV_HUGEPAGE);
}

void km_system_reserve_blocks(int descriptor, off_t start, off_t bytes)
{
    fallocate(descriptor, FALLOC_FL_KEEP_SIZE, start, bytes);
}

void km_system_release_blocks(int descriptor, off_t bytes)
{
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, bytes);
}

static bool has_proc(void)
{
    return !faccessat(AT_FDCWD, "/proc/self/fd", X_OK, AT_EACCESS);
}

/* Some file systems, such as NFS, lack O_TMPFILE, and the link needs /proc. */
int km_system_open_nameless(const char *folder, mode_t mode)
{
    return has_proc() ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
}

bool km_system_link_nameless(int descriptor, const char *path)
{
    char nameless[64];
    return km_system_descriptor_path(descriptor, nameless, sizeof nameless) &&
           !linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

bool km_system_descriptor_path(int descriptor, char *path, size_t size)
{
    return has_proc() && snprintf(path, size, "/proc/self/fd/%d", descriptor) > 0;
}

static const char acl_attribute[] = "system.posix_acl_access";

bool km_system_has_acl(int descriptor)
{
    return fgetxattr(descriptor, acl_attribute, NULL, 0) > 0;
}

void km_system_copy_acl(const char *from, int descriptor)
{
    char list[1 << 14]; /* two thousand entries */
    const ssize_t size = getxattr(from, acl_attribute, list, sizeof list);
    if (size > 0)
        fsetxattr(descriptor, acl_attribute, list, (size_t)size, 0);
    else if (errno == ENODATA) /* the new file may have inherited one from its folder */
        fremovexattr(descriptor, acl_attribute);
}
