/* The Gram operator: the only way that a method meets its kernel and its data.
 *
 * It joins left points x_i, the rows, with right points z_j, the columns. A caller packs the columns that it wants
 * once, and then asks for blocks or products with any rows. Nothing changes after it is made, so threads may share it.
 * An entry that is not finite is an error which names its two rows. */
#ifndef KM_GRAM_GRAM_H
#define KM_GRAM_GRAM_H

#include "base/ranks.h"
#include "gram/cpu/space.h"

typedef struct {
    const km_points *points;
    km_vectors *vectors; /* for each measure */
    double *point_terms; /* per-point term e of point i is at [e * count + i] */
} km_side;

typedef struct {
    km_context *ctx;
    const km_program *program;
    km_space *spaces; /* for each measure */
    km_side sides[KM_SIDES];
    const km_simd *loops[KM_PRECISIONS];
    double cost; /* of an entry, roughly, in multiply-adds */
    /* For each right point, how far an entry of its column is likely to be off in single precision.
     * NULL where single precision is not on offer. */
    double *errors;
    /* NULL, or the entries among some points, in one precision: point i's row and column are places[i]. */
    const void *stored[KM_PRECISIONS];
    const uint32_t *places;
    size_t stored_count;
} km_gram;

/* Joins points with themselves. With KM_SINGLE, both precisions are prepared where the kernel allows.
 * The program and the points must outlive the operator. */
km_status km_gram_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                         km_precision least, km_gram *gram);
/* Prepares only the left side, for km_gram_join. */
km_status km_gram_create_left(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                              km_precision least, km_gram *gram);
/* The left side of `base`, which is shared, joined with other points. */
km_status km_gram_join(km_arena *arena, const km_gram *base, const km_points *points, km_gram *gram);

/* Keeps the entries among `rows`, if they cost more to compute than to fetch and take half the budget at most, which is
 * then less. The operator, of points with themselves, must from then on be asked for no other points. */
km_status km_gram_store(km_arena *arena, km_gram *gram, km_precision least, const uint32_t *rows, size_t count,
                        size_t *budget);

/* K(x,x) for each point of a side. */
static inline const double *km_gram_diagonal(const km_gram *gram, km_side_name side)
{
    return gram->sides[side].point_terms;
}

/* Whether, in single precision, one tile goes from the features to weighted sums of a Gaussian kernel. */
static inline bool km_gram_fuses(const km_gram *gram)
{
    return gram->errors && gram->program->pair.count == 1 && !gram->stored[KM_SINGLE] && !gram->spaces[0].has_rare &&
           gram->spaces[0].measure.gamma != 0;
}

/* Some points of an operator that joins points with themselves, and the ranks that share the work on them. */
typedef struct {
    const km_gram *gram;
    const uint32_t *rows;
    size_t count;
    const km_ranks *ranks;
} km_subset;

/* Some right points, packed for the tiles. */
typedef struct {
    const km_gram *gram;
    km_precision precision;
    const km_simd *simd;
    size_t count, padded; /* `padded` is a whole number of panels; the last point fills it */
    size_t strip;         /* columns in a tile */
    uint32_t *ids;
    struct km_packed *packed; /* for each measure */
} km_columns;

/* `ids` may be NULL for the first `count`. */
km_status km_gram_pack(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids, size_t count,
                       km_columns *columns);

/* out[r][j] = K(rows[r], column j), in the columns' precision. */
km_status km_gram_block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out);
/* The same into one matrix, `stride` entries from row to row. */
km_status km_gram_matrix(const km_columns *columns, const uint32_t *rows, size_t count, void *out, size_t stride);
/* sums[j] += sum_r weights[r] K(rows[r], column j), for j < padded. */
km_status km_gram_apply(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                        double *sums);
/* sums[j * outputs + o] = sum_r W(r, o) K(rows[r], column j), for j < count. Each entry is computed once. */
km_status km_gram_sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                 size_t count, size_t outputs, double *sums);

#endif
