/* What every method ends with: sums f(z) = sum_i coef_i K(x_i, z) + b, or a form of its own that stands on such terms.
 */
#ifndef KM_MODEL_SCORER_H
#define KM_MODEL_SCORER_H

#include "columns/schema.h"
#include "gram/gram.h"
#include "model/decoder.h"

typedef struct km_scorer km_scorer;

/* A scorer that is not the plain sum: cells, patches, weights of features, neighbours, planes or a sphere. */
typedef struct {
    const char *name; /* in a model file */
    bool keeps_rows;  /* every training row, with its weight, its K(x,x), and its targets as the coefficients */
    /* As km_scorer_evaluate. */
    km_status (*evaluate)(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *sums);
    /* Whether a scorer from a file is one that `evaluate` can take. */
    bool (*is_sound)(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder);
} km_form;

/* Of a Gaussian process whose rows had known errors. */
typedef struct {
    double noise;   /* the rows' mean variance besides those */
    double typical; /* the error of a new row that states none */
} km_known_errors;

/* See patches.h. */
typedef struct {
    size_t count, size;        /* of patches, and of each one's list */
    size_t landmarks, anchors; /* the second as in km_chart_points */
    double nugget;
    uint32_t *axes; /* for each of the tree's count - 1 inner nodes */
    double *cuts;
    uint32_t *lists; /* places among the stored points */
    double *coefs;   /* `outputs` for each entry of each list */
} km_patches;

struct km_scorer {
    size_t outputs, count;
    uint32_t *support; /* the `count` points x_i, among the operator's left ones */
    km_weights weights;
    double *bias;
    const km_form *form; /* NULL for the plain sum */
    size_t neighbours;
    /* NULL, or each point's row weight, or for a Gaussian process its noise variance. Zero coefficients are then
     * kept. */
    double *point_weights;
    bool separate;                 /* it is one of a Gaussian process for each output, and gives 0 for the others */
    km_known_errors *known_errors; /* may be NULL */
    /* In the form "cells", the leaves of a tree. Its node v has the stored points from node_starts[v] up to
     * node_starts[v + 1], and a row of node_biases. See fit/cells.h. */
    size_t cells, *node_starts;
    double *node_biases;
    double border; /* an inner node shares a point between its children where its output is within this of 0 */
    /* In the form "weights", a row of `outputs` for each of the kernel's features. Any points have no coefficients, and
     * only give a kernel that counts its vocabulary. */
    size_t feature_count;
    double *feature_weights;
    km_patches patches; /* in the form of that name, where the points have no coefficients of their own */
    /* NULL, or for a Gaussian process in those forms: U by rows, where U'U is the weights' posterior precision; and the
     * rows' mean noise variance, followed by km_target_scales. */
    double *precision_factor, *noise_and_scales;
    double *diagonal; /* K(x,x) for each point, if the form keeps its rows */
};

static inline bool km_keeps_rows(const km_scorer *scorer)
{
    return scorer->form && scorer->form->keeps_rows;
}

/* Whether it has the posterior of a Gaussian process. */
static inline bool km_has_posterior(const km_scorer *scorer)
{
    return scorer->form ? scorer->precision_factor != NULL : scorer->point_weights != NULL;
}

/* The rows of its `precision_factor`. */
static inline size_t km_precision_order(const km_scorer *scorer)
{
    return scorer->patches.count ? scorer->patches.landmarks : scorer->feature_count;
}

/* For a scorer from a file, which has one. */
bool km_precision_is_sound(const km_scorer *scorer, const km_decoder *decoder);

/* A stored point's coefficient in each output. */
static inline km_row km_coefficients_of(const km_scorer *scorer, size_t i)
{
    const km_weights *weights = &scorer->weights;
    return km_matrix_row(&(km_matrix){.values = weights->values, weights->starts, weights->outputs}, i);
}

/* Allocates the rest of a scorer whose `outputs` and `count` are set, for `terms` coefficients. */
km_status km_scorer_allocate(km_context *ctx, km_arena *arena, km_scorer *scorer, size_t terms);
/* Makes the scorer of a Gaussian process with one output a separate one, for that `output` among `outputs`. */
km_status km_scorer_separate(km_context *ctx, km_arena *arena, size_t output, size_t outputs, km_scorer *scorer);
/* sums[j * scorer->outputs + o] for the right points `ids`, in the operator's precision. */
km_status km_scorer_evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                             double *sums);
/* The same by the plain sum, whatever the form. */
km_status km_scorer_sum(const km_scorer *scorer, const km_gram *gram, km_precision precision, const uint32_t *ids,
                        size_t count, double *outputs);

#endif
