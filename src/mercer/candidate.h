/* A matrix to be tested for positive semi-definiteness, with an estimate of the error in its entries. */
#ifndef KM_MERCER_CANDIDATE_H
#define KM_MERCER_CANDIDATE_H

#include "gram/gram.h"
#include "kernel/precise.h"

#include <math.h>

typedef struct {
    km_context *ctx;
    size_t count;
    double *values;
    double relative, absolute; /* the error in K_ij is max(relative |K_ij|, absolute) */
    /* Where a kernel gave the values: row i is its point rows[i]. */
    const km_node *kernel;
    const km_points *points;
    const uint32_t *rows;
    bool printed; /* the error is from printing few digits, so it is a bound and not an estimate */
} km_candidate_matrix;

/* Computes the entries, and measures their error against extended precision on a sample. */
km_status km_candidate_from_kernel(km_arena *arena, const km_gram *gram, const km_node *kernel, const uint32_t *rows,
                                   size_t count, km_candidate_matrix *matrix);
/* The entries of row i in these columns: recomputed in extended precision if a kernel gave them, and else as stored. */
km_status km_candidate_row(const km_candidate_matrix *matrix, size_t i, const uint32_t *columns, size_t count,
                           km_precise *entries);

static inline double km_entry_error(const km_candidate_matrix *matrix, size_t i, size_t j)
{
    const double share = matrix->relative * fabs(matrix->values[i * matrix->count + j]);
    return share > matrix->absolute ? share : matrix->absolute;
}

/* printf's %g keeps six significant digits. Entries with fewer are taken to be correct to six. */
enum { KM_FEWEST_DIGITS = 6 };

/* The relative error of printing that many digits. */
static inline double km_half_last_digit(size_t significant)
{
    return 5 * pow(10, -(double)km_max(significant, KM_FEWEST_DIGITS));
}

#endif
