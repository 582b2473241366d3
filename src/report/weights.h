/* A model's weights w = sum coef phi(x), where its kernel has explicit features phi. */
#ifndef KM_REPORT_WEIGHTS_H
#define KM_REPORT_WEIGHTS_H

#include "io/lines.h"
#include "model/model.h"
#include "options/parameters.h"

km_status km_write_weights(km_context *ctx, const km_model *model, const km_member *member,
                           const km_output_parameters *parameters, km_output *output);

#endif
