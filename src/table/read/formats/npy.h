/* NumPy's .npy format. */
#ifndef KM_TABLE_READ_FORMATS_NPY_H
#define KM_TABLE_READ_FORMATS_NPY_H

#include <stdio.h>

/* Writes the header for a row-major matrix of doubles. */
void km_npy_write_header(FILE *stream, size_t rows, size_t columns);

#endif
