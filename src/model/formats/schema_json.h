/* A schema as the header of a model file holds it. The scalings of sparse data are not here, but among the arrays. */
#ifndef KM_MODEL_FORMATS_SCHEMA_JSON_H
#define KM_MODEL_FORMATS_SCHEMA_JSON_H

#include "columns/schema.h"

#include <jansson.h>

/* These give NULL if there is no memory. */
json_t *km_levels_to_json(const km_levels *levels);
json_t *km_schema_to_json(const km_schema *schema);
/* False if it is no schema, or the arena has failed. */
bool km_schema_from_json(km_arena *arena, json_t *json, km_schema *schema);

#endif
