/* Dense algebra on matrices that stay with one processor: the CPU, or the GPU that holds an operator's points. Their
 * addresses may be offset, but only these calls may read them. Lists of places, and arrays marked so, are the host's.
 */
#ifndef KM_GRAM_PROCESSOR_H
#define KM_GRAM_PROCESSOR_H

#include "base/dense.h"
#include "gram/gram.h"

typedef struct {
    km_context *ctx;
    bool is_gpu;
} km_processor;

static inline km_processor km_cpu(km_context *ctx)
{
    return (km_processor){ctx, false};
}

/* The most numbers that a GPU would hold for algebra of so many operations on these points. It is 0 unless the
 * operator is on one, the work repays it, and no ranks share the work. */
size_t km_gpu_capacity(km_subset on, double operations);
/* The GPU, if it has that capacity and other threads have left it the room; and else the CPU. The room is promised
 * until the arena is freed. */
km_processor km_choose_processor(km_arena *arena, km_subset on, double operations, double numbers);

/* How many times quicker products with K are beside the processor's algebra than where the CPU does both. A GPU gains
 * less on an entry than on a multiply-add, and computes both triangles. */
static inline double km_product_advantage(const km_gram *gram, bool algebra_on_gpu)
{
    return algebra_on_gpu ? 0.25 : km_gram_acceleration(gram);
}

/* Not zeroed. */
km_status km_alloc_on(km_processor on, km_arena *arena, size_t rows, size_t columns, double **values);
/* Gives the processor the host's values: a copy, or on the CPU those themselves. */
km_status km_stage(km_processor on, km_arena *arena, const double *host, size_t count, double **staged);
/* These copy from the host and to it, unless the two arrays are one. */
km_status km_store_on(km_processor on, const double *host, size_t count, double *values);
km_status km_fetch_from(km_processor on, const double *values, size_t count, double *host);

/* km_columns_block, for columns in double precision. */
km_status km_block_on(km_processor on, const km_columns *columns, const uint32_t *rows, size_t count, double *out,
                      size_t stride);
/* These copy some rows or some columns of A. On the CPU, a column past A's last is 0. */
km_status km_gather_rows(km_processor on, km_operand a, const uint32_t *rows, size_t count, double *out);
km_status km_gather_columns(km_processor on, km_operand a, const uint32_t *columns, size_t count, double *out);
km_status km_add_to_diagonal(km_processor on, const double *host, size_t order, double *out);
/* out(i, j) = A(i, j) host[j], rounded to a precision on the CPU. `out` is laid out as A is, and may be A. */
km_status km_scale_columns(km_processor on, km_operand a, const double *host, km_precision precision, double *out);
/* host[j] -= sum_i A(i, j)^2 */
km_status km_subtract_squares(km_processor on, km_operand a, double *host);

/* As in base/dense.h. */
km_status km_gemm_on(km_processor on, double alpha, km_operand a, km_operand b, double beta, double *out,
                     size_t stride);
km_status km_cholesky_on(km_processor on, double *upper, size_t order, size_t *failed_row);
/* The upper triangle of alpha A A'. */
km_status km_syrk_on(km_processor on, double alpha, km_operand a, double *out);
/* X = T^-1 X, for X of `count` columns. */
km_status km_solve_triangle_on(km_processor on, km_operand t, double *x, size_t count);
/* out = alpha A in + beta out, where `in` and `out` are the host's and have `width` columns. */
km_status km_apply_on(km_processor on, double alpha, km_operand a, const double *in, size_t width, double beta,
                      double *out);

#endif
