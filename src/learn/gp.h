/* A Gaussian process's marginal likelihood. */
#ifndef KM_LEARN_GP_H
#define KM_LEARN_GP_H

#include "gram/parametrised.h"
#include "learn/ridge.h"

/* The log marginal likelihood at the parametrised kernel's values and this noise. Unless it is NULL, `gradient` gets
 * the derivatives by the logarithm of each hyperparameter, and last of the noise. The task's operator is not used. */
km_status km_gp_evidence(const km_task *task, const km_parametrised_kernel *parametrised, double noise, double *value,
                         double *gradient);
/* Maximises that over the parametrised kernel's hyperparameters and *noise, from their values and from seeded random
 * starts, and leaves the best. A noise that the user gave stays fixed. */
km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);

#endif
