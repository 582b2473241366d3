#include "gram/cpu/integers.h"

#include <math.h>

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
        lies = fabs(steps - nearbyint(steps)) < KM_LATTICE_SLACK;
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
