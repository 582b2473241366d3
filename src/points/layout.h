/* What a kernel knows of its points: the named fields that it can pick, and where their features or objects lie. */
#ifndef KM_POINTS_LAYOUT_H
#define KM_POINTS_LAYOUT_H

#include "points/embedding.h"

typedef enum {
    KM_ROLE_NUMBER,   /* one feature, and any that are derived from it */
    KM_ROLE_CATEGORY, /* one 0/1 feature for each level, or one code */
    KM_ROLE_STRING,   /* an object, for a string kernel */
    KM_ROLE_GRAPH,    /* an object, for a graph kernel */
    KM_ROLE_TARGET,   /* from here on, not part of the point */
    KM_ROLE_WEIGHT,
    KM_ROLE_ERROR, /* the target's known standard deviation */
    KM_ROLE_IGNORED,
} km_role;

static inline bool km_is_feature(km_role role)
{
    return role < KM_ROLE_TARGET;
}

typedef struct {
    const char *name;
    km_role role;
    bool coded, edge_labels;            /* a category is one code; a graph has labels on its edges */
    size_t position, width;             /* of its features; an object has only a position, among the objects */
    const char *alphabet;               /* of a string: the symbols that training saw */
    struct km_frequencies *frequencies; /* of a string: NULL, or those of its words in training */
    double origin, unit; /* a scaled number was origin + unit * feature; the unit is 0 where it cannot be had back */
} km_field;

/* Plain dense points need only `features`. */
typedef struct {
    size_t features;  /* of sparse points, the largest index */
    size_t uncounted; /* the last of those, which scaling has dropped and a default gamma does not count */
    size_t objects;
    bool sparse, zero_based; /* a feature is then known by its index, which starts at 1 or 0 */
    bool scaled;             /* the features are not in the data's own units */
    bool precomputed;        /* the features are kernel values */
    size_t field_count;
    km_field *fields;
    size_t embedding_count; /* the maps that embed() can name */
    km_embedding *embeddings;
} km_feature_layout;

#endif
