#include "points/schema.h"

#include "points/words.h"

#include <string.h>

const char *const km_scale_names[] = {"", "standard", "minmax", "robust", "rank", "none"};

uint32_t km_schema_find_role(const km_schema *schema, km_role role, size_t nth)
{
    for (uint32_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == role && !nth--)
            return c;
    return KM_NONE;
}

void km_schema_lay_out(km_schema *schema)
{
    size_t features = 0;
    schema->objects = schema->targets = 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        km_column *column = &schema->columns[c];
        column->position = features;
        if (column->role == KM_ROLE_NUMBER || column->role == KM_ROLE_CATEGORY)
            features += km_column_width(column);
        else if (km_is_feature(column->role))
            column->position = schema->objects++;
        else if (column->role == KM_ROLE_TARGET)
            column->position = schema->targets++;
    }
    if (!schema->sparse)
        schema->features = features;
}

bool km_schema_has_notations(const km_schema *schema)
{
    for (size_t c = 0; c < schema->column_count; c++)
        if (km_has_notation(&schema->columns[c].notation))
            return true;
    return false;
}

bool km_schema_has_strays(const km_schema *schema)
{
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].strays.code_count || km_has_fence(&schema->columns[c].strays))
            return true;
    return false;
}

bool km_schema_interprets(const km_schema *schema)
{
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].declared || schema->columns[c].strays.code_count)
            return true;
    return schema->missing_codes.count || km_schema_has_notations(schema);
}

static void name_number_features(km_arena *arena, const km_column *column, const char **names)
{
    *names++ = column->name;
    if (column->marks_gaps)
        *names++ = km_print(arena, "%s=NA", column->name);
    for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
        if (column->cycles >> cycle & 1) {
            *names++ = km_print(arena, "%s:%s_sin", column->name, km_cycle_names[cycle]);
            *names++ = km_print(arena, "%s:%s_cos", column->name, km_cycle_names[cycle]);
        }
    if (column->strays.far_scale > 0)
        *names = km_print(arena, "%s:far", column->name);
}

const char **km_feature_names(km_arena *arena, const km_schema *schema)
{
    const char **names = schema->sparse ? NULL : km_alloc(arena, schema->features, sizeof *names);
    for (size_t c = 0; c < schema->column_count && names; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role == KM_ROLE_NUMBER)
            name_number_features(arena, column, names + column->position);
        for (size_t k = 0; column->role == KM_ROLE_CATEGORY && k < column->levels.count; k++)
            names[column->position + k] = km_print(arena, "%s=%s", column->name, column->levels.names[k]);
    }
    return names;
}

const char *km_feature_name(km_arena *arena, const char *const *names, size_t feature)
{
    return names && names[feature] ? names[feature] : km_print(arena, "%zu", feature + (names != NULL));
}

km_notation km_notation_copy(km_arena *arena, km_notation notation)
{
    return (km_notation){km_copy_text(arena, notation.date_format), km_copy_text(arena, notation.unit),
                         notation.decimal_comma, notation.local_clock, notation.takes_words};
}

void km_column_copy(km_arena *arena, const km_column *from, km_column *to)
{
    const char *name = to->name;
    *to = *from;
    to->name = name;
    to->groups = false;
    to->levels = (km_levels){.match = from->levels.match};
    to->alphabet = km_copy_text(arena, from->alphabet);
    to->frequencies = km_frequencies_copy(arena, from->frequencies);
    to->notation = km_notation_copy(arena, from->notation);
    for (size_t k = 0; k < from->levels.count; k++)
        km_levels_add(arena, &to->levels, from->levels.names[k], from->levels.numbers[k]);
}

km_status km_schema_adopt_features(km_context *ctx, km_arena *arena, const km_schema *model, const uint32_t *sources,
                                   km_schema *schema)
{
    KM_SCRATCH(scratch);
    const km_column *as_read = km_clone(&scratch, schema->columns, schema->column_count, sizeof *as_read);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t c = 0, slot = 0; c < model->column_count; c++) {
        if (!km_is_feature(model->columns[c].role))
            continue;
        while (!km_is_feature(as_read[slot].role))
            slot++;
        schema->columns[slot++] = as_read[sources[c]];
    }
    schema->scale = model->scale;
    schema->features = model->features;
    schema->zero_based = model->zero_based;
    schema->scaled_count = model->scaled_count;
    schema->scaled_indices = km_clone(arena, model->scaled_indices, model->scaled_count, sizeof(uint32_t));
    schema->scalings = km_clone(arena, model->scalings, model->scaled_count, sizeof(km_scaling));
    schema->drops_unscaled = model->drops_unscaled;
    if (model->ranks.starts) {
        const size_t tables = km_rank_table_count(model), knots = model->ranks.starts[tables];
        schema->ranks = (km_rank_tables){km_clone(arena, model->ranks.starts, tables + 1, sizeof(size_t)),
                                         km_clone(arena, model->ranks.knots, knots, sizeof(double)),
                                         km_clone(arena, model->ranks.heights, knots, sizeof(double))};
    }
    schema->embeddings = km_alloc(arena, model->embedding_count, sizeof(km_embedding));
    for (size_t e = 0; e < model->embedding_count && schema->embeddings; e++)
        schema->embeddings[schema->embedding_count++] = km_embedding_copy(arena, &model->embeddings[e]);
    km_schema_lay_out(schema);
    return km_arena_check(ctx, arena);
}
