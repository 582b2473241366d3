/* Reads a caller's array. */
#include "points/matrix.h"

#include <string.h>

/* Strides need not keep values aligned. */
static inline double load(km_precision precision, const char *address)
{
    float narrow = 0;
    double wide = 0;
    if (precision == KM_SINGLE)
        return *(const float *)memcpy(&narrow, address, sizeof narrow);
    return *(const double *)memcpy(&wide, address, sizeof wide);
}

void km_convert_reals(km_precision precision, const char *first, ptrdiff_t stride, size_t count, double *out)
{
    if (precision == KM_SINGLE && stride == sizeof(float)) {
#pragma omp simd
        for (size_t k = 0; k < count; k++)
            out[k] = load(KM_SINGLE, first + k * sizeof(float));
        return;
    }
    if (precision == KM_DOUBLE && stride == sizeof(double) && count) {
        memcpy(out, first, count * sizeof *out);
        return;
    }
    for (size_t k = 0; k < count; k++)
        out[k] = load(precision, first + (ptrdiff_t)k * stride);
}

static inline void list_indices(km_view view, size_t start, size_t count, uint32_t *out)
{
    if (view.starts && !view.wide_indices) {
#pragma omp simd
        for (size_t k = 0; k < count; k++)
            out[k] = (uint32_t)((const int32_t *)view.indices)[start + k] + view.from_one;
        return;
    }
    for (size_t k = 0; k < count; k++)
        out[k] = (uint32_t)(view.starts ? (size_t)km_view_integer(&view, view.indices, start + k) : k) + view.from_one;
}

km_row_buffer km_row_buffer_for(km_arena *arena, const km_matrix *matrix)
{
    if (!matrix->view)
        return (km_row_buffer){0};
    const size_t longest = matrix->view->longest_row;
    return (km_row_buffer){km_alloc_raw(arena, longest, sizeof(double)),
                           km_is_sparse(matrix) ? km_alloc_raw(arena, longest, sizeof(uint32_t)) : NULL};
}

km_row km_view_row(const km_matrix *matrix, size_t i, km_row_buffer buffer)
{
    const km_view *view = matrix->view;
    const size_t size = km_real_size(view->precision);
    i = view->rows ? view->rows[i] : i;
    const size_t start = view->starts ? (size_t)km_view_integer(view, view->starts, i) : 0;
    const size_t count = view->starts ? (size_t)km_view_integer(view, view->starts, i + 1) - start : view->longest_row;
    if (view->starts)
        km_convert_reals(view->precision, view->values + start * size, (ptrdiff_t)size, count, buffer.values);
    else
        km_convert_reals(view->precision, view->values + (ptrdiff_t)i * view->row_stride, view->column_stride, count,
                         buffer.values);
    if (buffer.indices)
        list_indices(*view, start, count, buffer.indices);
    return (km_row){count, buffer.values, buffer.indices};
}

double km_matrix_at(const km_matrix *matrix, size_t i, size_t column)
{
    const km_view *view = matrix->view;
    if (!view)
        return km_row_at(km_matrix_row(matrix, i), column);
    if (column < view->from_one || column >= matrix->columns)
        return 0;
    i = view->rows ? view->rows[i] : i;
    const int64_t wanted = (int64_t)(column - view->from_one);
    if (!view->starts)
        return load(view->precision, view->values + (ptrdiff_t)i * view->row_stride + wanted * view->column_stride);
    size_t low = (size_t)km_view_integer(view, view->starts, i),
           high = (size_t)km_view_integer(view, view->starts, i + 1);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int64_t found = km_view_integer(view, view->indices, middle);
        if (found == wanted)
            return load(view->precision, view->values + middle * km_real_size(view->precision));
        *(found < wanted ? &low : &high) = middle + (found < wanted);
    }
    return 0;
}
