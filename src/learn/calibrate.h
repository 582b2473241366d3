/* Probabilities for SVMs, in the forms that km_expansion's calibration holds. */
#ifndef KM_LEARN_CALIBRATE_H
#define KM_LEARN_CALIBRATE_H

#include "learn/svm.h"

/* These two run fits of their own, so they come before the problem is solved. */
km_status km_calibrate_pair(km_svm *svm, size_t pair, double sigmoid[2], bool *calibrated);
km_status km_calibrate_errors(km_svm *svm, km_arena *arena, km_fitted *fitted);
/* This one comes after. */
km_status km_calibrate_density(const km_svm *svm, km_arena *arena, km_fitted *fitted);

#endif
