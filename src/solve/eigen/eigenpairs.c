/* Block Krylov iteration with thick restarts. The basis grows by the residuals of the leading Ritz pairs, which span
 * what block Lanczos would add, and is cut back to the best Ritz vectors when it is full. Vectors are rows. */
#include "solve/eigen/eigenpairs.h"

#include "base/arena.h"
#include "base/dense.h"
#include "base/random.h"
#include "solve/eigen/dense.h"

#include <cblas.h>
#include <string.h>

enum { MOST_STEPS = 1000 }; /* by default */

typedef struct {
    const km_symmetric_map *map;
    int n, block, room, size;
    double *basis, *products;    /* orthonormal rows, and the product of each */
    double *fresh, *in, *out;    /* candidates for the basis; and work of twice a block */
    double *projection, *values; /* basis . products, then its eigenvectors; their eigenvalues, rising */
    km_random random;
    bool settled; /* no wanted residual is above rounding */
} krylov;

static void centre(const krylov *k, double *vector)
{
    const int n = k->map->centred ? k->n : 0;
    double mean = 0;
    for (int i = 0; i < n; i++)
        mean += vector[i] / n;
    for (int i = 0; i < n; i++)
        vector[i] -= mean;
}

static double *row_of(const krylov *k, double *rows, int row)
{
    return rows + (size_t)row * (size_t)k->n;
}

/* Gram-Schmidt, repeated until a pass keeps most of the norm. A candidate in the span of the basis is replaced by a
 * random one. */
static void append(krylov *k, const double *candidate)
{
    double *vector = memcpy(row_of(k, k->basis, k->size), candidate, (size_t)k->n * sizeof *vector);
    for (int pass = 1;; pass++) {
        const double before = cblas_dnrm2(k->n, vector, 1);
        centre(k, vector);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, k->size, k->n, 1, k->basis, k->n, vector, 1, 0, k->in, 1);
        cblas_dgemv(CblasRowMajor, CblasTrans, k->size, k->n, -1, k->basis, k->n, k->in, 1, 1, vector, 1);
        const double after = cblas_dnrm2(k->n, vector, 1);
        if (after > 1e-290 && after > before / 2) {
            cblas_dscal(k->n, 1 / after, vector, 1);
            break;
        }
        if (pass % 3 == 0 || !(after > 1e-290))
            for (int i = 0; i < k->n; i++)
                vector[i] = km_random_normal(&k->random);
    }
    k->size++;
}

static km_status extend(krylov *k)
{
    const int first = k->size, count = k->block < k->room - first ? k->block : k->room - first;
    for (int c = 0; c < count; c++)
        append(k, row_of(k, k->fresh, k->block - 1 - c));
    cblas_domatcopy(CblasRowMajor, CblasTrans, count, k->n, 1, row_of(k, k->basis, first), k->n, k->in, count);
    KM_TRY(k->map->multiply(k->map->self, k->in, (size_t)count, k->out));
    cblas_domatcopy(CblasRowMajor, CblasTrans, k->n, count, 1, k->out, count, row_of(k, k->products, first), k->n);
    for (int c = first; c < k->size; c++)
        centre(k, row_of(k, k->products, c));
    return KM_OK;
}

/* out = the combinations of `rows` that give the `count` leading Ritz vectors, in rising order of eigenvalue. */
static km_status combine(const krylov *k, const double *rows, int count, double *out)
{
    const size_t size = (size_t)k->size, n = (size_t)k->n;
    return km_gemm(k->map->ctx, 1, km_dense(k->projection + (size - (size_t)count) * size, (size_t)count, size),
                   km_dense(rows, size, n), 0, out, n);
}

/* Finds the Ritz pairs, and leaves their residuals as the next candidates. */
static km_status project(krylov *k, km_eigenpairs *pairs)
{
    const int m = k->size;
    KM_TRY(km_gemm(k->map->ctx, 1, km_dense(k->basis, (size_t)m, (size_t)k->n),
                   km_transposed(km_dense(k->products, (size_t)m, (size_t)k->n)), 0, k->projection, (size_t)m));
    KM_TRY(km_eigendecompose(k->map->ctx, k->projection, (size_t)m, k->values));
    if (!isfinite(k->values[m - 1]))
        return km_fail(k->map->ctx, KM_ENUMERIC, "the eigenvalues overflow; scale the kernel down");
    KM_TRY(combine(k, k->basis, k->block, k->out));
    KM_TRY(combine(k, k->products, k->block, k->fresh));
    const double largest = fmax(k->values[m - 1], -k->values[0]);
    pairs->residual = 0;
    k->settled = true;
    for (int c = 0; c < k->block; c++) {
        const double *vector = row_of(k, k->out, k->block - 1 - c);
        double *residual = row_of(k, k->fresh, k->block - 1 - c);
        cblas_daxpy(k->n, -k->values[m - 1 - c], vector, 1, residual, 1);
        if (c >= (int)pairs->count)
            continue;
        pairs->values[c] = k->values[m - 1 - c];
        memcpy(row_of(k, pairs->vectors, c), vector, (size_t)k->n * sizeof *vector);
        const double length = cblas_dnrm2(k->n, residual, 1);
        pairs->residual = largest > 0 ? fmax(pairs->residual, length / largest) : 0;
        k->settled &= length <= k->map->rounding;
    }
    return KM_OK;
}

static km_status restart(krylov *k)
{
    const size_t bytes = 2 * (size_t)k->block * (size_t)k->n * sizeof(double);
    KM_TRY(combine(k, k->basis, 2 * k->block, k->in));
    KM_TRY(combine(k, k->products, 2 * k->block, k->out));
    memcpy(k->basis, k->in, bytes);
    memcpy(k->products, k->out, bytes);
    k->size = 2 * k->block;
    return KM_OK;
}

enum { SPARE_VECTORS = 4, FEWEST_BLOCKS = 4, MOST_BLOCKS = 10, WORK_BLOCKS = 9 };

static size_t block_for(size_t count)
{
    return km_round_up(count + SPARE_VECTORS, 4);
}

/* The blocks of the Krylov basis. With fewer blocks, the iteration restarts more often. */
static size_t count_blocks(size_t size, size_t count, size_t budget)
{
    const size_t affordable = budget / (block_for(count) * size * sizeof(double));
    return km_min(km_max(affordable, 2 * FEWEST_BLOCKS + WORK_BLOCKS) - WORK_BLOCKS, (size_t)2 * MOST_BLOCKS) / 2;
}

size_t km_eigenpairs_bytes(size_t size, size_t count, size_t budget)
{
    return (2 * count_blocks(size, count, budget) + WORK_BLOCKS) * block_for(count) * size * sizeof(double);
}

/* H A H, in the upper triangle. `means` starts at 0. */
static void centre_matrix(double *upper, size_t n, double *means)
{
    double mean = 0;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = i + 1; j < n; j++) {
            means[i] += upper[i * n + j];
            means[j] += upper[i * n + j];
        }
        means[i] = (means[i] + upper[i * n + i]) / (double)n;
        mean += means[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            upper[i * n + j] += mean - means[i] - means[j];
}

/* The iteration's own work grows as size * block^2, and a dense solve's as size^3. */
static bool is_worth_solving_densely(const km_symmetric_map *map, size_t block)
{
    enum { NARROW_BLOCK = 16, MOST_BLOCKS_IN_SIZE = 32 };
    const size_t n = map->size;
    return map->expand && block > NARROW_BLOCK && n > block + 1 && n <= block * MOST_BLOCKS_IN_SIZE &&
           n * n * sizeof(double) + km_eigenpairs_bytes(n, block, map->budget) <= map->budget;
}

/* Makes the leading eigenvectors the first candidates, so that the iteration has only to check them. */
static km_status start_from_dense_solve(const krylov *k)
{
    KM_SCRATCH(scratch);
    const km_symmetric_map *map = k->map;
    const size_t n = map->size, block = (size_t)k->block;
    double *upper = km_alloc_raw(&scratch, n, n * sizeof *upper), *means = km_alloc(&scratch, n, sizeof *means);
    KM_TRY(km_arena_check(map->ctx, &scratch));
    KM_TRY(map->expand(map->self, upper));
    if (map->centred)
        centre_matrix(upper, n, means);
    return km_some_eigenvectors(map->ctx, upper, n, n - block, block, k->fresh);
}

km_status km_leading_eigenpairs(const km_symmetric_map *map, km_limits limits, km_eigenpairs *pairs)
{
    KM_SCRATCH(scratch);
    km_context *ctx = map->ctx;
    const size_t n = map->size, dimensions = n - map->centred, block = km_min(block_for(pairs->count), dimensions);
    const size_t room = km_min(count_blocks(n, pairs->count, map->budget) * block, dimensions),
                 row = n * sizeof(double);
    krylov k = {.map = map,
                .n = (int)n,
                .block = (int)block,
                .room = (int)room,
                .size = 0,
                .basis = km_alloc_raw(&scratch, room, row),
                .products = km_alloc_raw(&scratch, room, row),
                .fresh = km_alloc(&scratch, block, row),
                .in = km_alloc_raw(&scratch, 2 * block, row),
                .out = km_alloc_raw(&scratch, 2 * block, row),
                .projection = km_alloc_raw(&scratch, room, room * sizeof(double)),
                .values = km_alloc(&scratch, room, sizeof(double)),
                .random = km_random_start(0, 0)};
    KM_TRY(km_arena_check(ctx, &scratch));
    if (is_worth_solving_densely(map, block))
        KM_TRY(start_from_dense_solve(&k));
    for (pairs->solver_status = (km_solver_status){KM_CONVERGED, 0}; pairs->solver_status.outcome == KM_CONVERGED;) {
        KM_TRY(extend(&k));
        KM_TRY(project(&k, pairs));
        pairs->solver_status.steps++;
        if (pairs->residual <= limits.tolerance || k.settled || k.size == (int)dimensions)
            break;
        if (limits.stage)
            KM_TRY(km_progress(ctx, limits.stage, fmax(log(pairs->residual) / log(limits.tolerance), 0.01)));
        pairs->solver_status.outcome =
            km_limit_reached(&limits, isnan(limits.steps) ? MOST_STEPS : limits.steps, pairs->solver_status.steps);
        if (k.size == k.room)
            KM_TRY(restart(&k));
    }
    return KM_OK;
}
