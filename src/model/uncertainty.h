/* What a model knows of its own errors. It gives quantiles and sets of classes by split conformal prediction, with each
 * error divided by the spread that its row was expected to have (Lei, G'Sell, Rinaldo, Tibshirani and Wasserman 2018).
 * That holds for rows like the training rows. Any other row gets a further, normal error. */
#ifndef KM_MODEL_UNCERTAINTY_H
#define KM_MODEL_UNCERTAINTY_H

#include "columns/schema.h"
#include "model/decoder.h"
#include "points/points.h"

/* Evenly ranked ones of the held-out rows' errors. For classes they are km_surprise of the right one. For inliers
 * they are minus the outputs of all the held-out normal rows. */
typedef struct {
    size_t count;   /* 0 if there are none */
    double *values; /* `count` rising ones for each target */
} km_residuals;

enum { KM_OF_THE_POINT, KM_OF_THE_PREDICTION, KM_SPREAD_MAPS };
#define KM_SPREAD_KERNEL "exp(-dist^2) + exp(-2*dist)/4"

/* A small kernel machine, which predicts the root of an error's size from the two maps, side by side. */
typedef struct {
    double power; /* of the scale on which errors are measured */
    bool never_negative;
    km_embedding maps[KM_SPREAD_MAPS];
    km_matrix centres; /* with none, every row's spread is 1 */
    double *coefs;
    double bias, least;
} km_spread;

typedef enum { KM_BELOW, KM_ABOVE, KM_ENDS } km_end;

/* The training range of the features that are plain numbers. */
typedef struct {
    size_t count;
    uint32_t *features; /* rising */
    double (*ends)[KM_ENDS];
} km_extent;

/* At a distance d beyond a range, a target may have drifted by a variance of walk d + (turn d)^2. */
typedef struct {
    double walk, turn;
} km_drift;

typedef struct {
    km_residuals residuals;
    km_residuals later; /* those of the latest rows, for a row past the end of the date */
    size_t date;        /* among the extent's features */
    bool by_margin;     /* as in km_surprise */
    km_spread *spreads; /* NULL, or one for each target */
    km_extent extent;
    /* These are NULL together, and on the scale of `power`. */
    double power;
    km_drift *drifts;  /* by feature of the extent, end and target */
    double *novelties; /* the variance that a cell adds, by column, km_novelty and target */
} km_uncertainty;

/* How far one target of one row may be off. */
typedef struct {
    double spread;
    double variance; /* that it has for lying outside the training data */
    bool later;
} km_doubt;

/* The machine's input for each point, whose prediction is predictions[j * stride]. */
km_status km_spread_inputs(km_context *ctx, km_arena *arena, const km_spread *spread, const km_points *points,
                           const double *predictions, size_t stride, km_points *inputs);
/* One for each point and each of its `width` outputs. */
km_status km_find_doubts(km_context *ctx, const km_uncertainty *known, const km_points *points, const double *outputs,
                         size_t width, km_doubt *doubts);
/* How far a value lies beyond one end of the extent's feature k; 0 if it does not. */
double km_distance_beyond(const km_extent *extent, size_t k, km_end end, double value);

/* The z with P(Z <= z) = level. */
double km_normal_quantile(double level);
/* Whether there are residuals enough for a quantile at that level. */
bool km_reaches_level(const km_residuals *residuals, double level);
/* It rises with the level, which must be reached. */
double km_conformal_quantile(const km_uncertainty *known, size_t target, double prediction, km_doubt doubt,
                             double level);

/* 1 less the class's probability, or where the held-out rows had none, minus its km_margin. */
double km_surprise(const km_uncertainty *known, const km_decoder *decoder, const double *outputs,
                   const double *probabilities, uint32_t c);
/* The right class is no more of a surprise than this, with that probability. */
double km_conformal_surprise(const km_uncertainty *known, km_doubt doubt, double level);

/* Of a model of inliers: (1 + the held-out normal rows with no larger an output) / (1 + all of them). */
double km_conformal_p_value(const km_uncertainty *known, double output);

/* These mark the arena if memory runs out. The first keeps up to 999 of `count` errors for each target, which it sorts.
 * The second takes those for sizes, and gives them both signs. */
km_residuals km_keep_residuals(km_arena *arena, double *errors, size_t count, size_t targets);
km_residuals km_mirror_residuals(km_arena *arena, km_residuals sizes, size_t targets);

/* Whether one from a file is as described above, for points of so many features. */
bool km_uncertainty_is_sound(const km_uncertainty *known, size_t targets, size_t features, size_t columns);

#endif
