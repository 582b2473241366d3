#include "tool.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void clear_progress(tool *self)
{
    if (self->progress_shown > 0)
        fputs("\r\033[K", stderr);
    self->progress_shown = 0;
}

/* A stage that cannot tell how far it is reports only its start, so that is never held back once a second has gone. */
static void show_progress(tool *self, const char *stage, double done)
{
    const double now = seconds_now();
    if (!self->shows_progress || now < self->started + 1 ||
        (now < self->progress_shown + 0.1 && (done != 0 || !strcmp(stage, self->stage_shown))))
        return;
    self->progress_shown = now;
    snprintf(self->stage_shown, sizeof self->stage_shown, "%s", stage);
    if (done > 0)
        fprintf(stderr, "\r%s: %s %.0f%%, %.0f s\033[K", self->command->name, stage, 100 * done, now - self->started);
    else
        fprintf(stderr, "\r%s: %s, %.0f s\033[K", self->command->name, stage, now - self->started);
}

void release_notes(tool *self)
{
    if (*self->notes)
        clear_progress(self);
    fputs(self->notes, stderr);
    *self->notes = '\0';
    self->holds_notes = false;
}

/* Whether the note could be held. */
static bool hold_note(tool *self, const char *text)
{
    const size_t used = strlen(self->notes), room = sizeof self->notes - used;
    if ((size_t)snprintf(self->notes + used, room, "%s: %s\n", self->command->name, text) < room)
        return true;
    self->notes[used] = '\0';
    release_notes(self);
    return false;
}

bool hear(void *user, km_event event, const char *text, double done)
{
    const double patience = 3; /* seconds, after which a wrong guess is worth hearing of at once */
    tool *self = user;
    if (self->holds_notes && seconds_now() > self->started + patience)
        release_notes(self);
    if (event == KM_NOTE && self->holds_notes && hold_note(self, text))
        return false;
    if (event == KM_PROGRESS) {
        const bool cancel = self->interrupted && *self->interrupted;
        if (cancel)
            *self->interrupted = 0;
        show_progress(self, text, done);
        return cancel;
    }
    clear_progress(self);
    if (!self->follows && (event == KM_WARNING || !self->quiet))
        fprintf(stderr, "%s: %s%s\n", self->command->name, event == KM_WARNING ? "warning: " : "", text);
    if (event == KM_WARNING && self->warning_count < MOST_WARNINGS)
        self->warnings[self->warning_count++] = strdup(text);
    return false;
}

__attribute__((format(printf, 2, 0))) static char *word(char out[TEXT_SIZE], const char *format, va_list arguments)
{
    char raw[TEXT_SIZE];
    vsnprintf(raw, sizeof raw, format, arguments);
    return km_printable(raw, out, TEXT_SIZE);
}

void say(FILE *stream, const char *format, ...)
{
    char line[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    fprintf(stream, "%s\n", word(line, format, arguments));
    va_end(arguments);
}

km_status refuse(tool *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    word(self->error, format, arguments);
    va_end(arguments);
    return KM_EOPTION;
}

void end_stage(tool *self, const char *name)
{
    const double now = seconds_now();
    size_t i = 0;
    while (i + 1 < MOST_STAGES && self->stages[i].name && strcmp(self->stages[i].name, name) != 0)
        i++;
    self->stages[i].name = name;
    self->stages[i].seconds += now - self->stage_started;
    self->stage_started = now;
}

km_status print_json(tool *self)
{
    for (size_t i = 0; i < MOST_STAGES && self->stages[i].name; i++)
        TRY(km_report_add_seconds(self->ctx, self->report, self->stages[i].name, self->stages[i].seconds));
    for (size_t i = 0; i < self->warning_count; i++)
        TRY(km_report_add_warning(self->ctx, self->report, self->warnings[i]));
    const char *text = km_report_json(self->report, (int)km_options_number(self->options, "digits"));
    if (!text)
        return refuse(self, "out of memory");
    clear_progress(self);
    puts(text);
    return KM_OK;
}
