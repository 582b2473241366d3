/* Where a classifier's boundaries are put. */
#ifndef KM_VALIDATE_THRESHOLD_H
#define KM_VALIDATE_THRESHOLD_H

#include "fit/calibration.h"
#include "validate/held_out.h"

/* If the scoring's threshold is a metric's, moves the boundary to where that is best, and decides the rows again. */
km_status km_choose_boundary(km_held_out *held_out);
/* Decides each tenth of the rows by the boundary that is best for the others, which does not flatter them. */
km_status km_nest_boundary(const km_held_out *held_out);

/* Gives a decoder that was calibrated on `held` the offsets that Bayes's rule asks for: to serve the criterion, and
 * the `class_factors`, which are NULL or what a mistake in each class or label costs. */
km_status km_offset_for(km_context *ctx, km_arena *arena, km_held_outputs held, km_criterion criterion,
                        const double *class_factors, km_decoder *decoder);

#endif
