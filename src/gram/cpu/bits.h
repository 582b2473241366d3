/* Points whose features are all 0 or 1, such as fingerprints. Their dot product counts the bits that they share. */
#ifndef KM_GRAM_CPU_BITS_H
#define KM_GRAM_CPU_BITS_H

#include "gram/cpu/space.h"

/* Gives the vectors their `bits` if they can have them, and the measure is quicker so. `left` may be `vectors`. */
km_status km_prepare_bits(km_context *ctx, km_arena *arena, const km_space *space, const km_vectors *left,
                          km_vectors *vectors);
/* Transposes the listed points into panels of `width`, each with a row for each word. NULL if there is no memory. */
uint64_t *km_bit_panels(km_arena *arena, km_bits points, const uint32_t *ids, size_t count, size_t width);

#endif
