/* The operands of dense algebra. CUDA sources include this too. */
#ifndef KM_BASE_OPERAND_H
#define KM_BASE_OPERAND_H

#include <stdbool.h>
#include <stddef.h>

/* A matrix to read: entry (i, j) is values[i * stride + j], or if it is transposed values[j * stride + i]. */
typedef struct {
    const double *values;
    size_t rows, columns, stride;
    bool transposed;
} km_operand;

#endif
