#include "support/kernels.h"

#include "mercer/no_data.h"

static km_context *context;
static km_arena arena;

int start_kernels(void **state)
{
    (void)state;
    context = km_context_create();
    return !context;
}

int end_kernels(void **state)
{
    (void)state;
    forget_kernels();
    km_context_free(context);
    return 0;
}

void forget_kernels(void)
{
    km_arena_free(&arena);
}

km_context *kernel_context(void)
{
    return context;
}

km_arena *kernel_arena(void)
{
    return &arena;
}

void check_ok(km_status status, const char *file, int line)
{
    if (status != KM_OK)
        fail_msg("%s:%d: %s", file, line, km_context_error(context));
}

const compiled *kernel_of(const char *text, size_t features)
{
    compiled *kernel = km_alloc(&arena, 1, sizeof *kernel);
    assert_ok(km_bind_without_data(context, &arena, text, features, &kernel->expression, NULL));
    assert_ok(km_compile(context, &arena, &kernel->expression, &kernel->program));
    return kernel;
}

const km_points *points_of(const double *values, size_t rows, size_t columns, bool sparse)
{
    km_matrix numbers =
        sparse ? km_matrix_sparse(&arena, rows, columns, rows * columns) : km_matrix_dense(&arena, rows, columns);
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < columns; k++)
            if (sparse)
                km_matrix_push(&numbers, k, values[i * columns + k]);
            else
                numbers.values[i * columns + k] = values[i * columns + k];
        if (sparse)
            km_matrix_end_row(&numbers);
    }
    const km_points points = {rows, numbers, .whence = "", .origins = km_iota(&arena, rows)};
    return km_clone(&arena, &points, 1, sizeof points);
}

const uint32_t *shuffled(size_t count, km_random *random)
{
    uint32_t *order = km_iota(kernel_arena(), count);
    km_shuffle(random, order, count);
    return order;
}

void use_device(const char *name)
{
    if (km_context_set_device(kernel_context(), name) != KM_OK) {
        print_message("%s\n", km_context_error(kernel_context()));
        skip();
    }
}
