/* The keys of a model's column that say which spellings of a cell are one. Each is left out where it has its default.
 */
#ifndef KM_MODEL_FORMATS_SPELLING_JSON_H
#define KM_MODEL_FORMATS_SPELLING_JSON_H

#include "columns/schema.h"

#include <jansson.h>

/* Takes over `json`, and gives it back; NULL if there is no memory. A target's `match` is that of the classes. */
json_t *km_add_spelling_to_json(json_t *json, const km_schema *schema, const km_column *column);
/* Call it before the levels are added. */
bool km_spelling_from_json(json_t *json, km_column *column);

#endif
