/* New contents for a file, which leave it untouched until they are complete. */
#ifndef KM_IO_REPLACEMENT_H
#define KM_IO_REPLACEMENT_H

#include "io/access.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct {
    bool started, has_name, existed;
    bool durable;   /* a crash of the machine must leave the old contents or the new */
    bool in_place;  /* the draft will be copied into the file, and not renamed over it */
    bool elsewhere; /* the draft is in $TMPDIR */
    int draft;
    mode_t mode; /* the old file's, or what the umask gives. The draft is private until it is ready. */
    char target[PATH_MAX], folder[PATH_MAX], hidden[PATH_MAX + 64];
} km_replacement;

/* Returns a descriptor to write to and close, or -1 and sets errno. `old` is NULL if there is no such file yet. */
int km_replacement_start(km_replacement *self, const char *path, const struct stat *old);
/* The first does all that leaves the file untouched, and the second replaces it. They set errno if they fail. */
bool km_replacement_prepare(km_replacement *self, const km_access *access);
bool km_replacement_commit(km_replacement *self, const km_access *access);
/* Discards what was not committed. It also takes one that is all zero. */
void km_replacement_end(km_replacement *self);

#endif
