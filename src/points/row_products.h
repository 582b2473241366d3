/* A row of a matrix against a vector that has a number for each of the matrix's columns. */
#ifndef KM_POINTS_ROW_PRODUCTS_H
#define KM_POINTS_ROW_PRODUCTS_H

#include "points/matrix.h"

static inline double km_row_dot(km_row row, const double *vector)
{
    double sum = 0;
    if (row.indices) {
        double other = 0; /* two chains of additions hide each other's latency */
        size_t k = row.count % 2;
        sum = k ? row.values[0] * vector[row.indices[0]] : 0;
        for (; k < row.count; k += 2) {
            sum += row.values[k] * vector[row.indices[k]];
            other += row.values[k + 1] * vector[row.indices[k + 1]];
        }
        return sum + other;
    }
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < row.count; k++)
        sum += row.values[k] * vector[k];
    return sum;
}

static inline void km_row_add(km_row row, double factor, double *restrict vector)
{
    if (row.indices)
        for (size_t k = 0; k < row.count; k++)
            vector[row.indices[k]] += factor * row.values[k];
    else
        for (size_t k = 0; k < row.count; k++)
            vector[k] += factor * row.values[k];
}

#endif
