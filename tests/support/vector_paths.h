/* The vector paths that this CPU runs. KERNMACH_SIMD is a ceiling, so forcing any other would test a lesser one. */
#ifndef TESTS_VECTOR_PATHS_H
#define TESTS_VECTOR_PATHS_H

#include <stddef.h>

/* At least 1. The first call prints the paths that are skipped. */
size_t vector_path_count(void);
/* Selects a path, from 0 for the portable one, in this process and in the commands that it runs. It fails the test
 * unless the library then uses that path. The last is the default, so a loop over them all restores it. */
void use_vector_path(size_t index);

#endif
