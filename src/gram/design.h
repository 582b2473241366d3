/* The matrix Phi, with a row [phi(x), 1] for each point. It is computed a block at a time, and not stored unless its
 * entries are expensive and fit the budget. The points are in memory or in a spool, and ranks share them. */
#ifndef KM_GRAM_DESIGN_H
#define KM_GRAM_DESIGN_H

#include "gram/basis.h"
#include "points/spool.h"

typedef struct {
    km_context *ctx;
    const km_basis *basis;
    const km_ranks *ranks;
    const km_spool *spool; /* NULL, or where the points are; then the next three are not used */
    const km_targets *targets;
    km_basis_values values;
    double *stored;  /* NULL, or b(x) for every point */
    double rounding; /* how far an entry of b(x) may be off in single precision; infinite if that is not on offer */
} km_design;

/* `points` are all the points, or with a spool any sample of them. `design` must then not move. */
km_status km_design_create(km_context *ctx, km_arena *arena, const km_basis *basis, const km_points *points,
                           const km_targets *targets, const km_spool *spool, size_t budget, km_design *design);

/* Some of Phi's rows. With a spool the list may be NULL, for all. */
typedef struct {
    const km_design *design;
    const uint32_t *rows;
    size_t count;
} km_design_rows;

typedef struct {
    size_t count;
    const uint32_t *places; /* in the list of rows */
    const km_targets *targets;
    const uint32_t *rows; /* among those targets */
} km_batch;

/* Rewrites the values that a batch's rows have. It is called from several threads at once. */
typedef void km_row_rule(const void *argument, km_batch batch, double *values);

/* out = Phi' rule(Phi in), with `width` columns, at one computation of each entry. `out` may be `in`. */
typedef struct {
    size_t width;
    const double *in;  /* NULL for zeros */
    km_row_rule *rule; /* NULL to leave the values as they are */
    const void *argument;
    double *out; /* NULL if the rule's own effects are all that is wanted; those cover this rank's rows only */
    km_precision precision;
} km_sweep;

km_status km_design_sweep(km_design_rows on, km_sweep sweep);
/* out = Phi in, with `width` values for each row. */
km_status km_design_multiply(km_design_rows on, const double *in, size_t width, double *out);
/* out = Phi' in. Rows whose values are all 0 cost nothing. */
km_status km_design_gather(km_design_rows on, const double *in, size_t width, double *out);
/* Adds this rank's part of Phi' W Phi to an upper triangle. The rule sets each row's weight, and only those count that
 * have the sign, 1 or -1. */
km_status km_design_syrk(km_design_rows on, km_row_rule *rule, const void *argument, double sign, double *upper);

#endif
