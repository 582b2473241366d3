/* Chooses among features that are too many to learn from. */
#ifndef KM_AUTO_SCREEN_H
#define KM_AUTO_SCREEN_H

#include "columns/examples.h"

/* Lists, in rising order, the KM_MOST_LEARNED_FEATURES that are most correlated with the targets of `rows`. */
km_status km_screen_features(km_context *ctx, const km_examples *examples, km_selection rows, uint32_t *features);

#endif
