/* Outputs that are worked out afresh around each point, from stored targets. */
#ifndef KM_METHODS_NEIGHBOURS_LOCAL_H
#define KM_METHODS_NEIGHBOURS_LOCAL_H

#include "model/scorer.h"

enum { KM_MAX_PLANE_FEATURES = 2000 };

static inline bool km_can_fit_planes(const km_schema *schema)
{
    return !schema->precomputed && schema->features && schema->features <= KM_MAX_PLANE_FEATURES;
}

extern const km_form km_neighbours_form, km_planes_form;

#endif
