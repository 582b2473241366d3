/* Probabilities for SVMs, in the forms that km_scorer's calibration holds. */
#ifndef KM_METHODS_SVM_PROBABILITY_H
#define KM_METHODS_SVM_PROBABILITY_H

#include "methods/svm/svm.h"

/* These two run fits of their own, so they come before the problem is solved. */
km_status km_calibrate_pair(km_svm *svm, size_t pair, double sigmoid[2], bool *calibrated);
km_status km_calibrate_errors(km_svm *svm, km_arena *arena, km_fitted *fitted);
/* This one comes after. */
km_status km_calibrate_density(const km_svm *svm, km_arena *arena, km_fitted *fitted);

#endif
