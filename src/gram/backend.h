/* What a back end gives the operator. Only src/gram/ includes this. */
#ifndef KM_GRAM_BACKEND_H
#define KM_GRAM_BACKEND_H

#include "gram/gram.h"

/* A block T of a symmetric matrix that serves twice: column_sums += T'row_weights and, unless they are NULL,
 * row_sums += T column_weights. */
typedef struct {
    const uint32_t *rows;
    size_t count;
    const double *row_weights, *column_weights;
    double *row_sums, *column_sums;
} km_two_sided;

enum { KM_SYMMETRIC_TILE = 192 }; /* the most rows and columns of such a block; in double it fits the L2 cache */

/* The first four implement the km_columns calls of gram.h, except that a block's row r goes to out[r]. */
typedef struct {
    /* Sets the columns' state. It may hand them to another operator. */
    km_status (*prepare)(km_arena *arena, km_columns *columns);
    km_status (*block)(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out);
    km_status (*product)(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums);
    km_status (*sparse_product)(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums);
    /* NULL, or out = K in, by a way that is quicker than tiles of K. */
    km_status (*symmetric_product)(km_subset on, km_precision precision, const double *in, size_t nrhs, double *out);
    /* In single precision, for an operator that is `two_sided`. */
    km_status (*two_sided_product)(const km_columns *columns, km_two_sided block);
} km_backend;

struct km_gram {
    const km_backend *backend;
    const void *state;
    const km_gram *inner; /* NULL, or the operator that computes this one's entries */
    km_context *ctx;
    const km_program *program;
    const km_points *points[KM_SIDES];
    const double *diagonals[KM_SIDES];
    const float *errors;
    double costs[KM_PRECISIONS];
    bool rough, two_sided, mirrors;
    bool short_entries; /* its blocks in single precision can be had in 16 bits, with no loss */
};

enum { KM_ID_PADDING = 192 }; /* a multiple of every panel */

struct km_columns {
    const km_gram *gram;
    km_precision precision;
    size_t count;
    const uint32_t *ids; /* the last is repeated up to a multiple of KM_ID_PADDING */
    const void *state;
    bool in_shorts; /* blocks are to be given so */
};

/* Puts a back end around an operator, whose points, diagonal and errors it shares. NULL if there is no memory. */
km_gram *km_gram_wrap(km_arena *arena, const km_gram *inner, const km_backend *backend, const void *state);
/* The innermost operator. */
const km_gram *km_gram_source(const km_gram *gram);

/* cpu/: every entry is computed when it is needed. */
km_status km_computed_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                             km_precision least, bool both_sides, const km_gram **gram);
km_status km_computed_join(km_arena *arena, const km_gram *base, const km_points *points, const km_gram **gram);
/* The vectors whose dot product a measure of the program is, and any names of their features; else NULL. */
const km_matrix *km_computed_vectors(const km_gram *gram, km_side_name side, const km_node *measure,
                                     const km_dictionary **vocabulary);
/* factored/: replaces an operator whose kernel has a short feature map by K = F G'. Any other is left as it is.
 * `base` is NULL, or the operator that it was joined from. */
km_status km_factor_if_short(km_arena *arena, const km_gram *base, const km_gram **gram);
/* cuda/: where the context has a GPU, replaces a computed operator that suits it. `base` is as above. */
km_status km_move_to_device(km_arena *arena, const km_gram *base, const km_gram **gram);

extern const km_backend km_resident_backend;

static inline bool km_is_on_device(const km_gram *gram)
{
    return gram->backend == &km_resident_backend;
}

#endif
