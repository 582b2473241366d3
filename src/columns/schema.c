#include "columns/schema.h"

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

const km_column *km_column_of_feature(const km_schema *schema, uint32_t feature)
{
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (km_column_width(column) && feature - column->position < km_column_width(column))
            return column;
    return NULL;
}

int km_direction_of(const km_schema *schema, uint32_t feature)
{
    const km_column *column = km_column_of_feature(schema, feature);
    return column && column->position == feature ? column->direction : 0;
}

bool km_has_directions(const km_schema *schema)
{
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].direction && km_is_feature(schema->columns[c].role))
            return true;
    return false;
}

void km_schema_lay_out(km_schema *schema)
{
    size_t features = 0;
    schema->objects = schema->targets = schema->error_columns = 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        km_column *column = &schema->columns[c];
        column->position = features;
        if (column->role == KM_ROLE_NUMBER || column->role == KM_ROLE_CATEGORY)
            features += km_column_width(column);
        else if (km_is_feature(column->role))
            column->position = schema->objects++;
        else if (column->role == KM_ROLE_TARGET)
            column->position = schema->targets++;
        else if (column->role == KM_ROLE_ERROR)
            column->position = schema->error_columns++;
    }
    if (!schema->sparse)
        schema->features = features;
}

km_feature_layout km_layout_of(km_arena *arena, const km_schema *schema)
{
    km_field *fields = km_alloc_raw(arena, schema->column_count, sizeof *fields);
    const size_t count = fields ? schema->column_count : 0;
    for (size_t c = 0; c < count; c++) {
        const km_column *column = &schema->columns[c];
        const bool affine = !schema->ranks.starts && column->limit == 0 && column->strays.far_scale == 0;
        fields[c] = (km_field){.name = column->name,
                               .role = column->role,
                               .coded = column->coded,
                               .edge_labels = column->edge_labels,
                               .position = column->position,
                               .width = km_column_width(column),
                               .alphabet = column->alphabet,
                               .frequencies = column->frequencies,
                               .origin = column->scaling.centre,
                               .unit = affine ? column->scaling.scale : 0};
    }
    return (km_feature_layout){.features = schema->features,
                               .uncounted = schema->features - km_counted_features(schema),
                               .objects = schema->objects,
                               .sparse = schema->sparse,
                               .zero_based = schema->zero_based,
                               .scaled = schema->scale != KM_SCALE_NONE,
                               .precomputed = schema->precomputed,
                               .field_count = count,
                               .fields = fields,
                               .embedding_count = schema->embedding_count,
                               .embeddings = schema->embeddings};
}

void km_keep_frequencies(const km_feature_layout *layout, const km_schema *schema)
{
    for (size_t c = 0; c < layout->field_count; c++)
        schema->columns[c].frequencies = layout->fields[c].frequencies;
}

/* Without that feature a new level would be nearer to every level than they are to one another, which tells once they
 * are more than a few. Codes need a kernel that is learned on every feature. */
void km_prepare_categories(km_schema *schema, bool may_code)
{
    enum { MOST_UNMARKED_LEVELS = 4, MOST_UNCODED_LEVELS = 16 };
    size_t features = 0;
    for (km_column *column = schema->columns; column < schema->columns + schema->column_count; column++) {
        column->marks_gaps |= column->role == KM_ROLE_CATEGORY && column->levels.count > MOST_UNMARKED_LEVELS;
        column->coded = may_code && column->role == KM_ROLE_CATEGORY && column->levels.count > MOST_UNCODED_LEVELS;
        features += km_column_width(column);
    }
    if (may_code && features > KM_MOST_LEARNED_FEATURES)
        km_prepare_categories(schema, false);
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
        else if (column->coded)
            names[column->position] = column->name;
        else
            for (size_t k = 0; k < km_column_width(column); k++)
                names[column->position + k] =
                    km_print(arena, "%s=%s", column->name, k < column->levels.count ? column->levels.names[k] : "NA");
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
    if (model->ranks.starts)
        schema->ranks = km_copy_warps(arena, &model->ranks, km_rank_table_count(model));
    schema->embeddings = km_copy_embeddings(arena, model->embeddings, schema->embedding_count = model->embedding_count);
    km_schema_lay_out(schema);
    return km_arena_check(ctx, arena);
}
