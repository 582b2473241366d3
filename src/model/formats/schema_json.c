#include "model/formats/schema_json.h"

#include "base/text.h"
#include "io/cell.h"
#include "model/formats/notation_json.h"
#include "model/formats/spelling_json.h"
#include "points/words.h"

#include <stdlib.h>
#include <string.h>

static const char *const role_names[] = {"number", "category", "string", "graph",
                                         "target", "weight",   "error",  "ignored"};

json_t *km_levels_to_json(const km_levels *levels)
{
    json_auto_t *names = json_array();
    for (size_t i = 0; i < levels->count; i++)
        if (json_array_append_new(names, json_string(levels->names[i])))
            return NULL;
    return json_incref(names);
}

/* A code is a string, since JSON has no NaN and no infinity. */
static json_t *add_strays_to_json(json_t *json, const km_strays *strays)
{
    json_auto_t *owned = json, *codes = json_array();
    char text[KM_NUMBER_SIZE];
    for (size_t k = 0; k < strays->code_count; k++)
        if (json_array_append_new(codes, json_string(km_format_number(strays->codes[k], text))))
            return NULL;
    if (strays->code_count && json_object_set(owned, "gap_codes", codes))
        return NULL;
    if (strays->far_scale > 0 &&
        json_object_set_new(owned, "far",
                            json_pack("[ffff]", strays->low, strays->high, strays->far_scale, strays->far_mean)))
        return NULL;
    return json_incref(owned);
}

static json_t *column_to_json(const km_column *column)
{
    const char *role = role_names[column->role];
    if (column->role == KM_ROLE_NUMBER)
        return json_pack("{ss ss sf sf sf so* so*}", "name", column->name, "role", role, "centre",
                         column->scaling.centre, "scale", column->scaling.scale, "mean", column->mean, "marks_gaps",
                         column->marks_gaps ? json_true() : NULL, "limit",
                         column->limit > 0 ? json_real(column->limit) : NULL);
    if (column->role == KM_ROLE_CATEGORY)
        return json_pack("{ss ss so so* so*}", "name", column->name, "role", role, "levels",
                         km_levels_to_json(&column->levels), "marks_gaps", column->marks_gaps ? json_true() : NULL,
                         "coded", column->coded ? json_true() : NULL);
    if (column->frequencies)
        return json_pack("{ss ss ss s{sI sI sI sI}}", "name", column->name, "role", role, "alphabet", column->alphabet,
                         "frequencies", "documents", (json_int_t)column->frequencies->documents, "order",
                         (json_int_t)column->frequencies->order, "terms", (json_int_t)column->frequencies->count,
                         "bytes", (json_int_t)column->frequencies->length);
    if (column->edge_labels)
        return json_pack("{ss ss sb}", "name", column->name, "role", role, "edge_labels", true);
    if (column->alphabet)
        return json_pack("{ss ss ss}", "name", column->name, "role", role, "alphabet", column->alphabet);
    return json_pack("{ss ss}", "name", column->name, "role", role);
}

json_t *km_schema_to_json(const km_schema *schema)
{
    json_auto_t *columns = json_array();
    for (size_t c = 0; c < schema->column_count; c++)
        if (json_array_append_new(
                columns,
                km_add_spelling_to_json(km_add_notation_to_json(add_strays_to_json(column_to_json(&schema->columns[c]),
                                                                                   &schema->columns[c].strays),
                                                                &schema->columns[c]),
                                        schema, &schema->columns[c])))
            return NULL;
    json_auto_t *json =
        json_pack("{sb sb sb sb sb sb ss sI sI so sO}", "named", schema->named, "sparse", schema->sparse,
                  "decimal_comma", schema->decimal_comma, "zero_based", schema->zero_based, "precomputed",
                  schema->precomputed, "open_ended", schema->open_ended, "scale", km_scale_names[schema->scale],
                  "features", (json_int_t)schema->features, "scaled_indices", (json_int_t)schema->scaled_count,
                  "classes", km_levels_to_json(&schema->classes), "columns", columns);
    if (schema->missing_codes.count &&
        json_object_set_new(json, "missing_codes", km_levels_to_json(&schema->missing_codes)))
        return NULL;
    if (schema->drops_unscaled && json_object_set_new(json, "drops_unscaled", json_true()))
        return NULL;
    if (schema->twin_names && json_object_set_new(json, "twin_names", json_true()))
        return NULL;
    return schema->multilabel && json_object_set_new(json, "multilabel", json_true()) ? NULL : json_incref(json);
}

static bool levels_from_json(km_arena *arena, const json_t *names, bool decimal_comma, km_levels *levels)
{
    KM_C_LOCALE;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name || km_levels_add(arena, levels, name, km_cell_number(name, decimal_comma)) != i)
            return false;
    }
    return json_is_array(names);
}

/* Only their sizes: the terms are among the arrays. */
static bool frequencies_from_json(km_arena *arena, json_t *json, km_column *column)
{
    json_int_t documents = 0, order = 0, count = 0, length = 0;
    if (!json)
        return true;
    if (json_unpack(json, "{sI sI sI sI}", "documents", &documents, "order", &order, "terms", &count, "bytes",
                    &length) ||
        documents < 0 || order < 1 || column->role != KM_ROLE_STRING)
        return false;
    const km_frequencies sizes = {
        .documents = (size_t)documents, .order = (size_t)order, .count = (size_t)count, .length = (size_t)length};
    column->frequencies = km_clone(arena, &sizes, 1, sizeof sizes);
    return column->frequencies;
}

static bool strays_from_json(json_t *json, km_strays *strays)
{
    KM_C_LOCALE;
    json_t *codes = NULL;
    if (json_unpack(json, "{s?o s?[FFFF]}", "gap_codes", &codes, "far", &strays->low, &strays->high, &strays->far_scale,
                    &strays->far_mean) ||
        json_array_size(codes) > KM_MOST_GAP_CODES)
        return false;
    for (; strays->code_count < json_array_size(codes); strays->code_count++) {
        const char *code = json_string_value(json_array_get(codes, strays->code_count));
        if (!code)
            return false;
        strays->codes[strays->code_count] = strtod(code, NULL);
    }
    return true;
}

static bool column_from_json(km_arena *arena, json_t *json, bool decimal_comma, km_column *column)
{
    const char *name = NULL, *role = NULL, *alphabet = "";
    json_t *levels = NULL;
    int marks_gaps = 0;
    if (json_unpack(json, "{ss ss s?F s?F s?F s?o s?s s?b s?F}", "name", &name, "role", &role, "centre",
                    &column->scaling.centre, "scale", &column->scaling.scale, "mean", &column->mean, "levels", &levels,
                    "alphabet", &alphabet, "marks_gaps", &marks_gaps, "limit", &column->limit))
        return false;
    const size_t found = km_find_word(role_names, KM_COUNT(role_names), role);
    if (found == KM_COUNT(role_names))
        return false;
    column->role = (km_role)found;
    if (!km_notation_from_json(arena, json, column) || !strays_from_json(json, &column->strays))
        return false;
    column->marks_gaps = marks_gaps && column->role <= KM_ROLE_CATEGORY;
    column->coded = column->role == KM_ROLE_CATEGORY && json_is_true(json_object_get(json, "coded"));
    column->name = km_clone_text(arena, name, strlen(name));
    column->alphabet = column->role == KM_ROLE_STRING ? km_clone_text(arena, alphabet, strlen(alphabet)) : NULL;
    column->edge_labels = column->role == KM_ROLE_GRAPH && json_is_true(json_object_get(json, "edge_labels"));
    if (!km_spelling_from_json(json, column) ||
        !frequencies_from_json(arena, json_object_get(json, "frequencies"), column))
        return false;
    return column->role != KM_ROLE_CATEGORY || levels_from_json(arena, levels, decimal_comma, &column->levels);
}

bool km_schema_from_json(km_arena *arena, json_t *json, km_schema *schema)
{
    int named = 0, sparse = 0, decimal_comma = 0, zero_based = 0, precomputed = 0, open_ended = 0;
    json_int_t features = 0, scaled = 0;
    const char *scale = NULL;
    json_t *classes = NULL, *columns = NULL;
    if (json_unpack(json, "{sb sb sb sb sb sb ss sI sI so so}", "named", &named, "sparse", &sparse, "decimal_comma",
                    &decimal_comma, "zero_based", &zero_based, "precomputed", &precomputed, "open_ended", &open_ended,
                    "scale", &scale, "features", &features, "scaled_indices", &scaled, "classes", &classes, "columns",
                    &columns) ||
        features < 0 || features > INT32_MAX || json_array_size(classes) > KM_MAX_CLASSES)
        return false;
    *schema = (km_schema){named,
                          sparse,
                          decimal_comma,
                          zero_based,
                          precomputed,
                          open_ended,
                          .twin_names = json_is_true(json_object_get(json, "twin_names")),
                          .scale = (km_scale)km_find_word(km_scale_names, KM_SCALES, scale),
                          .column_count = json_array_size(columns),
                          .columns = km_alloc(arena, json_array_size(columns), sizeof(km_column)),
                          .features = (size_t)features,
                          .drops_unscaled = json_is_true(json_object_get(json, "drops_unscaled")),
                          .scaled_count = (size_t)scaled};
    for (size_t c = 0; c < schema->column_count; c++)
        if (arena->failed || !column_from_json(arena, json_array_get(columns, c), decimal_comma, &schema->columns[c]))
            return false;
    const json_t *codes = json_object_get(json, "missing_codes");
    if (codes && !levels_from_json(arena, codes, false, &schema->missing_codes))
        return false;
    km_schema_lay_out(schema);
    const uint32_t target = km_schema_find_role(schema, KM_ROLE_TARGET, 0);
    schema->classes.match = target == KM_NONE ? KM_MATCH_VALUE : schema->columns[target].levels.match;
    schema->multilabel = json_is_true(json_object_get(json, "multilabel"));
    const bool only_labels = schema->multilabel ? schema->column_count == schema->targets
                                                : schema->column_count == 1 && !km_is_feature(schema->columns[0].role);
    const bool laid_out =
        sparse ? only_labels : schema->column_count && schema->features == (size_t)features && !zero_based;
    return laid_out && schema->scale < KM_SCALES && levels_from_json(arena, classes, decimal_comma, &schema->classes) &&
           !arena->failed;
}
