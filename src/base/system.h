/* All that the library asks of Linux beyond POSIX. system_linux.c does it, and system_posix.c does without. */
#ifndef KM_BASE_SYSTEM_H
#define KM_BASE_SYSTEM_H

#include "base/cgroup.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { KM_MAX_CPUS = 8192 }; /* Linux's own limit */

/* Marks the CPUs that this thread may run on, in an array that starts all false. */
void km_system_allowed_cpus(bool allowed[KM_MAX_CPUS]);
km_cgroup_limits km_system_cgroup_limits(void);

/* The bytes in use that count towards RLIMIT_AS and RLIMIT_DATA, or 0 if that is unknown. */
typedef struct {
    size_t all, data;
} km_mapped;
km_mapped km_system_mapped(void);

/* NULL also in a program that has more privileges than its user. */
const char *km_system_trusted_environment(const char *name);

/* Hints, which may do nothing. The last lets the system take back the first bytes of a file. */
void km_system_prefer_huge_pages(void *allocation); /* from malloc */
void km_system_reserve_blocks(int descriptor, off_t start, off_t bytes);
void km_system_release_blocks(int descriptor, off_t bytes);

/* A file in that folder, for reading and writing, which has no name until it is linked. -1 if there can be none. */
int km_system_open_nameless(const char *folder, mode_t mode);
bool km_system_link_nameless(int descriptor, const char *path);
/* A path that opens the descriptor's file anew, even once it is unlinked. False, leaving `path`, if there is none. */
bool km_system_descriptor_path(int descriptor, char *path, size_t size);
/* Gives the descriptor's file the access control list of the other, or none if that has none. */
void km_system_copy_acl(const char *from, int descriptor);
bool km_system_has_acl(int descriptor);

#endif
