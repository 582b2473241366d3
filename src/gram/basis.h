/* Features whose dot products are near a kernel:  phi(x) = scale U'^-1 b(x),  where b_k(x) = B(x, point k).
 *
 * For --nystrom the points are landmarks, B is the kernel, and U'U is their Gram matrix. For --fourier they are
 * frequencies w and -w, B is KM_FOURIER_BASIS, and U = I. Either way phi(x).v is a kernel sum over the points, so a
 * model that is linear in the features is an ordinary kernel expansion. */
#ifndef KM_GRAM_BASIS_H
#define KM_GRAM_BASIS_H

#include "gram/gram.h"

#include <math.h>

/* B(x,w) B(z,w) + B(x,-w) B(z,-w) = cos(w.(x - z)) */
#define KM_FOURIER_BASIS "cos(dot - pi/4)"

typedef struct {
    const km_program *program; /* B */
    km_points points;
    size_t size;
    double *upper; /* U by rows, or NULL */
    double scale;
    double diagonal; /* the mean of K(x,x) */
    double error;    /* |K - Phi Phi'| / |K| in Frobenius's norm, estimated from a sample */
} km_basis;

typedef struct {
    size_t nystrom, fourier; /* how many features of each kind; KM_UNSET for none */
    bool features_only;      /* nothing is to be fitted to them */
    bool unjudged;           /* its error is of no interest, as its predictions are checked */
} km_basis_parameters;

static inline km_basis_parameters km_landmarks(size_t count)
{
    return (km_basis_parameters){count, KM_UNSET, .unjudged = true};
}

/* The number of features requested; 0 for an exact fit. */
static inline size_t km_basis_size(km_basis_parameters wanted)
{
    return wanted.nystrom != KM_UNSET ? wanted.nystrom : wanted.fourier != KM_UNSET ? wanted.fourier : 0;
}

/* The most rows that choosing a basis and estimating its error can use. They are those of least km_row_priority. */
size_t km_basis_sample_size(km_basis_parameters wanted);
/* For `population` rows, of which `on` must have those of least priority. */
km_status km_basis_create(km_arena *arena, km_subset on, size_t population, const km_feature_layout *layout,
                          km_basis_parameters wanted, uint64_t seed, size_t budget, km_basis *basis);

/* In place, on `width` values for each feature: from weights of the features to coefficients of the b_k; and the
 * transpose of that, from sums of b(x) to sums of phi(x). */
km_status km_basis_to_coefficients(km_context *ctx, const km_basis *basis, double *values, size_t width);
km_status km_basis_to_features(km_context *ctx, const km_basis *basis, double *values, size_t width);
/* Turns rows of b(x), which are `stride` apart, into phi(x). */
km_status km_basis_whiten(km_context *ctx, const km_basis *basis, double *rows, size_t count, size_t stride);

/* The b(x) of some points. Nothing changes after it is made. */
typedef struct {
    const km_basis *basis;
    const km_gram *gram;
    const km_columns *columns[KM_PRECISIONS]; /* NULL in single precision, where that is not on offer */
} km_basis_values;

km_status km_basis_meet(km_context *ctx, km_arena *arena, const km_basis *basis, const km_points *points,
                        km_precision least, km_basis_values *values);
/* A row of phi(x) for each of the listed points. */
km_status km_basis_features(const km_basis_values *values, const uint32_t *rows, size_t count, double *out);

#endif
