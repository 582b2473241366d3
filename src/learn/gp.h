/* A Gaussian process beyond its mean. */
#ifndef KM_LEARN_GP_H
#define KM_LEARN_GP_H

#include "gram/family.h"
#include "learn/ridge.h"

/* Factors K + noise for the stored points of a gp machine. `gram` joins them with themselves. */
km_status km_gp_factor(km_arena *arena, const km_machine *machine, const km_gram *gram, km_factor *factor);
/* The posterior deviation of the function at the first `count` right points: sqrt(K(z,z) - |U'^-1 k|^2). */
km_status km_gp_deviations(const km_machine *machine, const km_factor *factor, const km_gram *gram, size_t count,
                           double *deviations);

/* The log marginal likelihood at the family's values and this noise. Unless it is NULL, `gradient` gets the derivatives
 * by the logarithm of each knob, and last of the noise. The task's operator is not used. */
km_status km_gp_evidence(const km_task *task, const km_family *family, double noise, double *value, double *gradient);
/* Maximises that over the family's knobs and *noise, from their values and from seeded others, and leaves the best.
 * A noise that the settings give is held. */
km_status km_gp_tune(const km_task *task, const km_family *family, double *noise);

#endif
