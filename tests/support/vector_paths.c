#include "support/vector_paths.h"

#include "support/shell.h"

#include <kernmach/context.h>

#include <stdlib.h>

#ifdef __x86_64__
static const char *const names[] = {"generic", "avx2", "avx512"};
#else
static const char *const names[] = {"generic"};
#endif

/* The CPU is asked, and not the library, which might wrongly pass over a path. */
static size_t paths_of_cpu(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return 1;
}

size_t vector_path_count(void)
{
    static size_t count;
    if (!count) {
        count = paths_of_cpu();
        for (size_t p = count; p < COUNT(names); p++)
            print_message("[  SKIPPED ] the %s path, which this CPU lacks\n", names[p]);
    }
    return count;
}

void use_vector_path(size_t index)
{
    assert_true(index < vector_path_count());
    assert_int_equal(setenv("KERNMACH_SIMD", names[index], 1), 0);
    assert_string_equal(km_vector_path(), names[index]);
}
