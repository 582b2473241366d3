/* Arrays whose entries are float or double, as a precision says. */
#ifndef KM_BASE_REAL_H
#define KM_BASE_REAL_H

#include <stddef.h>

typedef enum { KM_DOUBLE, KM_SINGLE, KM_PRECISIONS } km_precision;

static inline size_t km_real_size(km_precision precision)
{
    return precision == KM_SINGLE ? sizeof(float) : sizeof(double);
}

static inline double km_load_real(km_precision precision, const void *values, size_t at)
{
    return precision == KM_SINGLE ? (double)((const float *)values)[at] : ((const double *)values)[at];
}

static inline void km_store_real(km_precision precision, void *values, size_t at, double value)
{
    if (precision == KM_SINGLE)
        ((float *)values)[at] = (float)value;
    else
        ((double *)values)[at] = value;
}

#endif
