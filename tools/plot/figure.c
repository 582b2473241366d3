/* A figure's memory, its words, and its way out. */
#include "figure.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct block {
    struct block *next;
    max_align_t bytes[];
};

void *allocate(figure *fig, size_t count, size_t size)
{
    struct block *fresh = count < SIZE_MAX / 2 / size ? calloc(1, sizeof *fresh + count * size) : NULL;
    if (!fresh) {
        fputs("kplot: out of memory\n", stderr);
        _exit(2);
    }
    fresh->next = fig->blocks;
    fig->blocks = fresh;
    return fresh->bytes;
}

char *worded(figure *fig, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return memcpy(allocate(fig, strlen(text) + 1, 1), text, strlen(text) + 1);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

size_t characters(const char *text)
{
    size_t count = 0;
    while (*text)
        count += starts_character(*text++);
    return count;
}

const char *shortened(figure *fig, const char *text, size_t most)
{
    char plain[TEXT_SIZE];
    if (characters(km_printable(text, plain, sizeof plain)) <= most)
        return worded(fig, "%s", plain);
    int end = 0;
    for (size_t kept = 0; (kept += starts_character(plain[end])) + strlen("...") <= most;)
        end++;
    return worded(fig, "%.*s...", end, plain);
}

const char *briefly(figure *fig, const char *kernel)
{
    enum { LONGEST_KEPT = 10 };
    char *brief = allocate(fig, strlen(kernel) + 1, 2), *end = brief;
    for (char last = ' '; *kernel; last = kernel[-1]) {
        char *after = NULL;
        const double number =
            isdigit((unsigned char)*kernel) && strchr(" =([,*/+-^", last) ? strtod(kernel, &after) : 0;
        if (after && after - kernel > LONGEST_KEPT) {
            end += sprintf(end, "%.4g", number);
            kernel = after;
        } else {
            *end++ = *kernel++;
        }
    }
    return brief;
}

const char *grouped(figure *fig, const char *number)
{
    const char *first = number + strspn(number, "+-"), *point = first + strspn(first, "0123456789");
    char *text = allocate(fig, strlen(number) + 1, 2), *end = text;
    for (const char *c = number; *c; *end++ = *c++)
        if (c > first && c < point && (point - c) % 3 == 0)
            *end++ = ',';
    return text;
}

bool is_brief(const char *formula)
{
    enum { LONGEST = 56 };
    return characters(formula) <= LONGEST;
}

/* Lines break at a space where they can. */
static void add_lines(figure *fig, km_output *lines, size_t room, const char *text)
{
    for (const char *rest = shortened(fig, text, 4 * room); *rest; rest += *rest == ' ') {
        const char *end = rest, *space = NULL;
        for (size_t used = 0; *end && (used += starts_character(*end)) <= room; end++)
            space = *end == ' ' ? end : space;
        end = *end && space ? space : end;
        fprintf(km_output_stream(lines), "%.*s\n", (int)(end - rest), rest);
        rest = end;
    }
}

void add_caption(figure *fig, const char *text)
{
    add_lines(fig, fig->caption, fig->medium == TERMINAL ? fig->width - 1 : 104, text);
}

void add_footnote(figure *fig, const char *text)
{
    if (fig->medium == TERMINAL)
        add_caption(fig, text);
    else
        add_lines(fig, fig->footnotes, 136, text);
}

void add_note(figure *fig, const char *text, const char *advice)
{
    add_footnote(fig, text);
    hear(fig->tool, KM_NOTE, shortened(fig, advice ? worded(fig, "%s (%s)", text, advice) : text, TEXT_SIZE), 0);
}

static size_t clamped(size_t value, size_t least, size_t most)
{
    return value < least ? least : value > most ? most : value;
}

km_status figure_start(figure *fig, tool *self, medium kind)
{
    enum { LINES_OF_WORDS = 8 };
    struct winsize window;
    *fig = (figure){self, kind, 1000, 720, "", ""};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) || !window.ws_col)
        window = (struct winsize){.ws_row = 36, .ws_col = 80};
    if (kind == TERMINAL) {
        fig->width = clamped(window.ws_col, 40, 132);
        fig->height = clamped(window.ws_row, 26, 48) - LINES_OF_WORDS;
    }
    km_output **const buffers[] = {&fig->script,    &fig->clauses, &fig->caption,
                                   &fig->footnotes, &fig->legend,  &fig->picture};
    for (size_t k = 0; k < sizeof buffers / sizeof *buffers; k++)
        TRY(km_output_open_buffer(self->ctx, buffers[k]));
    return KM_OK;
}

void figure_end(figure *fig)
{
    km_output_free(fig->script);
    km_output_free(fig->clauses);
    km_output_free(fig->caption);
    km_output_free(fig->footnotes);
    km_output_free(fig->legend);
    km_output_free(fig->picture);
    km_report_free(fig->score);
    for (struct block *next = NULL; fig->blocks; fig->blocks = next) {
        next = fig->blocks->next;
        free(fig->blocks);
    }
}

static km_status copy_out(figure *fig, km_output *buffer)
{
    size_t size = 0;
    TRY(km_output_flush(fig->tool->ctx, buffer));
    const char *bytes = km_output_bytes(buffer, &size);
    const size_t skipped = strspn(bytes, "\f"); /* gnuplot starts a new page in a terminal */
    fwrite(bytes + skipped, 1, size - skipped, km_output_stream(fig->tool->output));
    return KM_OK;
}

km_status figure_write(figure *fig, const char *path)
{
    tool *self = fig->tool;
    if (fig->layers)
        TRY(run_gnuplot(fig));
    clear_progress(self);
    TRY(km_output_open(self->ctx, path, &self->output));
    if (fig->medium == TERMINAL) {
        say(km_output_stream(self->output), "%s", fig->title);
        TRY(copy_out(fig, fig->caption));
        say(km_output_stream(self->output), "%s", "");
        say(km_output_stream(self->output), "%s", fig->y_title);
    }
    TRY(copy_out(fig, fig->picture));
    fputs(fig->legend_used ? "\n" : "", km_output_stream(fig->legend));
    TRY(copy_out(fig, fig->legend));
    return km_output_commit(self->ctx, self->output);
}
