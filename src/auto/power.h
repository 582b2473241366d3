/* A skewed target may be easier to fit by its root or its logarithm, where effects add up and the noise is even. */
#ifndef KM_AUTO_POWER_H
#define KM_AUTO_POWER_H

#include "auto/knots.h"
#include "search/search.h"

/* Moves a search that has no trials yet to the scale on which the members on features best predict the held-out targets
 * themselves. The knots are as km_add_networks takes them. */
km_status km_choose_power(km_search *search, const km_knots *knots);

#endif
