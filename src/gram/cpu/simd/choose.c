#include "gram/cpu/simd/simd.h"

#include <kernmach/context.h>

#include <stdlib.h>
#include <string.h>

extern const km_simd km_simd_generic_64, km_simd_generic_32;
#ifdef __x86_64__
extern const km_simd km_simd_avx2_64, km_simd_avx2_32, km_simd_avx512_64, km_simd_avx512_32;
#endif

const km_simd *km_simd_choose(km_precision precision)
{
    const struct {
        const km_simd *loops[KM_PRECISIONS];
        bool runs;
    } paths[] = {
        {{&km_simd_generic_64, &km_simd_generic_32}, true},
#ifdef __x86_64__
        {{&km_simd_avx2_64, &km_simd_avx2_32}, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
        {{&km_simd_avx512_64, &km_simd_avx512_32},
         __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")},
#endif
    };
    const char *ceiling = getenv("KERNMACH_SIMD");
    const km_simd *best = paths[0].loops[precision];
    for (size_t i = 1; i < sizeof paths / sizeof *paths && paths[i].runs; i++)
        if (!ceiling || strcmp(best->name, ceiling) != 0)
            best = paths[i].loops[precision];
    return best;
}

/* Without VNNI, AVX-512 multiplies shorts no quicker than floats. */
km_storage km_quickest_storage(void)
{
#ifdef __x86_64__
    const km_simd *loops = km_simd_choose(KM_SINGLE);
    if (loops == &km_simd_avx512_32 && __builtin_cpu_supports("avx512vnni"))
        return KM_AS_BYTES;
    if (loops == &km_simd_avx2_32)
        return KM_AS_SHORTS;
#endif
    return KM_AS_REALS;
}

double km_cost_of_a_word(void)
{
#ifdef __x86_64__
    if (km_simd_choose(KM_DOUBLE) == &km_simd_avx512_64 && __builtin_cpu_supports("avx512vpopcntdq"))
        return 2;
#endif
    return 12;
}

const char *km_vector_path(void)
{
    return km_simd_choose(KM_DOUBLE)->name;
}
