#include "mercer/witness.h"

#include "solve/eigen/dense.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { FEW = 40 }; /* rows that are worth thinning one at a time */

/* How many times c'Kc passes, below 0, what the doubts in its entries could add up to. */
static double clearance(const km_candidate_matrix *matrix, const km_witness *trial)
{
    long double value = 0, error_estimate = DBL_MIN;
    for (size_t a = 0; a < trial->count; a++)
        for (size_t b = 0; b < trial->count; b++) {
            const long double product = (long double)trial->c[a] * trial->c[b];
            value += product * matrix->values[trial->rows[a] * matrix->count + trial->rows[b]];
            error_estimate += fabsl(product) * km_entry_error(matrix, trial->rows[a], trial->rows[b]);
        }
    return (double)fminl(-value / error_estimate, DBL_MAX);
}

static bool is_plain(const km_candidate_matrix *matrix, const km_witness *trial)
{
    return clearance(matrix, trial) > (matrix->printed ? 4 : 100);
}

/* Sets c to the most negative direction on the trial's rows, with each row in units of its own size. */
static km_status aim(const km_candidate_matrix *matrix, km_witness *trial)
{
    KM_SCRATCH(scratch);
    const size_t m = trial->count, n = matrix->count;
    double *block = km_alloc_raw(&scratch, m, m * sizeof *block), *units = km_alloc(&scratch, m, sizeof *units);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t a = 0; a < m; a++) {
        for (size_t b = 0; b < m; b++)
            units[a] = fmax(units[a], fabs(block[a * m + b] = matrix->values[trial->rows[a] * n + trial->rows[b]]));
        units[a] = units[a] > 1e-300 ? 1 / sqrt(units[a]) : 1;
    }
    for (size_t k = 0; k < m * m; k++)
        block[k] = block[k] * units[k / m] * units[k % m];
    KM_TRY(km_lowest_eigenvector(matrix->ctx, block, m, trial->c));
    for (size_t a = 0; a < m; a++)
        trial->c[a] *= units[a];
    return KM_OK;
}

/* Cholesky's elimination with the largest pivots. A row whose remainder turns negative fails with the pivots so far. */
static km_status eliminate(const km_candidate_matrix *matrix, km_witness *trial)
{
    KM_SCRATCH(scratch);
    const size_t n = matrix->count;
    double *factor = km_alloc_raw(&scratch, FEW, n * sizeof *factor),
           *remainders = km_alloc(&scratch, n, sizeof *remainders);
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        remainders[i] = matrix->values[i * n + i];
    for (size_t step = 0; step < km_min(FEW, n); step++) {
        size_t least = 0, most = 0;
        for (size_t i = 1; i < n; i++) {
            least = remainders[i] < remainders[least] ? i : least;
            most = remainders[i] > remainders[most] ? i : most;
        }
        trial->count = step + 1;
        trial->rows[step] = (uint32_t)least;
        if (remainders[least] < 0) {
            KM_TRY(aim(matrix, trial));
            if (is_plain(matrix, trial))
                return KM_OK;
        }
        if (!(remainders[most] > 0))
            break;
        trial->rows[step] = (uint32_t)most;
        double *column = memcpy(factor + step * n, matrix->values + most * n, n * sizeof *factor);
        const double root = sqrt(remainders[most]);
        for (const double *earlier = factor; earlier < column; earlier += n)
            for (size_t i = 0; i < n; i++)
                column[i] -= earlier[most] * earlier[i];
        for (size_t i = 0; i < n; i++) {
            column[i] /= root;
            remainders[i] -= column[i] * column[i];
        }
        for (size_t k = 0; k <= step; k++)
            remainders[trial->rows[k]] = 0;
    }
    trial->count = 0;
    return KM_OK;
}

typedef struct {
    double key;
    uint32_t row;
} keyed_row;

/* Takes ever more of the rows that the lowest eigenvector leans on most. */
static km_status follow_eigenvector(const km_candidate_matrix *matrix, km_witness *trial)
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
        KM_TRY(aim(matrix, trial));
        if (is_plain(matrix, trial))
            return KM_OK;
    }
    trial->count = n;
    for (size_t a = 0; a < n; a++)
        trial->c[a] = vector[trial->rows[a]];
    trial->count = clearance(matrix, trial) > 1 ? n : 0;
    return KM_OK;
}

/* Drops each row that the failure can do without, as long as it stays plain to see. */
static km_status thin(const km_candidate_matrix *matrix, km_witness *witness)
{
    const double enough = fmax(fmin(clearance(matrix, witness) / 100, 1e9), 2);
    for (size_t dropped = witness->count; dropped-- && witness->count > 1 && witness->count <= 2 * (size_t)FEW;) {
        uint32_t rows[2 * FEW];
        double c[2 * FEW];
        km_witness trial = {witness->count - 1, memcpy(rows, witness->rows, witness->count * sizeof *rows), c, 0};
        rows[dropped] = rows[trial.count];
        KM_TRY(aim(matrix, &trial));
        if (clearance(matrix, &trial) > enough) {
            memcpy(witness->rows, rows, trial.count * sizeof *rows);
            memcpy(witness->c, c, trial.count * sizeof *c);
            witness->count--;
        }
    }
    return KM_OK;
}

/* Puts the rows in order, scales the largest |c| to 1, and keeps as few decimals as will do. */
static km_status tidy(const km_candidate_matrix *matrix, km_witness *witness)
{
    KM_SCRATCH(scratch);
    const size_t m = witness->count;
    double *exact = km_alloc(&scratch, matrix->count, sizeof *exact), largest = 0;
    KM_TRY(km_arena_check(matrix->ctx, &scratch));
    const double enough = fmax(clearance(matrix, witness) / 2, 1);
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
        if (clearance(matrix, witness) > enough)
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

/* Negativity that comes of rounding does not survive a change of precision. */
static km_status confirm(const km_candidate_matrix *matrix, km_witness *witness)
{
    long double exact = 0, rounded = 0;
    for (size_t a = 0; a < witness->count; a++)
        for (size_t b = 0; b < witness->count; b++) {
            const long double product = (long double)witness->c[a] * witness->c[b];
            long double entry = 0;
            KM_TRY(km_candidate_entry(matrix, witness->rows[a], witness->rows[b], &entry));
            exact += product * entry;
            rounded += product * matrix->values[witness->rows[a] * matrix->count + witness->rows[b]];
        }
    witness->value = (double)exact;
    if (!(fabsl(exact - rounded) < -exact / 16 && witness->value < -DBL_MIN && isfinite(witness->value)))
        witness->count = 0;
    return KM_OK;
}

km_status km_find_witness(km_arena *arena, const km_candidate_matrix *matrix, bool thorough, km_witness *witness)
{
    *witness = (km_witness){0, km_alloc(arena, matrix->count, sizeof(uint32_t)),
                            km_alloc(arena, matrix->count, sizeof(double)), 0};
    KM_TRY(km_arena_check(matrix->ctx, arena));
    for (int attempt = 0; attempt <= (int)thorough && !witness->count; attempt++) {
        KM_TRY((attempt ? follow_eigenvector : eliminate)(matrix, witness));
        if (!witness->count)
            continue;
        KM_TRY(thin(matrix, witness));
        KM_TRY(tidy(matrix, witness));
        KM_TRY(confirm(matrix, witness));
    }
    return KM_OK;
}
