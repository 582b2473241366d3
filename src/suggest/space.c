#include "suggest/space.h"

#include "base/text.h"

#include <float.h>
#include <math.h>

/* The greatest printable number below a printable one. The step starts under half their spacing, and grows too slowly
 * to jump over one. */
static double printable_below(double value, int digits)
{
    double step = fmax(fabs(value) * pow(10, -digits) / 4, 2 * DBL_TRUE_MIN), below = value;
    while (below >= value) {
        below = km_as_printed(value - step, digits);
        step *= 1.5;
    }
    return below;
}

static double printable_floor(double value, int digits)
{
    double nearest = km_as_printed(value, digits);
    while (isinf(nearest)) { /* it was rounded past the largest double */
        value *= 0.99;
        nearest = km_as_printed(value, digits);
    }
    return nearest > value ? printable_below(nearest, digits) : nearest;
}

bool km_dimension_set_ends(km_dimension *parameter, int digits)
{
    const bool real = parameter->kind == KM_DIMENSION_REAL;
    parameter->first = (real ? -printable_floor(-parameter->low, digits) : parameter->low) + 0.0;
    parameter->last = (real ? printable_floor(parameter->high, digits) : parameter->high) + 0.0;
    return parameter->first <= parameter->last;
}

/* How far the unit interval reaches past each bound, so that the end values get whole cells. */
static double margin(const km_dimension *parameter)
{
    return parameter->kind == KM_DIMENSION_REAL ? 0 : 0.5;
}

double km_dimension_to_unit(const km_dimension *parameter, double value)
{
    const double low = parameter->low - margin(parameter), high = parameter->high + margin(parameter);
    return parameter->logarithmic ? (log(value) - log(low)) / (log(high) - log(low)) : (value - low) / (high - low);
}

void km_search_space_point(const km_search_space *space, const double *place, double *point)
{
    for (size_t k = 0; k < space->count; k++) {
        const km_dimension *own = &space->parameters[k];
        const double low = own->low - margin(own), high = own->high + margin(own), unit = place[k];
        const double value = own->logarithmic ? pow(low, 1 - unit) * pow(high, unit) : (1 - unit) * low + unit * high;
        const double rounded = own->kind == KM_DIMENSION_REAL ? km_as_printed(value, space->digits) : round(value);
        point[k] = fmin(fmax(rounded, own->first), own->last) + 0.0;
    }
}

/* One feature tells two levels apart. */
static bool is_one_hot(const km_dimension *parameter)
{
    return km_dimension_is_nominal(parameter) && parameter->levels > 2;
}

size_t km_search_space_width(const km_search_space *space)
{
    size_t width = 0;
    for (size_t k = 0; k < space->count; k++)
        width += is_one_hot(&space->parameters[k]) ? space->parameters[k].levels : 1;
    return width;
}

void km_search_space_features(const km_search_space *space, const double *point, double *features)
{
    for (size_t k = 0; k < space->count; k++) {
        const km_dimension *own = &space->parameters[k];
        if (is_one_hot(own))
            for (size_t level = 0; level < own->levels; level++)
                *features++ = level == (size_t)point[k] ? 0.5 : 0;
        else
            *features++ = own->ranks ? own->ranks[(size_t)point[k]] : km_dimension_to_unit(own, point[k]);
    }
}

bool km_search_space_is_tried(const km_search_space *space, const km_dictionary *tried, const double *point)
{
    return km_dictionary_find(tried, point, space->count * sizeof *point) != KM_NONE;
}

/* Printable numbers crowd without end towards 0. On a linear scale, 0 stands for all that are indistinct from it. */
static double value_below(const km_dimension *parameter, double value, int digits)
{
    if (parameter->kind != KM_DIMENSION_REAL)
        return value - 1;
    const double below = printable_below(value, digits), tiny = KM_RESOLUTION * (parameter->high - parameter->low);
    if (parameter->logarithmic || fabs(below) >= tiny)
        return below;
    return fmax(value > 0 ? 0 : printable_floor(-tiny, digits), parameter->first);
}

/* Counts down like an odometer. */
bool km_search_space_find_untried(const km_search_space *space, const km_dictionary *tried, double *point)
{
    for (size_t k = 0; k < space->count; k++)
        point[k] = space->parameters[k].last;
    while (km_search_space_is_tried(space, tried, point)) {
        size_t k = 0;
        for (; k < space->count && point[k] <= space->parameters[k].first; k++)
            point[k] = space->parameters[k].last;
        if (k == space->count)
            return false;
        point[k] = value_below(&space->parameters[k], point[k], space->digits);
    }
    return true;
}
