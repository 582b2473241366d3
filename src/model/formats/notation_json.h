/* A column's notation, as keys of a model's header. */
#ifndef KM_MODEL_FORMATS_NOTATION_JSON_H
#define KM_MODEL_FORMATS_NOTATION_JSON_H

#include "columns/schema.h"

#include <jansson.h>

/* Adds the keys to a column's object, and takes its reference. NULL if there is no memory. */
json_t *km_add_notation_to_json(json_t *json, const km_column *column);
/* The column has its role. */
bool km_notation_from_json(km_arena *arena, json_t *json, km_column *column);

#endif
