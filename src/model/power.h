/* The scales of a value: as it is, its root, and at the power 0 its logarithm. A negative value has a negative root. */
#ifndef KM_MODEL_POWER_H
#define KM_MODEL_POWER_H

#include <math.h>

static inline double km_to_power(double power, double value)
{
    return power == 1 ? value : power == 0 ? log(value) : copysign(sqrt(fabs(value)), value);
}

static inline double km_from_power(double power, double scaled)
{
    return power == 1 ? scaled : power == 0 ? exp(scaled) : scaled * fabs(scaled);
}

#endif
