/* A matrix of doubles, dense by rows or sparse by rows. */
#ifndef KM_POINTS_MATRIX_H
#define KM_POINTS_MATRIX_H

#include "base/arena.h"

typedef struct {
    size_t rows, columns;
    double *values;
    size_t *starts;    /* NULL if dense; else row i is at [starts[i], starts[i + 1]) */
    uint32_t *indices; /* rising within a row */
} km_matrix;

typedef struct {
    size_t count;
    const double *values;
    const uint32_t *indices; /* NULL if dense */
} km_row;

static inline km_row km_matrix_row(const km_matrix *matrix, size_t i)
{
    if (!matrix->starts)
        return (km_row){matrix->columns, matrix->values + i * matrix->columns, NULL};
    const size_t start = matrix->starts[i];
    return (km_row){matrix->starts[i + 1] - start, matrix->values + start, matrix->indices + start};
}

static inline uint32_t km_row_index(km_row row, size_t k)
{
    return row.indices ? row.indices[k] : (uint32_t)k;
}

/* The number of values stored. */
static inline size_t km_matrix_size(const km_matrix *matrix)
{
    return matrix->starts ? matrix->starts[matrix->rows] : matrix->rows * matrix->columns;
}

/* The value in one column; 0 if it is absent. */
double km_row_at(km_row row, size_t column);

/* These mark the arena if memory runs out. */
km_matrix km_matrix_dense(km_arena *arena, size_t rows, size_t columns);
/* With no rows yet; fill it with km_matrix_push and km_matrix_end_row, within the room given. */
km_matrix km_matrix_sparse(km_arena *arena, size_t row_capacity, size_t columns, size_t value_capacity);
km_matrix km_matrix_subset(km_arena *arena, const km_matrix *matrix, const uint32_t *rows, size_t count);

/* Adds to the open row, leaving zeros out. */
static inline void km_matrix_push(km_matrix *matrix, size_t column, double value)
{
    if (value != 0) {
        const size_t at = matrix->starts[matrix->rows + 1]++;
        matrix->indices[at] = (uint32_t)column;
        matrix->values[at] = value;
    }
}

static inline void km_matrix_end_row(km_matrix *matrix)
{
    matrix->rows++;
    matrix->starts[matrix->rows + 1] = matrix->starts[matrix->rows];
}

/* The columns that a sparse matrix uses, in rising order, and how many rows use each. */
typedef struct {
    size_t count;
    uint32_t *columns, *uses;
    size_t direct_count;
    uint32_t *direct; /* position by column, where that table is no larger than the matrix */
} km_used_columns;

km_used_columns km_matrix_used_columns(km_arena *arena, const km_matrix *matrix);
/* A column's position in the list, or KM_NONE. */
uint32_t km_used_position(const km_used_columns *used, uint32_t column);

bool km_all_below(const uint32_t *items, size_t count, size_t limit);
/* For qsort and bsearch. */
int km_compare_indices(const void *a, const void *b);
int km_compare_doubles(const void *a, const void *b);

#endif
