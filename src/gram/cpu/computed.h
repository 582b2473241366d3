/* The back end that computes entries on the CPU, a cache-sized tile at a time. */
#ifndef KM_GRAM_CPU_COMPUTED_H
#define KM_GRAM_CPU_COMPUTED_H

#include "gram/backend.h"
#include "gram/cpu/space.h"

typedef struct {
    const km_points *points;
    km_vectors *vectors; /* for each measure */
    double *point_terms; /* term t of point i is at [t * count + i]; term 0 is K(x,x) */
} km_side;

typedef struct {
    km_context *ctx;
    const km_program *program;
    km_space *spaces; /* for each measure */
    km_side sides[KM_SIDES];
    const km_simd *loops[KM_PRECISIONS];
    double cost;
    bool rough;
    float *errors; /* as km_gram_errors */
} km_computed;

static inline bool km_computed_has_single(const km_computed *gram)
{
    return gram->program->measure_count && gram->sides[KM_LEFT].vectors[0].norms[KM_SINGLE];
}

/* As km_gram_cost. */
static inline double km_computed_cost(const km_computed *gram, km_precision precision)
{
    double cost = gram->cost;
    for (const km_space *space = gram->spaces; space < gram->spaces + gram->program->measure_count; space++)
        cost -= (double)space->feature_count - (double)km_space_width(space, precision);
    return cost;
}

/* Whether its entries in single precision are whole numbers of KM_ENTRY_STEP. */
static inline bool km_has_short_entries(const km_computed *gram)
{
    return gram->program->pair.count == 1 && gram->program->measure_count &&
           gram->spaces[0].lattice.storage != KM_AS_REALS;
}

/* Whether, in single precision, one tile goes from the features to weighted sums of a Gaussian kernel. */
static inline bool km_fuses(const km_computed *gram)
{
    return gram->errors && gram->program->pair.count == 1 && !gram->spaces[0].has_rare &&
           gram->spaces[0].measure.gamma != 0 && gram->spaces[0].lattice.storage == KM_AS_REALS;
}

/* Some right points, transposed into panels. */
typedef struct {
    const km_computed *gram;
    km_precision precision;
    const km_simd *simd;
    size_t count, padded; /* `padded` is a whole number of panels; the last point fills it */
    size_t strip;         /* columns in a tile */
    const uint32_t *ids;
    struct km_packed *packed; /* for each measure */
} km_panels;

extern const km_backend km_computed_backend;
km_status km_pack_columns(km_arena *arena, km_columns *prepared);

#endif
