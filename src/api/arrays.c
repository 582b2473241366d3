/* The public calls that borrow arrays, and fit to them. */
#include "columns/arrays.h"

#include "api/pipeline.h"
#include "explain/mean_row.h"
#include "points/sparsity.h"

#include <math.h>
#include <stdlib.h>

static km_status borrow(km_context *ctx, km_arrays given, km_real_type type, km_arrays **arrays)
{
    *arrays = NULL;
    if (type != KM_FLOAT64 && type != KM_FLOAT32)
        return km_fail(ctx, KM_EOPTION, "the type of the values is not KM_FLOAT64 or KM_FLOAT32");
    if (given.rows > KM_MAX_ROWS || !given.columns || given.columns >= INT32_MAX)
        return km_fail(ctx, KM_EDATA, "a matrix has up to %d rows and 1 to %d columns, and this is %zu x %zu",
                       KM_MAX_ROWS, INT32_MAX - 1, given.rows, given.columns);
    given.view.precision = type == KM_FLOAT32 ? KM_SINGLE : KM_DOUBLE;
    KM_TRY(km_arrays_check(ctx, &given));
    *arrays = malloc(sizeof given);
    if (!*arrays)
        return km_out_of_memory(ctx);
    **arrays = given;
    return KM_OK;
}

km_status km_arrays_dense(km_context *ctx, size_t rows, size_t columns, km_real_type type, const void *values,
                          ptrdiff_t row_stride, ptrdiff_t column_stride, km_arrays **arrays)
{
    const km_view view = {.values = values, .row_stride = row_stride, .column_stride = column_stride};
    *arrays = NULL;
    return values || !rows ? borrow(ctx, (km_arrays){rows, columns, .view = view}, type, arrays)
                           : km_fail(ctx, KM_EDATA, "the matrix's values are NULL");
}

km_status km_arrays_csr(km_context *ctx, size_t rows, size_t columns, km_real_type type, const void *values,
                        km_index_type index_type, const void *starts, const void *indices, km_arrays **arrays)
{
    const km_view view = {
        .values = values ? values : "", .starts = starts, .indices = indices, .wide_indices = index_type == KM_INT64};
    *arrays = NULL;
    if (index_type != KM_INT32 && index_type != KM_INT64)
        return km_fail(ctx, KM_EOPTION, "the type of the indices is not KM_INT32 or KM_INT64");
    bool lacking = !starts;
    for (size_t i = 0; starts && (!values || !indices) && i <= rows; i++) /* as is proper, if there are no entries */
        lacking |= km_view_integer(&view, starts, i) != 0;
    return lacking ? km_fail(ctx, KM_EDATA, "the matrix's starts, indices or values are NULL")
                   : borrow(ctx, (km_arrays){rows, columns, .view = view}, type, arrays);
}

km_status km_arrays_set_targets(km_context *ctx, km_arrays *arrays, const double *targets, size_t width)
{
    if (targets && (!width || width > KM_MAX_COLUMNS))
        return km_fail(ctx, KM_EDATA, "a row has 1 to %d targets, and not %zu", KM_MAX_COLUMNS, width);
    for (size_t k = 0; targets && k < arrays->rows * width; k++)
        if (!isfinite(targets[k]))
            return km_fail(ctx, KM_EDATA, "targets[%zu] is %g, and must be finite", k, targets[k]);
    arrays->targets = targets;
    arrays->target_width = targets ? width : 0;
    return KM_OK;
}

km_status km_arrays_set_weights(km_context *ctx, km_arrays *arrays, const double *weights)
{
    for (size_t i = 0; weights && i < arrays->rows; i++)
        if (!isfinite(weights[i]) || weights[i] < 0)
            return km_fail(ctx, KM_EDATA, "weights[%zu] is %g, and must be finite and 0 or more", i, weights[i]);
    arrays->weights = weights;
    return KM_OK;
}

km_status km_arrays_set_errors(km_context *ctx, km_arrays *arrays, const double *errors)
{
    for (size_t i = 0; errors && i < arrays->rows; i++)
        if (!km_is_error(errors[i]))
            return km_fail(ctx, KM_EDATA, "errors[%zu] is %g, which " KM_BAD_ERROR_CELL, i, errors[i]);
    arrays->errors = errors;
    return KM_OK;
}

void km_arrays_set_groups(km_arrays *arrays, const int64_t *groups)
{
    arrays->groups = groups;
}

static km_status check_names(km_context *ctx, const char *const *names, size_t count)
{
    for (size_t k = 0; names && k < count; k++)
        if (!names[k] || !km_is_utf8(names[k]))
            return km_fail(ctx, KM_EDATA, "names[%zu] is not UTF-8 text", k);
    return KM_OK;
}

km_status km_arrays_set_names(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count)
{
    KM_TRY(check_names(ctx, names, count));
    arrays->names = names;
    arrays->name_count = count;
    return KM_OK;
}

km_status km_arrays_set_classes(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count)
{
    KM_TRY(check_names(ctx, names, count));
    arrays->class_names = names;
    arrays->class_count = count;
    arrays->text_classes = false;
    return KM_OK;
}

km_status km_arrays_set_text_classes(km_context *ctx, km_arrays *arrays, const char *const *names, size_t count)
{
    KM_TRY(km_arrays_set_classes(ctx, arrays, names, count));
    arrays->text_classes = names != NULL;
    return KM_OK;
}

void km_arrays_free(km_arrays *arrays)
{
    free(arrays);
}

static km_status check_options(km_context *ctx, const km_arrays *arrays, const km_options *options)
{
    static const char *const of_tables[] = {"target", "ignore", "categorical", "weight", "errors", "group", "time"};
    if (!arrays->rows)
        return km_fail(ctx, KM_EDATA, "the matrix has no rows");
    if (options->source_model)
        return km_fail(ctx, KM_EOPTION,
                       "--kernel-from brings a table's columns, so it needs a table; use km_data_from_numbers");
    if (!km_given_method(options))
        return km_fail(ctx, KM_EOPTION, "give the option \"method\": nothing is guessed from arrays");
    for (size_t k = 0; k < KM_COUNT(of_tables); k++)
        if (km_options_given(options, of_tables[k]))
            return km_fail(ctx, KM_EOPTION, "--%s names a table's columns; with arrays, every column is a feature",
                           of_tables[k]);
    return (options->read.scale && options->read.scale != KM_SCALE_NONE) || km_uses_range_file(&options->read)
               ? km_fail(ctx, KM_EOPTION,
                         "--scale would need a copy of the matrix; scale it first, or use km_data_from_numbers")
               : KM_OK;
}

/* An exact SVM takes time in proportion to the non-zeros, where it is given them alone. */
static bool may_compress(const km_arrays *arrays, const km_options *options, const km_schema *schema)
{
    return !arrays->view.starts && !schema->precomputed && km_given_method(options)->profile->sparse &&
           !km_approximates(&options->fit) && !options->search.automatic;
}

static km_status read_and_plan(km_context *ctx, km_arena *lasting, km_arena *arena, const km_arrays *arrays,
                               const km_options *options, km_purpose purpose, km_examples *examples, km_plan *plan)
{
    const double started = km_now();
    const char *source = km_given_kernel(&options->kernel);
    km_expression kernel;
    KM_TRY(check_options(ctx, arrays, options));
    if (source)
        KM_TRY(km_expression_parse(ctx, arena, source, &kernel));
    KM_TRY(km_arrays_examples(ctx, lasting, arena, arrays, km_wanted_target(options),
                              source && km_uses_precomputed(kernel.root), examples));
    km_points *points = km_clone(arena, examples->points, 1, sizeof *points);
    if (points && may_compress(arrays, options, examples->schema))
        points->numbers = km_compress_if_better(arena, &points->numbers);
    KM_TRY(km_arena_check(ctx, arena));
    examples->points = points;
    if (arrays->weights && !km_listed(km_given_method(options)->options, "weight"))
        km_warn(ctx, "the weights are ignored, but for those of 0: %s does not use them",
                km_given_method(options)->name);
    return km_resolve(ctx, arena, options, examples, purpose, started, plan);
}

static km_status fit(km_context *ctx, const km_arrays *arrays, const km_options *options, km_model *model)
{
    KM_SCRATCH(scratch);
    km_examples examples;
    km_plan plan;
    KM_TRY(read_and_plan(ctx, &model->arena, &scratch, arrays, options, KM_TO_FIT, &examples, &plan));
    KM_TRY(km_fit_model(&plan, &examples, model));
    KM_TRY(km_keep_column_means(ctx, examples.points, &model->schema));
    km_matrix *stored = &model->members->points.numbers;
    if (may_compress(arrays, options, &model->schema) && km_is_sparse(stored))
        *stored = km_expand(&model->arena, stored); /* like the rows that it will meet */
    return km_arena_check(ctx, &model->arena);
}

km_status km_fit_arrays(km_context *ctx, const km_arrays *arrays, const km_options *options, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(fit(ctx, arrays, options, *model), model);
}

km_status km_cross_validate_arrays(km_context *ctx, const km_arrays *arrays, const km_options *options,
                                   double *held_out, km_report **report)
{
    KM_SCRATCH(scratch);
    km_examples examples;
    km_plan plan;
    *report = NULL;
    KM_TRY(read_and_plan(ctx, &scratch, &scratch, arrays, options, KM_TO_CROSS_VALIDATE, &examples, &plan));
    for (size_t k = 0; held_out && k < arrays->rows * km_max(arrays->target_width, 1); k++)
        held_out[k] = NAN;
    return km_score_on_folds(&plan, &examples, held_out, report);
}
