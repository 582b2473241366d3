/* The graph's inputs, and their features. All numbers are scaled together, as one matrix, so that the nodes are few. */
#include "io/date.h"
#include "model/formats/onnx/stages.h"

#include <string.h>

/* Features are made in blocks, and put in order at the end. */
typedef struct {
    km_onnx *graph;
    size_t block_count, width;
    km_tensor *blocks, order;
    int64_t *places; /* of each feature, among the columns of all the blocks */
} feature_pool;

/* Returns the place of its first column. */
static int64_t add_block(feature_pool *pool, km_tensor block, size_t width)
{
    if (km_reserve(pool->graph->arena, &pool->blocks, pool->block_count + 1, sizeof(km_tensor)))
        pool->blocks[pool->block_count++] = block;
    pool->width += width;
    return (int64_t)(pool->width - width);
}

/* Adds a block whose columns are the features from `first` on. */
static void add_run(feature_pool *pool, km_tensor block, size_t width, size_t first)
{
    const int64_t place = add_block(pool, block, width);
    for (size_t k = 0; k < width; k++)
        pool->places[first + k] = place + (int64_t)k;
}

/* Adds the nth table of ranks as a warp. An empty one is level at 0. */
static void add_rank_warp(km_arena *arena, const km_rank_tables *ranks, size_t nth, size_t column, km_embedding *warps)
{
    const size_t start = ranks->starts[nth], count = ranks->starts[nth + 1] - start;
    double *heights =
        km_add_warp(arena, warps, (uint32_t)column, count ? ranks->knots + start : NULL, count ? count : 2);
    for (size_t t = 0; heights && t < km_max(count, 2); t++)
        heights[t] = count ? ranks->heights[start + t] : 0;
}

static km_tensor standardise(km_onnx *g, km_tensor values, km_tensor centres, km_tensor scales)
{
    return over(g, minus(g, values, centres), scales);
}

/* As km_scale_sparse_row. Dividing by infinity makes a feature 0. */
static void add_sparse_features(feature_pool *pool, const km_schema *schema, km_tensor values, size_t count)
{
    km_onnx *g = pool->graph;
    const size_t first = !schema->zero_based;
    km_embedding warps = {0};
    km_tensor centre = NULL, scale = NULL;
    double *centres = km_onnx_new_vector(g, count, &centre), *scales = km_onnx_new_vector(g, count, &scale);
    if (!centres || !scales)
        return;
    for (size_t k = 0; k < count; k++)
        scales[k] = schema->drops_unscaled ? INFINITY : 1;
    add_run(pool, standardise(g, values, centre, scale), count, 0);
    for (size_t s = 0; s < schema->scaled_count; s++) {
        if (schema->scaled_indices[s] < first)
            continue;
        const size_t k = schema->scaled_indices[s] - first;
        centres[k] = schema->scalings[s].centre;
        scales[k] = schema->scalings[s].scale;
        if (schema->ranks.starts) {
            pool->places[k] = (int64_t)(count + warps.count);
            add_rank_warp(g->arena, &schema->ranks, s, k, &warps);
        }
    }
    if (warps.count)
        add_block(pool, km_onnx_embed(g, &warps, (km_onnx_points){values}), warps.count);
}

/* A table's columns of numbers. */
typedef struct {
    const km_schema *schema;
    size_t count;
    km_column *columns;
} number_columns;

/* A vector of what `expression` gives for each `column`. */
#define EACH_COLUMN(g, numbers, expression)                                                                            \
    ({                                                                                                                 \
        km_tensor vector_ = NULL;                                                                                      \
        double *out_ = km_onnx_new_vector(g, (numbers)->count, &vector_);                                              \
        for (const km_column *column = (numbers)->columns; out_ && column < (numbers)->columns + (numbers)->count;     \
             column++)                                                                                                 \
            *out_++ = (expression);                                                                                    \
        vector_;                                                                                                       \
    })

/* The number that the kth of --missing-codes is in a column, or NaN. */
static double missing_code(const km_levels *codes, size_t k, const km_column *column)
{
    KM_C_LOCALE;
    const char *format = column->notation.date_format;
    if (!format)
        return codes->numbers[k];
    const double seconds = km_read_date(codes->names[k], format);
    return km_year_of(isnan(seconds) ? km_read_date(codes->names[k], KM_ISO_DATES) : seconds);
}

/* 0 for a number, k + 1 for a column's own code k, and 1 for any other gap. */
static km_tensor mark_gaps(km_onnx *g, const number_columns *numbers, km_tensor values)
{
    const km_levels *missing = &numbers->schema->missing_codes;
    const km_tensor is_finite = KM_APPLY(g, "Less", KM_APPLY(g, "Abs", values), scalar(g, INFINITY));
    km_tensor marks = cast(g, KM_APPLY(g, "Not", is_finite), KM_ONNX_DOUBLE);
    size_t most_codes = 0;
    for (size_t c = 0; c < numbers->count; c++)
        most_codes = km_max(most_codes, numbers->columns[c].strays.code_count);
    for (size_t k = 0; k < most_codes; k++) {
        const km_tensor codes = EACH_COLUMN(g, numbers, k < column->strays.code_count ? column->strays.codes[k] : NAN);
        marks = where(g, KM_APPLY(g, "Equal", values, codes), scalar(g, (double)k + 1), marks);
    }
    for (size_t k = 0; k < missing->count; k++) {
        const km_tensor codes = EACH_COLUMN(g, numbers, missing_code(missing, k, column));
        marks = where(g, KM_APPLY(g, "Equal", values, codes), scalar(g, 1), marks);
    }
    return marks;
}

/* As km_scaled_number. */
static km_tensor scale_numbers(km_onnx *g, const number_columns *numbers, km_tensor values)
{
    const km_rank_tables *ranks = &numbers->schema->ranks;
    if (ranks->starts) {
        km_embedding warps = {0};
        for (size_t c = 0; c < numbers->count; c++)
            add_rank_warp(g->arena, ranks, numbers->columns[c].position, c, &warps);
        return km_onnx_embed(g, &warps, (km_onnx_points){values});
    }
    const km_tensor centres = EACH_COLUMN(g, numbers, column->scaling.centre);
    const km_tensor scales = EACH_COLUMN(g, numbers, column->scaling.scale > 0 ? column->scaling.scale : INFINITY);
    const km_tensor limits = EACH_COLUMN(g, numbers, column->limit > 0 ? column->limit : INFINITY);
    const km_tensor capped = KM_APPLY(g, "Min", standardise(g, values, centres, scales), limits);
    return KM_APPLY(g, "Max", capped, KM_APPLY(g, "Neg", limits));
}

/* What is left of `a` after whole periods, from 0 up to the period. */
static km_tensor wrap(km_onnx *g, km_tensor a, double period)
{
    return minus(g, a, affine(g, period, KM_APPLY(g, "Floor", over(g, a, scalar(g, period))), 0));
}

/* The sine and the cosine of a cycle's phase, for a vector of finite times. A warp may have one knot at sin(pi/6) and
 * another at sin(5pi/6), which differ only by rounding. So round times take the library's own values, from a table.
 * It spans two periods, since the library takes a half turn as pi and -pi in turn. */
static km_tensor cycle_features(km_onnx *g, km_cycle cycle, km_tensor seconds)
{
    const double period = km_cycle_periods[cycle], step = 300; /* five minutes */
    const km_tensor phases = wrap(g, seconds, 2 * period);
    const km_tensor angles = unsqueeze(g, affine(g, 2 * M_PI / period, phases, 0), ACROSS);
    const km_tensor computed = KM_APPLY(g, "Sin", plus(g, angles, km_onnx_vector(g, (double[]){0, M_PI_2}, 2)));
    if (fmod(period, step) != 0)
        return computed;
    const size_t count = (size_t)(2 * period / step);
    km_tensor table = NULL;
    double *values = km_onnx_new_matrix(g, count, 2, &table);
    for (size_t k = 0; values && k < count; k++)
        km_cycle_features(1U << cycle, km_year_of((double)k * step), values + 2 * k);
    const km_tensor steps = clip(g, over(g, phases, scalar(g, step)), 0, (double)count - 0.5);
    const km_tensor is_round = unsqueeze(g, KM_APPLY(g, "Equal", steps, KM_APPLY(g, "Floor", steps)), ACROSS);
    return where(g, is_round, gather(g, table, cast(g, steps, KM_ONNX_INT64), DOWN), computed);
}

/* As km_cycle_features, for a column of finite years and one that is true at its gaps. */
static void add_cycles(feature_pool *pool, const km_column *column, km_tensor years, km_tensor is_gap)
{
    km_onnx *g = pool->graph;
    const km_tensor since_1970 = affine(g, 1, squeeze(g, years, ACROSS), -km_year_of(0));
    const km_tensor milliseconds =
        KM_APPLY(g, "Round", affine(g, 1000 * km_cycle_periods[KM_YEAR_CYCLE], since_1970, 0));
    const km_tensor seconds = over(g, milliseconds, scalar(g, 1000));
    size_t feature = column->position + 1 + column->marks_gaps;
    for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
        if (column->cycles >> cycle & 1) {
            add_run(pool, where(g, is_gap, scalar(g, 0), cycle_features(g, cycle, seconds)), 2, feature);
            feature += 2;
        }
}

static bool sets_wild_values_apart(const km_column *column)
{
    return column->strays.far_scale > 0 && km_has_fence(&column->strays);
}

/* As km_number_features. */
static void add_numbers(feature_pool *pool, const number_columns *numbers, km_tensor values)
{
    km_onnx *g = pool->graph;
    const km_tensor means = EACH_COLUMN(g, numbers, column->mean);
    const km_tensor lows = EACH_COLUMN(g, numbers, sets_wild_values_apart(column) ? column->strays.low : -INFINITY);
    const km_tensor highs = EACH_COLUMN(g, numbers, sets_wild_values_apart(column) ? column->strays.high : INFINITY);
    const km_tensor far_scales = EACH_COLUMN(g, numbers, column->strays.far_scale > 0 ? column->strays.far_scale : 1);
    const km_tensor far_means = EACH_COLUMN(g, numbers, column->strays.far_mean);

    const km_tensor marks = mark_gaps(g, numbers, values), is_gap = cast(g, marks, KM_ONNX_BOOL);
    const km_tensor filled = where(g, is_gap, means, values);
    const km_tensor is_far = KM_APPLY(g, "Or", KM_APPLY(g, "Less", filled, lows), KM_APPLY(g, "Less", highs, filled));
    const km_tensor excesses = where(g, is_far, minus(g, filled, means), scalar(g, 0));

    const int64_t scaled = add_block(pool, scale_numbers(g, numbers, where(g, is_far, means, filled)), numbers->count);
    const int64_t marked = add_block(pool, marks, numbers->count);
    const int64_t far = add_block(pool, minus(g, over(g, excesses, far_scales), far_means), numbers->count);
    for (size_t c = 0; c < numbers->count; c++) {
        const km_column *column = &numbers->columns[c];
        int64_t *places = pool->places + column->position;
        places[0] = scaled + (int64_t)c;
        if (column->marks_gaps)
            places[1] = marked + (int64_t)c;
        if (column->cycles)
            add_cycles(pool, column, columns_of(g, filled, c, c + 1), columns_of(g, is_gap, c, c + 1));
        if (column->strays.far_scale > 0)
            places[km_column_width(column) - 1] = far + (int64_t)c;
    }
}

/* Columns that have no names, and are all plain numbers, come as one matrix. */
static bool takes_matrix(const km_schema *schema)
{
    bool plain = !schema->named;
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        plain &= column->role != KM_ROLE_CATEGORY && (column->role != KM_ROLE_NUMBER || !column->notation.date_format);
    return plain;
}

static km_tensor matrix_input(km_onnx *g, size_t width)
{
    return km_onnx_input(g, km_onnx_claim(g, "features"), KM_ONNX_DOUBLE, width);
}

/* A vector for each column that is a feature. One with no name goes by its number. */
static km_tensor *column_inputs(km_onnx *g, const km_schema *schema)
{
    km_tensor *inputs = km_alloc(g->arena, schema->column_count, sizeof(km_tensor));
    for (size_t c = 0; inputs && c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        if (!km_is_feature(column->role))
            continue;
        const km_tensor name = km_onnx_claim(g, *column->name ? column->name : km_print(g->arena, "%zu", c + 1));
        inputs[c] = km_onnx_input(g, name, column->role == KM_ROLE_NUMBER ? KM_ONNX_DOUBLE : KM_ONNX_STRING, 0);
    }
    return inputs;
}

/* An input as a column of the library's numbers, in which dates are years. */
static km_tensor read_numbers(km_onnx *g, const km_column *column, km_tensor input)
{
    const km_tensor cells = unsqueeze(g, input, ACROSS);
    if (!column->notation.date_format)
        return cells;
    return affine(g, 1, over(g, cells, scalar(g, km_cycle_periods[KM_YEAR_CYCLE])), km_year_of(0));
}

static void add_table_features(feature_pool *pool, const km_schema *schema, const km_tensor *inputs)
{
    km_onnx *g = pool->graph;
    number_columns numbers = {schema, 0, km_alloc(g->arena, schema->column_count, sizeof(km_column))};
    km_tensor *cells = km_alloc(g->arena, schema->column_count, sizeof(km_tensor));
    if (g->arena->failed)
        return;
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        switch (column->role) {
        case KM_ROLE_NUMBER:
            cells[numbers.count] = inputs ? read_numbers(g, column, inputs[c]) : NULL;
            numbers.columns[numbers.count++] = *column;
            break;
        case KM_ROLE_CATEGORY:
            if (inputs)
                add_run(pool, km_onnx_category(g, schema, column, inputs[c]), km_column_width(column),
                        column->position);
            break;
        case KM_ROLE_STRING:
        case KM_ROLE_GRAPH:
        case KM_ROLE_TARGET:
        case KM_ROLE_WEIGHT:
        case KM_ROLE_ERROR:
        case KM_ROLE_IGNORED: break;
        }
    }
    if (numbers.count)
        add_numbers(pool, &numbers, inputs ? concat(g, cells, numbers.count, ACROSS) : matrix_input(g, numbers.count));
}

km_onnx_points km_onnx_columns(km_onnx *g, const km_schema *schema)
{
    const double sine_rounding = 1e-14;
    const size_t count = schema->features + (schema->sparse && schema->zero_based);
    km_onnx_points points = {.first_feature = schema->sparse && !schema->zero_based};
    if (schema->sparse && !schema->scaled_count && !schema->drops_unscaled) {
        points.features = matrix_input(g, count);
        return points;
    }
    const km_tensor *inputs = schema->sparse || takes_matrix(schema) ? NULL : column_inputs(g, schema);
    feature_pool pool = {g};
    pool.places = km_onnx_new_indices(g, count, &pool.order);
    if (!pool.places)
        return points;
    if (schema->sparse)
        add_sparse_features(&pool, schema, matrix_input(g, count), count);
    else
        add_table_features(&pool, schema, inputs);
    points.features = gather(g, concat(g, pool.blocks, pool.block_count, ACROSS), pool.order, ACROSS);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_NUMBER && schema->columns[c].cycles)
            points.rounding = sine_rounding;
    return points;
}
