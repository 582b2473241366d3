/* A matrix that is to be tested for being a Gram matrix, and how far its entries can be trusted. */
#ifndef KM_MERCER_CANDIDATE_H
#define KM_MERCER_CANDIDATE_H

#include "gram/gram.h"

#include <math.h>

typedef struct {
    km_context *ctx;
    size_t count;
    double *values;
    double relative, absolute; /* an entry may be off by the larger of this share of itself, and this much */
    /* Where a kernel gave the values: row i is its point rows[i]. */
    const km_node *kernel;
    const km_points *points;
    const uint32_t *rows;
    bool printed; /* the error estimate comes from few digits, so it is a bound and no estimate */
} km_candidate_matrix;

/* Computes the entries, and measures their error against extended precision on a sample. */
km_status km_candidate_from_kernel(km_arena *arena, const km_gram *gram, const km_node *kernel, const uint32_t *rows,
                                   size_t count, km_candidate_matrix *matrix);
/* An entry again, in extended precision if a kernel gave it. */
km_status km_candidate_entry(const km_candidate_matrix *matrix, size_t i, size_t j, long double *value);

static inline double km_entry_error(const km_candidate_matrix *matrix, size_t i, size_t j)
{
    const double share = matrix->relative * fabs(matrix->values[i * matrix->count + j]);
    return share > matrix->absolute ? share : matrix->absolute;
}

/* printf's %g keeps six digits. A matrix typed with fewer is taken to mean them. */
enum { KM_FEWEST_DIGITS = 6 };

/* The relative error of printing that many digits. */
static inline double km_half_last_digit(size_t significant)
{
    return 5 * pow(10, -(double)km_max(significant, KM_FEWEST_DIGITS));
}

#endif
