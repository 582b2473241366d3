/* Finds rows that are copies of others, as oversampling and careless joins make them. */
#ifndef KM_VALIDATE_COPIES_H
#define KM_VALIDATE_COPIES_H

#include "columns/examples.h"

/* Groups each row with its copies, unless the examples have groups or times of their own. Rows that are equal by
 * chance, as where the features take few values, are no copies. */
km_status km_group_copies(km_context *ctx, km_arena *arena, km_examples *examples);
/* Gives each group of copies the weight of one of its rows. */
km_status km_discount_copies(km_context *ctx, km_arena *arena, km_examples *examples);

#endif
