#include "table/encode/examples.h"

#include "table/schema/selection.h"
#include "table/stream/sample.h"

km_status km_encode_table(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                          const km_read_parameters *parameters, const char *kernel, km_needs needs, km_encoded *table)
{
    km_expression expression;
    if (!data->rows)
        return km_fail(ctx, KM_EDATA, "%s has no rows", data->heading.source);

    needs.default_kernel = !kernel;
    needs.fixed_features |= km_uses_range_file(parameters);
    if (kernel) {
        KM_TRY(km_expression_parse(ctx, arena, kernel, &expression));
        KM_TRY(km_expression_needs(ctx, arena, &expression, data, &needs));
    }
    KM_TRY(km_schema_infer(ctx, lasting, arena, &data, parameters, &needs, &table->schema, &table->selection));
    table->data = data;
    KM_TRY(km_encoder_start(ctx, arena, &table->schema, data, parameters, &table->encoder));
    KM_TRY(km_encoder_require(ctx, &table->encoder, data, table->selection));
    if (!data->statistics) /* a sample's counts come later, from all the file's rows */
        km_encoder_warn(ctx, &table->encoder);
    const bool fits_once = needs.fits && !needs.searches; /* a search would convert a view's rows many times */
    KM_TRY((fits_once ? km_encode_or_borrow : km_encode)(ctx, arena, &table->encoder, data, table->selection,
                                                         &table->points));
    if (needs.held_back.count && table->schema.sparse && !parameters->features) /* the others may have later indices */
        table->points.numbers.columns = km_max(table->schema.features, km_last_scaled_index(&table->schema)) + 1;
    if (parameters->features && table->schema.sparse) /* the model keeps its own features, and the data may have more */
        table->schema.features = km_max(table->schema.features, table->points.numbers.columns - 1);
    return table->schema.precomputed ? km_encode_serials(ctx, arena, data, table->selection, &table->points) : KM_OK;
}

/* Gives each row the rank of its cell among the column's `*count` values. With no `if_missing`, each gap is one more
 * value. */
static km_status rank_cells(km_context *ctx, km_arena *arena, const km_encoded *table, size_t column,
                            const char *if_missing, km_levels *levels, const uint32_t **found, size_t *count)
{
    const km_selection selection = table->selection;
    uint32_t *ranks = km_alloc(arena, selection.count, sizeof *ranks);
    KM_TRY(km_levels_collect(ctx, arena, table->data, column, selection.rows, selection.count, KM_NO_CODES, levels));
    *count = levels->count;
    for (size_t i = 0; i < selection.count; i++) {
        ranks[i] = km_levels_find_cell(levels, table->data, selection.rows[i], column);
        if (ranks[i] == KM_NONE && if_missing)
            return km_refuse_cell(ctx, table->data, selection.rows[i], column, if_missing);
        if (ranks[i] == KM_NONE)
            ranks[i] = (uint32_t)(*count)++;
    }
    *found = ranks;
    return KM_OK;
}

/* By the column that is named, or else by any that the schema found. */
static km_status find_groups(km_context *ctx, km_arena *arena, const km_encoded *table, const char *name,
                             km_examples *examples)
{
    size_t column = KM_NONE;
    if (name)
        KM_TRY(km_data_find(ctx, table->data, name, &column));
    for (size_t c = 0; c < table->schema.column_count; c++)
        if (table->schema.columns[c].groups)
            column = table->encoder.sources[c];
    if (column == KM_NONE)
        return KM_OK;
    return rank_cells(ctx, arena, table, column, name ? "is missing, and --group needs it" : NULL, &(km_levels){0},
                      &examples->groups, &examples->group_count);
}

/* NULL unless the data's column has that role. */
static const km_column *feature_from(const km_encoded *table, size_t source, km_role role)
{
    for (size_t c = 0; c < table->schema.column_count; c++)
        if (table->schema.columns[c].role == role && table->encoder.sources[c] == source)
            return &table->schema.columns[c];
    return NULL;
}

static km_status find_times(km_context *ctx, km_arena *arena, const km_encoded *table, size_t column,
                            km_examples *examples)
{
    km_levels levels;
    KM_TRY(rank_cells(ctx, arena, table, column, "is missing, and --time needs it", &levels, &examples->times,
                      &(size_t){0}));
    for (size_t k = 0; k < levels.count; k++)
        if (isnan(levels.numbers[k]))
            return km_fail(ctx, KM_EDATA, "--time: \"%.60s\" is not a number or a date; --date-format names a spelling",
                           levels.names[k]);
    return KM_OK;
}

km_status km_table_examples(km_context *ctx, km_arena *arena, const km_encoded *table, const km_read_parameters *folds,
                            km_examples *examples)
{
    const km_data *data = table->data;
    *examples = (km_examples){.source = data->heading.source,
                              .schema = &table->schema,
                              .points = &table->points,
                              .from_file = true,
                              .libsvm_defaults = table->schema.sparse,
                              .digest = data->statistics ? data->statistics->digest : 0};
    KM_TRY(km_encode_targets(ctx, arena, &table->encoder, data, table->selection, &examples->targets));
    if (!folds)
        return KM_OK;
    size_t time = KM_NONE, series = KM_NONE;
    if (folds->time)
        KM_TRY(km_data_find(ctx, data, folds->time, &time));
    for (size_t c = 0; c < table->schema.column_count; c++)
        if (table->schema.columns[c].orders)
            time = table->encoder.sources[c];
    if (time == KM_NONE)
        return find_groups(ctx, arena, table, folds->group, examples);
    if (folds->group)
        KM_TRY(km_data_find(ctx, data, folds->group, &series));
    examples->time_column = feature_from(table, time, KM_ROLE_NUMBER);
    examples->series_column = feature_from(table, series, KM_ROLE_CATEGORY);
    return find_times(ctx, arena, table, time, examples);
}

km_status km_hold_back(km_context *ctx, km_arena *arena, const km_encoded *table, km_selection rows,
                       const km_read_parameters *folds, km_examples *examples)
{
    km_encoded *rest = km_clone(arena, table, 1, sizeof *rest);
    km_examples *held_back = km_alloc(arena, 1, sizeof *held_back);
    if (!rest || !held_back)
        return km_out_of_memory(ctx);
    rest->selection = rows;
    if (km_schema_has_strays(&table->schema)) /* a target may be a code for a gap, as only the other rows showed */
        KM_TRY(km_drop_unusable(ctx, table->data, &table->schema, true, &rest->selection, &(km_dropped){0}));
    if (!rest->selection.count)
        return km_fail(ctx, KM_EDATA, "none of the rows of --holdout has a target");
    KM_TRY(km_encode(ctx, arena, &table->encoder, table->data, rest->selection, &rest->points));
    examples->held_back = held_back;
    return km_table_examples(ctx, arena, rest, folds, held_back);
}

/* Whether every measure pools all the features with one weight, so that a wide one drowns the rest. */
static bool pools_features(const km_program *program)
{
    bool pools = program->measure_count;
    for (size_t m = 0; m < program->measure_count; m++) {
        const km_node *node = program->measures[m].node;
        pools &= !node->definition->object && km_scope_is_whole(node->scope);
    }
    return pools;
}

void km_check_scales(km_context *ctx, const km_schema *schema, const km_points *points, const km_program *program)
{
    if (schema->scale == KM_SCALE_NONE && pools_features(program))
        km_warn_of_uneven_scales(ctx, schema, &points->numbers);
}

km_needs km_needs_of_fit(const km_options *options)
{
    const km_method *method = km_given_method(options);
    return (km_needs){km_wanted_target(options),
                      .fits = true,
                      .scale_tables = true,
                      .fixed_features = options->output.model_format == KM_LIBSVM_MODEL,
                      .edge_labels = km_grid_has(&options->search.grid, "edges"),
                      .tries_kernels = km_chooses_kernel(options),
                      .searches = km_searches(options),
                      .svm_asked = km_asks_for_svm(options),
                      .row_weights = !method || km_listed(method->options, "weight"),
                      .target_gaps = km_may_separate_targets(options),
                      .takes_labels = !method || method->target != KM_TARGET_VALUES || method->fits_labels};
}
