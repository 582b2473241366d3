#include "mercer/witness.h"

#include "base/accumulator.h"
#include "solve/eigen/dense.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PIVOTS = 40,                  /* keeps the Cholesky search at O(n), and its witness small */
    MAX_PRUNED_ROWS = 2 * MAX_PIVOTS, /* pruning solves an eigenproblem for each row, so larger witnesses skip it */
    BOUND_MARGIN = 4,                 /* the significance asked for where the entries' error is a bound */
    ESTIMATE_MARGIN = 100,            /* and where it is only an estimate */
    AGREEMENT = 16,                   /* c'Kc must agree between the precisions to one part in this many */
};

/* c'Kc, from the entries in double. */
static km_accumulator quadratic_form(const km_candidate_matrix *matrix, const km_witness *trial)
{
    km_accumulator sum = {0};
    for (size_t a = 0; a < trial->count; a++) {
        const double *row = matrix->values + trial->rows[a] * matrix->count;
        km_accumulator inner = {0};
        for (size_t b = 0; b < trial->count; b++)
            km_accumulate(&inner, trial->c[b], row[trial->rows[b]]);
        km_accumulate_multiple(&sum, trial->c[a], inner);
    }
    return sum;
}

/* -c'Kc / sum_ij |c_i c_j| e_ij, where e_ij is the error in K_ij. Above 1, those errors cannot explain the sign. */
static double significance(const km_candidate_matrix *matrix, const km_witness *trial)
{
    km_accumulator error_estimate = {0};
    km_accumulate(&error_estimate, DBL_MIN, 1);
    for (size_t a = 0; a < trial->count; a++) {
        double inner = 0;
        for (size_t b = 0; b < trial->count; b++)
            inner += fabs(trial->c[b]) * km_entry_error(matrix, trial->rows[a], trial->rows[b]);
        km_accumulate(&error_estimate, fabs(trial->c[a]), inner);
    }
    return fmin(-km_accumulated_ratio(quadratic_form(matrix, trial), error_estimate), DBL_MAX);
}

static bool is_significant(const km_candidate_matrix *matrix, const km_witness *trial)
{
    return significance(matrix, trial) > (matrix->printed ? BOUND_MARGIN : ESTIMATE_MARGIN);
}

/* Sets c = D v, where v is the lowest eigenvector of D K D on the trial's rows and D_ii = (max_j |K_ij|)^(-1/2). The
 * scaling keeps large rows from hiding negative curvature among small ones. */
static km_status set_lowest_direction(const km_candidate_matrix *matrix, km_witness *trial)
{
    KM_SCRATCH(scratch);
    const size_t m = trial->count, n = matrix->count;
    double *block = km_alloc_raw(&scratch, m, m * sizeof *block), *scales = km_alloc(&scratch, m, sizeof *scales);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t a = 0; a < m; a++) {
        for (size_t b = 0; b < m; b++)
            scales[a] = fmax(scales[a], fabs(block[a * m + b] = matrix->values[trial->rows[a] * n + trial->rows[b]]));
        scales[a] = scales[a] > 1e-300 ? 1 / sqrt(scales[a]) : 1;
    }
    for (size_t k = 0; k < m * m; k++)
        block[k] = block[k] * scales[k / m] * scales[k % m];
    KM_TRY(km_lowest_eigenvector(matrix->ctx, block, m, trial->c));
    for (size_t a = 0; a < m; a++)
        trial->c[a] *= scales[a];
    return KM_OK;
}

/* Cholesky with diagonal pivoting. If a diagonal entry of the Schur complement turns negative, that row and the pivots
 * so far form an indefinite submatrix. Leaves count 0 if it finds no significant witness. */
static km_status search_by_cholesky(const km_candidate_matrix *matrix, km_witness *trial)
{
    KM_SCRATCH(scratch);
    const size_t n = matrix->count;
    double *factor = km_alloc_raw(&scratch, MAX_PIVOTS, n * sizeof *factor),
           *schur_diagonal = km_alloc(&scratch, n, sizeof *schur_diagonal);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        schur_diagonal[i] = matrix->values[i * n + i];
    for (size_t step = 0; step < km_min(MAX_PIVOTS, n); step++) {
        size_t least = 0, most = 0;
        for (size_t i = 1; i < n; i++) {
            least = schur_diagonal[i] < schur_diagonal[least] ? i : least;
            most = schur_diagonal[i] > schur_diagonal[most] ? i : most;
        }
        trial->count = step + 1;
        trial->rows[step] = (uint32_t)least;
        if (schur_diagonal[least] < 0) {
            KM_TRY(set_lowest_direction(matrix, trial));
            if (is_significant(matrix, trial))
                return KM_OK;
        }
        if (!(schur_diagonal[most] > 0))
            break;
        trial->rows[step] = (uint32_t)most;
        double *column = memcpy(factor + step * n, matrix->values + most * n, n * sizeof *factor);
        const double root = sqrt(schur_diagonal[most]);
        for (const double *earlier = factor; earlier < column; earlier += n)
            for (size_t i = 0; i < n; i++)
                column[i] -= earlier[most] * earlier[i];
        for (size_t i = 0; i < n; i++) {
            column[i] /= root;
            schur_diagonal[i] -= column[i] * column[i];
        }
        for (size_t k = 0; k <= step; k++)
            schur_diagonal[trial->rows[k]] = 0;
    }
    trial->count = 0;
    return KM_OK;
}

typedef struct {
    double key;
    uint32_t row;
} keyed_row;

/* Sorts the rows by their magnitude in the lowest eigenvector, and tries leading subsets, each 1.5 times the last. The
 * last resort is the whole eigenvector. */
static km_status search_by_eigenvector(const km_candidate_matrix *matrix, km_witness *trial)
{
    KM_SCRATCH(scratch);
    const size_t n = matrix->count;
    double *copy = km_clone(&scratch, matrix->values, n, n * sizeof *copy),
           *vector = km_alloc(&scratch, n, sizeof *vector);
    keyed_row *order = km_alloc(&scratch, n, sizeof *order);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    KM_TRY(km_lowest_eigenvector(matrix->ctx, copy, n, vector));
    for (uint32_t i = 0; i < n; i++)
        order[i] = (keyed_row){-fabs(vector[i]), i};
    qsort(order, n, sizeof *order, km_compare_doubles);
    for (size_t a = 0; a < n; a++)
        trial->rows[a] = order[a].row;
    for (trial->count = 1; 3 * trial->count < 2 * n; trial->count += km_pieces(trial->count, 2)) {
        KM_TRY(set_lowest_direction(matrix, trial));
        if (is_significant(matrix, trial))
            return KM_OK;
    }
    trial->count = n;
    for (size_t a = 0; a < n; a++)
        trial->c[a] = vector[trial->rows[a]];
    trial->count = significance(matrix, trial) > 1 ? n : 0;
    return KM_OK;
}

/* Greedily drops rows, as long as the significance stays above a hundredth of what it was (clamped to [2, 1e9]). */
static km_status prune_rows(const km_candidate_matrix *matrix, km_witness *witness)
{
    if (witness->count > MAX_PRUNED_ROWS)
        return KM_OK;
    const double enough = fmax(fmin(significance(matrix, witness) / 100, 1e9), 2);
    for (size_t dropped = witness->count; dropped-- && witness->count > 1;) {
        uint32_t rows[MAX_PRUNED_ROWS];
        double c[MAX_PRUNED_ROWS];
        km_witness trial = {witness->count - 1, memcpy(rows, witness->rows, witness->count * sizeof *rows), c, 0};
        rows[dropped] = rows[trial.count];
        KM_TRY(set_lowest_direction(matrix, &trial));
        if (significance(matrix, &trial) > enough) {
            memcpy(witness->rows, rows, trial.count * sizeof *rows);
            memcpy(witness->c, c, trial.count * sizeof *c);
            witness->count--;
        }
    }
    return KM_OK;
}

/* Sorts the rows, scales the largest |c_i| to 1, and rounds c to the fewest decimals that keep half the significance.
 * Rows whose coefficient rounds to 0 are dropped. */
static km_status round_coefficients(const km_candidate_matrix *matrix, km_witness *witness)
{
    KM_SCRATCH(scratch);
    const size_t m = witness->count;
    double *exact = km_alloc(&scratch, matrix->count, sizeof *exact), largest = 0;
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    const double enough = fmax(significance(matrix, witness) / 2, 1);
    for (size_t a = 0; a < m; a++) {
        exact[witness->rows[a]] = witness->c[a];
        largest = fabs(witness->c[a]) > fabs(largest) ? witness->c[a] : largest;
    }
    qsort(witness->rows, m, sizeof *witness->rows, km_compare_indices);
    for (int decimals = 0; decimals <= 16; decimals++) {
        const double scale = pow(10, decimals);
        for (size_t a = 0; a < m; a++) {
            const double c = exact[witness->rows[a]] / largest;
            witness->c[a] = decimals < 16 ? round(c * scale) / scale : c;
        }
        if (significance(matrix, witness) > enough)
            break;
    }
    witness->count = 0;
    for (size_t a = 0; a < m; a++) {
        witness->rows[witness->count] = witness->rows[a];
        witness->c[witness->count] = witness->c[a];
        witness->count += witness->c[a] != 0;
    }
    return KM_OK;
}

/* Recomputes c'Kc in extended precision, and discards the witness unless the two values agree. A negative value that is
 * due to rounding would change with the precision. */
static km_status confirm(const km_candidate_matrix *matrix, km_witness *witness)
{
    KM_SCRATCH(scratch);
    km_accumulator exact = {0};
    km_precise *row = km_alloc(&scratch, witness->count, sizeof *row);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t a = 0; a < witness->count; a++) {
        km_accumulator inner = {0};
        KM_TRY(km_candidate_row(matrix, witness->rows[a], witness->rows, witness->count, row));
        for (size_t b = 0; b < witness->count; b++) {
            km_accumulate(&inner, witness->c[b], row[b].value);
            km_accumulate(&inner, witness->c[b], row[b].remainder);
        }
        km_accumulate_multiple(&exact, witness->c[a], inner);
    }
    witness->value = km_accumulated(exact);
    const double gap = fabs(witness->value - km_accumulated(quadratic_form(matrix, witness)));
    if (!(gap < -witness->value / AGREEMENT && witness->value < -DBL_MIN && isfinite(witness->value)))
        witness->count = 0;
    return KM_OK;
}

static km_status simplify_and_confirm(const km_candidate_matrix *matrix, km_witness *witness)
{
    if (!witness->count)
        return KM_OK;
    KM_TRY(prune_rows(matrix, witness));
    KM_TRY(round_coefficients(matrix, witness));
    return confirm(matrix, witness);
}

km_status km_find_witness(km_arena *arena, const km_candidate_matrix *matrix, bool thorough, km_witness *witness)
{
    *witness = (km_witness){0, km_alloc(arena, matrix->count, sizeof(uint32_t)),
                            km_alloc(arena, matrix->count, sizeof(double)), 0};
    KM_TRY(km_arena_check(matrix->ctx, arena));
    KM_TRY(search_by_cholesky(matrix, witness));
    KM_TRY(simplify_and_confirm(matrix, witness));
    if (witness->count || !thorough)
        return KM_OK;
    KM_TRY(search_by_eigenvector(matrix, witness));
    return simplify_and_confirm(matrix, witness);
}
