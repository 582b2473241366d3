#include "auto/spread.h"

#include "base/dense.h"
#include "base/serial_blas.h"
#include "gram/basis.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

/* The inputs' variances sum to a quarter, so that the kernel is wide. */
static km_embedding rank_inputs(km_arena *arena, const km_knots *knots)
{
    km_embedding map = {0};
    double total = 0;
    for (size_t k = 0; k < knots->count; k++)
        total += km_knot_count(knots, k) > 2 ? 1 : knots->constant[k] ? 0 : 0.1;
    for (size_t k = 0; k < knots->count; k++) {
        float heights[KM_MOST_PIECES + 1] = {0};
        for (size_t t = 1; t < km_knot_count(knots, k); t++)
            heights[t] = heights[t - 1] + knots->rank[knots->starts[k] + t - 1] / (float)(2 * sqrt(fmax(total, 1)));
        if (!knots->constant[k])
            km_export_warp(arena, knots, k, heights, 1, NULL, &map);
    }
    return map;
}

/* With half the features' deviation. */
static km_embedding rank_predictions(km_arena *arena, const double *predictions, size_t n)
{
    enum { PIECES = 16 };
    KM_SCRATCH(scratch);
    double *sorted = km_clone(&scratch, predictions, n, sizeof *sorted), knots[PIECES + 1], heights[PIECES + 1] = {0};
    size_t count = 0;
    km_embedding map = {0};
    arena->failed |= scratch.failed;
    if (!sorted)
        return map;
    qsort(sorted, n, sizeof *sorted, km_compare_doubles);
    for (size_t piece = 0; piece <= PIECES; piece++) {
        knots[count] = sorted[piece * (n - 1) / PIECES];
        heights[count] = sqrt(12) / 4 * (double)piece / PIECES;
        count += !count || knots[count - 1] < knots[count];
    }
    if (count < 2)
        knots[count++] = nextafter(knots[0], INFINITY);
    double *out = km_add_warp(arena, &map, 0, knots, count);
    if (out)
        memcpy(out, heights, count * sizeof *heights);
    return map;
}

/* Ridge regression in features F whose columns are orthogonal, so that any ridge costs only a pass over them. */
typedef struct {
    size_t rows, width;                        /* the features have further rows, which are only predicted */
    double *features, *rotation, *eigenvalues; /* F = (the basis's features) rotation' */
    double *roots, mean;                       /* the targets, less their mean */
} root_fit;

static km_status diagonalise(km_context *ctx, km_arena *arena, const km_basis *basis, const km_points *inputs,
                             root_fit *fit)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    const size_t n = inputs->count, m = fit->width = basis->size;
    const uint32_t *rows = km_iota(&scratch, n);
    double *phi = km_alloc_raw(&scratch, n, m * sizeof *phi);
    km_basis_values values;
    fit->features = km_alloc_raw(arena, n, m * sizeof(double));
    fit->rotation = km_alloc(arena, m, m * sizeof(double));
    fit->eigenvalues = km_alloc(arena, m, sizeof(double));
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_basis_meet(ctx, &scratch, basis, inputs, KM_DOUBLE, &values));
    KM_TRY(km_basis_features(&values, rows, n, phi));
    KM_TRY(km_syrk(ctx, 1, km_transposed(km_dense(phi, fit->rows, m)), 0, fit->rotation, m));
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)m, fit->rotation, (lapack_int)m, fit->eigenvalues))
        return km_out_of_memory(ctx);
    return km_gemm(ctx, 1, km_dense(phi, n, m), km_transposed(km_dense(fit->rotation, m, m)), 0, fit->features, m);
}

static void find_weights(const root_fit *fit, double ridge, double *weights)
{
    const int n = (int)fit->rows, m = (int)fit->width;
    cblas_dgemv(CblasRowMajor, CblasTrans, n, m, 1, fit->features, m, fit->roots, 1, 0, weights, 1);
    for (size_t k = 0; k < fit->width; k++)
        weights[k] /= fit->eigenvalues[k] + ridge;
}

/* How much row i's target moves the prediction for row j. */
static double influence(const root_fit *fit, double ridge, size_t i, size_t j)
{
    const double *from = fit->features + i * fit->width, *to = fit->features + j * fit->width;
    double sum = 1 / (double)fit->rows;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < fit->width; k++)
        sum += from[k] * to[k] / (fit->eigenvalues[k] + ridge);
    return sum;
}

static double predict(const root_fit *fit, const double *weights, size_t i)
{
    return cblas_ddot((int)fit->width, fit->features + i * fit->width, 1, weights, 1);
}

/* Sets each row's error when it is left out, and returns the sum of their squares. */
static double leave_each_out(const root_fit *fit, double ridge, double *weights, double *misses)
{
    find_weights(fit, ridge, weights);
    for (size_t i = 0; i < fit->rows; i++)
        misses[i] = (fit->roots[i] - predict(fit, weights, i)) / (1 - influence(fit, ridge, i, i));
    return cblas_ddot((int)fit->rows, misses, 1, misses, 1);
}

/* A wild error counts as a large one. */
static void take_roots(const double *errors, root_fit *fit)
{
    const double most = 5; /* times their mean */
    double mean = 0;
    for (size_t i = 0; i < fit->rows; i++)
        mean += (fit->roots[i] = sqrt(fabs(errors[i]))) / (double)fit->rows;
    for (size_t i = 0; i < fit->rows; i++)
        fit->mean += (fit->roots[i] = fmin(fit->roots[i], most * mean)) / (double)fit->rows;
    for (size_t i = 0; i < fit->rows; i++)
        fit->roots[i] -= fit->mean;
}

static km_status solve(km_context *ctx, km_arena *arena, const km_basis *basis, const root_fit *fit,
                       km_held_errors held, km_spread *spread)
{
    static const double ridges[] = {0.3, 1, 3, 10, 30, 100, 1000};
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    const size_t n = fit->rows, m = fit->width;
    double *weights = km_alloc(&scratch, m, sizeof *weights), *misses = km_alloc(&scratch, n, sizeof *misses);
    double least = INFINITY, best = ridges[0];
    spread->coefs = km_alloc(arena, m, sizeof(double));
    spread->centres = km_matrix_subset(arena, &basis->points.numbers, NULL, m);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    for (size_t k = 0; k < KM_COUNT(ridges); k++) {
        const double squares = leave_each_out(fit, ridges[k], weights, misses);
        best = squares < least ? ridges[k] : best;
        least = fmin(least, squares);
    }
    leave_each_out(fit, best, weights, misses);
    spread->bias = fit->mean;
    spread->least = 0.3 * fit->mean;
    for (size_t j = 0; j < held.points->count; j++) {
        const size_t leader = held.kinship.leaders[j];
        const double root = fit->mean + predict(fit, weights, j) - influence(fit, best, leader, j) * misses[leader];
        held.errors[j] /= pow(fmax(root, spread->least), 2);
    }
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)m, (int)m, 1, fit->rotation, (int)m, weights, 1, 0, spread->coefs, 1);
    return km_basis_to_coefficients(ctx, basis, spread->coefs, 1);
}

km_status km_learn_spread(km_context *ctx, km_arena *arena, const km_knots *knots, km_held_errors held,
                          km_spread *spread)
{
    enum { FEWEST_ROWS = 40, ROWS_PER_CENTRE = 6, MOST_CENTRES = 256 };
    KM_SCRATCH(scratch);
    const size_t n = held.kinship.count;
    const uint32_t *rows = km_iota(&scratch, n);
    const km_basis_parameters wanted = km_landmarks(km_min(n / ROWS_PER_CENTRE, MOST_CENTRES));
    root_fit fit = {n, .roots = km_alloc_raw(&scratch, n, sizeof(double))};
    km_points inputs;
    km_program program;
    const km_gram *gram = NULL;
    km_basis basis;
    KM_TRY(km_arena_check(ctx, &scratch));
    take_roots(held.errors, &fit);
    if (n < FEWEST_ROWS || !(fit.mean > 1e-100))
        return KM_OK;
    spread->maps[KM_OF_THE_POINT] = rank_inputs(arena, knots);
    spread->maps[KM_OF_THE_PREDICTION] = rank_predictions(arena, held.predictions, n);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_spread_inputs(ctx, &scratch, spread, held.points, held.predictions, 1, &inputs));
    const km_feature_layout layout = {inputs.numbers.columns};
    KM_TRY(km_compile_text(ctx, &scratch, KM_SPREAD_KERNEL, &layout, &program));
    KM_TRY(km_gram_create(ctx, &scratch, &program, &inputs, KM_DOUBLE, &gram));
    KM_TRY(km_basis_create(&scratch, (km_subset){gram, rows, n}, n, &layout, wanted, 0, SIZE_MAX, &basis));
    KM_TRY(diagonalise(ctx, &scratch, &basis, &inputs, &fit));
    return solve(ctx, arena, &basis, &fit, held, spread);
}
