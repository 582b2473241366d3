#include "model/formats/notation_json.h"

#include "io/report.h"

static json_t *notation_to_json(const km_column *column)
{
    const km_notation *notation = &column->notation;
    json_t *takes_words = notation->takes_words ? json_true() : NULL;
    if (notation->unit)
        return json_pack("{ss ss so*}", "unit", notation->unit, "decimal", notation->decimal_comma ? "," : ".",
                         "takes_words", takes_words);
    json_t *cycles = json_array();
    for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
        if (column->cycles >> cycle & 1)
            cycles = km_json_push(cycles, json_string(km_cycle_names[cycle]));
    return json_pack("{ss so sb so*}", "date_format", notation->date_format, "cycles", cycles, "local_clock",
                     notation->local_clock, "takes_words", takes_words);
}

json_t *km_add_notation_to_json(json_t *json, const km_column *column)
{
    if (!km_has_notation(&column->notation) || !json_object_update_new(json, notation_to_json(column)))
        return json;
    json_decref(json);
    return NULL;
}

bool km_notation_from_json(km_arena *arena, json_t *json, km_column *column)
{
    km_notation notation = {0};
    const char *decimal = ".";
    json_t *cycles = NULL;
    if (json_unpack(json, "{s?s s?s s?s s?o}", "date_format", &notation.date_format, "unit", &notation.unit, "decimal",
                    &decimal, "cycles", &cycles))
        return false;
    notation.decimal_comma = *decimal == ',';
    notation.local_clock = json_is_true(json_object_get(json, "local_clock"));
    notation.takes_words = json_is_true(json_object_get(json, "takes_words"));
    column->notation = km_notation_copy(arena, notation);
    for (size_t k = 0; k < json_array_size(cycles); k++) {
        const char *name = json_string_value(json_array_get(cycles, k));
        const size_t cycle = name ? km_find_word(km_cycle_names, KM_CYCLES, name) : KM_CYCLES;
        if (cycle == KM_CYCLES || !notation.date_format || column->role != KM_ROLE_NUMBER)
            return false;
        column->cycles |= 1U << cycle;
    }
    return !(notation.date_format && notation.unit);
}
