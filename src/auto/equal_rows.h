/* Where the training rows have copies, a new row may be one too. */
#ifndef KM_AUTO_EQUAL_ROWS_H
#define KM_AUTO_EQUAL_ROWS_H

#include "search/search.h"

/* If copies are common, gives a finished committee a member that moves a row which equals a training row to that row's
 * target, and leaves any other as it was. */
km_status km_remember_equal_rows(const km_problem *problem, const km_choice *choice, km_model *model);

#endif
