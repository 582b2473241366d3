#include "base/context.h"
#include "base/host.h"
#include "base/team.h"

#include <kernmach/output.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct km_message {
    struct km_message *next;
    km_event event;
    char text[KM_MESSAGE_SIZE];
} km_message;

static _Thread_local km_job current_job;

km_job *km_current_job(void)
{
    return &current_job;
}

km_context *km_context_create(void)
{
    km_context *ctx = calloc(1, sizeof *ctx);
    if (ctx) {
        pthread_mutex_init(&ctx->lock, NULL);
        strcpy(ctx->stage, "working");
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
    km_team_stop(ctx);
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
    const size_t before = ctx->threads;
    ctx->threads = km_min(threads ? threads : km_default_threads(), KM_MAX_THREADS);
    if (ctx->threads != before)
        km_team_stop(ctx);
}

void km_context_set_memory(km_context *ctx, size_t bytes)
{
    ctx->memory = bytes && km_address_space_holds(bytes) ? bytes : km_host_memory() / 2;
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
static void format_message(char *out, size_t size, const char *format, va_list arguments)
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
    format_message(ctx->error, sizeof ctx->error, format, arguments);
    if (current_job.failure)
        snprintf(current_job.failure, KM_MESSAGE_SIZE, "%.*s", KM_MESSAGE_SIZE - 1, ctx->error);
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
        format_message(ctx->error + used, sizeof ctx->error - used, format, arguments);
    }
    pthread_mutex_unlock(&ctx->lock);
    va_end(arguments);
}

static bool on_calling_thread(void)
{
    return !current_job.caller || current_job.caller == &current_job;
}

static void enqueue(km_context *ctx, const km_message *message)
{
    km_message *copy = malloc(sizeof *copy), **end = &ctx->messages;
    if (!copy)
        return;
    *copy = *message;
    pthread_mutex_lock(&ctx->lock);
    while (*end)
        end = &(*end)->next;
    *end = copy;
    ctx->waiting = true;
    pthread_mutex_unlock(&ctx->lock);
}

void km_deliver(km_context *ctx)
{
    char stage[KM_STAGE_SIZE];
    if (!ctx->waiting || !on_calling_thread())
        return;
    pthread_mutex_lock(&ctx->lock);
    km_message *messages = ctx->messages;
    const double done = ctx->done;
    const bool progressed = ctx->progressed;
    memcpy(stage, ctx->stage, sizeof stage);
    ctx->messages = NULL;
    ctx->progressed = false;
    ctx->waiting = false;
    pthread_mutex_unlock(&ctx->lock);
    for (km_message *next = NULL; messages; messages = next) {
        ctx->callback(ctx->user, messages->event, messages->text, 0);
        next = messages->next;
        free(messages);
    }
    if (progressed && !ctx->cancelled && ctx->callback(ctx->user, KM_PROGRESS, stage, done))
        ctx->cancelled = true;
}

void km_tell(km_context *ctx, km_event event, const char *format, ...)
{
    km_message message = {.event = event};
    va_list arguments;
    va_start(arguments, format);
    format_message(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    if (ctx->muted || !ctx->callback)
        return;
    if (on_calling_thread()) {
        km_deliver(ctx);
        ctx->callback(ctx->user, message.event, message.text, 0);
    } else {
        enqueue(ctx, &message);
    }
}

km_status km_heed_callback(km_context *ctx)
{
    km_deliver(ctx);
    return ctx->cancelled && atomic_exchange(&ctx->cancelled, false) ? km_fail(ctx, KM_ECANCELLED, "cancelled") : KM_OK;
}

km_status km_progress(km_context *ctx, const char *stage, double done)
{
    if (!ctx->callback)
        return KM_OK;
    ctx->last_progress = km_now();
    pthread_mutex_lock(&ctx->lock);
    if (stage) {
        snprintf(ctx->stage, sizeof ctx->stage, "%s", stage);
        ctx->done = done;
    }
    ctx->progressed = true;
    ctx->waiting = true;
    pthread_mutex_unlock(&ctx->lock);
    return km_heed_callback(ctx);
}

double km_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
