#ifndef TESTS_SUPPORT_NPY_H
#define TESTS_SUPPORT_NPY_H

#include "support/shell.h"

#include <stdio.h>

/* `size` bytes in C order. The shape is such as "60, 2". */
static inline void write_npy(const char *path, const char *type, const char *shape, const void *values, size_t size)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0,
            text_of("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", type, shape));
    assert_true(fwrite(values, 1, size, file) == size && !fclose(file));
}

#endif
