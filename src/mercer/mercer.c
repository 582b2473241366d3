#include "mercer/mercer.h"

#include "base/dense.h"
#include "base/random.h"
#include "kernel/proof/prove.h"
#include "solve/eigen/dense.h"

#include <float.h>

/* Finds the largest |K_ij - K_ji| that the entries' errors cannot explain. The matrix is asymmetric if at least half of
 * that gap remains in extended precision. */
static km_status test_symmetry(const km_candidate_matrix *matrix, km_verdict *verdict)
{
    enum { BLOCK = 64 }; /* rows at a time, so that reading down a column stays in cache */
    const size_t n = matrix->count;
    const double *k = matrix->values;
    double worst = 0;
    for (size_t first = 0; first < n; first += BLOCK)
        for (size_t j = first; j < n; j++)
            for (size_t i = first; i < km_min(first + BLOCK, j); i++) {
                const double gap = fabs(k[i * n + j] - k[j * n + i]);
                if (gap <= worst || gap <= km_entry_error(matrix, i, j) + km_entry_error(matrix, j, i) ||
                    gap <= 2 * matrix->relative * sqrt(fabs(k[i * n + i])) * sqrt(fabs(k[j * n + j])))
                    continue;
                worst = gap;
                verdict->pair[0] = (uint32_t)i;
                verdict->pair[1] = (uint32_t)j;
            }
    km_precise k_ij = {0}, k_ji = {0};
    if (worst > 0) {
        KM_TRY(km_candidate_row(matrix, verdict->pair[0], &verdict->pair[1], 1, &k_ij));
        KM_TRY(km_candidate_row(matrix, verdict->pair[1], &verdict->pair[0], 1, &k_ji));
    }
    verdict->symmetric = !(fabs(k_ij.value - k_ji.value) > worst / 2);
    verdict->pair_values[0] = k_ij.value;
    verdict->pair_values[1] = k_ji.value;
    return KM_OK;
}

/* By Weyl's inequality, a symmetric error E moves no eigenvalue by more than |E|_2, which is at most the largest row
 * sum of |E_ij|. */
static double eigenvalue_error_bound(const km_candidate_matrix *matrix)
{
    double largest = 0;
    for (size_t i = 0; i < matrix->count; i++) {
        double sum = 0;
        for (size_t j = 0; j < matrix->count; j++)
            sum += km_entry_error(matrix, i, j);
        largest = fmax(largest, sum);
    }
    return largest;
}

/* K is conditionally positive semi-definite if H K H is positive semi-definite, for H = I - 11'/n. This tries a
 * Cholesky factorisation of H K H + 2 tolerance I. */
static km_status test_conditionally(const km_candidate_matrix *matrix, km_verdict *verdict)
{
    KM_SCRATCH(scratch);
    const size_t n = matrix->count;
    double *centred = km_alloc_raw(&scratch, n, n * sizeof *centred), *means = km_alloc(&scratch, n, sizeof *means),
           mean = 0;
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            means[i] += matrix->values[i * n + j] / (double)n;
        mean += means[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            centred[i * n + j] =
                matrix->values[i * n + j] - means[i] - means[j] + mean + (i == j ? 2 * verdict->tolerance : 0);
    size_t failed_row = 0;
    KM_TRY(km_cholesky(matrix->ctx, centred, n, &failed_row));
    verdict->conditional = !failed_row;
    return KM_OK;
}

static km_status find_spectrum(km_arena *arena, const km_candidate_matrix *matrix, km_verdict *verdict)
{
    KM_SCRATCH(scratch);
    const size_t n = matrix->count;
    double *copy = km_clone(&scratch, matrix->values, n, n * sizeof *copy);
    verdict->eigenvalues = km_alloc(arena, n, sizeof *verdict->eigenvalues);
    return copy && verdict->eigenvalues ? km_eigenvalues(matrix->ctx, copy, n, verdict->eigenvalues)
                                        : km_out_of_memory(matrix->ctx);
}

km_status km_test_matrix(km_arena *arena, const km_candidate_matrix *matrix, km_verdict *verdict)
{
    const size_t n = matrix->count;
    *verdict = (km_verdict){.symmetric = true, .count = n};
    KM_TRY(test_symmetry(matrix, verdict));
    km_symmetrise(matrix->values, n);
    KM_TRY(find_spectrum(arena, matrix, verdict));
    const double least = verdict->eigenvalues[0];
    const double rounding = (double)n * DBL_EPSILON * fmax(-least, verdict->eigenvalues[n - 1]) + DBL_MIN;
    verdict->tolerance = rounding + eigenvalue_error_bound(matrix);
    if (least < -rounding && verdict->symmetric) {
        KM_TRY(km_find_witness(arena, matrix, least < -verdict->tolerance, &verdict->witness));
        /* Keep the counts consistent with the verdict: the least eigenvalue is negative just if there is a witness. */
        verdict->tolerance =
            verdict->witness.count ? fmin(verdict->tolerance, -least / 2) : fmax(verdict->tolerance, -least);
    }
    for (size_t i = 0; i < n; i++) {
        verdict->negative += verdict->eigenvalues[i] < -verdict->tolerance;
        verdict->rank += fabs(verdict->eigenvalues[i]) > verdict->tolerance;
    }
    verdict->conditional = !km_verdict_failed(verdict);
    /* By Cauchy interlacing, the constraint sum c = 0 removes one negative eigenvalue at most. */
    return verdict->witness.count && verdict->negative == 1 ? test_conditionally(matrix, verdict) : KM_OK;
}

km_status km_test_sample(km_arena *arena, const km_kernel_instance *instance, uint64_t seed, km_verdict *verdict)
{
    enum { SAMPLE = 128 }; /* few enough rows that their eigenvalues cost little beside a fit */
    const size_t count = km_gram_points(instance->gram, KM_LEFT)->count;
    km_random random = km_random_start(seed, 0);
    km_candidate_matrix matrix;
    uint32_t *rows = km_iota(arena, count);
    KM_TRY(km_arena_check(km_gram_context(instance->gram), arena));
    km_shuffle(&random, rows, count);
    KM_TRY(
        km_candidate_from_kernel(arena, instance->gram, instance->kernel.root, rows, km_min(SAMPLE, count), &matrix));
    return km_test_matrix(arena, &matrix, verdict);
}

km_status km_warn_unless_kernel(const km_kernel_instance *instance, const char *text, uint64_t seed, const char *risk)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(instance->gram);
    km_proof proof;
    km_verdict verdict;
    KM_TRY(km_prove(ctx, &scratch, &instance->kernel, (km_premises){.dimension = true}, &proof));
    if (proof.proved && !proof.by_theorems) /* a theorem may rest on a cancellation that rounding spoils */
        return KM_OK;
    KM_TRY(km_test_sample(&scratch, instance, seed, &verdict));
    if (km_verdict_failed(&verdict))
        km_warn(ctx, "%.200s is not a kernel: on %zu of the rows its matrix is not %s, %s%s; kmercer shows why", text,
                verdict.count, verdict.symmetric ? "positive semi-definite" : "symmetric",
                verdict.conditional ? "" : "so ",
                verdict.conditional ? "though it is conditionally so, which is enough for an SVM" : risk);
    return KM_OK;
}
