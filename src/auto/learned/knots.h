/* The features that a learned kernel reads, and where their warps may bend. */
#ifndef KM_AUTO_LEARNED_KNOTS_H
#define KM_AUTO_LEARNED_KNOTS_H

#include "points/schema.h"

/* Feature k has the knots from starts[k] up to starts[k + 1]. What belongs to a piece stands at its first knot. */
typedef struct {
    size_t count, column_count;
    uint32_t *features; /* rising; none is constant */
    uint32_t *columns;  /* the file's column behind each, numbered from 0 among the `column_count` that have one */
    size_t *starts;
    double *knots;
    float *standard, *rank; /* each piece's rise, if the feature is standardised, and if its ranks are */
} km_knots;

/* For the listed features, or with NULL for all. No target has a part in it. */
km_status km_place_knots(km_context *ctx, km_arena *arena, const km_schema *schema, const km_matrix *points,
                         const uint32_t *features, size_t count, km_knots *knots);
/* The schema's column that a feature comes from. NULL for sparse data, where each feature stands alone. */
const km_column *km_column_of_feature(const km_schema *schema, uint32_t feature);

#endif
