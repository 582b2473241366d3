#include "model/formats/spelling_json.h"

#include "io/cell.h"

static const char *const match_names[] = {"value", "any_width", "spelling", "twins"};

static const km_levels *levels_of(const km_schema *schema, const km_column *column)
{
    return column->role == KM_ROLE_TARGET ? &schema->classes : &column->levels;
}

json_t *km_add_spelling_to_json(json_t *json, const km_schema *schema, const km_column *column)
{
    json_auto_t *owned = json;
    const km_match match = levels_of(schema, column)->match;
    if ((match && json_object_set_new(owned, "match", json_string(match_names[match]))) ||
        (column->iso_dates && json_object_set_new(owned, "iso_dates", json_true())) ||
        (column->residues && json_object_set_new(owned, "residues", json_true())) ||
        (column->one_case && json_object_set_new(owned, "one_case", json_true())))
        return NULL;
    return json_incref(owned);
}

bool km_spelling_from_json(json_t *json, km_column *column)
{
    const char *match = match_names[KM_MATCH_VALUE];
    int iso_dates = 0, residues = 0;
    if (json_unpack(json, "{s?s s?b s?b}", "match", &match, "iso_dates", &iso_dates, "residues", &residues))
        return false;
    const size_t found = km_find_word(match_names, KM_COUNT(match_names), match);
    column->levels.match = (km_match)found;
    column->iso_dates = iso_dates;
    column->residues = residues;
    column->one_case = json_is_true(json_object_get(json, "one_case"));
    return found < KM_COUNT(match_names);
}
