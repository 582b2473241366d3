/* Finds the points that resemble no stored point, and so get only the bias. Their outputs single them out at no cost,
 * and only those few are then held against the stored points. */
#ifndef KM_MODEL_REMOTE_H
#define KM_MODEL_REMOTE_H

#include "model/model.h"

typedef struct {
    const km_scorer *scorer;
    const km_decoder *decoder;
    const km_gram *gram;
    double largest; /* coefficient */
    bool *remote;   /* for each right point; NULL if nothing is to be found */
} km_remoteness;

/* `remote` is NULL, or zeroed. */
km_remoteness km_remoteness_start(const km_model *model, const km_gram *gram, bool *remote);
/* A km_output_callback, whose user is the above. */
void km_suspect_remote(void *argument, size_t j, const double *outputs);
km_status km_confirm_remote(const km_remoteness *search);

#endif
