/* Partial dependence (Friedman 2001): the mean prediction for some points, with one column set alike in all. */
#ifndef KM_EXPLAIN_EFFECT_H
#define KM_EXPLAIN_EFFECT_H

#include "model/evaluator.h"

/* What is averaged: the values; else the probabilities; else the one decision of two classes; else 1 for the predicted
 * class and 0 for the others. */
typedef enum { KM_MEAN_VALUE, KM_MEAN_PROBABILITY, KM_MEAN_DECISION, KM_MEAN_SHARE } km_quantity;

km_quantity km_effect_quantity(const km_decoder *decoder);
/* How many numbers that is for each point. */
size_t km_effect_width(const km_decoder *decoder);
/* Fills a row of that many means for each donor, from which the points take the column. */
km_status km_mean_predictions(const km_evaluator *evaluator, const km_points *points, const km_points *donors,
                              uint32_t column, double *means);

#endif
