/* The part of a model's header that says which arrays its km_uncertainty has. */
#ifndef KM_MODEL_FORMATS_UNCERTAINTY_JSON_H
#define KM_MODEL_FORMATS_UNCERTAINTY_JSON_H

#include "model/model.h"

json_t *km_uncertainty_to_json(const km_model *model);
/* These take NULL for none, and give false if it is not as it would be written. The second is for the list of errors'
 * sizes that older formats have, and comes after the arrays. */
bool km_uncertainty_from_json(json_t *json, km_model *model);
bool km_error_sizes_from_json(const json_t *list, km_model *model);

#endif
