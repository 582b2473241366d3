#include "api/kernels/operator.h"
#include "table/schema/notation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static km_status kernel_rows(const km_operator *self, const km_points *of, size_t first, size_t count, double *values)
{
    (void)of;
    return km_columns_block(self->packed, self->ids + first, count, values, self->width);
}

static km_status monomial_rows(const km_operator *self, const km_points *of, size_t first, size_t count, double *values)
{
    KM_SCRATCH(scratch);
    double *work = km_alloc(&scratch, self->monomials.count, sizeof *work);
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t i = 0; i < count; i++)
        km_evaluate_monomials(&self->monomials, km_matrix_row(&of->numbers, first + i), work, values + i * self->width);
    return KM_OK;
}

static km_status map_rows(const km_operator *self, const km_points *of, size_t first, size_t count, double *values)
{
    KM_SCRATCH(scratch);
    km_points some;
    KM_TRY(km_points_subset(self->ctx, &scratch, of, self->ids + first, count, &some));
    return km_point_terms(self->ctx, &self->map, &some, self->point_terms, self->width, values);
}

static km_status approximate_rows(const km_operator *self, const km_points *of, size_t first, size_t count,
                                  double *values)
{
    return km_basis_features(&self->of_points[of == &self->rows], self->ids + first, count, values);
}

static km_status start_approximation(km_operator *self)
{
    const km_points *points = &self->columns.table.points;

    KM_TRY(km_gram_create(self->ctx, &self->arena, &self->columns.kernel.program, points, KM_DOUBLE, &self->gram));
    const km_subset all = {self->gram, km_iota(&self->arena, points->count), points->count, NULL};
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    KM_TRY(km_basis_create(&self->arena, all, all.count, &self->columns.kernel.parametrised.layout,
                           self->options->fit.basis, self->options->fit.seed, self->ctx->memory, &self->basis));
    self->compute = approximate_rows;
    self->width = self->basis.size;
    if (self->options->output.center)
        KM_TRY(km_basis_meet(self->ctx, &self->arena, &self->basis, points, KM_DOUBLE, &self->of_points[0]));
    return km_basis_meet(self->ctx, &self->arena, &self->basis, &self->rows, KM_DOUBLE, &self->of_points[1]);
}

static km_status start_features(km_operator *self)
{
    const km_node *root = self->columns.kernel.expression.root;
    if (km_approximates(&self->options->fit))
        return start_approximation(self);
    if (root->kind != KM_NODE_MAP) {
        self->compute = monomial_rows;
        KM_TRY(km_list_monomials(self->ctx, &self->arena, root, &self->monomials));
        self->width = self->monomials.kept;
        return self->width ? KM_OK : km_fail(self->ctx, KM_EOPTION, "the kernel is 0, and has no features");
    }
    self->compute = map_rows;
    self->width = root->count;
    self->point_terms = km_alloc(&self->arena, root->count, sizeof *self->point_terms);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    return km_compile_map(self->ctx, &self->arena, root, &self->map, self->point_terms);
}

static km_status join(km_operator *self, const km_points *left)
{
    const km_gram *base = NULL;
    const km_points *right = &self->columns.table.points;
    self->compute = kernel_rows;
    self->width = right->count;
    if (left->origins == right->origins) {
        KM_TRY(km_gram_create(self->ctx, &self->arena, &self->columns.kernel.program, right, KM_DOUBLE, &self->gram));
    } else {
        KM_TRY(km_gram_create_left(self->ctx, &self->arena, &self->columns.kernel.program, left, KM_DOUBLE, &base));
        KM_TRY(km_gram_join(&self->arena, base, right, &self->gram));
    }
    return km_columns_prepare(&self->arena, self->gram, KM_DOUBLE, NULL, right->count, &self->packed);
}

/* The mean of each column, in one pass over the points of the columns. */
static km_status find_means(km_operator *self)
{
    KM_SCRATCH(scratch);
    const km_points *points = &self->columns.table.points;
    double *values = km_alloc_raw(&scratch, self->band, self->width * sizeof *values);
    KM_TRY(km_arena_check(self->ctx, &scratch));
    self->means = km_alloc(&self->arena, self->width, sizeof *self->means);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    for (size_t first = 0; first < points->count; first += self->band) {
        const size_t count = km_min(self->band, points->count - first);
        KM_TRY(km_progress(self->ctx, "means", (double)first / (double)points->count));
        KM_TRY(self->compute(self, points, first, count, values));
        for (size_t i = 0; i < count; i++)
            for (size_t c = 0; c < self->width; c++)
                self->means[c] += values[i * self->width + c];
    }
    for (size_t c = 0; c < self->width; c++)
        self->grand_mean += (self->means[c] /= (double)points->count) / (double)self->width;
    return KM_OK;
}

/* <phi(x) - m, phi(z) - m> = K(x,z) - mean K(x,.) - mean K(.,z) + mean K(.,.) */
km_status km_operator_band(const km_operator *matrix, size_t first, size_t count, double *values)
{
    KM_TRY(matrix->compute(matrix, &matrix->rows, first, count, values));
    if (!matrix->means && !matrix->options->fit.basis.features_only)
        return KM_OK;
    for (size_t i = 0; i < count; i++, values += matrix->width) {
        double sum = 0;
        for (size_t c = 0; c < matrix->width; c++)
            sum += values[c] / (double)matrix->width;
        const double shift = matrix->options->fit.basis.features_only ? 0 : matrix->grand_mean - sum;
        if (matrix->means)
            for (size_t c = 0; c < matrix->width; c++)
                values[c] += shift - matrix->means[c];
        if (!isfinite(sum + matrix->grand_mean))
            return km_fail(matrix->ctx, KM_ENUMERIC, "a feature of row %u is NaN or overflows",
                           matrix->rows.origins[first + i] + 1);
    }
    return KM_OK;
}

static km_status encode_rows(km_operator *self, const km_data *rows)
{
    self->selection = (km_selection){rows->rows, km_iota(&self->arena, rows->rows)};
    KM_TRY(km_encoder_start(self->ctx, &self->arena, &self->columns.table.schema, rows, &self->options->read,
                            &self->encoder));
    KM_TRY(km_interpreted_view(self->ctx, &self->arena, self->encoder.schema, self->encoder.sources, &rows));
    KM_TRY(km_encoder_require(self->ctx, &self->encoder, rows, self->selection));
    km_encoder_warn(self->ctx, &self->encoder);
    self->columns.table.points.whence = " of DATA2";
    return km_encode(self->ctx, &self->arena, &self->encoder, rows, self->selection, &self->rows);
}

static km_status start(km_operator *self, const km_data *rows, const km_data *columns)
{
    enum { BAND_VALUES = 1 << 18, LEAST_ROWS = 16 };
    if (km_approximates(&self->options->fit) && !self->options->fit.basis.features_only)
        return km_fail(self->ctx, KM_EOPTION, "--nystrom and --fourier choose features; give --features too");
    KM_TRY(km_prepare(self->ctx, &self->arena, columns, self->options, (km_needs){0}, &self->columns));
    self->encoder = self->columns.table.encoder;
    self->selection = self->columns.table.selection;
    self->rows = self->columns.table.points;
    if (rows != columns)
        KM_TRY(encode_rows(self, rows));
    if (self->options->fit.basis.features_only)
        KM_TRY(start_features(self));
    else
        KM_TRY(join(self, self->options->output.center ? &self->columns.table.points : &self->rows));
    self->ids = km_iota(&self->arena, km_max(self->rows.count, self->columns.table.points.count));
    self->band = km_round_up(BAND_VALUES / self->width + 1, LEAST_ROWS);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    if (self->options->output.center)
        KM_TRY(find_means(self));
    if (self->options->output.center && !self->options->fit.basis.features_only && rows != columns)
        return join(self, &self->rows);
    return KM_OK;
}

km_status km_operator_create(km_context *ctx, const km_data *rows, const km_data *columns, const km_options *options,
                             km_operator **matrix)
{
    *matrix = malloc(sizeof **matrix);
    if (!*matrix)
        return km_out_of_memory(ctx);
    **matrix = (km_operator){ctx, .options = options};
    const km_status status = start(*matrix, rows, columns ? columns : rows);
    if (status != KM_OK) {
        km_operator_free(*matrix);
        *matrix = NULL;
    }
    return status;
}

void km_operator_free(km_operator *matrix)
{
    if (matrix)
        km_arena_free(&matrix->arena);
    free(matrix);
}

size_t km_operator_rows(const km_operator *matrix)
{
    return matrix->rows.count;
}

size_t km_operator_columns(const km_operator *matrix)
{
    return matrix->width;
}

size_t km_operator_origin(const km_operator *matrix, size_t row)
{
    return row < matrix->rows.count ? matrix->rows.origins[row] : SIZE_MAX;
}

const char *km_operator_kernel(const km_operator *matrix)
{
    return matrix->columns.kernel.text;
}

km_status km_operator_pick(const km_operator *matrix, const uint32_t *rows, size_t row_count, const uint32_t *columns,
                           size_t column_count, double *values)
{

    if (matrix->options->fit.basis.features_only || matrix->means)
        return km_fail(matrix->ctx, KM_EOPTION, "with --center or --features, take the matrix in blocks");
    if (!km_all_below(rows, row_count, matrix->rows.count) || !km_all_below(columns, column_count, matrix->width))
        return km_fail(matrix->ctx, KM_EOPTION, "a row or a column is outside the matrix, which is %zu x %zu",
                       matrix->rows.count, matrix->width);
    if (!row_count || !column_count)
        return KM_OK;
    return km_gram_block(matrix->gram, rows, row_count, columns, column_count, values, column_count);
}

km_status km_operator_block(const km_operator *matrix, size_t first_row, size_t rows, size_t first_column,
                            size_t columns, double *values)
{
    KM_SCRATCH(scratch);
    const size_t height = matrix->rows.count, width = matrix->width;
    if (first_row > height || rows > height - first_row || first_column > width || columns > width - first_column)
        return km_fail(matrix->ctx, KM_EOPTION, "the block is outside the matrix, which is %zu x %zu", height, width);
    if (!rows || !columns)
        return KM_OK;
    if (!matrix->options->fit.basis.features_only && !matrix->means)
        return km_operator_pick(matrix, matrix->ids + first_row, rows, matrix->ids + first_column, columns, values);
    double *band = km_alloc_raw(&scratch, km_min(matrix->band, rows), width * sizeof *band);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t i = 0; i < rows; i++) {
        if (i % matrix->band == 0)
            KM_TRY(km_operator_band(matrix, first_row + i, km_min(matrix->band, rows - i), band));
        memcpy(values + i * columns, band + i % matrix->band * width + first_column, columns * sizeof *values);
    }
    return KM_OK;
}
