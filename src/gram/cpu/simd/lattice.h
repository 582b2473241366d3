/* Rounds points for the integer tile. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_LATTICE_H
#define KM_GRAM_CPU_SIMD_LATTICE_H

#include "gram/cpu/simd/integers.h"

#include <math.h>
#include <string.h>

#ifdef HAS_INTEGER_TILE
/* Adding this to a number below 2^31 leaves the nearest integer. */
static const double rounder = 0x1.8p52;

static km_rounded_point round_to_bytes(km_lattice lattice, const double *point, size_t features, uint8_t *out,
                                       float *extras)
{
    const double per_step = 1 / lattice.step;
    double sum = 0, squares = 0, lost = 0;
#pragma omp simd reduction(+ : sum, squares, lost)
    for (size_t k = 0; k < features; k++) {
        const double steps = (point[k] - lattice.origin) * per_step, shifted = steps + rounder;
        uint64_t bits = 0;
        memcpy(&bits, &shifted, sizeof bits);
        const int32_t nearest = (int32_t)(uint32_t)bits; /* a clamp of doubles would not be vectorised */
        const int32_t above = nearest > 0 ? nearest : 0, byte = above < UINT8_MAX ? above : UINT8_MAX;
        const double whole = byte;
        out[k] = (uint8_t)byte;
        sum += whole;
        squares += whole * whole;
        lost += (steps - whole) * (steps - whole);
    }
    const int32_t shift = (int32_t)(128 * sum);
    memcpy(extras + KM_INTEGER_SHIFT, &shift, sizeof shift);
    return (km_rounded_point){squares, lost};
}

/* By Cauchy and Schwarz, no dot product then overflows. Rounding may lengthen a point by half the root of its size. */
static double step_for_shorts(const double *point, const double *centre, size_t features)
{
    double squares = 0, largest = 0;
#pragma omp simd reduction(+ : squares) reduction(max : largest)
    for (size_t k = 0; k < features; k++) {
        const double size = fabs(point[k] - centre[k]);
        squares += size * size;
        largest = size > largest ? size : largest;
    }
    const double step =
        fmax(sqrt(squares) / (sqrt(INT32_MAX) - 1 - sqrt((double)features) / 2), largest / (INT16_MAX - 1));
    return step > 1e-150 ? step : 1e-150;
}

static km_rounded_point round_to_shorts(double step, const double *point, const double *centre, size_t features,
                                        int16_t *out)
{
    const double per_step = 1 / step;
    double squares = 0, lost = 0;
#pragma omp simd reduction(+ : squares, lost)
    for (size_t k = 0; k < features; k++) {
        const double steps = (point[k] - centre[k]) * per_step, whole = (steps + rounder) - rounder;
        out[k] = (int16_t)(int)whole;
        squares += whole * whole;
        lost += (steps - whole) * (steps - whole);
    }
    return (km_rounded_point){squares, lost};
}

static km_rounded_point round_point(km_lattice lattice, const double *point, const double *centre, size_t features,
                                    double factor, void *out)
{
    const bool bytes = lattice.storage == KM_AS_BYTES;
    const size_t words = km_stored_width(lattice.storage, features) - KM_INTEGER_EXTRAS;
    const double step = bytes ? lattice.step : step_for_shorts(point, centre, features);
    float *extras = (float *)out + words;
    memset(extras - 1, 0, (1 + KM_INTEGER_EXTRAS) * sizeof *extras);
    if (!isfinite(step)) {
        memset(out, 0, words * sizeof *extras);
        return (km_rounded_point){INFINITY, INFINITY};
    }
    const km_rounded_point found = bytes ? round_to_bytes(lattice, point, features, out, extras)
                                         : round_to_shorts(step, point, centre, features, out);
    const double unit = extras[KM_INTEGER_UNIT] = (float)(factor * step);
    /* What lies off the bytes' lattice may all be in one feature, and so need not average out. */
    const bool strays = bytes && found.rounding > KM_LATTICE_SLACK * KM_LATTICE_SLACK * (double)features;
    const double lost = strays ? found.rounding : found.rounding / (double)features;
    return (km_rounded_point){unit * unit * found.squared_norm, factor * step * sqrt(lost)};
}
#endif

#endif
