#include "model/residuals.h"

#include "io/report.h"
#include "points/matrix.h"

#include <math.h>
#include <stdlib.h>

km_residuals km_keep_residuals(km_arena *arena, double *errors, size_t count, size_t targets)
{
    enum { MOST = 999 };
    const size_t kept = km_min(count, MOST);
    const km_residuals residuals = {kept, km_alloc(arena, targets, kept * sizeof(double))};
    for (size_t t = 0; t < targets && residuals.sizes; t++, errors += count) {
        qsort(errors, count, sizeof *errors, km_compare_doubles);
        for (size_t k = 1; k <= kept; k++) /* ranks are rounded up, so that no level loses coverage */
            residuals.sizes[t * kept + k - 1] = errors[km_pieces(k * (count + 1), kept + 1) - 1];
    }
    return residuals;
}

double km_conformal_radius(const km_residuals *residuals, size_t target, double level)
{
    const size_t rank = (size_t)fmax(ceil(level * (double)(residuals->count + 1) - 1e-9), 1);
    return rank <= residuals->count ? residuals->sizes[target * residuals->count + rank - 1] : (double)NAN;
}

json_t *km_residuals_to_json(const km_residuals *residuals, size_t targets)
{
    json_t *list = json_array();
    for (size_t k = 0; k < residuals->count * targets; k++)
        list = km_json_push(list, json_real(residuals->sizes[k]));
    return list;
}

bool km_residuals_from_json(km_arena *arena, const json_t *list, size_t targets, km_residuals *residuals)
{
    const size_t size = json_array_size(list);
    if (!size)
        return !list;
    if (!targets || size % targets)
        return false;
    *residuals = (km_residuals){size / targets, km_alloc(arena, size, sizeof(double))};
    bool sound = residuals->sizes;
    for (size_t k = 0; k < size && sound; k++) {
        residuals->sizes[k] = json_number_value(json_array_get(list, k));
        sound = json_is_number(json_array_get(list, k)) &&
                residuals->sizes[k] >= (k % residuals->count ? residuals->sizes[k - 1] : 0);
    }
    return sound;
}
