/* The points as one measure sees them: projected, renumbered, and in each precision. */
#ifndef KM_GRAM_CPU_SPACE_H
#define KM_GRAM_CPU_SPACE_H

#include "gram/cpu/integers.h"
#include "gram/cpu/rough_layers.h"
#include "gram/cpu/simd/simd.h"
#include "kernel/program.h"

/* The layout, which the left points decide. The first `feature_count` features go in panels. With sparse vectors, the
 * rarer ones follow, and meet through lists, so that only the non-zeros which two points share cost anything. */
typedef struct {
    km_measure measure;
    bool pairwise; /* it has no vectors, only entries */
    bool sparse, has_rare;
    bool by_differences; /* as in km_left */
    size_t feature_count;
    km_used_columns used;         /* the left points' features, if they came sparse */
    uint32_t *places;             /* each used feature's place; NULL if the points came dense */
    double *centre;               /* subtracted in single precision, for distances; else NULL */
    const double *match_weights;  /* for each feature, under KM_METRIC_MATCHES */
    km_dictionary vocabulary;     /* of a kernel that counts features; or the symbols of planes */
    const km_rough_layer *layers; /* NULL, or those of its embedding, in a rough operator */
    km_lattice lattice;           /* in single precision */
    double cost;
} km_space;

typedef struct {
    km_matrix source; /* before renumbering */
    km_planes planes; /* instead, for weighted_degree */
    km_bits bits;     /* as well, if it has words */
    size_t *starts, *splits;
    uint32_t *indices;
    /* As km_left and a panel hold them; NULL in a precision that is not prepared. The values of a dense view are NULL
     * too: they are converted each time that they are needed. `outside` is NULL where it would be all 0. */
    void *values[KM_PRECISIONS], *norms[KM_PRECISIONS], *outside[KM_PRECISIONS];
    float *roundings; /* NULL, or for points of integers as in km_rounded_point */
    bool all_placed;  /* the space was laid out for these very points */
} km_vectors;

/* Lays the space out, and finds the left points' source vectors. */
km_status km_space_create(km_context *ctx, km_arena *arena, km_measure measure, const km_points *points, bool rough,
                          km_space *space, km_vectors *vectors);
/* Finds other points' source vectors. */
km_status km_space_project(km_context *ctx, km_arena *arena, const km_space *space, const km_points *points,
                           km_vectors *vectors);
/* Fills in one precision from the source. */
km_status km_space_prepare(km_context *ctx, km_arena *arena, const km_space *space, km_precision precision,
                           km_vectors *vectors);
/* Prepares the left points in single precision, as integers if the results may be `coarse`, and that serves. */
km_status km_space_prepare_single(km_context *ctx, km_arena *arena, km_space *space, bool coarse, km_vectors *vectors);
/* Writes the listed points' dense values, as `values` would hold them. */
km_status km_space_convert(km_context *ctx, const km_space *space, km_precision precision, const km_vectors *vectors,
                           const uint32_t *ids, size_t count, void *out);
km_metric km_space_metric(const km_space *space, km_precision precision);

static inline km_storage km_space_storage(const km_space *space, km_precision precision)
{
    return precision == KM_SINGLE ? space->lattice.storage : KM_AS_REALS;
}

/* The reals that a dense point takes, and so the rows of a panel that hold it. */
static inline size_t km_space_width(const km_space *space, km_precision precision)
{
    return km_stored_width(km_space_storage(space, precision), space->feature_count);
}

#endif
