/* The points that a search may suggest. A point has a value for each parameter, in the parameter's own units; a
 * choice's value is its number in the list. */
#ifndef KM_SUGGEST_SPACE_H
#define KM_SUGGEST_SPACE_H

#include "base/dictionary.h"

enum { KM_MOST_PARAMETERS = 100 };
#define KM_RESOLUTION 1e-4 /* the share of a real range within which two values are hardly two trials */

typedef enum { KM_DIMENSION_REAL, KM_DIMENSION_INTEGER, KM_DIMENSION_CHOICE } km_dimension_kind;

typedef struct {
    km_dimension_kind kind;
    double low, high;
    bool logarithmic;
    double first, last;  /* the least and the greatest value that may be suggested */
    size_t levels;       /* of a choice: those listed, and then any others that trials have */
    const double *ranks; /* NULL, or for choices that are all numbers, each level's place in their order, from 0 to 1 */
} km_dimension;

typedef struct {
    size_t count;
    km_dimension parameters[KM_MOST_PARAMETERS];
    int digits; /* that a real value is printed with */
} km_search_space;

/* Sets `first` and `last`. False if no value within the bounds can be printed. */
bool km_dimension_set_ends(km_dimension *parameter, int digits);

static inline bool km_dimension_is_nominal(const km_dimension *parameter)
{
    return parameter->kind == KM_DIMENSION_CHOICE && !parameter->ranks;
}

/* A value's coordinate, which is in [0, 1] within the bounds. Discrete values are the middles of cells that fill it. */
double km_dimension_to_unit(const km_dimension *parameter, double value);
/* The point at a place in the unit cube, exactly as it will be printed. */
void km_search_space_point(const km_search_space *space, const double *place, double *point);

/* What a Gaussian process sees: the coordinates, but with an indicator for each level of a nominal parameter. */
size_t km_search_space_width(const km_search_space *space);
void km_search_space_features(const km_search_space *space, const double *point, double *features);

/* `tried` holds the bytes of points. */
bool km_search_space_is_tried(const km_search_space *space, const km_dictionary *tried, const double *point);
/* Walks the space to a point that is not in `tried`, in at most as many steps as that has. False if there is none. */
bool km_search_space_find_untried(const km_search_space *space, const km_dictionary *tried, double *point);

#endif
