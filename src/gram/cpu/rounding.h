/* How far single precision can be trusted. */
#ifndef KM_GRAM_CPU_ROUNDING_H
#define KM_GRAM_CPU_ROUNDING_H

#include "gram/cpu/computed.h"

/* Whether every operation of the kernel has an error bound here. */
bool km_single_possible(const km_program *program);
/* Sets gram->errors, unless they are too large to be of use. Both sides must be prepared in single precision. */
km_status km_estimate_errors(km_arena *arena, km_computed *gram);

#endif
