/* A callback that needs no Python, and so never waits for the interpreter's lock. It keeps the warnings for later, and
 * cancels when another thread has asked it to. */
#include <kernmach/context.h>

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* _context.py has the same layout. */
typedef struct {
    atomic_bool cancelled;
    bool verbose;
    char warnings[1 << 16]; /* a line each, as far as there is room */
} listener;

static bool hear(void *user, km_event event, const char *text, double done)
{
    listener *self = user;
    (void)done;
    /* A tool prints its notes, but here nobody would learn of a column that is left out. */
    if (event == KM_WARNING || (event == KM_NOTE && strstr(text, "\" is left out"))) {
        const size_t used = strlen(self->warnings);
        snprintf(self->warnings + used, sizeof self->warnings - used, "%s\n", text);
    } else if (event == KM_NOTE && self->verbose) {
        fprintf(stderr, "kernmach: %s\n", text);
    }
    return self->cancelled;
}

void km_python_listen(km_context *ctx, listener *self)
{
    km_context_set_callback(ctx, hear, self);
}
