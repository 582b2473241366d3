/* A kernel's explicit features phi, with K(x,z) = <phi(x), phi(z)>. They are known for dot products, counts of
 * strings and graphs, map() and polynomials in dot, and for sums, positive multiples and normalize() of those. */
#ifndef KM_GRAM_FEATURE_MAP_H
#define KM_GRAM_FEATURE_MAP_H

#include "gram/gram.h"
#include "kernel/features.h"

typedef enum {
    KM_TERM_VECTORS,    /* of dot, or of a kernel that counts */
    KM_TERM_FORMULAS,   /* of map() */
    KM_TERM_MONOMIALS,  /* of a polynomial, or the one feature of a constant */
    KM_TERM_NORMALIZED, /* the next `inner` terms, scaled to unit length */
} km_term_kind;

/* The features from `first`, which are all multiplied by `factor`. */
typedef struct {
    km_term_kind kind;
    const km_node *node;
    double factor;
    size_t first, count, inner;
    const km_dictionary *vocabulary; /* of counts */
    km_monomials monomials;
    km_program formulas;
    uint32_t *point_terms; /* of each formula */
} km_feature_term;

typedef struct {
    size_t term_count; /* 0 if the kernel has no map that is known */
    km_feature_term *terms;
    size_t features;
    double width; /* how many of them a left point stores, on average */
    bool sparse;
} km_feature_map;

enum { KM_SHORT_MONOMIALS = 1000 }; /* the most that an operator is factored by */

/* The left points decide the features. A polynomial with more than `most_monomials` counts as having no map. */
km_status km_feature_map_create(km_arena *arena, const km_gram *gram, size_t most_monomials, km_feature_map *map);
/* The first dot in a polynomial, or NULL. They all have one scope. */
const km_node *km_find_dot(const km_node *node);
/* Whether the features are vectors that the operator already holds. */
bool km_feature_map_is_free(const km_feature_map *map);
/* A row for each point of a side, of that operator or of one that was joined from it. Only a free map's rows can have
 * features past the map's, which no left point has. */
km_status km_feature_map_apply(km_arena *arena, const km_feature_map *map, const km_gram *gram, km_side_name side,
                               km_matrix *features);

#endif
