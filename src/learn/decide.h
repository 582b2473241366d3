/* From one point's outputs to its class, and to probabilities. An inlier is class 1, and an outlier class 0. */
#ifndef KM_LEARN_DECIDE_H
#define KM_LEARN_DECIDE_H

#include "learn/expansion.h"

#include <math.h>

/* log(log(1 + exp(u))) */
static inline double km_log_softplus(double u)
{
    return u < -30 ? u : log(fmax(u, 0) + log1p(exp(-fabs(u))));
}

uint32_t km_decide(const km_expansion *expansion, const double *outputs);
/* Whether `winner` still wins if each output o is off by error * masses[o]. */
bool km_decision_is_safe(const km_expansion *expansion, const double *outputs, double error, const double *masses,
                         uint32_t winner);
/* A score for each class, of which the predicted class has the largest but for tied votes. */
void km_class_scores(const km_expansion *expansion, const double *outputs, double *scores);

/* (1 - margin)^2 for margins from -1 to 1, and level beyond: a smooth stand-in for whether the class is wrong. */
double km_margin_loss(const km_expansion *expansion, const double *outputs, uint32_t actual);
/* For two classes, the offset that puts the boundary at this output, or at this probability of the later class. */
double km_offset_at_output(const km_expansion *expansion, double output);
double km_offset_at_probability(const km_expansion *expansion, double probability);

static inline bool km_has_probabilities(const km_expansion *expansion)
{
    return expansion->calibration || expansion->link >= KM_LINK_LOGIT;
}

/* How many doubles km_probabilities needs to work in. */
size_t km_probability_work(const km_expansion *expansion);
/* Returns the most probable class; an inlier stays one, whatever its probability. */
uint32_t km_probabilities(const km_expansion *expansion, const double *outputs, double *work, double *probabilities);

#endif
