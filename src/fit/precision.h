#ifndef KM_FIT_PRECISION_H
#define KM_FIT_PRECISION_H

#include "model/model.h"

/* Marks each member as rough, and rounds its points, if on a sample of these points that changes the sums by a very
 * small part of their usual `error`. */
km_status km_choose_precisions(km_context *ctx, const km_points *points, double error, km_model *model);

#endif
