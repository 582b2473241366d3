/* Outputs that are worked out afresh around each point, from stored targets: the forms other than KM_FORM_SUM. */
#ifndef KM_LEARN_LOCAL_H
#define KM_LEARN_LOCAL_H

#include "learn/expansion.h"

enum { KM_MAX_PLANE_FEATURES = 2000 };

static inline bool km_can_fit_planes(const km_schema *schema)
{
    return !schema->precomputed && schema->features && schema->features <= KM_MAX_PLANE_FEATURES;
}

/* As km_expansion_evaluate. */
km_status km_evaluate_locally(const km_expansion *expansion, const km_gram *gram, const uint32_t *ids, size_t count,
                              double *outputs);

#endif
