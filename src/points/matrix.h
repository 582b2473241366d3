/* A matrix, dense or sparse by rows: the library's own doubles, or a view of a caller's array. */
#ifndef KM_POINTS_MATRIX_H
#define KM_POINTS_MATRIX_H

#include "base/arena.h"
#include "base/real.h"

enum { KM_MAX_COLUMNS = 1000000, KM_MAX_ROWS = INT32_MAX };

/* A caller's array, in the caller's layout. */
typedef struct {
    const char *values;
    km_precision precision;
    ptrdiff_t row_stride, column_stride; /* in bytes, if it is dense */
    const void *starts, *indices;        /* of compressed sparse rows; else NULL */
    bool wide_indices;                   /* those two are int64_t, and not int32_t */
    size_t longest_row, size;            /* values in a row, and in the whole array, at most */
    const uint32_t *rows;                /* NULL, or the array's row behind each of the matrix's */
    bool from_one;                       /* its columns are shown as sparse features from 1, as libsvm numbers them */
} km_view;

typedef struct {
    size_t rows, columns;
    double *values;
    size_t *starts;      /* NULL if dense; else row i is at [starts[i], starts[i + 1]) */
    uint32_t *indices;   /* rising within a row */
    const km_view *view; /* if not NULL, it holds the numbers, and the three arrays are NULL */
} km_matrix;

typedef struct {
    size_t count;
    const double *values;
    const uint32_t *indices; /* NULL if dense */
} km_row;

/* Where a row of a view is converted. */
typedef struct {
    double *values;
    uint32_t *indices;
} km_row_buffer;

/* Sparse weights: point i adds values[k] times its kernel value to sum outputs[k], for k in [starts[i], starts[i+1]).
 */
typedef struct {
    size_t *starts;
    uint32_t *outputs;
    double *values;
} km_weights;

static inline bool km_is_sparse(const km_matrix *matrix)
{
    return matrix->view ? matrix->view->starts || matrix->view->from_one : matrix->starts != NULL;
}

/* Not for a view. */
static inline km_row km_matrix_row(const km_matrix *matrix, size_t i)
{
    if (!matrix->starts)
        return (km_row){matrix->columns, matrix->values + i * matrix->columns, NULL};
    const size_t start = matrix->starts[i];
    return (km_row){matrix->starts[i + 1] - start, matrix->values + start, matrix->indices + start};
}

/* Room for any row of the matrix, which takes memory only for a view. Marks the arena if there is none. */
km_row_buffer km_row_buffer_for(km_arena *arena, const km_matrix *matrix);
/* Reals that are `stride` bytes apart, and need not be aligned, as doubles. */
void km_convert_reals(km_precision precision, const char *first, ptrdiff_t stride, size_t count, double *out);
km_row km_view_row(const km_matrix *matrix, size_t i, km_row_buffer buffer);

/* A row of any matrix. It lasts until the buffer is used again. */
static inline km_row km_matrix_read(const km_matrix *matrix, size_t i, km_row_buffer buffer)
{
    return matrix->view ? km_view_row(matrix, i, buffer) : km_matrix_row(matrix, i);
}

/* One entry of any matrix; 0 if it is absent. */
double km_matrix_at(const km_matrix *matrix, size_t i, size_t column);
/* Entry k of a view's `starts` or `indices`. */
static inline int64_t km_view_integer(const km_view *view, const void *integers, size_t k)
{
    return view->wide_indices ? ((const int64_t *)integers)[k] : ((const int32_t *)integers)[k];
}

static inline uint32_t km_row_index(km_row row, size_t k)
{
    return row.indices ? row.indices[k] : (uint32_t)k;
}

/* The number of values stored; for a view, at most. */
static inline size_t km_matrix_size(const km_matrix *matrix)
{
    if (matrix->view)
        return matrix->view->size;
    return matrix->starts ? matrix->starts[matrix->rows] : matrix->rows * matrix->columns;
}

/* The value in one column; 0 if it is absent. */
double km_row_at(km_row row, size_t column);

/* The same for columns that are asked for in rising order. *at starts as 0, and keeps the place. */
static inline double km_row_seek(km_row row, size_t column, size_t *at)
{
    if (!row.indices)
        return column < row.count ? row.values[column] : 0;
    while (*at < row.count && row.indices[*at] < column)
        ++*at;
    return *at < row.count && row.indices[*at] == column ? row.values[*at] : 0;
}

/* These mark the arena if memory runs out. */
km_matrix km_matrix_dense(km_arena *arena, size_t rows, size_t columns);
/* With no rows yet; fill it with km_matrix_push and km_matrix_end_row, within the room given. */
km_matrix km_matrix_sparse(km_arena *arena, size_t row_capacity, size_t columns, size_t value_capacity);
/* A copy, in doubles, of the listed rows; NULL lists the first `count`. */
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

bool km_all_finite(const double *values, size_t count);
bool km_all_finite_floats(const float *values, size_t count);
bool km_all_below(const uint32_t *items, size_t count, size_t limit);
/* For qsort and bsearch. */
int km_compare_indices(const void *a, const void *b);
int km_compare_doubles(const void *a, const void *b);

#endif
