/* Kernels in-process, on points that a test makes up. Everything lasts until end_kernels or forget_kernels. */
#ifndef TESTS_KERNELS_H
#define TESTS_KERNELS_H

#include "support/shell.h"

#include "base/random.h"
#include "gram/gram.h"

#define RUN_WITH_KERNELS(tests) cmocka_run_group_tests(tests, start_kernels, end_kernels)
/* Fails the test with the library's message. */
#define assert_ok(call) check_ok((call), __FILE__, __LINE__)

int start_kernels(void **state);
int end_kernels(void **state);
void forget_kernels(void);
km_context *kernel_context(void);
km_arena *kernel_arena(void);
/* Skips the test if there is no such device. */
void use_device(const char *name);
void check_ok(km_status status, const char *file, int line);

typedef struct {
    km_expression expression;
    km_program program;
} compiled;

/* Bound to `features` numeric columns. */
const compiled *kernel_of(const char *text, size_t features);
/* The rows of a dense matrix, stored as it is or without its zeros. */
const km_points *points_of(const double *values, size_t rows, size_t columns, bool sparse);
/* 0, 1, ..., count - 1, in a random order. */
const uint32_t *shuffled(size_t count, km_random *random);

#endif
