#include "base/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 3 * PATH_MAX }; /* two paths, and the rest */

/* Version 2 has one hierarchy. Version 1 has one for each set of controllers, and a machine may use both versions.
 * Without version 1, the default budget of memory would pass the limit of many containers, which are then killed. */
typedef enum { UNIFIED, MEMORY, CPU, HIERARCHIES } hierarchy;
static const char *const controllers[HIERARCHIES] = {"", "memory", "cpu"};

/* The number at that place after `key`, on the first line that starts with it. NaN for "max", -1 or no such file. */
static double read_limit(const char *group, const char *name, const char *key, int place)
{
    char path[PATH_MAX], line[128];
    FILE *file = (size_t)snprintf(path, sizeof path, "%s/%s", group, name) < sizeof path ? fopen(path, "re") : NULL;
    double limit = 0;
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = !strncmp(line, key, strlen(key));
    char *at = line + strlen(key);
    if (found)
        for (int k = 0; k <= place; k++)
            limit = (double)strtoll(at, &at, 10);
    if (file)
        fclose(file);
    return limit > 0 ? limit : NAN;
}

/* fmin passes over NaN. */
static void apply_group(hierarchy kind, const char *group, km_cgroup_limits *limits)
{
    double memory = NAN, cpus = NAN;
    if (kind == UNIFIED) { /* past memory.high a process is not killed, but crawls */
        memory = fmin(read_limit(group, "memory.max", "", 0), read_limit(group, "memory.high", "", 0));
        cpus = read_limit(group, "cpu.max", "", 0) / read_limit(group, "cpu.max", "", 1);
    } else if (kind == MEMORY) /* the second covers parents that a container cannot see */
        memory = fmin(read_limit(group, "memory.limit_in_bytes", "", 0),
                      read_limit(group, "memory.stat", "hierarchical_memory_limit ", 0));
    else
        cpus = read_limit(group, "cpu.cfs_quota_us", "", 0) / read_limit(group, "cpu.cfs_period_us", "", 0);
    *limits = (km_cgroup_limits){fmin(limits->memory, memory), fmin(limits->cpus, cpus)};
}

/* What follows `ancestor` in the path: nothing, or a slash and more. NULL if it is no ancestor. */
static const char *below(const char *ancestor, const char *path)
{
    const size_t length = strcmp(ancestor, "/") ? strlen(ancestor) : 0;
    return !strncmp(path, ancestor, length) && (!path[length] || path[length] == '/') ? path + length : NULL;
}

static bool is_above_namespace(const char *path)
{
    while (*path && below("/..", path))
        path += strlen("/..");
    return !*path;
}

/* A mount shows the group `root` at `point`. Within a cgroup namespace, `root` and `member_of` are both relative to its
 * top, so a mount from before the namespace has a root such as /../.., and the way down from there is unknown. */
static void apply_mount(hierarchy kind, const char *root, const char *point, const char *member_of,
                        km_cgroup_limits *limits)
{
    char group[PATH_MAX];
    const char *rest = below(root, member_of);
    if (!rest && is_above_namespace(root))
        rest = "";
    if (!rest || below("/..", rest) || (size_t)snprintf(group, sizeof group, "%s%s", point, rest) >= sizeof group)
        return;
    for (char *end = strchr(group, 0); end; end = strrchr(group + strlen(point), '/')) {
        *end = 0;
        apply_group(kind, group, limits);
    }
}

/* Returns the text up to the separator, and moves past it. At the end it returns empty text. */
static char *take_field(char **line, const char *separator)
{
    char *field = *line, *end = strstr(field, separator);
    *line = end ? end + strlen(separator) : strchr(field, 0);
    if (end)
        *end = 0;
    return field;
}

static bool is_listed(const char *name, const char *list)
{
    for (size_t length = strcspn(list, ",");; list += length + 1, length = strcspn(list, ",")) {
        if (length == strlen(name) && !strncmp(list, name, length))
            return true;
        if (!list[length])
            return false;
    }
}

/* mountinfo spells a space as \040, and likewise tabs, line ends and backslashes. */
static char *unescape(char *path)
{
    char *out = path;
    for (const char *in = path; *in; out++) {
        const bool octal = *in == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(octal ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : *in);
        in += octal ? 4 : 1;
    }
    *out = 0;
    return path;
}

/* Each line is ID:CONTROLLERS:GROUP. */
static void read_membership(const char *path, char member_of[HIERARCHIES][PATH_MAX])
{
    char line[LINE_SIZE];
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        take_field(&rest, ":");
        const char *list = take_field(&rest, ":"), *group = take_field(&rest, "\n");
        for (hierarchy kind = 0; kind < HIERARCHIES; kind++)
            if (is_listed(controllers[kind], list))
                snprintf(member_of[kind], PATH_MAX, "%s", group);
    }
    if (file)
        fclose(file);
}

/* Each line of mountinfo is ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS. */
km_cgroup_limits km_read_cgroup_limits(const char *membership, const char *mountinfo)
{
    km_cgroup_limits limits = {INFINITY, INFINITY};
    char member_of[HIERARCHIES][PATH_MAX] = {""}, line[LINE_SIZE];
    read_membership(membership, member_of);
    FILE *file = fopen(mountinfo, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        for (int skipped = 0; skipped < 3; skipped++)
            take_field(&rest, " ");
        const char *root = unescape(take_field(&rest, " ")), *point = unescape(take_field(&rest, " "));
        take_field(&rest, " - ");
        const char *type = take_field(&rest, " ");
        take_field(&rest, " ");
        const char *options = take_field(&rest, "\n");
        for (hierarchy kind = 0; kind < HIERARCHIES; kind++)
            if (*member_of[kind] &&
                (kind == UNIFIED ? !strcmp(type, "cgroup2")
                                 : !strcmp(type, "cgroup") && is_listed(controllers[kind], options)))
                apply_mount(kind, root, point, member_of[kind], &limits);
    }
    if (file)
        fclose(file);
    return limits;
}
