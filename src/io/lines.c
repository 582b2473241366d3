#include "io/lines.h"

#include "base/decimal.h"
#include "base/parallel.h"

#include <string.h>

typedef struct {
    km_arena arena;
    km_buffer text;
} piece;

typedef struct {
    km_line_writer *writer;
    const void *argument;
    size_t first_row, grain;
    piece *pieces;
} formatting;

void km_append_number(km_buffer *line, double value, int digits)
{
    char text[KM_NUMBER_SIZE];
    km_append_bytes(line, text, km_format_digits(value + 0.0, digits, text));
}

void km_append_field(km_buffer *line, const km_output *output, const char *text)
{
    char printable[4 * KM_MESSAGE_SIZE];
    const bool escaped = km_output_must_escape(output, text);
    if (km_output_is_terminal(output))
        text = km_printable(text, printable, sizeof printable);
    const size_t length = strlen(text);
    const bool padded = length && ((!escaped && strchr(" \t", text[0])) || strchr(" \t", text[length - 1]));
    if (!padded && !strpbrk(text, ",\"\r\n")) {
        if (escaped)
            km_append_bytes(line, "'", 1);
        km_append_bytes(line, text, length);
        return;
    }
    km_append_bytes(line, "\"'", escaped ? 2 : 1);
    for (; *text; text++) {
        km_append_bytes(line, text, 1);
        km_append_bytes(line, text, *text == '"');
    }
    km_append_bytes(line, "\"", 1);
}

km_status km_write_line(km_context *ctx, km_output *output, km_buffer *line)
{
    km_append_bytes(line, "\n", 1);
    KM_TRY(km_arena_check(ctx, line->arena));
    fwrite(line->text, 1, line->length, km_output_stream(output));
    return km_output_flush(ctx, output);
}

static km_status format_lines(void *argument, size_t first, size_t last, size_t worker)
{
    const formatting *job = argument;
    piece *own = &job->pieces[first / job->grain];
    KM_C_LOCALE;
    (void)worker;
    own->text.arena = &own->arena;
    own->text.length = 0;
    for (size_t row = first; row < last; row++)
        job->writer(job->argument, job->first_row + row, &own->text);
    return KM_OK;
}

km_status km_write_lines(km_context *ctx, km_output *output, size_t rows, size_t width, km_line_writer *writer,
                         const void *argument)
{
    KM_SCRATCH(scratch);
    /* Several tasks a thread balance the load, and small ones bound the text that is held before it is written. */
    enum { TASKS_PER_THREAD = 16, NUMBERS_PER_TASK = 1024 };
    const size_t piece_count = TASKS_PER_THREAD * ctx->threads;
    formatting job = {writer, argument, 0, km_pieces(NUMBERS_PER_TASK, km_max(width, 1)),
                      km_alloc(&scratch, piece_count, sizeof(piece))};
    KM_TRY(km_arena_check(ctx, &scratch));
    km_status status = KM_OK;
    for (; job.first_row < rows && status == KM_OK; job.first_row += piece_count * job.grain) {
        const size_t count = km_min(rows - job.first_row, piece_count * job.grain);
        status = km_parallel(ctx, count, job.grain, format_lines, &job);
        for (size_t p = 0; p < km_pieces(count, job.grain) && status == KM_OK; p++) {
            status = km_arena_check(ctx, &job.pieces[p].arena);
            if (status == KM_OK && job.pieces[p].text.length)
                fwrite(job.pieces[p].text.text, 1, job.pieces[p].text.length, km_output_stream(output));
        }
        if (status == KM_OK)
            status = km_output_flush(ctx, output);
    }
    for (size_t p = 0; p < piece_count; p++)
        km_arena_free(&job.pieces[p].arena);
    return status;
}
