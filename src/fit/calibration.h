/* Turns a classifier's held-out outputs into probabilities. */
#ifndef KM_FIT_CALIBRATION_H
#define KM_FIT_CALIBRATION_H

#include "model/decoder.h"
#include "points/points.h"
#include "points/targets.h"

/* Outputs for rows that their fit had not seen. */
typedef struct {
    const km_targets *targets;
    km_selection rows;
    const double *outputs; /* the decoder's, for each of the rows */
} km_held_outputs;

/* Gives a decoder of classes or labels the link and its affine map, which then make its outputs. With `keep_outputs`,
 * as for several pairs, it gets sigmoids instead. *loss is the mean log loss that is left. */
km_status km_calibrate(km_context *ctx, km_arena *arena, km_held_outputs held, km_link link, bool keep_outputs,
                       km_decoder *decoder, double *loss);

/* Gives a decoder of one value the link, and the factor that then leaves its predictions without bias. */
km_status km_calibrate_values(km_context *ctx, km_arena *arena, km_held_outputs held, km_link link,
                              km_decoder *decoder);

/* libsvm's mode, for one output and the two classes of `held`, the second of which is `second`. The slope is 0 if the
 * outputs do not rise with that class. */
km_status km_fit_sigmoid(km_context *ctx, km_held_outputs held, uint32_t second, double sigmoid[2]);

#endif
