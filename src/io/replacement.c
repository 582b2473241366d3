/* A draft in the file's folder is renamed over it, which is atomic. Where the system allows, the draft has no name
 * until then, so a process that is killed leaves nothing behind; otherwise it has a hidden name from the start.
 *
 * A rename will not do if the folder is read-only, if the draft cannot be given the file's owner and group, or if the
 * file is a mount point, as in a container. The finished draft is then copied into the file. */
#include "io/replacement.h"

#include "base/system.h"
#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 41 }; /* more than Linux follows */

/* Resolves symbolic links, so that the rename replaces the target and not the link. realpath would fail on a link whose
 * target does not exist yet. */
static bool follow_links(char path[PATH_MAX])
{
    char link[PATH_MAX];
    for (int hops = 0; hops < MOST_LINKS; hops++) {
        const ssize_t length = readlink(path, link, sizeof link);
        if (length <= 0)
            return true;
        const char *slash = *link == '/' ? NULL : strrchr(path, '/');
        const size_t kept = slash ? (size_t)(slash + 1 - path) : 0;
        if ((size_t)snprintf(path + kept, PATH_MAX - kept, "%.*s", (int)length, link) >= PATH_MAX - kept)
            break;
    }
    errno = ENAMETOOLONG;
    return false;
}

static int open_beside(km_replacement *self, mode_t mode)
{
    char copy[PATH_MAX];
    snprintf(self->folder, sizeof self->folder, "%s", dirname(memcpy(copy, self->target, sizeof copy)));
    snprintf(self->hidden, sizeof self->hidden, "%s/.kernmach-%d-%p-%.0f", self->folder, getpid(), (void *)self,
             1e6 * km_now());
    int draft = km_system_open_nameless(self->folder, mode);
    if (draft < 0) {
        draft = open(self->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        self->has_name = draft >= 0;
    }
    return draft;
}

static bool copy_owner_and_acl(const km_replacement *self, const struct stat *old)
{
    struct stat draft;
    const bool same = !fstat(self->draft, &draft) && draft.st_uid == old->st_uid && draft.st_gid == old->st_gid;
    if (!same && fchown(self->draft, old->st_uid, old->st_gid))
        return false;
    km_system_copy_acl(self->target, self->draft);
    return true;
}

int km_replacement_start(km_replacement *self, const char *path, const struct stat *old)
{
    *self = (km_replacement){.existed = old != NULL};
    snprintf(self->target, sizeof self->target, "%s", path);
    if (!follow_links(self->target) || (old && faccessat(AT_FDCWD, self->target, W_OK, AT_EACCESS)))
        return -1;
    self->draft = open_beside(self, old ? 0600 : 0666);
    self->elsewhere = self->draft < 0 && old && (errno == EACCES || errno == EPERM || errno == EROFS);
    if (self->elsewhere)
        self->draft = km_temporary_descriptor();
    if (self->draft < 0)
        return -1;
    self->started = true;
    self->in_place = self->elsewhere || (old && !copy_owner_and_acl(self, old));
    struct stat draft = {.st_mode = 0600};
    fstat(self->draft, &draft);
    self->mode = (old ? old : &draft)->st_mode & 07777;
    fchmod(self->draft, 0600); /* some file systems have no modes */
    return fcntl(self->draft, F_DUPFD_CLOEXEC, 0);
}

/* Some file systems cannot sync, and say EINVAL. */
static bool sync_file(int descriptor)
{
    return !fsync(descriptor) || errno == EINVAL;
}

static bool copy_range(int from, int to, off_t start, off_t end)
{
    char block[1 << 16];
    while (start < end) {
        ssize_t count = pread(from, block, km_min(sizeof block, (size_t)(end - start)), start);
        if (count == 0)
            errno = EIO;
        if (count <= 0 || (count = pwrite(to, block, (size_t)count, start)) < 0)
            return false;
        start += count;
    }
    return true;
}

/* What lies past the old end goes first, so a disk that is too full shows it before an old byte has changed. */
static bool overwrite(int draft, int file)
{
    const off_t size = lseek(draft, 0, SEEK_END), old_size = lseek(file, 0, SEEK_END);
    if (size < 0 || old_size < 0)
        return false;
    if (size > old_size && !(copy_range(draft, file, old_size, size) && sync_file(file))) {
        const int cause = errno;
        if (!ftruncate(file, old_size))
            errno = cause;
        return false;
    }
    return copy_range(draft, file, 0, size < old_size ? size : old_size) && !ftruncate(file, size) && sync_file(file);
}

/* Signals wait until the copy is whole. */
static bool copy_into_place(const km_replacement *self, const km_access *access)
{
    sigset_t all, before;
    const int file = open(self->target, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const bool copied = km_access_narrow_file(access, file) && overwrite(self->draft, file);
    const int cause = errno;
    close(file);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return copied;
}

/* The file is already in place, so a folder that cannot be read or synced is no error. */
static void sync_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool km_replacement_prepare(km_replacement *self, const km_access *access)
{
    if (self->in_place)
        return true;
    fchmod(self->draft, km_access_narrow(access, self->draft, self->mode, self->existed));
    if (self->durable && !sync_file(self->draft))
        return false;
    self->has_name = self->has_name || km_system_link_nameless(self->draft, self->hidden);
    return self->has_name;
}

bool km_replacement_commit(km_replacement *self, const km_access *access)
{
    if (self->in_place)
        return copy_into_place(self, access);
    if (rename(self->hidden, self->target))
        return errno == EBUSY && copy_into_place(self, access);
    self->has_name = false;
    if (self->durable)
        sync_folder(self->folder);
    return true;
}

void km_replacement_end(km_replacement *self)
{
    if (self->started)
        close(self->draft);
    if (self->has_name)
        unlink(self->hidden);
    self->started = self->has_name = false;
}
