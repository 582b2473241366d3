/* kgram's work. One band of rows is computed while the last is written. */
#include "api/kernels/matrix_output.h"
#include "api/kernels/operator.h"
#include "base/parallel.h"
#include "io/report.h"

#include <math.h>

typedef struct {
    const km_operator *matrix;
    km_matrix_output out;
    size_t next;
    double *buffers[2];
} writing;

/* Part 0 writes the band before `next`, and part 1 computes the band from it. */
static km_status advance(void *argument, size_t part, size_t last, size_t worker)
{
    const writing *job = argument;
    const size_t band = job->matrix->band, first = part ? job->next : job->next - band;
    (void)last;
    (void)worker;
    if (first >= job->out.rows)
        return KM_OK;
    const size_t count = km_min(band, job->out.rows - first);
    double *values = job->buffers[first / band % 2];
    return part ? km_operator_band(job->matrix, first, count, values)
                : km_matrix_write_band(&job->out, first, count, values);
}

static km_status stream(writing *job)
{
    const size_t band = job->matrix->band, rows = job->out.rows;
    KM_TRY(km_operator_band(job->matrix, 0, km_min(band, rows), job->buffers[0]));
    KM_TRY(km_matrix_write_header(&job->out));
    for (job->next = band; job->next < rows + band; job->next += band) {
        KM_TRY(km_progress(job->out.ctx, "rows", (double)(job->next - band) / (double)rows));
        KM_TRY(km_parallel(job->out.ctx, 2, 1, advance, job));
    }
    return KM_OK;
}

/* libsvm's labels are numbers, so words go by their sorted place among the columns' labels, from 1. */
static km_status find_labels(km_arena *arena, const km_operator *self, km_matrix_output *out, const km_data *rows,
                             const km_data *columns)
{
    const uint32_t target = km_schema_find_role(&self->columns.table.schema, KM_ROLE_TARGET, 0);
    const uint32_t source = target == KM_NONE ? KM_NONE : self->encoder.sources[target];
    km_levels levels;
    if (source == KM_NONE) {
        km_note(self->ctx, "there is no target, so every label is 0 (--target names one)");
        return KM_OK;
    }
    double *labels = km_alloc(arena, self->rows.count, sizeof *labels);
    out->labels = labels;
    KM_TRY(km_levels_collect(self->ctx, arena, columns, target, self->columns.table.selection.rows,
                             self->columns.table.selection.count, KM_DIGIT_CODES, &levels));
    const bool numeric = km_levels_numeric(&levels);
    if (!numeric)
        km_note(self->ctx, "libsvm's labels are numbers, so the %zu classes are numbered from 1 in sorted order",
                levels.count);
    for (size_t i = 0; i < self->rows.count; i++) {
        const uint32_t row = self->selection.rows[i];
        labels[i] = numeric ? km_data_number(rows, row, source)
                            : (uint32_t)(km_levels_find_cell(&levels, rows, row, source) + 1);
        if (isnan(labels[i]) || km_data_missing(rows, row, source))
            return km_refuse_cell(self->ctx, rows, row, source, "cannot be a label in libsvm's format");
    }
    return KM_OK;
}

static km_status write_matrix(const km_operator *matrix, const km_data *rows, const km_data *columns, km_output *output,
                              km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    km_context *ctx = matrix->ctx;
    writing job = {matrix,
                   .out = km_matrix_output_for(ctx, matrix->options, output, matrix->rows.count, matrix->width)};
    for (size_t k = 0; k < KM_COUNT(job.buffers); k++)
        job.buffers[k] = km_alloc_raw(&scratch, matrix->band, matrix->width * sizeof(double));
    job.out.features = matrix->options->fit.basis.features_only;
    job.out.data = rows;
    job.out.origins = matrix->rows.origins;
    KM_TRY(km_data_choose(ctx, &scratch, rows, matrix->options->output.keep, &job.out.kept));
    if (job.out.format == KM_AS_LIBSVM)
        KM_TRY(find_labels(&scratch, matrix, &job.out, rows, columns));
    KM_TRY(stream(&job));
    km_put(&built, "kernel", json_string(matrix->columns.kernel.text));
    km_put(&built, "rows", km_json_count(matrix->rows.count));
    km_put(&built, "columns", km_json_count(matrix->width));
    if (matrix->basis.size)
        km_put(&built, "approximation_error", km_json_number(matrix->basis.error));
    return km_report_hand_over(ctx, &built, report);
}

km_status km_gram_write(km_context *ctx, const km_data *rows, const km_data *columns, const km_options *options,
                        km_output *output, km_report **report)
{
    km_operator *matrix = NULL;
    *report = NULL;
    KM_TRY(km_operator_create(ctx, rows, columns, options, &matrix));
    const km_status status = write_matrix(matrix, rows, columns ? columns : rows, output, report);
    km_operator_free(matrix);
    return status;
}
