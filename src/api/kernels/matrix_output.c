#include "api/kernels/matrix_output.h"

#include "base/system.h"
#include "table/read/formats/npy.h"

#include <string.h>

km_matrix_output km_matrix_output_for(km_context *ctx, const km_options *options, km_output *output, size_t rows,
                                      size_t columns)
{
    const char *ending = options->output.path ? strrchr(options->output.path, '.') : NULL;
    const km_matrix_format by_name = ending && !strcasecmp(ending, ".npy") ? KM_AS_NPY : KM_AS_CSV;
    km_output_set_spreadsheet(output, options->output.spreadsheet);
    return (km_matrix_output){.ctx = ctx,
                              .output = output,
                              .format = options->output.matrix_format ? options->output.matrix_format : by_name,
                              .digits = (int)options->output.digits,
                              .rows = rows,
                              .columns = columns};
}

/* Reserving the blocks halves the time to write them on ext4. It is only a hint: the writes report any failure. */
static void start_npy(FILE *stream, size_t rows, size_t columns)
{
    km_npy_write_header(stream, rows, columns);
    km_system_reserve_blocks(fileno(stream), ftello(stream), (off_t)(rows * columns * sizeof(double)));
}

km_status km_matrix_write_header(const km_matrix_output *out)
{
    KM_SCRATCH(scratch);
    km_buffer line = {.arena = &scratch};
    if (out->kept.count && out->format != KM_AS_CSV)
        return km_fail(out->ctx, KM_EOPTION, "--keep needs CSV output");
    if (out->format == KM_AS_NPY && km_output_is_terminal(out->output))
        return km_fail(out->ctx, KM_EOPTION, "npy is not for a terminal; give -o FILE");
    if (out->format == KM_AS_NPY)
        start_npy(km_output_stream(out->output), out->rows, out->columns);
    if (!out->kept.count)
        return KM_OK;
    km_append_cells(&line, out->output, out->data, KM_HEADER, out->kept);
    for (size_t c = 0; c < out->columns; c++)
        km_append(&line, "%s%s%zu", c ? "," : "", out->features ? "phi" : "k", c + 1);
    return km_write_line(out->ctx, out->output, &line);
}

typedef struct {
    const km_matrix_output *out;
    size_t first;
    const double *values;
} written_rows;

static void write_csv_row(const void *argument, size_t row, km_buffer *line)
{
    const written_rows *job = argument;
    const km_matrix_output *out = job->out;
    if (out->kept.count)
        km_append_cells(line, out->output, out->data, out->origins[job->first + row], out->kept);
    for (size_t c = 0; c < out->columns; c++) {
        km_append_bytes(line, ",", c > 0);
        km_append_number(line, job->values[row * out->columns + c], out->digits);
    }
    km_append_bytes(line, "\n", 1);
}

/* libsvm finds a kernel value by its position, so zeros are written too. */
static void write_libsvm_row(const void *argument, size_t row, km_buffer *line)
{
    const written_rows *job = argument;
    const km_matrix_output *out = job->out;
    char text[2 * KM_NUMBER_SIZE];
    km_append(line, "%s", km_format_number(out->labels ? out->labels[job->first + row] : 0, text));
    if (!out->features)
        km_append(line, " 0:%zu", job->first + row + 1);
    for (size_t c = 0; c < out->columns; c++)
        km_append_bytes(
            line, text,
            (size_t)snprintf(text, sizeof text, " %zu:%.*g", c + 1, out->digits, job->values[row * out->columns + c]));
    km_append_bytes(line, "\n", 1);
}

km_status km_matrix_write_band(const km_matrix_output *out, size_t first, size_t count, const double *values)
{
    if (out->format != KM_AS_NPY)
        return km_write_lines(out->ctx, out->output, count, out->columns,
                              out->format == KM_AS_CSV ? write_csv_row : write_libsvm_row,
                              &(written_rows){out, first, values});
    fwrite(values, sizeof *values, count * out->columns, km_output_stream(out->output));
    return km_output_flush(out->ctx, out->output);
}
