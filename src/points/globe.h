/* Places on the Earth as points in space, in kilometres. Their distance is the chord. */
#ifndef KM_POINTS_GLOBE_H
#define KM_POINTS_GLOBE_H

#include "points/matrix.h"

#define KM_EARTH_RADIUS 6371.0088 /* the mean, in kilometres */

enum { KM_GLOBE_COORDINATES = 3 };

/* It is origin + unit * feature, in degrees. */
typedef struct {
    uint32_t feature;
    double origin, unit;
} km_angle;

typedef struct {
    km_angle latitude, longitude;
} km_globe;

/* `out` gets the coordinates of the points from `first` up to `last`. A latitude past a pole is an error. */
km_status km_place_on_globe(km_context *ctx, const km_globe *globe, const km_matrix *points, size_t first, size_t last,
                            double *out);

#endif
