#include "base/context.h"

#include <kernmach/output.h>

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

km_context *km_context_create(void)
{
    km_context *ctx = calloc(1, sizeof *ctx);
    if (ctx) {
        pthread_mutex_init(&ctx->lock, NULL);
        km_context_set_threads(ctx, 0);
        km_context_set_memory(ctx, 0);
    }
    return ctx;
}

void km_context_free(km_context *ctx)
{
    if (!ctx)
        return;
    for (km_own_kernel *kernel = ctx->kernels, *next = NULL; kernel; kernel = next) {
        next = kernel->next;
        free(kernel);
    }
    pthread_mutex_destroy(&ctx->lock);
    free(ctx);
}

void km_context_set_callback(km_context *ctx, km_callback *callback, void *user)
{
    ctx->callback = callback;
    ctx->user = user;
}

void km_context_set_threads(km_context *ctx, size_t threads)
{
    ctx->threads = km_min(threads ? threads : (size_t)omp_get_max_threads(), KM_MAX_THREADS);
}

void km_context_set_memory(km_context *ctx, size_t bytes)
{
    ctx->memory = bytes ? bytes : km_host_memory() / 2;
}

size_t km_context_threads(const km_context *ctx)
{
    return ctx->threads;
}

size_t km_context_memory(const km_context *ctx)
{
    return ctx->memory;
}

const char *km_context_error(const km_context *ctx)
{
    return ctx->error;
}

/* Messages quote users' text, so every one is made printable here. */
static void word(char *out, size_t size, const char *format, va_list arguments)
{
    char raw[KM_MESSAGE_SIZE];
    vsnprintf(raw, sizeof raw, format, arguments);
    km_printable(raw, out, size);
}

void km_set_error(km_context *ctx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&ctx->lock);
    word(ctx->error, sizeof ctx->error, format, arguments);
    pthread_mutex_unlock(&ctx->lock);
    va_end(arguments);
}

void km_add_error_line(km_context *ctx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&ctx->lock);
    size_t used = strlen(ctx->error);
    if (used + 2 < sizeof ctx->error) {
        ctx->error[used++] = '\n';
        word(ctx->error + used, sizeof ctx->error - used, format, arguments);
    }
    pthread_mutex_unlock(&ctx->lock);
    va_end(arguments);
}

static bool call_back(km_context *ctx, km_event event, const char *text, double done)
{
    if (!ctx->callback)
        return false;
    pthread_mutex_lock(&ctx->lock);
    const bool cancel = ctx->callback(ctx->user, event, text, done);
    pthread_mutex_unlock(&ctx->lock);
    return cancel;
}

void km_tell(km_context *ctx, km_event event, const char *format, ...)
{
    char text[KM_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    word(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!ctx->muted)
        call_back(ctx, event, text, 0);
}

km_status km_progress(km_context *ctx, const char *stage, double done)
{
    return call_back(ctx, KM_PROGRESS, stage, done) ? km_fail(ctx, KM_ECANCELLED, "cancelled") : KM_OK;
}

double km_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

size_t km_host_memory(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < KM_COUNT(limits); i++) {
        FILE *file = fopen(limits[i], "re");
        char line[32];
        if (!file)
            continue;
        const size_t limit = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0; /* "max" reads as 0 */
        if (limit)
            bytes = km_min(bytes, limit);
        fclose(file);
    }
    return bytes;
}
