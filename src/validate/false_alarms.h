/* The boundary of a model of inliers, from the held-out outputs of normal rows. A fresh normal row is as likely to have
 * any rank among those, so the share at or below its own output is a conformal p-value. */
#ifndef KM_VALIDATE_FALSE_ALARMS_H
#define KM_VALIDATE_FALSE_ALARMS_H

#include "validate/held_out.h"

/* Puts the boundary where the p-value passes `rate`, and decides the rows again. */
km_status km_choose_alarm_boundary(km_held_out *held_out, double rate);
/* Lists the outputs of the rows that have weight and are no known outliers, and counts them. There is room for all. */
size_t km_list_normal_outputs(const km_held_out *held_out, double *outputs);

#endif
