#include "gram/cpu/integers.h"

#include <math.h>
#include <string.h>

static const double slack = 1e-3; /* in steps, by which a file's few digits leave its values off them */

size_t km_stored_width(km_storage storage, size_t features)
{
    return storage == KM_AS_REALS ? features : km_pieces(features, storage == KM_AS_BYTES ? 4 : 2) + KM_INTEGER_EXTRAS;
}

typedef struct {
    double least, next, most; /* the second is the least above the first */
} value_range;

static void widen_range(value_range *range, double value)
{
    if (value < range->least)
        range->next = range->least;
    else if (value > range->least && value < range->next)
        range->next = value;
    range->least = value < range->least ? value : range->least;
    range->most = value > range->most ? value : range->most;
}

static bool lies_on(km_lattice lattice, km_row row)
{
    bool lies = true;
    for (size_t k = 0; k < row.count && lies; k++) {
        const double steps = (row.values[k] - lattice.origin) / lattice.step;
        lies = fabs(steps - nearbyint(steps)) < slack;
    }
    return lies;
}

km_lattice km_choose_lattice(const km_matrix *points, km_row_buffer buffer, size_t features)
{
    enum { FEWEST_FEATURES = 96, MOST_FOR_BYTES = INT32_MAX / (255 * 128), SAMPLE = 32 };
    const km_storage best = features < FEWEST_FEATURES ? KM_AS_REALS : km_quickest_storage();
    const size_t sample = km_min(points->rows, SAMPLE);
    value_range range = {km_is_sparse(points) ? 0 : (double)INFINITY, INFINITY, -INFINITY};
    if (best != KM_AS_BYTES || features > MOST_FOR_BYTES)
        return (km_lattice){best == KM_AS_REALS ? KM_AS_REALS : KM_AS_SHORTS};
    for (size_t i = 0; i < sample; i++) {
        const km_row row = km_matrix_read(points, i * points->rows / sample, buffer);
        for (size_t k = 0; k < row.count; k++)
            widen_range(&range, row.values[k]);
    }
    const double steps = nearbyint((range.most - range.least) / (range.next - range.least));
    const km_lattice bytes = {KM_AS_BYTES, range.least, (range.most - range.least) / steps};
    bool suits = steps >= 1 && steps <= UINT8_MAX;
    for (size_t i = 0; i < sample && suits; i++)
        suits = lies_on(bytes, km_matrix_read(points, i * points->rows / sample, buffer));
    return suits ? bytes : (km_lattice){KM_AS_SHORTS};
}

/* Adding this to a number below 2^31 leaves the nearest integer. */
static const double rounder = 0x1.8p52;

static km_rounded_point round_to_bytes(km_lattice lattice, const double *point, size_t features, uint8_t *out,
                                       float *extras)
{
    const double per_step = 1 / lattice.step;
    double sum = 0, squares = 0, lost = 0;
#pragma omp simd reduction(+ : sum, squares, lost)
    for (size_t k = 0; k < features; k++) {
        const double steps = (point[k] - lattice.origin) * per_step, above = steps > 0 ? steps : 0,
                     whole = ((above < UINT8_MAX ? above : UINT8_MAX) + rounder) - rounder;
        out[k] = (uint8_t)(int)whole;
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

km_rounded_point km_round_point(km_lattice lattice, const double *point, const double *centre, size_t features,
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
    const bool strays = bytes && found.rounding > slack * slack * (double)features;
    const double lost = strays ? found.rounding : found.rounding / (double)features;
    return (km_rounded_point){unit * unit * found.squared_norm, factor * step * sqrt(lost)};
}
