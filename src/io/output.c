#include "io/output.h"

#include "base/system.h"
#include "io/formula.h"
#include "io/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct km_output {
    FILE *stream;
    km_replacement file; /* not started for a pipe, a device or a buffer */
    bool terminal, is_csv_file, escapes_formulas;
    char *buffer; /* for an output in memory */
    size_t size;
    int failure; /* errno of the first failed write */
    char name[PATH_MAX];
};

typedef struct km_held_output {
    struct km_held_output *next;
    km_replacement file;
    char name[PATH_MAX];
} held_output;

static km_status cannot_write(km_context *ctx, const char *name, const km_replacement *file, int code)
{
    const bool not_owner = code == EPERM && file->started && file->in_place;
    return km_fail(ctx, KM_ESYSTEM, "cannot write %s%s: %s", name,
                   file->elsewhere ? " by way of TMPDIR, as its folder is read-only" : "",
                   not_owner ? "more users can read it than can read the data, and only its owner can change that"
                             : strerror(code));
}

static km_status system_failure(km_context *ctx, const km_output *output, int code)
{
    return cannot_write(ctx, output->name, &output->file, code);
}

static bool is_open_as(const struct stat *file, int descriptor)
{
    struct stat open_file;
    return !fstat(descriptor, &open_file) && open_file.st_dev == file->st_dev && open_file.st_ino == file->st_ino;
}

static int open_descriptor(km_output *output, const char *path)
{
    struct stat old;
    const bool standard = !strcmp(path, "-");
    if ((size_t)snprintf(output->name, sizeof output->name, "%s", standard ? "the standard output" : path) >=
        PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    if (standard)
        return dup(STDOUT_FILENO);
    if (stat(path, &old))
        return errno == ENOENT && *path ? km_replacement_start(&output->file, path, NULL) : -1;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (is_open_as(&old, descriptor))
            return dup(descriptor);
    return S_ISREG(old.st_mode) ? km_replacement_start(&output->file, path, &old) : open(path, O_WRONLY | O_CLOEXEC);
}

static bool ends_in_csv(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && !strcasecmp(ending, ".csv");
}

/* The file that the shell opened for `> scores.csv` has a name only where the system tells it. */
static bool is_csv_file(const km_output *output, int descriptor)
{
    char link[64], path[PATH_MAX] = "";
    struct stat file;
    if (output->file.started)
        return ends_in_csv(output->name) || ends_in_csv(output->file.target);
    return !fstat(descriptor, &file) && S_ISREG(file.st_mode) &&
           km_system_descriptor_path(descriptor, link, sizeof link) && readlink(link, path, sizeof path - 1) > 0 &&
           ends_in_csv(path);
}

km_status km_output_open(km_context *ctx, const char *path, km_output **output)
{
    km_output *self = calloc(1, sizeof *self);
    *output = NULL;
    if (!self)
        return km_out_of_memory(ctx);
    const int descriptor = open_descriptor(self, path);
    self->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!self->stream) {
        const km_status status = system_failure(ctx, self, errno);
        if (descriptor >= 0)
            close(descriptor);
        km_output_free(self);
        return status;
    }
    self->terminal = isatty(descriptor);
    self->escapes_formulas = self->is_csv_file = is_csv_file(self, descriptor);
    *output = self;
    return KM_OK;
}

km_status km_output_open_buffer(km_context *ctx, km_output **output)
{
    km_output *self = calloc(1, sizeof *self);
    *output = NULL;
    if (self)
        self->stream = open_memstream(&self->buffer, &self->size);
    if (!self || !self->stream) {
        km_output_free(self);
        return km_out_of_memory(ctx);
    }
    snprintf(self->name, sizeof self->name, "a buffer");
    *output = self;
    return KM_OK;
}

const char *km_output_bytes(const km_output *output, size_t *size)
{
    *size = output->size;
    return output->buffer ? output->buffer : "";
}

FILE *km_output_stream(const km_output *output)
{
    return output->stream;
}

km_status km_output_flush(km_context *ctx, km_output *output)
{
    if ((fflush(output->stream) || ferror(output->stream)) && !output->failure)
        output->failure = errno ? errno : EIO;
    return output->failure ? system_failure(ctx, output, output->failure) : KM_OK;
}

km_status km_output_commit(km_context *ctx, km_output *output)
{
    KM_TRY(km_output_flush(ctx, output));
    FILE *stream = output->stream;
    output->stream = NULL;
    if (fclose(stream))
        return system_failure(ctx, output, errno);
    if (!output->file.started)
        return KM_OK;
    held_output *held = malloc(sizeof *held);
    if (!held)
        return km_out_of_memory(ctx);
    *held = (held_output){ctx->held_outputs, output->file};
    memcpy(held->name, output->name, sizeof held->name);
    output->file = (km_replacement){0};
    ctx->held_outputs = held;
    return ctx->holds_outputs ? KM_OK : km_outputs_release(ctx, true);
}

void km_outputs_hold(km_context *ctx)
{
    ctx->holds_outputs = true;
}

static km_status commit_held(km_context *ctx, bool in_place)
{
    for (held_output *held = ctx->held_outputs; held; held = held->next)
        if (held->file.in_place == in_place && !km_replacement_commit(&held->file, &ctx->access))
            return cannot_write(ctx, held->name, &held->file, errno);
    return KM_OK;
}

/* The likelier a step is to fail, the earlier it comes: syncs, then copies, then renames. */
static km_status put_in_place(km_context *ctx)
{
    for (held_output *held = ctx->held_outputs; held; held = held->next)
        if (!km_replacement_prepare(&held->file, &ctx->access))
            return cannot_write(ctx, held->name, &held->file, errno);
    KM_TRY(commit_held(ctx, true));
    return commit_held(ctx, false);
}

km_status km_outputs_release(km_context *ctx, bool keep)
{
    const km_status status = keep ? put_in_place(ctx) : KM_OK;
    for (held_output *next = NULL; ctx->held_outputs; ctx->held_outputs = next) {
        next = ctx->held_outputs->next;
        km_replacement_end(&ctx->held_outputs->file);
        free(ctx->held_outputs);
    }
    ctx->holds_outputs = false;
    return status;
}

void km_output_free(km_output *output)
{
    if (output && output->stream)
        fclose(output->stream);
    if (output)
        km_replacement_end(&output->file);
    free(output ? output->buffer : NULL);
    free(output);
}

bool km_output_is_terminal(const km_output *output)
{
    return output->terminal;
}

void km_output_make_durable(km_output *output)
{
    output->file.durable = true;
}

void km_output_narrow_mode(km_context *ctx, const km_output *output)
{
    if (!output->file.started && output->stream)
        km_access_narrow_file(&ctx->access, fileno(output->stream));
}

void km_output_set_spreadsheet(km_output *output, km_spreadsheet choice)
{
    if (output)
        output->escapes_formulas = choice == KM_ESCAPE_IN_CSV_FILES ? output->is_csv_file : choice == KM_ESCAPE_ALWAYS;
}

bool km_output_must_escape(const km_output *output, const char *text)
{
    return output->escapes_formulas && km_is_formula(text);
}
