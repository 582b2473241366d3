/* Chooses parameters by cross-validation: every point of a grid, or a climb on ever larger samples of the rows. */
#ifndef KM_SELECT_SEARCH_H
#define KM_SELECT_SEARCH_H

#include "select/validate.h"

enum { KM_MAX_AXES = 16, KM_MAX_GRID = 100000 };

typedef struct {
    const char *name;
    size_t hyperparameter,
        offset;       /* the kernel's hyperparameter, or if that is KM_NONE the place of a double in km_settings */
    double roughness; /* 1 if larger values make a rougher model, -1 if a smoother one */
    /* For a grid. */
    size_t count;
    double *values;
    /* For a climb: values are centre step^k within the limits, and the first sweep has |k| <= sweep. */
    double centre, step, least, most;
    int sweep;
    bool whole;
} km_axis;

typedef struct {
    km_candidate candidate;
    double values[KM_MAX_AXES];
    int place[KM_MAX_AXES]; /* k, for each axis */
    const uint32_t *sample; /* the rows that it was tried on */
    size_t rows, scored_folds;
    double score; /* over those folds; NaN if a fit was impossible */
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
/* Puts values into settings and hyperparameters. */
void km_apply_values(const km_search_state *search, const double *values, km_settings *settings,
                     double *hyperparameters);

#endif
