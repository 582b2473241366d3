/* Prints numbers to the same text as printf, several times as fast. */
#ifndef KM_BASE_DECIMAL_H
#define KM_BASE_DECIMAL_H

#include "base/text.h"

/* As "%.*g" in the C locale, for 1 to 17 digits. Returns the length. */
size_t km_format_digits(double value, int digits, char out[KM_NUMBER_SIZE]);

#endif
