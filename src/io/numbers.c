#include "io/numbers.h"

#include "base/parallel.h"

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
    km_append_bytes(line, text, (size_t)snprintf(text, sizeof text, "%.*g", digits, value + 0.0));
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
    const size_t piece_count = 16 * ctx->threads;
    formatting job = {writer, argument, 0, km_pieces(1024, km_max(width, 1)),
                      km_alloc(&scratch, piece_count, sizeof(piece))};
    KM_TRY(km_arena_check(ctx, &scratch));
    km_status status = KM_OK;
    for (; job.first_row < rows && status == KM_OK; job.first_row += piece_count * job.grain) {
        const size_t count = km_min(rows - job.first_row, piece_count * job.grain);
        status = km_parallel(ctx, count, job.grain, format_lines, &job);
        for (size_t p = 0; p < km_pieces(count, job.grain) && status == KM_OK; p++) {
            status = km_arena_check(ctx, &job.pieces[p].arena);
            if (status == KM_OK)
                fwrite(job.pieces[p].text.text, 1, job.pieces[p].text.length, km_output_stream(output));
        }
        if (status == KM_OK)
            status = km_output_flush(ctx, output);
    }
    for (size_t p = 0; p < piece_count; p++)
        km_arena_free(&job.pieces[p].arena);
    return status;
}

typedef struct {
    const double *values;
    size_t columns;
    int digits;
} csv_matrix;

static void write_csv_line(const void *argument, size_t row, km_buffer *line)
{
    const csv_matrix *matrix = argument;
    for (size_t c = 0; c < matrix->columns; c++) {
        km_append_bytes(line, ",", c > 0);
        km_append_number(line, matrix->values[row * matrix->columns + c], matrix->digits);
    }
    km_append_bytes(line, "\n", 1);
}

km_status km_output_numbers(km_context *ctx, km_output *output, const double *values, size_t rows, size_t columns,
                            int digits)
{
    return km_write_lines(ctx, output, rows, columns, write_csv_line,
                          &(csv_matrix){values, columns, digits < 17 ? digits : 17});
}
