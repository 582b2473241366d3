/* kgram's work. One band of rows is computed while the last is written. */
#include "api/matrix_output.h"
#include "api/options.h"
#include "api/prepare.h"
#include "api/report.h"
#include "base/parallel.h"
#include "gram/basis.h"
#include "kernel/features.h"

#include <kernmach/kernel.h>

#include <math.h>

typedef struct job job;

struct job {
    km_context *ctx;
    km_arena *arena;
    const km_settings *settings;
    km_prepared columns; /* the schema, the scaling and the centre are theirs */
    km_encoder encoder;
    km_selection selection;
    km_points rows;
    const uint32_t *ids; /* 0, 1, ... */

    /* Fills in `count` rows of `width` values for the points `of`, from `first`. */
    km_status (*compute)(const job *self, const km_points *of, size_t first, size_t count, double *values);
    size_t width;
    km_gram gram;
    km_columns packed;
    km_monomials monomials;
    km_basis basis;
    km_basis_values of_points[2]; /* the columns', and the rows' */
    km_program map;
    uint32_t *exports;
    double *means, grand_mean; /* of each column, and of those; NULL without --center */

    km_matrix_output out;
    size_t band, next;
    double *buffers[2];
};

static km_status kernel_rows(const job *self, const km_points *of, size_t first, size_t count, double *values)
{
    (void)of;
    return km_gram_matrix(&self->packed, self->ids + first, count, values, self->width);
}

static km_status monomial_rows(const job *self, const km_points *of, size_t first, size_t count, double *values)
{
    KM_SCRATCH(scratch);
    double *work = km_alloc(&scratch, self->monomials.count, sizeof *work);
    for (size_t i = 0; i < count && work; i++)
        km_evaluate_monomials(&self->monomials, km_matrix_row(&of->numbers, first + i), work, values + i * self->width);
    return km_arena_check(self->ctx, &scratch);
}

static km_status map_rows(const job *self, const km_points *of, size_t first, size_t count, double *values)
{
    KM_SCRATCH(scratch);
    km_points some;
    km_gram gram;
    KM_TRY(km_points_subset(self->ctx, &scratch, of, self->ids + first, count, &some));
    KM_TRY(km_gram_create_left(self->ctx, &scratch, &self->map, &some, KM_DOUBLE, &gram));
    for (size_t k = 0; k < count * self->width; k++)
        values[k] = gram.sides[KM_LEFT].exports[self->exports[k % self->width] * count + k / self->width];
    return KM_OK;
}

static km_status approximate_rows(const job *self, const km_points *of, size_t first, size_t count, double *values)
{
    return km_basis_features(&self->of_points[of == &self->rows], self->ids + first, count, values);
}

static km_status start_approximation(job *self)
{
    const km_points *points = &self->columns.points;
    const km_subset all = {&self->gram, km_iota(self->arena, points->count), points->count, NULL};
    KM_TRY(km_gram_create(self->ctx, self->arena, &self->columns.program, points, KM_DOUBLE, &self->gram));
    KM_TRY(km_basis_create(self->arena, all, all.count, &self->columns.schema, self->settings, self->ctx->memory,
                           &self->basis));
    self->compute = approximate_rows;
    self->width = self->basis.size;
    if (self->settings->center)
        KM_TRY(km_basis_meet(self->ctx, self->arena, &self->basis, points, KM_DOUBLE, &self->of_points[0]));
    return km_basis_meet(self->ctx, self->arena, &self->basis, &self->rows, KM_DOUBLE, &self->of_points[1]);
}

static km_status start_features(job *self)
{
    const km_node *root = self->columns.kernel.root;
    if (km_approximates(self->settings))
        return start_approximation(self);
    if (root->kind != KM_NODE_MAP) {
        self->compute = monomial_rows;
        KM_TRY(km_list_monomials(self->ctx, self->arena, root, &self->monomials));
        self->width = self->monomials.kept;
        return self->width ? KM_OK : km_fail(self->ctx, KM_EOPTION, "the kernel is 0, and has no features");
    }
    self->compute = map_rows;
    self->width = root->count;
    self->exports = km_alloc(self->arena, root->count, sizeof *self->exports);
    KM_TRY(km_arena_check(self->ctx, self->arena));
    return km_compile_map(self->ctx, self->arena, root, &self->map, self->exports);
}

static km_status join(job *self, const km_points *left)
{
    km_gram base;
    const km_points *right = &self->columns.points;
    self->compute = kernel_rows;
    self->width = right->count;
    if (left->origins == right->origins) {
        KM_TRY(km_gram_create(self->ctx, self->arena, &self->columns.program, right, KM_DOUBLE, &self->gram));
    } else {
        KM_TRY(km_gram_create_left(self->ctx, self->arena, &self->columns.program, left, KM_DOUBLE, &base));
        KM_TRY(km_gram_join(self->arena, &base, right, &self->gram));
    }
    return km_gram_pack(self->arena, &self->gram, KM_DOUBLE, NULL, right->count, &self->packed);
}

/* One pass over what the columns' own points give. */
static km_status find_means(job *self)
{
    const km_points *points = &self->columns.points;
    self->means = km_alloc(self->arena, self->width, sizeof *self->means);
    KM_TRY(km_arena_check(self->ctx, self->arena));
    for (size_t first = 0; first < points->count; first += self->band) {
        const size_t count = km_min(self->band, points->count - first);
        KM_TRY(km_progress(self->ctx, "means", (double)first / (double)points->count));
        KM_TRY(self->compute(self, points, first, count, self->buffers[0]));
        for (size_t i = 0; i < count; i++)
            for (size_t c = 0; c < self->width; c++)
                self->means[c] += self->buffers[0][i * self->width + c];
    }
    for (size_t c = 0; c < self->width; c++)
        self->grand_mean += (self->means[c] /= (double)points->count) / (double)self->width;
    return KM_OK;
}

/* <phi(x) - m, phi(z) - m> = K(x,z) - mean K(x,.) - mean K(.,z) + mean K(.,.) */
static km_status compute_band(const job *self, size_t first, size_t count, double *values)
{
    KM_TRY(self->compute(self, &self->rows, first, count, values));
    for (size_t i = 0; i < count && (self->means || self->settings->features); i++, values += self->width) {
        double sum = 0;
        for (size_t c = 0; c < self->width; c++)
            sum += values[c] / (double)self->width;
        const double shift = self->settings->features ? 0 : self->grand_mean - sum;
        for (size_t c = 0; c < self->width && self->means; c++)
            values[c] += shift - self->means[c];
        if (!isfinite(sum + self->grand_mean))
            return km_fail(self->ctx, KM_ENUMERIC, "a feature of row %u is NaN or overflows",
                           self->rows.origins[first + i] + 1);
    }
    return KM_OK;
}

/* Part 0 writes the band before `next`, and part 1 computes the band from it. */
static km_status advance(void *argument, size_t part, size_t last, size_t worker)
{
    const job *self = argument;
    const size_t first = part ? self->next : self->next - self->band;
    (void)last;
    (void)worker;
    if (first >= self->rows.count)
        return KM_OK;
    const size_t count = km_min(self->band, self->rows.count - first);
    double *values = self->buffers[first / self->band % 2];
    return part ? compute_band(self, first, count, values) : km_matrix_write_band(&self->out, first, count, values);
}

static km_status stream(void *argument)
{
    job *self = argument;
    KM_TRY(compute_band(self, 0, km_min(self->band, self->rows.count), self->buffers[0]));
    KM_TRY(km_matrix_write_header(&self->out));
    for (self->next = self->band; self->next < self->rows.count + self->band; self->next += self->band) {
        KM_TRY(km_progress(self->ctx, "rows", (double)(self->next - self->band) / (double)self->rows.count));
        KM_TRY(km_parallel(self->ctx, 2, 1, advance, self));
    }
    return KM_OK;
}

/* libsvm's labels are numbers, so words go by their sorted place among the columns' labels, from 1. */
static km_status find_labels(job *self, const km_data *rows, const km_data *columns)
{
    const uint32_t target = km_schema_find_role(&self->columns.schema, KM_ROLE_TARGET, 0);
    const uint32_t source = target == KM_NONE ? KM_NONE : self->encoder.sources[target];
    km_levels levels;
    if (source == KM_NONE) {
        km_note(self->ctx, "there is no target, so every label is 0 (--target names one)");
        return KM_OK;
    }
    double *labels = km_alloc(self->arena, self->rows.count, sizeof *labels);
    self->out.labels = labels;
    KM_TRY(km_levels_collect(self->ctx, self->arena, columns, target, self->columns.selection.rows,
                             self->columns.selection.count, &levels));
    const bool numeric = km_levels_numeric(&levels);
    if (!numeric)
        km_note(self->ctx, "libsvm's labels are numbers, so the %zu classes are numbered from 1 in sorted order",
                levels.count);
    for (size_t i = 0; i < self->rows.count; i++) {
        char message[KM_MESSAGE_SIZE];
        const uint32_t row = self->selection.rows[i];
        labels[i] = numeric ? km_data_number(rows, row, source)
                            : (uint32_t)(km_levels_find_cell(&levels, rows, row, source) + 1);
        if (isnan(labels[i]) || km_data_missing(rows, row, source))
            return km_fail(self->ctx, KM_EDATA, "%s",
                           km_describe_cell(rows, row, source, "cannot be a label in libsvm's format", message));
    }
    return KM_OK;
}

static km_status encode_rows(job *self, const km_data *rows)
{
    self->selection = (km_selection){rows->rows, km_iota(self->arena, rows->rows)};
    KM_TRY(km_encoder_start(self->ctx, self->arena, &self->columns.schema, rows, self->settings, &self->encoder));
    KM_TRY(km_encoder_require(self->ctx, &self->encoder, rows, self->selection));
    km_encoder_warn(self->ctx, &self->encoder);
    self->columns.points.whence = " of DATA2";
    return km_encode(self->ctx, self->arena, &self->encoder, rows, self->selection, &self->rows);
}

static km_status start(job *self, const km_data *rows, const km_data *columns)
{
    enum { BAND_VALUES = 1 << 18, LEAST_ROWS = 16 };
    KM_TRY(
        km_prepare(self->ctx, self->arena, self->arena, columns, self->settings, (km_needs){0}, NULL, &self->columns));
    self->encoder = self->columns.encoder;
    self->selection = self->columns.selection;
    self->rows = self->columns.points;
    if (rows != columns)
        KM_TRY(encode_rows(self, rows));
    KM_TRY(self->settings->features ? start_features(self)
                                    : join(self, self->settings->center ? &self->columns.points : &self->rows));
    self->ids = km_iota(self->arena, km_max(self->rows.count, self->columns.points.count));
    self->band = km_round_up(BAND_VALUES / self->width + 1, LEAST_ROWS);
    for (size_t k = 0; k < KM_COUNT(self->buffers); k++)
        self->buffers[k] = km_alloc_raw(self->arena, self->band, self->width * sizeof(double));
    KM_TRY(km_arena_check(self->ctx, self->arena));
    if (self->settings->center)
        KM_TRY(find_means(self));
    return self->settings->center && !self->settings->features && rows != columns ? join(self, &self->rows) : KM_OK;
}

km_status km_gram_write(km_context *ctx, const km_data *rows, const km_data *columns, const km_options *options,
                        km_output *output, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    job self = {ctx, &scratch, .settings = &options->settings};
    *report = NULL;
    if (km_approximates(self.settings) && !self.settings->features)
        return km_fail(ctx, KM_EOPTION, "--nystrom and --fourier choose features; give --features too");
    KM_TRY(start(&self, rows, columns ? columns : rows));
    self.out = km_matrix_output_for(ctx, self.settings, output, self.rows.count, self.width);
    self.out.features = self.settings->features;
    self.out.data = rows;
    self.out.origins = self.rows.origins;
    KM_TRY(km_data_choose(ctx, &scratch, rows, self.settings->keep, &self.out.kept));
    if (self.out.format == KM_AS_LIBSVM)
        KM_TRY(find_labels(&self, rows, columns ? columns : rows));
    KM_TRY(km_with_team(ctx, stream, &self));
    km_put(&built, "kernel", json_string(self.columns.kernel_text));
    km_put(&built, "rows", km_json_count(self.rows.count));
    km_put(&built, "columns", km_json_count(self.width));
    if (self.basis.size)
        km_put(&built, "approximation_error", km_json_number(self.basis.error));
    return km_report_hand_over(ctx, &built, report);
}
