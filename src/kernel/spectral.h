/* A kernel that depends on x - z alone is amplitude E cos(w.(x - z)), over some distribution of w (Bochner). */
#ifndef KM_KERNEL_SPECTRAL_H
#define KM_KERNEL_SPECTRAL_H

#include "base/random.h"
#include "kernel/expression.h"

/* K(x,x) for a bound rbf, laplacian or matern, and for their positive multiples, sums and products. Else NaN. */
double km_spectral_amplitude(const km_node *kernel);
/* Adds one draw of w to `frequency`, which has a place for every feature. */
void km_draw_frequency(const km_node *kernel, km_random *random, double *frequency);

#endif
