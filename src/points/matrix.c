#include "points/matrix.h"

#include "base/dictionary.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool km_all_below(const uint32_t *items, size_t count, size_t limit)
{
    bool below = true;
    for (size_t k = 0; k < count; k++)
        below &= items[k] < limit;
    return below;
}

int km_compare_indices(const void *a, const void *b)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

int km_compare_doubles(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static uint32_t position_of(const uint32_t *sorted, size_t count, uint32_t item)
{
    const uint32_t *found = bsearch(&item, sorted, count, sizeof item, km_compare_indices);
    return found ? (uint32_t)(found - sorted) : KM_NONE;
}

double km_row_at(km_row row, size_t column)
{
    const size_t at = row.indices ? position_of(row.indices, row.count, (uint32_t)column) : column;
    return at < row.count ? row.values[at] : 0;
}

km_matrix km_matrix_dense(km_arena *arena, size_t rows, size_t columns)
{
    return (km_matrix){.rows = rows, .columns = columns, .values = km_alloc(arena, rows, columns * sizeof(double))};
}

km_matrix km_matrix_sparse(km_arena *arena, size_t row_capacity, size_t columns, size_t value_capacity)
{
    return (km_matrix){.columns = columns,
                       .values = km_alloc_raw(arena, value_capacity, sizeof(double)),
                       .starts = km_alloc(arena, row_capacity + 2, sizeof(size_t)),
                       .indices = km_alloc_raw(arena, value_capacity, sizeof(uint32_t))};
}

km_matrix km_matrix_subset(km_arena *arena, const km_matrix *matrix, const uint32_t *rows, size_t count)
{
    KM_SCRATCH(scratch);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, matrix);
    size_t size = 0;
    arena->failed |= scratch.failed;
    for (size_t i = 0; i < count && !scratch.failed; i++)
        size += km_is_sparse(matrix) ? km_matrix_read(matrix, rows ? rows[i] : i, buffer).count : matrix->columns;
    km_matrix subset = km_is_sparse(matrix) ? km_matrix_sparse(arena, count, matrix->columns, size)
                                            : km_matrix_dense(arena, count, matrix->columns);
    subset.rows = count;
    for (size_t i = 0, at = 0; i < count && size && !arena->failed; i++) {
        const km_row row = km_matrix_read(matrix, rows ? rows[i] : i, buffer);
        memcpy(subset.values + at, row.values, row.count * sizeof *row.values);
        if (row.indices && subset.starts) {
            memcpy(subset.indices + at, row.indices, row.count * sizeof *row.indices);
            subset.starts[i + 1] = at + row.count;
        }
        at += row.count;
    }
    return subset;
}

static void count_directly(km_arena *arena, const km_matrix *matrix, km_row_buffer buffer, km_used_columns *used)
{
    used->direct = km_alloc(arena, matrix->columns, sizeof *used->direct);
    if (arena->failed)
        return;
    used->direct_count = matrix->columns;
    for (size_t i = 0; i < matrix->rows; i++) {
        const km_row row = km_matrix_read(matrix, i, buffer);
        for (size_t k = 0; k < row.count; k++)
            used->direct[km_row_index(row, k)]++;
    }
    for (uint32_t column = 0; column < matrix->columns; column++) {
        const uint32_t uses = used->direct[column];
        used->direct[column] = uses ? (uint32_t)used->count : KM_NONE;
        if (uses) {
            used->columns[used->count] = column;
            used->uses[used->count++] = uses;
        }
    }
}

static void count_by_sorting(const km_matrix *matrix, km_row_buffer buffer, km_used_columns *used)
{
    size_t size = 0;
    for (size_t i = 0; i < matrix->rows; i++) {
        const km_row row = km_matrix_read(matrix, i, buffer);
        for (size_t k = 0; k < row.count; k++)
            used->columns[size++] = km_row_index(row, k);
    }
    qsort(used->columns, size, sizeof *used->columns, km_compare_indices);
    for (size_t k = 0; k < size; k++) {
        if (!used->count || used->columns[used->count - 1] != used->columns[k])
            used->columns[used->count++] = used->columns[k];
        used->uses[used->count - 1]++;
    }
}

km_used_columns km_matrix_used_columns(km_arena *arena, const km_matrix *matrix)
{
    const size_t size = km_matrix_size(matrix), room = km_min(size, matrix->columns);
    km_used_columns used = {.uses = km_alloc(arena, room, sizeof(uint32_t))};
    const km_row_buffer buffer = km_row_buffer_for(arena, matrix);
    const bool direct = matrix->columns <= 4 * size;
    used.columns = km_alloc_raw(arena, direct ? room : size, sizeof *used.columns);
    if (direct)
        count_directly(arena, matrix, buffer, &used);
    else if (!arena->failed)
        count_by_sorting(matrix, buffer, &used);
    return used;
}

uint32_t km_used_position(const km_used_columns *used, uint32_t column)
{
    if (used->direct)
        return column < used->direct_count ? used->direct[column] : KM_NONE;
    return position_of(used->columns, used->count, column);
}

bool km_all_finite(const double *values, size_t count)
{
    uint64_t carries = 0; /* adding 1 to an exponent of all ones carries into the sign */
#pragma omp simd reduction(| : carries)
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, values + k, sizeof bits);
        carries |= (bits & UINT64_MAX >> 1) + (UINT64_C(1) << 52);
    }
    return !(carries >> 63);
}

bool km_all_finite_floats(const float *values, size_t count)
{
    unsigned finite = 1;
#pragma omp simd reduction(& : finite)
    for (size_t k = 0; k < count; k++)
        finite &= fabsf(values[k]) <= FLT_MAX;
    return finite;
}
