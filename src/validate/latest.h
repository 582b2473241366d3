/* Shuffled folds flatter a table whose rows come in time. So a table with dates is also scored on its latest rows. */
#ifndef KM_VALIDATE_LATEST_H
#define KM_VALIDATE_LATEST_H

#include "columns/examples.h"

/* And not only times of day. */
bool km_holds_dates(const km_column *column);
/* Of several columns of dates, the one that ends last, as an order's does and a birthday's does not. NULL if there is
 * none. */
const km_column *km_find_date(const km_examples *examples);
/* About a fifth of the rows go to `latest`. It gets no points if either side would have too few, or lack a class. */
km_status km_split_by_date(km_context *ctx, km_arena *arena, const km_examples *all, const km_column *date,
                           km_examples *earlier, km_examples *latest);

#endif
