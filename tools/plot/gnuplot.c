/* Runs gnuplot, with no shell and no start-up file. It never learns a file's name: the script is its standard input,
 * and the picture its standard output. */
#include "figure.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, FOOTNOTE_SPACING = 16 };

/* gnuplot escapes an SVG's text, but for two things that would spoil it: "&#x" and "]]>". */
static const char *mended_for_svg(figure *fig, const char *text)
{
    char *mended = allocate(fig, strlen(text) + 1, sizeof "&#x00;"), *end = mended;
    for (const char *c = text; *c; c++)
        end += sprintf(end, !strncmp(c, "&#x", 3) || !strncmp(c, "]]>", 3) ? "&#x%x;" : "%c", *c);
    return mended;
}

/* Every byte but a letter or a digit is an octal escape, which is decoded after backticks and macros have been looked
 * for. One that starts with 0 takes four digits. */
const char *quoted(figure *fig, const char *text)
{
    text = fig->medium == SVG ? mended_for_svg(fig, text) : text;
    char *constant = allocate(fig, strlen(text) + 1, sizeof "\\0000"), *end = constant;
    *end++ = '"';
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        end += sprintf(end, isalnum(*c) ? "%c" : *c < 0100 ? "\\%04o" : "\\%03o", *c);
    *end = '"';
    return constant;
}

void instruct(figure *fig, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(km_output_stream(fig->script), format, arguments);
    va_end(arguments);
    fputc('\n', km_output_stream(fig->script));
}

static km_status text_in(figure *fig, km_output *buffer, const char **text)
{
    TRY(km_output_flush(fig->tool->ctx, buffer));
    *text = km_output_bytes(buffer, &(size_t){0});
    return KM_OK;
}

/* Writes plain lines down the left of the page, from the height `top` in pixels, and returns where they end. */
static double write_lines(figure *fig, const char *lines, double top, double spacing, int size, FILE *script)
{
    for (const char *end = NULL; (end = strchr(lines, '\n')); lines = end + 1)
        fprintf(script, "set label %s at screen 0.02, %g font ',%d' textcolor '#555555'\n",
                quoted(fig, worded(fig, "%.*s", (int)(end - lines), lines)), (top -= spacing) / (double)fig->height,
                fig->medium == PNG ? size : size + 3);
    return top;
}

static size_t height_of_footnotes(const char *footnotes)
{
    size_t lines = 0;
    for (const char *c = footnotes; *c; c++)
        lines += *c == '\n';
    return lines ? FOOTNOTE_SPACING * lines + 10 : 0;
}

/* The words have their places on the page, so that a wide key cannot push them off it. */
static void write_words(figure *fig, const char *caption, const char *footnotes, FILE *script)
{
    const double height = (double)fig->height, foot = (double)height_of_footnotes(footnotes);
    fprintf(script, "set label %s at screen 0.02, %g font ',%d'\n", quoted(fig, shortened(fig, fig->title, 90)),
            (height - 26) / height, fig->medium == PNG ? 14 : 18);
    const double top = write_lines(fig, caption, height - 33, 19, 11, script);
    write_lines(fig, footnotes, foot + 4, FOOTNOTE_SPACING, 9, script);
    fprintf(script, "set origin 0, %g\nset size 1, %g\nset tmargin at screen %g\n", foot / height, 1 - foot / height,
            (top - 23) / height);
}

static km_status write_script(figure *fig, FILE *script)
{
    static const char *const terminals[] = {[TERMINAL] = "dumb",
                                            [PNG] = "pngcairo font 'sans,11' background 'white'",
                                            [SVG] = "svg dynamic font 'sans-serif,14' background 'white'"};
    const char *body = "", *clauses = "", *caption = "", *footnotes = "";
    TRY(text_in(fig, fig->script, &body));
    TRY(text_in(fig, fig->clauses, &clauses));
    TRY(text_in(fig, fig->caption, &caption));
    TRY(text_in(fig, fig->footnotes, &footnotes));
    fig->height += height_of_footnotes(footnotes);
    fprintf(script, "set encoding utf8\nset terminal %s noenhanced size %zu,%zu\n", terminals[fig->medium], fig->width,
            fig->height);
    fputs("set format '%.12g'\nset tics nomirror out\n", script);
    if (fig->medium == TERMINAL) {
        fputs("unset key\nset tics scale 0\nset tmargin 0\n", script);
    } else {
        fputs("set key outside right top Left reverse samplen 2 width 1 spacing 1.15\nset border front lc " GREY "\n"
              "set tics scale 0.6 textcolor " INK "\n",
              script);
        fprintf(script, "set ylabel %s\n", quoted(fig, shortened(fig, fig->y_title, 60)));
        write_words(fig, caption, footnotes, script);
    }
    fprintf(script, "%splot %s\n", body, clauses);
    if (fflush(script) || ferror(script) || fseek(script, 0, SEEK_SET))
        return refuse(fig->tool, "cannot write the script for gnuplot: %s", strerror(errno));
    return KM_OK;
}

/* Returns an error number. */
static int spawn(FILE *const streams[STREAMS], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int k = 0; k < STREAMS && !error; k++)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(streams[k]), k);
    char *const arguments[] = {(char[]){"gnuplot"}, (char[]){"--default-settings"}, NULL};
    error = error ? error : posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Its last words give the reason; those before echo the script. */
static km_status blame_gnuplot(figure *fig, FILE *talk, int ending)
{
    const char *reason = WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it gave no picture, and no reason";
    char line[TEXT_SIZE];
    for (rewind(talk); fgets(line, sizeof line, talk);) {
        const char *words = line + strspn(line, " \t\n");
        reason = *words ? worded(fig, "%.*s", (int)strcspn(words, "\n"), words) : reason;
    }
    return refuse(fig->tool, "gnuplot failed: %.300s", reason);
}

static km_status converse(figure *fig, FILE *const streams[STREAMS])
{
    pid_t child = 0;
    int ending = 0;
    TRY(write_script(fig, streams[STDIN_FILENO]));
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, no exit status is kept */
    const int error = spawn(streams, &child);
    if (error == ENOENT)
        return refuse(fig->tool, "gnuplot draws the pictures, and is not on the PATH; install it (on Debian: apt "
                                 "install gnuplot-nox)");
    if (error || waitpid(child, &ending, 0) < 0)
        return refuse(fig->tool, "cannot run gnuplot: %s", strerror(error ? error : errno));
    char bytes[TEXT_SIZE];
    size_t total = 0;
    rewind(streams[STDOUT_FILENO]);
    for (size_t size = 0; (size = fread(bytes, 1, sizeof bytes, streams[STDOUT_FILENO])); total += size)
        fwrite(bytes, 1, size, km_output_stream(fig->picture));
    return ending || !total ? blame_gnuplot(fig, streams[STDERR_FILENO], ending) : KM_OK;
}

/* Files in memory, unlike pipes, cannot fill up and leave each side waiting for the other. */
km_status run_gnuplot(figure *fig)
{
    FILE *streams[STREAMS] = {0};
    int opened = 0;
    while (opened < STREAMS && (streams[opened] = fdopen(memfd_create("kplot", MFD_CLOEXEC), "w+")))
        opened++;
    const km_status status =
        opened == STREAMS ? converse(fig, streams) : refuse(fig->tool, "cannot open files for gnuplot");
    while (opened)
        fclose(streams[--opened]);
    return status;
}
