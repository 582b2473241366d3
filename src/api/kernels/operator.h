/* km_operator's insides: a Gram matrix or explicit features, computed a band of rows at a time. */
#ifndef KM_API_KERNELS_OPERATOR_H
#define KM_API_KERNELS_OPERATOR_H

#include "api/kernels/prepare.h"
#include "gram/basis.h"
#include "kernel/features.h"
#include "options/options.h"

#include <kernmach/kernel.h>

struct km_operator {
    km_context *ctx;
    km_arena arena;
    const km_options *options;
    km_prepared columns; /* the schema, the scaling and the centre are theirs */
    km_encoder encoder;
    km_selection selection;
    km_points rows;
    const uint32_t *ids; /* 0, 1, ... */

    /* Fills in `count` rows of `width` values for the points `of`, from `first`. */
    km_status (*compute)(const km_operator *self, const km_points *of, size_t first, size_t count, double *values);
    size_t width;
    const km_gram *gram;
    const km_columns *packed;
    km_monomials monomials;
    km_basis basis;
    km_basis_values of_points[2]; /* the columns', and the rows' */
    km_program map;
    uint32_t *point_terms;
    double *means, grand_mean; /* of each column, and of those; NULL without --center */
    size_t band;               /* rows that are worth computing together */
};

/* Whole rows, centred if that was asked for. */
km_status km_operator_band(const km_operator *matrix, size_t first, size_t count, double *values);

#endif
