/* A Gaussian process that predicts each point from its neighbours and a few landmarks.
 *
 * A k-d tree cuts the points into patches. Each patch has a list: first the landmarks, which all patches share, and
 * then the rows in and around it. Let u be the function at the landmarks, plus a nugget of noise, and G the covariance
 * of u and the listed rows' targets y. With k the kernel between the list and z, and s = G^-1 k,
 *
 *     mean(z) = s'(E u, y),    variance(z) = K(z,z) - k's + s_u' Cov(u) s_u,
 *
 * where E u and Cov(u) are posterior to all the rows. In terms of G's factor, whose corner for u is U, the scorer's
 * `precision_factor` is that of the precision of U'^-1 u. */
#ifndef KM_MODEL_PATCHES_H
#define KM_MODEL_PATCHES_H

#include "base/random.h"
#include "base/select.h"
#include "model/scorer.h"
#include "solve/linear/cholesky.h"

extern const km_form km_patches_form;

/* The coordinates that the tree cuts: the points' features, or else the kernel's values at so many `anchors`, which are
 * evenly spaced among `rows`. Fills a row for each of the right points `ids`. */
km_status km_chart_points(const km_gram *gram, km_selection rows, size_t anchors, const uint32_t *ids, size_t count,
                          km_arena *arena, km_matrix *coordinates);

/* For each of the `rows`, its place, keyed by minus its largest correlation with a sample of the group. */
km_status km_rank_by_correlation(const km_gram *gram, km_selection rows, km_selection group, km_keyed *ranked);

/* The factor of G, for a list of the scorer's points that starts with the landmarks. `gram` joins its points with
 * themselves. *rows gets the list as the operator numbers it. */
km_status km_factor_list(km_arena *arena, const km_scorer *scorer, const km_gram *gram, km_selection list,
                         km_factor *factor, const uint32_t **rows);

static inline km_selection km_patch_list(const km_patches *patches, size_t patch)
{
    return (km_selection){patches->size, patches->lists + patch * patches->size};
}

/* Patch p has those from starts[p] up to starts[p + 1]. */
typedef struct {
    size_t *starts;
    uint32_t *ids, *places; /* and where each was before */
} km_patch_order;

km_status km_sort_into_patches(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                               size_t count, km_patch_order *order);

/* Does some right points of an operator, all of one patch, by their places among the `ids`. */
typedef km_status km_patch_visitor(void *argument, size_t patch, km_selection places, const uint32_t *ids);

/* Visits, side by side, each patch that has any of the right points `ids`. */
km_status km_visit_patches(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                           km_patch_visitor *visit, void *argument);

/* patch_posterior.c. As km_posterior_deviations, but squared, km_posterior_draw and km_posterior_covariance. `square`
 * joins the stored points with themselves. */
km_status km_patch_variances(const km_scorer *scorer, const km_gram *square, const km_gram *gram, size_t count,
                             double *variances);
km_status km_patch_draw(const km_scorer *scorer, const km_gram *square, const km_gram *gram, const km_gram *among,
                        km_random *random, size_t samples, double *draws);
km_status km_patch_covariance(const km_scorer *scorer, const km_gram *square, const km_gram *gram, const km_gram *among,
                              double *covariance);

#endif
