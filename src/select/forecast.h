#ifndef KM_SELECT_FORECAST_H
#define KM_SELECT_FORECAST_H

#include "learn/method.h"

/* If an exact fit is likely to be long, a note says how long, and what would be quicker. */
km_status km_announce_long_fit(const km_method *method, const km_task *task);

#endif
