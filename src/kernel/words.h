/* What words(tfidf=1) learns from the training rows before it can count. */
#ifndef KM_KERNEL_WORDS_H
#define KM_KERNEL_WORDS_H

#include "kernel/expression.h"

/* Gives a bound kernel the document frequencies that its fields lack, from these points. If `fields` is not NULL they
 * are the layout's, and keep them; else the kernel gets fields of its own. */
km_status km_learn_frequencies(km_context *ctx, km_arena *arena, km_node *kernel, const km_points *points,
                               km_field *fields);
/* Whether a bound kernel has all that it needs of them. */
bool km_has_frequencies(const km_node *kernel);

#endif
