/* Files that appear whole or not at all. A call that writes to an output leaves the commit to its caller.
 * Text that a spreadsheet would run is escaped in a .csv file, unless the option "spreadsheet" is no. */
#ifndef KERNMACH_OUTPUT_H
#define KERNMACH_OUTPUT_H

#include <kernmach/context.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct km_output km_output;

/* "-" is the standard output. That, a pipe or a device is written as it goes; a file is untouched until the commit. */
km_status km_output_open(km_context *ctx, const char *path, km_output **output);
/* One that stays in memory. */
km_status km_output_open_buffer(km_context *ctx, km_output **output);
/* A buffer's bytes as of its last flush or commit, followed by a zero. They last until it is written to, or freed. */
const char *km_output_bytes(const km_output *output, size_t *size);
/* The caller must not close it. */
FILE *km_output_stream(const km_output *output);
/* Passes on what was written so far, and reports any write that failed. */
km_status km_output_flush(km_context *ctx, km_output *output);
/* Puts the file in place; a model is first synced to the disk. Call it once, and write no more. The file gets no
 * wider a mode than any data file that the context has read, so use a new context for unrelated work. */
km_status km_output_commit(km_context *ctx, km_output *output);
/* Discards what was not committed. */
void km_output_free(km_output *output);

/* Between these two calls, the files that are committed wait, those that a fit writes too. The second puts them all in
 * place, or discards them unless `keep`; make it before the context is freed. */
void km_outputs_hold(km_context *ctx);
km_status km_outputs_release(km_context *ctx, bool keep);

/* Copies text with control codes and invalid UTF-8 spelt as \xNN, cut to fit. Returns `out`. */
char *km_printable(const char *text, char *out, size_t size);

#ifdef __cplusplus
}
#endif

#endif
