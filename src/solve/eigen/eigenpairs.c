/* Block Lanczos with full reorthogonalisation and thick restarts. The basis grows by the products of its latest
 * vectors, and is cut back to the best Ritz vectors when it is full. Vectors are rows. */
#include "solve/eigen/eigenpairs.h"

#include "base/arena.h"
#include "base/dense.h"
#include "base/random.h"
#include "solve/eigen/dense.h"

#include <cblas.h>
#include <string.h>

enum { MOST_STEPS = 1000 }; /* by default */
enum { NARROW_BLOCK = 16 };

typedef struct {
    const km_symmetric_map *map;
    int n, block, room, size; /* a block is the wanted vectors and a few more */
    int width;                /* of a product: a block at most */
    double *basis, *products; /* orthonormal rows, and the product of each */
    double *fresh, *in, *out; /* candidates for the basis; and work of twice a block */
    double *projection;       /* basis . products, in the upper triangle of room x room */
    double *ritz, *values;    /* its eigenvectors, and their eigenvalues, rising */
    km_random random;
    bool settled; /* no wanted residual is above rounding */
} krylov;

static void centre(const krylov *k, double *vector)
{
    const int n = k->map->centred ? k->n : 0;
    const double share = 1.0 / k->n;
    double mean = 0;
#pragma omp simd reduction(+ : mean)
    for (int i = 0; i < n; i++)
        mean += vector[i] * share;
    for (int i = 0; i < n; i++)
        vector[i] -= mean;
}

static double *row_of(const krylov *k, double *rows, int row)
{
    return rows + (size_t)row * (size_t)k->n;
}

/* Takes the earlier candidates off candidate c, and normalises it. False if it has lost half of the norm `before`. One
 * that has vanished, or `may_replace` and has so shrunk, is in the span of the others, and becomes a random one. */
static bool normalise(krylov *k, int c, double before, bool may_replace)
{
    double *vector = row_of(k, k->fresh, c);
    centre(k, vector);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, c, k->n, 1, k->fresh, k->n, vector, 1, 0, k->in, 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, c, k->n, -1, k->fresh, k->n, k->in, 1, 1, vector, 1);
    const double after = cblas_dnrm2(k->n, vector, 1);
    const bool vanished = !(after > 1e-290), kept = !vanished && after > before / 2;
    if (vanished || (may_replace && !kept))
        for (int i = 0; i < k->n; i++)
            vector[i] = km_random_normal(&k->random);
    cblas_dscal(k->n, 1 / (kept ? after : cblas_dnrm2(k->n, vector, 1)), vector, 1);
    return kept;
}

/* Block Gram-Schmidt on the first `count` candidates, repeated until a pass keeps most of each one's norm. */
static km_status orthonormalise(krylov *k, int count)
{
    const size_t n = (size_t)k->n, size = (size_t)k->size;
    const km_operand basis = km_dense(k->basis, size, n), fresh = km_dense(k->fresh, (size_t)count, n);
    double *norms = k->out;
    for (int pass = 1, kept = 0; kept < count; pass++) {
        for (int c = 0; c < count; c++) {
            norms[c] = cblas_dnrm2(k->n, row_of(k, k->fresh, c), 1);
            if (!isfinite(norms[c]))
                return km_refuse_overflow(k->map->ctx);
        }
        if (size) {
            KM_TRY(km_gemm(k->map->ctx, 1, fresh, km_transposed(basis), 0, k->in, size));
            KM_TRY(km_gemm(k->map->ctx, -1, km_dense(k->in, (size_t)count, size), basis, 1, k->fresh, n));
        }
        kept = 0;
        for (int c = 0; c < count; c++)
            kept += normalise(k, c, norms[c], pass % 3 == 0);
    }
    return KM_OK;
}

/* Adds `count` orthonormal candidates to the basis. Their products are the next. */
static km_status extend(krylov *k, int count)
{
    const size_t n = (size_t)k->n, bytes = (size_t)count * n * sizeof(double);
    const int first = k->size;
    double *products = row_of(k, k->products, first);
    memcpy(row_of(k, k->basis, first), k->fresh, bytes);
    k->size += count;
    cblas_domatcopy(CblasRowMajor, CblasTrans, count, k->n, 1, k->fresh, k->n, k->in, count);
    KM_TRY(k->map->multiply(k->map->self, k->in, (size_t)count, k->out));
    cblas_domatcopy(CblasRowMajor, CblasTrans, k->n, count, 1, k->out, count, products, k->n);
    for (int c = 0; c < count; c++)
        centre(k, row_of(k, products, c));
    memcpy(k->fresh, products, bytes);
    return km_gemm(k->map->ctx, 1, km_dense(k->basis, (size_t)k->size, n),
                   km_transposed(km_dense(products, (size_t)count, n)), 0, k->projection + first, (size_t)k->room);
}

/* out = the combinations of `rows` that give the `count` leading Ritz vectors, in rising order of eigenvalue. */
static km_status combine(const krylov *k, const double *rows, int count, double *out)
{
    const size_t size = (size_t)k->size, n = (size_t)k->n;
    return km_gemm(k->map->ctx, 1, km_dense(k->ritz + (size - (size_t)count) * size, (size_t)count, size),
                   km_dense(rows, size, n), 0, out, n);
}

/* Finds the Ritz pairs and their residuals. */
static km_status project(krylov *k, km_eigenpairs *pairs)
{
    const int m = k->size;
    const int count = (int)pairs->count;
    for (size_t i = 0; i < (size_t)m; i++)
        memcpy(k->ritz + i * (size_t)m, k->projection + i * (size_t)k->room, (size_t)m * sizeof *k->ritz);
    KM_TRY(km_eigendecompose(k->map->ctx, k->ritz, (size_t)m, k->values));
    KM_TRY(combine(k, k->basis, count, k->out));
    KM_TRY(combine(k, k->products, count, k->in));
    const double largest = fmax(k->values[m - 1], -k->values[0]);
    pairs->residual = 0;
    k->settled = true;
    for (int c = 0; c < count; c++) {
        const double *vector = row_of(k, k->out, count - 1 - c);
        double *residual = row_of(k, k->in, count - 1 - c);
        pairs->values[c] = k->values[m - 1 - c];
        cblas_daxpy(k->n, -pairs->values[c], vector, 1, residual, 1);
        memcpy(row_of(k, pairs->vectors, c), vector, (size_t)k->n * sizeof *vector);
        const double length = cblas_dnrm2(k->n, residual, 1);
        pairs->residual = largest > 0 ? fmax(pairs->residual, length / largest) : 0;
        k->settled &= length <= k->map->rounding;
    }
    return KM_OK;
}

static km_status restart(krylov *k)
{
    const int kept = 2 * k->block;
    const size_t bytes = (size_t)kept * (size_t)k->n * sizeof(double), room = (size_t)k->room;
    KM_TRY(combine(k, k->basis, kept, k->in));
    KM_TRY(combine(k, k->products, kept, k->out));
    memcpy(k->basis, k->in, bytes);
    memcpy(k->products, k->out, bytes);
    memset(k->projection, 0, room * room * sizeof *k->projection);
    cblas_dcopy(kept, k->values + k->size - kept, 1, k->projection, k->room + 1);
    k->size = kept;
    return KM_OK;
}

static int dimensions_of(const krylov *k)
{
    return k->n - k->map->centred;
}

/* Adds a block or so to the basis, after a restart if it is full. The candidates are orthogonal to what that drops. */
static km_status grow(krylov *k)
{
    for (int added = 0; added < k->block && k->size < dimensions_of(k); added += k->width) {
        const int left = dimensions_of(k) - k->size, count = k->width < left ? k->width : left;
        const bool full = k->size + count > k->room;
        if (full && added)
            break;
        KM_TRY(orthonormalise(k, count));
        if (full)
            KM_TRY(restart(k));
        KM_TRY(extend(k, count));
    }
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
    enum { MOST_BLOCKS_IN_SIZE = 12 };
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

/* Until the residuals are small, from the candidates that there are. */
static km_status iterate(krylov *k, km_limits limits, km_eigenpairs *pairs)
{
    km_solver_status *status = &pairs->solver_status;
    for (k->size = 0; status->outcome == KM_CONVERGED;) {
        KM_TRY(grow(k));
        KM_TRY(project(k, pairs));
        status->steps++;
        if (pairs->residual <= limits.tolerance || k->settled || k->size == dimensions_of(k))
            break;
        if (limits.stage)
            KM_TRY(km_progress(k->map->ctx, limits.stage, fmax(log(pairs->residual) / log(limits.tolerance), 0.01)));
        status->outcome = km_limit_reached(&limits, isnan(limits.steps) ? MOST_STEPS : limits.steps, status->steps);
    }
    return KM_OK;
}

/* Products of w vectors find at most w copies of a repeated eigenvalue. Copies of 0 are of no use. */
static bool may_lack_copies(const krylov *k, const km_eigenpairs *pairs, double tolerance)
{
    enum { SAFETY = 100 };
    const double error = fmax(tolerance * fmax(k->values[k->size - 1], -k->values[0]), k->map->rounding);
    for (size_t last = (size_t)k->width - 1; last + 1 < pairs->count; last++) {
        const double value = pairs->values[last + 1 - (size_t)k->width];
        if (value > error && value - pairs->values[last] <= SAFETY * error)
            return true;
    }
    return false;
}

/* Where products are cheap, the eigenvectors of a large basis would cost more than they save: about 20 size^3. */
static size_t choose_room(const km_symmetric_map *map, size_t count, size_t block)
{
    const size_t n = map->size, dimensions = n - map->centred;
    size_t blocks = count_blocks(n, count, map->budget);
    if (map->cheap_passes)
        blocks = km_min(blocks, km_max(FEWEST_BLOCKS, (size_t)cbrt((double)(n * n * block) / 10) / block));
    return (blocks + 1) * block > dimensions ? dimensions : blocks * block;
}

km_status km_leading_eigenpairs(const km_symmetric_map *map, km_limits limits, km_eigenpairs *pairs)
{
    KM_SCRATCH(scratch);
    const size_t n = map->size, block = km_min(block_for(pairs->count), n - map->centred),
                 room = choose_room(map, pairs->count, block), row = n * sizeof(double);
    krylov k = {.map = map,
                .n = (int)n,
                .block = (int)block,
                .room = (int)room,
                .width = (int)block,
                .basis = km_alloc_raw(&scratch, room, row),
                .products = km_alloc_raw(&scratch, room, row),
                .fresh = km_alloc(&scratch, block, row),
                .in = km_alloc_raw(&scratch, 2 * block, row),
                .out = km_alloc_raw(&scratch, 2 * block, row),
                .projection = km_alloc(&scratch, room, room * sizeof(double)),
                .ritz = km_alloc_raw(&scratch, room, room * sizeof(double)),
                .values = km_alloc(&scratch, room, sizeof(double)),
                .random = km_random_start(0, 0)};
    KM_TRY(km_arena_check(map->ctx, &scratch));
    pairs->solver_status = (km_solver_status){KM_CONVERGED, 0};
    if (is_worth_solving_densely(map, block))
        KM_TRY(start_from_dense_solve(&k));
    else if (map->cheap_passes) /* a basis of the same size then holds polynomials of a higher degree */
        k.width = (int)km_min(block, NARROW_BLOCK);
    KM_TRY(iterate(&k, limits, pairs));
    if (pairs->solver_status.outcome != KM_CONVERGED || !may_lack_copies(&k, pairs, limits.tolerance))
        return KM_OK;
    k.width = k.block;
    memset(k.fresh, 0, block * row);
    return iterate(&k, limits, pairs);
}
