#include "table/encode/scaling.h"

#include "base/host.h"
#include "columns/scaler.h"
#include "model/formats/libsvm_ranges.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A column of numbers, or an index that sparse rows use. */
typedef struct {
    km_column *column; /* NULL for the latter */
    uint32_t source;   /* what it was measured as */
    uint32_t index;    /* in a range file */
} scaled_feature;

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const char *file;
    km_schema *schema;
    km_summaries measured;
    size_t count;
    scaled_feature *features; /* by rising index */
} learning;

static km_column_summary summary_of(const learning *in, size_t k)
{
    return km_summary_of(&in->measured, in->features[k].source, in->schema->sparse);
}

static km_status list_features(km_arena *scratch, learning *in)
{
    const size_t count = in->measured.indices.count;
    uint32_t *sources = km_alloc(scratch, count, sizeof *sources);
    in->features = km_alloc(scratch, count, sizeof *in->features);
    KM_TRY(km_arena_check(in->ctx, scratch));
    for (size_t k = 0; k < count; k++)
        memcpy(&sources[k], km_dictionary_key(&in->measured.indices, k), sizeof *sources);
    qsort(sources, count, sizeof *sources, km_compare_indices);
    for (size_t k = 0; k < count; k++) {
        km_column *column = in->schema->sparse ? NULL : &in->schema->columns[sources[k]];
        if (column && column->role != KM_ROLE_NUMBER)
            continue;
        in->features[in->count] = (scaled_feature){column, sources[k], column ? (uint32_t)in->count + 1 : sources[k]};
        in->count++;
    }
    return KM_OK;
}

enum { NAME_SIZE = 80 };

static const char *name_of(const scaled_feature *feature, char name[NAME_SIZE])
{
    if (feature->column)
        snprintf(name, NAME_SIZE, "column \"%.60s\"", feature->column->name);
    else
        snprintf(name, NAME_SIZE, "feature %u", feature->index);
    return name;
}

/* A missing cell is imputed with the mean, so it counts as a row but adds nothing to the variance. */
static km_scaling standard_scaling(const km_column_moments *m, size_t rows)
{
    const double deviation = km_standard_deviation(m, rows);
    return deviation > 0 ? (km_scaling){2 * m->half_mean, deviation} : (km_scaling){m->low, 1};
}

/* Here the median stands in for a missing cell, since one far value would move the mean. */
static km_status scale_by_order(const learning *in, size_t k, km_scaling *scaling)
{
    KM_SCRATCH(scratch);
    km_schema *schema = in->schema;
    km_column *column = in->features[k].column;
    const km_column_summary own = summary_of(in, k);
    const km_distribution values =
        km_distribution_of(&scratch, &own.sample, own.stored, column ? 0 : in->measured.rows - own.stored);
    if (column)
        column->mean = km_quantile(&values, 0.5);
    if (schema->scale == KM_SCALE_ROBUST) {
        *scaling = km_robust_scaling(&scratch, &values);
        return km_arena_check(in->ctx, &scratch);
    }
    const size_t nth = column ? column->position : k, next = k + 1 == in->count ? km_rank_table_count(schema)
                                                             : column           ? in->features[k + 1].column->position
                                                                                : k + 1;
    km_add_rank_table(in->arena, &values, !column, nth, &schema->ranks);
    for (size_t unranked = nth + 1; unranked < next; unranked++)
        schema->ranks.starts[unranked + 1] = schema->ranks.starts[unranked];
    KM_TRY(km_arena_check(in->ctx, &scratch));
    return km_arena_check(in->ctx, in->arena);
}

static km_status scale_each(const learning *in)
{
    km_schema *schema = in->schema;
    if (schema->sparse) {
        schema->scaled_count = in->count;
        schema->scaled_indices = km_alloc(in->arena, in->count, sizeof *schema->scaled_indices);
        schema->scalings = km_alloc(in->arena, in->count, sizeof *schema->scalings);
        schema->drops_unscaled = schema->scale != KM_SCALE_NONE;
    }
    if (schema->scale == KM_SCALE_RANK)
        schema->ranks.starts = km_alloc(in->arena, km_rank_table_count(schema) + 1, sizeof(size_t));
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t k = 0; k < in->count; k++) {
        const km_column_moments moments = summary_of(in, k).moments;
        km_scaling *scaling = schema->sparse ? &schema->scalings[k] : &in->features[k].column->scaling;
        if (schema->sparse)
            schema->scaled_indices[k] = in->features[k].index;
        *scaling =
            schema->scale == KM_SCALE_STANDARD ? standard_scaling(&moments, in->measured.rows) : (km_scaling){0, 1};
        KM_TRY(km_scales_by_order(schema->scale) ? scale_by_order(in, k, scaling) : KM_OK);
    }
    return KM_OK;
}

static km_status scale_by_own_ranges(const learning *in, bool saves)
{
    const km_ranges blank = {"the data", -1, 1, .items = km_alloc(in->arena, in->count, sizeof(km_feature_range))};
    km_ranges *ranges = km_clone(in->arena, &blank, 1, sizeof blank);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t k = 0; k < in->count; k++) {
        const km_column_moments moments = summary_of(in, k).moments;
        if (km_half_range(&moments) > 0)
            ranges->items[ranges->count++] =
                (km_feature_range){in->features[k].index, moments.low + 0.0, moments.high + 0.0};
    }
    if (saves && km_find_range(ranges, 0))
        km_warn(in->ctx, "%s uses index 0, which svm-scale does not scale in a row that lacks it", in->file);
    in->schema->ranges = saves ? ranges : NULL;
    in->schema->has_range_file = saves;
    return km_apply_ranges(in->ctx, in->arena, ranges, in->schema);
}

static km_status scale_by_given_ranges(const learning *in, const km_ranges *ranges)
{
    char name[NAME_SIZE] = "";
    size_t lost = 0;
    for (size_t k = 0; k < in->count; k++) {
        const km_column_moments moments = summary_of(in, k).moments;
        if (km_half_range(&moments) > 0 && !km_find_range(ranges, in->features[k].index) && !lost++)
            name_of(&in->features[k], name);
    }
    KM_TRY(km_apply_ranges(in->ctx, in->arena, ranges, in->schema));
    if (lost)
        km_warn(in->ctx, "%s varies in %s, but %s has no range for it; %zu such feature%s taken as 0", name, in->file,
                ranges->source, lost, lost == 1 ? " is" : "s are");
    in->schema->has_range_file = true;
    in->schema->features = km_max(in->schema->features, km_last_scaled_index(in->schema));
    return KM_OK;
}

/* Centring fills in the zeros of sparse data, so this fails unless `rows` such rows fit in memory. */
static km_status check_density(const learning *in, size_t rows)
{
    KM_SCRATCH(scratch);
    char size[KM_NUMBER_SIZE];
    const double bytes = 20.0 * (double)rows * (double)km_sparse_scaler_for(&scratch, in->schema).of_zeros.count;
    if (bytes > (double)km_max(in->ctx->memory, km_host_memory() / 2))
        return km_fail(in->ctx, KM_EMEMORY,
                       "%s: scaling would make this sparse data dense, and take %s; use --scale none, robust or rank",
                       in->file, km_format_bytes(bytes, size));
    return km_arena_check(in->ctx, &scratch);
}

km_status km_check_range_options(km_context *ctx, const km_read_parameters *parameters, const km_schema *schema)
{
    const char *option = parameters->ranges ? "--scale-from" : "--save-scale";
    if (!km_uses_range_file(parameters))
        return KM_OK;
    if (parameters->ranges && parameters->save_scale)
        return km_fail(ctx, KM_EOPTION, "give --scale-from or --save-scale, not both");
    if (parameters->scale && parameters->scale != KM_SCALE_MINMAX)
        return km_fail(ctx, KM_EOPTION, "%s: a range file holds the scaling minmax, and not %s", option,
                       km_scale_names[parameters->scale]);
    if (parameters->features || schema->precomputed)
        return km_fail(ctx, KM_EOPTION, "%s: %s", option,
                       parameters->features ? "--kernel-from brings its own scaling"
                                            : "precomputed kernel values are never scaled");
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (km_is_feature(column->role) && (column->role != KM_ROLE_NUMBER || km_cycle_width(column->cycles)))
            return km_fail(ctx, KM_EOPTION,
                           "%s: a range file has only numbers, and column \"%.60s\" is something else; --ignore leaves "
                           "it out, and a model in kernmach's format needs no such file",
                           option, column->name);
    return KM_OK;
}

km_status km_learn_scaling(km_context *ctx, km_arena *arena, const char *file, const km_summaries *summaries,
                           size_t rows, const km_read_parameters *parameters, km_schema *schema)
{
    KM_SCRATCH(scratch);
    learning in = {ctx, arena, file, schema, *summaries};
    KM_TRY(list_features(&scratch, &in));
    for (size_t k = 0; k < in.count; k++)
        if (in.features[k].column)
            in.features[k].column->mean = 2 * summary_of(&in, k).moments.half_mean;
    KM_TRY(parameters->ranges                 ? scale_by_given_ranges(&in, parameters->ranges)
           : schema->scale == KM_SCALE_MINMAX ? scale_by_own_ranges(&in, parameters->save_scale != NULL)
                                              : scale_each(&in));
    return check_density(&in, rows);
}

void km_warn_of_uneven_scales(km_context *ctx, const km_schema *schema, const km_matrix *features)
{
    KM_SCRATCH(scratch);
    /* At this ratio of standard deviations, the other features make up 1/400 of a squared distance. */
    enum { DOMINANT_RATIO = 20 };
    enum { MOST_ROWS = 1000, FEWEST_ROWS = 200, MOST_CELLS = 500000 }; /* of the sample */
    const size_t affordable = km_is_sparse(features) ? MOST_ROWS : MOST_CELLS / km_max(features->columns, 1);
    const size_t sample = km_min(features->rows, km_min(km_max(affordable, FEWEST_ROWS), MOST_ROWS));
    uint32_t *rows = km_alloc(&scratch, sample, sizeof *rows);
    for (size_t i = 0; rows && i < sample; i++)
        rows[i] = (uint32_t)(i * features->rows / sample);
    const km_matrix some = rows ? km_matrix_subset(&scratch, features, rows, sample) : *features;
    const km_used_columns used =
        some.starts && !scratch.failed ? km_matrix_used_columns(&scratch, &some) : (km_used_columns){0};
    const km_column_moments *all =
        scratch.failed ? NULL : km_measure_moments(&scratch, &some, some.starts ? &used : NULL, true);
    double widest = 0, rest = 0;
    size_t feature = 0;
    for (size_t c = 0; all && c < (some.starts ? used.count : some.columns); c++) {
        const double sd = km_standard_deviation(&all[c], sample);
        rest = hypot(rest, fmin(sd, widest));
        if (sd > widest) {
            widest = sd;
            feature = used.columns ? used.columns[c] : c;
        }
    }
    if (!(rest > 0 && widest > DOMINANT_RATIO * rest))
        return;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%zu", feature);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role <= KM_ROLE_CATEGORY && schema->columns[c].position <= feature)
            snprintf(name, sizeof name, "\"%.60s\"", schema->columns[c].name);
    km_warn(ctx,
            "feature %s varies %.3g times more than all others together, so the kernel sees little else; "
            "try --scale standard",
            name, widest / rest);
}
