#include "solve/cholesky.h"

#include "base/parallel.h"
#include "base/text.h"
#include "gram/square.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

/* The upper triangle by rows, which is the lower by columns. The pages of the other half are never touched. */
static km_status fill_triangle(const km_linear_system *system, double *matrix)
{
    enum { BAND = 1536 };
    const size_t n = system->count;
    for (size_t first = 0; first < n; first += BAND) {
        KM_SCRATCH(scratch);
        km_columns columns;
        const size_t last = km_min(first + BAND, n);
        KM_TRY(km_progress(system->gram->ctx, "Gram matrix", (double)first / (double)n));
        KM_TRY(km_gram_pack(&scratch, system->gram, KM_DOUBLE, system->rows + first, last - first, &columns));
        KM_TRY(km_gram_matrix(&columns, system->rows, last, matrix + first, n));
    }
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] += system->ridge[i];
    return KM_OK;
}

static km_status factor_and_solve(const km_linear_system *system, double *solution)
{
    KM_SCRATCH(scratch);
    km_context *ctx = system->gram->ctx;
    KM_BLAS_THREADS(ctx);
    const size_t n = system->count, width = system->width;
    const lapack_int order = (lapack_int)n;
    double *matrix = km_alloc_raw(&scratch, n, n * sizeof *matrix),
           *sides = km_alloc(&scratch, n, width * sizeof *sides);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(fill_triangle(system, matrix));
    KM_TRY(km_progress(ctx, "Cholesky factor", 0));
    const lapack_int pivot = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', order, matrix, order);
    if (pivot)
        return km_fail(ctx, KM_ENUMERIC,
                       "K + lambda I is not positive definite, from row %u on; raise --lambda, or "
                       "check the kernel with kmercer",
                       system->gram->sides[KM_LEFT].points->origins[system->rows[pivot - 1]] + 1);
    for (size_t k = 0; k < n * width; k++)
        sides[k % width * n + k / width] = system->given[k];
    LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'L', order, (lapack_int)width, matrix, order, sides, order);
    for (size_t k = 0; k < n * width; k++)
        solution[k] = sides[k % width * n + k / width];
    return KM_OK;
}

km_status km_cholesky_solve(const km_linear_system *system, double *solution, double *residual)
{
    KM_SCRATCH(scratch);
    km_context *ctx = system->gram->ctx;
    const size_t n = system->count, size = n * system->width;
    const double bytes = (double)n * (double)n * sizeof(double);
    char needed[KM_NUMBER_SIZE];
    if (bytes > (double)ctx->memory)
        return km_fail(ctx, KM_EMEMORY,
                       "the Gram matrix of %zu rows takes %s, which is past --memory; raise that, use "
                       "at most %.0f rows, or use --method svr or svc",
                       n, km_format_bytes(bytes, needed), floor(sqrt((double)ctx->memory / sizeof(double))));
    KM_TRY(factor_and_solve(system, solution));

    km_square square;
    double *image = km_alloc(&scratch, size, sizeof *image), left = 0, whole = 0;
    KM_TRY(km_square_create(&scratch, system->gram, system->rows, n, 64 * n * sizeof(double), &square));
    KM_TRY(km_square_multiply(&square, solution, system->width, image));
    for (size_t k = 0; k < size; k++) {
        left = hypot(left, system->given[k] - image[k] - system->ridge[k / system->width] * solution[k]);
        whole = hypot(whole, system->given[k]);
    }
    *residual = whole > 0 ? left / whole : 0;
    return KM_OK;
}
