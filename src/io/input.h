/* The bytes of a file or a pipe, unzipped and in UTF-8, handed over as they arrive. */
#ifndef KM_IO_INPUT_H
#define KM_IO_INPUT_H

#include "base/arena.h"

#include <string.h>

enum { KM_MAX_LINE = 256 << 20 };

typedef struct km_input km_input;

/* Valid until the input is next used. */
typedef struct {
    const char *text;
    size_t length;
} km_span;

/* Declares an input that is closed on leaving the scope. */
#define KM_INPUT(name) struct km_input *name __attribute__((cleanup(km_input_close))) = NULL

typedef struct {
    const char *path; /* "-" is the standard input; NULL for these bytes */
    const char *name; /* for messages; NULL to go by the path */
    const void *bytes;
    size_t size;
    bool is_model; /* so its mode does not limit that of outputs */
} km_file;

static inline const char *km_file_name(km_file file)
{
    return file.name ? file.name : !file.path ? "the buffer" : !strcmp(file.path, "-") ? "standard input" : file.path;
}

/* `encoding` is NULL for bytes as they are. */
km_status km_input_open(km_context *ctx, km_file file, const char *encoding, km_input **input);
void km_input_close(km_input *const *input);
km_access km_input_access(const km_input *input);
const char *km_input_name(const km_input *input);
/* The bytes of the file as it is stored, or 0 for a pipe. */
size_t km_input_size(const km_input *input);
/* The number of the line last read, from 1. */
size_t km_input_line_number(const km_input *input);
/* A CRC of the text so far, by which ranks check that they have the same file. 0 for a process alone. */
uint64_t km_input_checksum(const km_input *input);

/* The unread bytes, followed by a zero: `least` or more, unless the input ends first. */
km_status km_input_peek(km_context *ctx, km_input *input, size_t least, km_span *bytes);
void km_input_skip(km_input *input, size_t count);
/* The next line with its LF, CRLF or CR; empty at the end. A zero byte is an error. */
km_status km_input_line(km_context *ctx, km_input *input, km_span *line);
/* The error for a line past KM_MAX_LINE, with `ahead` unread lines before it. */
km_status km_input_refuse_long_line(km_context *ctx, const km_input *input, size_t ahead);
/* Whether it is a regular file or bytes in memory, so that reading ahead never waits. */
bool km_input_is_regular(const km_input *input);
/* Whether the writer has sent nothing more for now. */
bool km_input_idle(const km_input *input);
/* Whether km_input_line would have to wait. */
km_status km_input_paused(km_context *ctx, km_input *input, bool *paused);

/* Takes the first line, with its end, off a text. */
km_span km_take_line(km_span *text);
/* Without white space at either end. */
km_span km_trim(km_span text);

/* Whether a path, which may be NULL, names something that can be read only once. */
bool km_is_pipe(const char *path);

#endif
