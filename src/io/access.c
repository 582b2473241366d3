#include "io/access.h"

#include "base/system.h"

#include <sys/stat.h>

enum { GROUP_SHIFT = 3 }; /* from the bits of others to those of the group */

/* Where two files differ in their groups, anyone may be of the group for one and among the others for the other. */
static unsigned denied_to_either(unsigned denied)
{
    const unsigned either = (denied | denied >> GROUP_SHIFT) & S_IRWXO;
    return either | either << GROUP_SHIFT;
}

void km_access_restrict(km_access *access, int input)
{
    struct stat file;
    if (fstat(input, &file) || !S_ISREG(file.st_mode) || !file.st_nlink)
        return;
    unsigned denied = ~file.st_mode & (S_IRWXG | S_IRWXO);
    if (km_system_has_acl(input)) /* the group's bits are then a mask, and not the rights of its members */
        denied = denied_to_either(denied);
    km_access_join(access, (km_access){.denied = denied, .group = file.st_gid});
}

void km_access_join(km_access *access, km_access other)
{
    if (!access->denied)
        access->group = other.group;
    access->denied |= access->group == other.group ? other.denied : denied_to_either(other.denied);
}

mode_t km_access_narrow(const km_access *access, int output, mode_t mode, bool existed)
{
    struct stat file;
    const bool same_group = !fstat(output, &file) && file.st_gid == access->group && !km_system_has_acl(output);
    const unsigned denied = same_group ? access->denied : denied_to_either(access->denied);
    const unsigned shut_out = (denied & S_IRGRP ? S_IRWXG : 0U) | (denied & S_IROTH ? S_IRWXO : 0U);
    return mode & ~(existed ? shut_out : shut_out | denied);
}

bool km_access_narrow_file(const km_access *access, int output)
{
    struct stat file;
    if (fstat(output, &file) || !S_ISREG(file.st_mode))
        return true;
    const mode_t mode = km_access_narrow(access, output, file.st_mode, true);
    return mode == file.st_mode || !fchmod(output, mode & 07777);
}
