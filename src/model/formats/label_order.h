/* The order in which libsvm lists a model's classes: as training first met them, but 1 before -1 if those are all.
 * Only libsvm's formats follow it. Everywhere else classes are sorted, so that the order of the rows decides nothing.
 */
#ifndef KM_MODEL_FORMATS_LABEL_ORDER_H
#define KM_MODEL_FORMATS_LABEL_ORDER_H

#include "model/model.h"

/* `first_rows` has the row on which each class first appears. Marks the model's arena if memory runs out. */
void km_order_labels(km_model *model, const size_t *first_rows);
/* A view of the model whose decoder has its classes in libsvm's places, and so breaks ties as libsvm does. */
km_model km_in_label_order(const km_model *model);

json_t *km_label_places_to_json(const km_decoder *decoder);
/* `list` may be NULL. False unless it has a place for each class. */
bool km_label_places_from_json(km_arena *arena, const json_t *list, km_decoder *decoder);

#endif
