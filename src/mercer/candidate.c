#include "mercer/candidate.h"

#include "kernel/named.h"

#include <float.h>

km_status km_candidate_row(const km_candidate_matrix *matrix, size_t i, const uint32_t *columns, size_t count,
                           km_precise *entries)
{
    for (size_t j = 0; j < count; j++)
        entries[j] = matrix->kernel ? (km_precise){matrix->rows[i], matrix->rows[columns[j]]}
                                    : (km_precise){.value = matrix->values[i * matrix->count + columns[j]]};
    return matrix->kernel ? km_precise_entries(matrix->ctx, matrix->kernel, matrix->points, entries, count) : KM_OK;
}

/* Raises the absolute error to what extended precision shows, on one triangle of a grid of entries. */
static km_status measure_error(km_candidate_matrix *matrix)
{
    enum { SAMPLE = 10, MOST_ENTRIES = SAMPLE * (SAMPLE + 1) / 2 };
    const size_t n = matrix->count, sample = km_min(n, SAMPLE);
    size_t places[MOST_ENTRIES], count = 0;
    km_precise exact[MOST_ENTRIES];
    for (size_t a = 0; a < sample; a++)
        for (size_t b = a; b < sample; b++) {
            const size_t i = a * n / sample, j = b * n / sample;
            places[count] = i * n + j;
            exact[count++] = (km_precise){matrix->rows[i], matrix->rows[j]};
        }
    KM_TRY(km_precise_entries(matrix->ctx, matrix->kernel, matrix->points, exact, count));
    for (size_t k = 0; k < count; k++) {
        const double error = fabs(exact[k].value - matrix->values[places[k]] + exact[k].remainder);
        if (isfinite(error) && error > km_entry_error(matrix, places[k] / n, places[k] % n))
            matrix->absolute = 2 * error;
    }
    return KM_OK;
}

km_status km_candidate_from_kernel(km_arena *arena, const km_gram *gram, const km_node *kernel, const uint32_t *rows,
                                   size_t count, km_candidate_matrix *matrix)
{
    *matrix = (km_candidate_matrix){km_gram_context(gram),
                                    count,
                                    km_alloc_raw(arena, count, count * sizeof(double)),
                                    8 * DBL_EPSILON,
                                    0,
                                    kernel,
                                    km_gram_points(gram, KM_LEFT),
                                    rows};
    KM_TRY(km_arena_check(km_gram_context(gram), arena));
    KM_TRY(km_gram_block(gram, rows, count, rows, count, matrix->values, count));
    KM_TRY(measure_error(matrix));
    if (km_uses_precomputed(kernel)) { /* as likely as not, printed with %g or %f */
        matrix->relative = km_half_last_digit(KM_FEWEST_DIGITS);
        for (size_t i = 0; i < count; i++)
            matrix->absolute =
                fmax(matrix->absolute, fmin(fabs(matrix->values[i * count + i]), 1) * matrix->relative / 10);
    }
    return KM_OK;
}
