#include "kernel/binding.h"

#include <math.h>
#include <string.h>

/* The whole number from `least` to `most` that the node spells, or KM_NONE. */
static uint32_t whole_number(const km_node *column, size_t least, size_t most)
{
    const double number = km_parse_number(column->text);
    return number >= (double)least && number <= (double)most && number == floor(number) ? (uint32_t)number : KM_NONE;
}

static bool lists(const uint32_t *features, size_t count, uint32_t feature)
{
    while (count && features[count - 1] != feature)
        count--;
    return count > 0;
}

static km_status find_index(const km_resolver *in, const km_scope *scope, const km_node *column, uint32_t *index)
{
    *index = whole_number(column, 0, in->layout->features);
    if (*index == KM_NONE)
        return FAIL(in, column, "the features of this sparse data are numbered up to %zu", in->layout->features);
    if (scope->features && !lists(scope->features, scope->count, *index))
        return FAIL(in, column, "the on() around this leaves feature %u out", *index);
    return KM_OK;
}

/* A name as it is spelt comes first, then a name in another letter case, then a number. */
static km_status look_up_column(const km_resolver *in, const km_node *column, uint32_t *found)
{
    KM_SCRATCH(scratch);
    const km_feature_layout *layout = in->layout;
    const char *exact = km_normalise(&scratch, column->text, false),
               *folded = km_normalise(&scratch, column->text, true);
    const char *twin = NULL;
    km_guess guess = {.typed = column->text};
    *found = KM_NONE;
    if (!exact || !folded)
        return km_out_of_memory(in->ctx);
    for (uint32_t c = 0; c < layout->field_count; c++) {
        const char *name = layout->fields[c].name, *key = km_normalise(&scratch, name, true);
        km_guess_consider(&guess, name);
        if (!key || strcmp(key, folded) != 0)
            continue;
        twin = *found == KM_NONE ? NULL : layout->fields[*found].name;
        *found = c;
        key = km_normalise(&scratch, name, false);
        if (key && !strcmp(key, exact))
            return KM_OK;
    }
    KM_TRY(km_arena_check(in->ctx, &scratch));
    if (twin)
        return FAIL(in, column, "column \"%.60s\" could be \"%.60s\" or \"%.60s\"; match its letter case", column->text,
                    twin, layout->fields[*found].name);
    if (*found != KM_NONE)
        return KM_OK;
    const uint32_t number = whole_number(column, 1, layout->field_count);
    if (number == KM_NONE)
        return FAIL(in, column, "the data has no column \"%.60s\"%s", column->text, guess.hint);
    *found = number - 1;
    return KM_OK;
}

static km_status find_column(const km_resolver *in, const km_scope *scope, const km_node *column, uint32_t *found)
{
    const km_feature_layout *layout = in->layout;
    KM_TRY(look_up_column(in, column, found));
    const km_field *chosen = &layout->fields[*found];
    if (!km_is_feature(chosen->role))
        return FAIL(in, column, "column \"%.60s\" is %s, not a feature", chosen->name,
                    chosen->role == KM_ROLE_TARGET ? "the target" : "left out");
    if (scope->columns && !scope->columns[*found])
        return FAIL(in, column, "the on() around this leaves column \"%.60s\" out", chosen->name);
    return KM_OK;
}

km_status km_scope_narrow(const km_resolver *in, const km_scope *outer, const km_node *on, km_scope *scope)
{
    const km_feature_layout *layout = in->layout;
    bool *columns = km_alloc(in->arena, layout->field_count, sizeof *columns);
    uint32_t *features = km_alloc(in->arena, layout->sparse ? on->count : layout->features, sizeof *features);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    size_t count = 0;
    for (size_t k = 1; k < on->count; k++) {
        uint32_t found = 0;
        if (layout->sparse)
            KM_TRY(find_index(in, outer, on->children[k], &found));
        else
            KM_TRY(find_column(in, outer, on->children[k], &found));
        if (layout->sparse ? lists(features, count, found) : columns[found])
            return FAIL(in, on->children[k], "this column is listed twice");
        if (layout->sparse) {
            features[count++] = found;
            continue;
        }
        const km_field *column = &layout->fields[found];
        columns[found] = true;
        for (size_t i = 0; i < column->width; i++)
            features[count++] = (uint32_t)(column->position + i);
    }
    *scope = (km_scope){.count = count, .features = features, .columns = columns};
    return KM_OK;
}

km_status km_scope_find_feature(const km_resolver *in, const km_scope *scope, const km_node *column, uint32_t *feature)
{
    if (in->layout->sparse)
        return find_index(in, scope, column, feature);
    const uint32_t nth = whole_number(column, 1, scope->count);
    if (nth != KM_NONE) {
        *feature = km_scope_feature(scope, nth - 1);
        return KM_OK;
    }
    if (!isnan(km_parse_number(column->text)))
        return FAIL(in, column, "there is no feature %.20s: they are numbered 1 to %zu", column->text, scope->count);
    uint32_t c = 0;
    KM_TRY(find_column(in, scope, column, &c));
    if (in->layout->fields[c].role != KM_ROLE_NUMBER)
        return FAIL(in, column, "column \"%.60s\" is not a number; on(linear, ...) gives 1 where categories agree",
                    column->text);
    *feature = (uint32_t)in->layout->fields[c].position;
    return KM_OK;
}

km_status km_scope_find_object(const km_resolver *in, const km_scope *scope, const km_node *node, km_role role,
                               const km_field **object)
{
    *object = NULL;
    for (size_t c = 0; c < in->layout->field_count; c++) {
        const km_field *column = &in->layout->fields[c];
        if (column->role != role || (scope->columns && !scope->columns[c]))
            continue;
        if (*object)
            return FAIL(in, node, "%s takes one column, but \"%.60s\" and \"%.60s\" are both text; choose with on()",
                        node->text, (*object)->name, column->name);
        *object = column;
    }
    if (!*object)
        return FAIL(in, node, "%s needs %s, and this data has none", node->text,
                    role == KM_ROLE_STRING ? "strings (a text column, or FASTA)" : "graphs (a TU folder)");
    return KM_OK;
}

/* Finds a column of angles, and undoes its scaling. */
static km_status find_angle(const km_resolver *in, const km_scope *scope, const km_node *column, km_angle *angle)
{
    uint32_t found = 0;
    KM_TRY((in->layout->sparse ? find_index : find_column)(in, scope, column, &found));
    const km_field *field = in->layout->sparse ? NULL : &in->layout->fields[found];
    if (field && field->role != KM_ROLE_NUMBER)
        return FAIL(in, column, "column \"%.60s\" is not a number of degrees", column->text);
    *angle = (km_angle){field ? (uint32_t)field->position : found, 0, 1};
    if (!in->layout->scaled)
        return KM_OK;
    if (!field || field->unit == 0)
        return FAIL(in, column, "this scaling loses the degrees of column \"%.60s\"; give --scale none", column->text);
    angle->origin = field->origin;
    angle->unit = field->unit;
    return KM_OK;
}

km_status km_scope_find_globe(const km_resolver *in, const km_scope *scope, const km_node *chordal,
                              km_embedding *embedding)
{
    km_globe globe;
    KM_TRY(find_angle(in, scope, chordal->children[1], &globe.latitude));
    KM_TRY(find_angle(in, scope, chordal->children[2], &globe.longitude));
    if (globe.latitude.feature == globe.longitude.feature)
        return FAIL(in, chordal->children[2], "this column is listed twice");
    *embedding = (km_embedding){.count = KM_GLOBE_COORDINATES, .globe = km_clone(in->arena, &globe, 1, sizeof globe)};
    return km_arena_check(in->ctx, in->arena);
}
