/* Chooses parameters by cross-validation: every point of a grid, or hill climbing on ever larger samples of the
 * rows. */
#ifndef KM_SELECT_SEARCH_H
#define KM_SELECT_SEARCH_H

#include "select/validate.h"

enum { KM_MAX_AXES = 16, KM_MAX_GRID = 100000, KM_FARTHEST_STEP = 16 };

#define KM_LEAVE_ONE_OUT (KM_UNSET - 1)

/* What cross-validation and a search can be told. kfit(1) describes each under the option of that name. */
typedef struct {
    bool tune, automatic;
    const char *grid;
    size_t folds, libsvm_folds; /* or KM_UNSET; the first may be KM_LEAVE_ONE_OUT */
    km_criterion metric;
    const char *positive, *threshold;
    double holdout, max_time;
} km_search_parameters;

typedef struct {
    km_candidate candidate;
    double values[KM_MAX_AXES];
    int place[KM_MAX_AXES]; /* k, for each axis */
    const uint32_t *sample; /* the rows that it was tried on */
    size_t rows, scored_folds;
    double score;       /* over those folds; NaN if a fit was impossible */
    double loss, skill; /* for a climb: km_candidate_loss, rounded, and km_skill */
} km_search_point;

typedef struct {
    km_cv_run cv;
    km_arena *arena;
    size_t axis_count;
    km_axis axes[KM_MAX_AXES];
    size_t count, completed;
    km_search_point **tried;
    km_search_point *best; /* of those that did every fold on the largest sample; NULL if none did */
} km_search_state;

/* The CV run, the arena and the axes must be set. A search that is stopped keeps what it has. */
km_status km_search_grid(km_search_state *search);
km_status km_search_climb(km_search_state *search);
/* Puts values into parameters and hyperparameters. */
void km_apply_values(const km_search_state *search, const double *values, km_fit_parameters *parameters,
                     double *hyperparameters);

#endif
