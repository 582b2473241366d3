#include "gram/square.h"

#include "base/parallel.h"

#include <cblas.h>

km_status km_square_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t budget,
                           km_square *square)
{
    const size_t affordable = budget / (count * sizeof(double));
    *square = (km_square){.count = count, .band = affordable >= count ? count : km_max(km_min(affordable, 256), 1)};
    square->values = km_alloc_raw(arena, square->band, count * sizeof(double));
    KM_TRY(km_gram_pack(arena, gram, KM_DOUBLE, rows, count, &square->columns));
    return square->band < count ? KM_OK
                                : km_gram_matrix(&square->columns, square->columns.ids, count, square->values, count);
}

km_status km_square_load(const km_square *square, size_t first, size_t *loaded)
{
    *loaded = km_min(square->band, square->count - first);
    if (square->band == square->count)
        return KM_OK;
    return km_gram_matrix(&square->columns, square->columns.ids + first, *loaded, square->values, square->count);
}

km_status km_square_multiply(const km_square *square, const double *in, size_t width, double *out)
{
    KM_BLAS_THREADS(square->columns.gram->ctx);
    const int n = (int)square->count, w = (int)width;
    for (size_t first = 0, loaded = 0; first < square->count; first += loaded) {
        KM_TRY(km_square_load(square, first, &loaded));
        if (width == 1)
            cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)loaded, n, 1, square->values, n, in, 1, 0, out + first, 1);
        else
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)loaded, w, n, 1, square->values, n, in, w, 0,
                        out + first * width, w);
    }
    return KM_OK;
}
