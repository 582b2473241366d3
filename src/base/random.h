/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef KM_BASE_RANDOM_H
#define KM_BASE_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} km_random;

/* A bijection under which every input bit affects every output bit. */
static inline uint64_t km_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Adds a number to a hash. */
static inline uint64_t km_mix_real(uint64_t hash, double value)
{
    const union {
        double value;
        uint64_t bits;
    } word = {value};
    return km_mix(km_mix(hash) + word.bits);
}

/* Streams of one seed are independent, so that parallel jobs need not share one. */
static inline km_random km_random_start(uint64_t seed, uint64_t stream)
{
    return (km_random){km_mix(km_mix(seed + 1) + stream)};
}

static inline uint64_t km_random_bits(km_random *random)
{
    return km_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* Uniform on [0, 1). */
static inline double km_random_unit(km_random *random)
{
    return (double)(km_random_bits(random) >> 11) * 0x1p-53;
}

/* A random key for a row. The rows with the smallest keys are a uniform sample, the same whether a file is held or
 * streamed. */
static inline double km_row_priority(uint64_t seed, size_t row)
{
    km_random random = km_random_start(seed, ~(uint64_t)row);
    return km_random_unit(&random);
}

static inline size_t km_random_below(km_random *random, size_t limit)
{
    return km_random_bits(random) % limit;
}

static inline double km_random_normal(km_random *random)
{
    const double radius = sqrt(-2 * log(1 - km_random_unit(random)));
    return radius * cos(2 * M_PI * km_random_unit(random));
}

static inline void km_shuffle(km_random *random, uint32_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        const size_t other = km_random_below(random, i);
        const uint32_t item = items[i - 1];
        items[i - 1] = items[other];
        items[other] = item;
    }
}

#endif
