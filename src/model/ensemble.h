/* The weighted sum of some scorers at the same points, through a decoder. A single fit is an ensemble of one. */
#ifndef KM_MODEL_ENSEMBLE_H
#define KM_MODEL_ENSEMBLE_H

#include "model/scorer.h"

typedef struct {
    const km_scorer *scorer;
    const km_gram *gram; /* joins its support with the points to predict */
    double weight;
} km_summand;

typedef struct {
    const km_decoder *decoder;
    size_t count;
    const km_summand *summands;
} km_ensemble;

/* outputs[j * decoder->outputs + o] for the right points `ids`, in double precision. */
km_status km_ensemble_outputs(km_ensemble ensemble, const uint32_t *ids, size_t count, double *outputs);

/* Gets the outputs of the point ids[j], perhaps in single precision and on any thread. */
typedef struct {
    void (*function)(void *user, size_t j, const double *outputs);
    void *user;
} km_output_callback;

/* The classes that km_ensemble_outputs and km_decide would give. Single precision serves where it cannot change them.
 * `callback` may be NULL. */
km_status km_ensemble_classes(km_ensemble ensemble, const uint32_t *ids, size_t count, uint32_t *classes,
                              const km_output_callback *callback);

#endif
