#include "points/globe.h"

#include <math.h>

static double degrees_of(km_angle angle, const km_matrix *points, size_t i)
{
    return angle.origin + angle.unit * km_matrix_at(points, i, angle.feature);
}

km_status km_place_on_globe(km_context *ctx, const km_globe *globe, const km_matrix *points, size_t first, size_t last,
                            double *out)
{
    const double radian = M_PI / 180, slack = 1e-4; /* for the rounding of a grid in single precision */
    for (size_t i = first; i < last; i++) {
        const double latitude = degrees_of(globe->latitude, points, i);
        const double longitude = remainder(degrees_of(globe->longitude, points, i), 360);
        if (fabs(latitude) > 90 + slack)
            return km_fail(
                ctx, KM_ENUMERIC,
                "chordal has a latitude of %g; it takes the latitude first, and then the longitude, in degrees",
                latitude);
        const double from_axis = KM_EARTH_RADIUS * cos(radian * latitude);
        *out++ = from_axis * cos(radian * longitude);
        *out++ = from_axis * sin(radian * longitude);
        *out++ = KM_EARTH_RADIUS * sin(radian * latitude);
    }
    return KM_OK;
}
