#include "gram/basis.h"

#include "base/blas.h"
#include "base/parallel.h"

#include <cblas.h>

static void solve(const km_basis *basis, enum CBLAS_TRANSPOSE trans, double *values, size_t width)
{
    const int m = (int)basis->size, w = (int)width;
    if (!basis->upper)
        cblas_dscal(m * w, basis->scale, values, 1);
    else
        km_solve_upper(trans, m, basis->upper, values, w);
}

void km_basis_to_coefficients(const km_basis *basis, double *values, size_t width)
{
    solve(basis, CblasNoTrans, values, width);
}

void km_basis_to_features(const km_basis *basis, double *values, size_t width)
{
    solve(basis, CblasTrans, values, width);
}

void km_basis_whiten(const km_basis *basis, double *rows, size_t count, size_t stride)
{
    const int m = (int)basis->size;
    if (basis->upper)
        cblas_dtrsm(CblasRowMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count, m, 1, basis->upper,
                    m, rows, (int)stride);
    for (size_t i = 0; i < count && !basis->upper; i++)
        cblas_dscal(m, basis->scale, rows + i * stride, 1);
}

km_status km_basis_meet(km_context *ctx, km_arena *arena, const km_basis *basis, const km_points *points,
                        km_precision least, km_basis_values *values)
{
    const km_gram *left = NULL;
    values->basis = basis;
    KM_TRY(km_gram_create_left(ctx, arena, basis->program, points, least, &left));
    KM_TRY(km_gram_join(arena, left, &basis->points, &values->gram));
    if (km_gram_errors(values->gram))
        KM_TRY(km_columns_prepare(arena, values->gram, KM_SINGLE, NULL, basis->size, &values->columns[KM_SINGLE]));
    return km_columns_prepare(arena, values->gram, KM_DOUBLE, NULL, basis->size, &values->columns[KM_DOUBLE]);
}

km_status km_basis_features(const km_basis_values *values, const uint32_t *rows, size_t count, double *out)
{
    KM_BLAS_THREADS(km_gram_context(values->gram));
    KM_TRY(km_columns_block(values->columns[KM_DOUBLE], rows, count, out, values->basis->size));
    km_basis_whiten(values->basis, out, count, values->basis->size);
    return KM_OK;
}
