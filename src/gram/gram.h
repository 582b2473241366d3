/* The Gram operator: the only way that a method meets its kernel and its data.
 *
 * It joins left points x_i, the rows, with right points z_j, the columns. Nothing changes after it is made, so threads
 * may share it. An entry that is not finite is an error which names its two rows. Operators and prepared columns live
 * in the arena that they were made in. */
#ifndef KM_GRAM_GRAM_H
#define KM_GRAM_GRAM_H

#include "base/ranks.h"
#include "kernel/program.h"

typedef struct km_gram km_gram;

/* Joins points with themselves. With KM_SINGLE, both precisions are offered where the kernel allows.
 * The program and the points must outlive the operator. */
km_status km_gram_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                         km_precision least, const km_gram **gram);
/* The same, but single precision is on offer for any kernel of dot, dist and l1, with no estimate of its error. That is
 * for work which only steers a search, or whose error has been measured. */
km_status km_gram_create_rough(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                               const km_gram **gram);
/* Whether the kernel is one of those, and sees only embeddings, which keep any point within the range of a float. */
bool km_can_be_rough(const km_program *program);
/* Prepares only the left side, for km_gram_join. */
km_status km_gram_create_left(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                              km_precision least, const km_gram **gram);
/* The left side of `base`, which is shared, joined with other points. */
km_status km_gram_join(km_arena *arena, const km_gram *base, const km_points *points, const km_gram **gram);
/* What takes the place of the right points in one of the program's measures. Either or both may be NULL. */
typedef struct {
    const km_supplier *supplier;
    const km_matrix *vectors; /* the points as the measure's scope shows them */
} km_given;

/* The same in double precision and on the CPU, with an entry of `given` for each measure. */
km_status km_gram_join_given(km_arena *arena, const km_gram *base, const km_points *points, const km_given *given,
                             const km_gram **gram);
/* The operator of the program's measure m, before any `gamma`, in double. Its diagonals are the points' norms. */
km_status km_gram_measure(km_arena *arena, const km_gram *gram, size_t m, const km_gram **measure);
/* If the kernel is exp(-gamma |x - z|^2), the operator of |x - z|^2 on the same points, in double; else NULL. */
km_status km_gram_distances(km_arena *arena, const km_gram *gram, const km_gram **distances);
/* out[i * count + k] = the program's per-point term terms[k] of point i. */
km_status km_point_terms(km_context *ctx, const km_program *program, const km_points *points, const uint32_t *terms,
                         size_t count, double *out);

km_context *km_gram_context(const km_gram *gram);
const km_program *km_gram_program(const km_gram *gram);
const km_points *km_gram_points(const km_gram *gram, km_side_name side);
/* K(x,x) for each point of a side. */
const double *km_gram_diagonal(const km_gram *gram, km_side_name side);
/* For each right point, an estimate of the error of its column's entries in single precision. NULL where single
 * precision is not on offer. */
const float *km_gram_errors(const km_gram *gram);
/* Whether K(x,z) and K(z,x) are the same to the bit, in each precision. */
bool km_gram_mirrors(const km_gram *gram);
/* That in which it gives results: single only for a rough operator, or one that was joined from it. */
km_precision km_gram_precision(const km_gram *gram);
/* If K = F F' for a short F, the matrix whose row i is F's for left point i; else NULL. */
const km_matrix *km_gram_factor(const km_gram *gram);
/* Roughly what an entry costs, in multiply-adds. */
double km_gram_cost(const km_gram *gram, km_precision precision);
/* Roughly how many times quicker a large product is than on the CPU: 1, unless a GPU computes it. */
double km_gram_acceleration(const km_gram *gram);

/* Some points of an operator that joins points with themselves, and the ranks that share the work on them. */
typedef struct {
    const km_gram *gram;
    const uint32_t *rows;
    size_t count;
    const km_ranks *ranks;
} km_subset;

/* out[r * stride + j] = K(rows[r], ids[j]), in double precision. */
km_status km_gram_block(const km_gram *gram, const uint32_t *rows, size_t count, const uint32_t *ids, size_t id_count,
                        double *out, size_t stride);
/* sums[j] += sum_r weights[r] K(rows[r], ids[j]), in memory that does not grow with the ids. */
km_status km_gram_product(const km_gram *gram, km_precision precision, const uint32_t *rows, const double *weights,
                          size_t count, const uint32_t *ids, size_t id_count, double *sums);

/* Right points that are prepared once, for blocks and products with many rows. */
typedef struct km_columns km_columns;

/* `ids` may be NULL for the first `count`. */
km_status km_columns_prepare(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                             size_t count, const km_columns **columns);
/* out[r * stride + j] = K(rows[r], column j), in the columns' precision. */
km_status km_columns_block(const km_columns *columns, const uint32_t *rows, size_t count, void *out, size_t stride);
/* For a program of several results, which is computed in double: out[(k * count + r) * columns + j] = weights[r] times
 * the result in slots[k], for k < results. */
km_status km_columns_results(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                             const uint32_t *slots, size_t results, double *out);
/* sums[j] += sum_r weights[r] K(rows[r], column j) */
km_status km_columns_product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                             double *sums);
/* sums[j * outputs + o] += sum_r W(r, o) K(rows[r], column j), for a sparse W. */
km_status km_columns_sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                    size_t count, size_t outputs, double *sums);

#endif
