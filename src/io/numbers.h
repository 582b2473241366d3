/* Matrices as text. */
#ifndef KM_IO_NUMBERS_H
#define KM_IO_NUMBERS_H

#include "base/text.h"
#include "io/output.h"

/* Appends line `row`, with its line end, printing numbers with km_append_number. Called from several threads. */
typedef void km_line_writer(const void *argument, size_t row, km_buffer *line);

/* Formats lines on all threads, and writes them in order. `width` is about how many numbers a line has. */
km_status km_write_lines(km_context *ctx, km_output *output, size_t rows, size_t width, km_line_writer *writer,
                         const void *argument);
/* Needs KM_C_LOCALE. */
void km_append_number(km_buffer *line, double value, int digits);

#endif
