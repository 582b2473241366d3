/* Tallies predictions against targets as they come, in constant memory unless it ranks. */
#ifndef KM_SELECT_SCORE_H
#define KM_SELECT_SCORE_H

#include "base/arena.h"

/* Running means and sums of products of deviations from them (Welford's method). */
typedef struct {
    double count, absolute, squared; /* of the errors */
    double target_mean, predicted_mean, target_squares, predicted_squares, products;
} km_moments;

typedef struct {
    double output, positive;
} km_ranked;

typedef struct {
    km_arena *arena;
    size_t classes, columns;
    size_t scored, correct; /* rows */
    size_t *confusion;      /* a row for each true class, a column for each predicted one */
    km_moments *moments;    /* for each column of values */
    size_t ranked_count;
    km_ranked *ranked;
} km_score;

/* These mark the arena if memory runs out. With `classes` 0, it scores `columns` values. */
km_score km_score_start(km_arena *arena, size_t classes, size_t columns);
/* `actual` is KM_NONE for a class that was never seen, which is always an error. */
void km_score_class(km_score *score, uint32_t actual, uint32_t predicted);
void km_score_values(km_score *score, const double *actual, const double *predicted);
/* Keeps a two-class output, for the AUC. */
void km_score_rank(km_score *score, bool positive, double output);

/* Those that --metric takes come first, in its order. */
typedef enum {
    KM_NO_CRITERION,
    KM_ACCURACY,
    KM_BALANCED_ACCURACY,
    KM_F1,
    KM_AUC,
    KM_RMSE,
    KM_MAE,
    KM_R2,
    KM_MSE,
    KM_SQUARED_CORRELATION,
    KM_CRITERIA
} km_criterion;

typedef struct {
    const char *name, *key; /* as --metric spells it, and as reports do */
    bool of_classes, is_loss;
    bool ranks; /* it needs the outputs, and two classes */
} km_criterion_traits;

extern const km_criterion_traits km_criteria[KM_CRITERIA];

/* NaN where it is not defined. Several columns are averaged. */
double km_score_metric(const km_score *score, km_criterion criterion);
/* Among the actual classes; the first of equals. */
size_t km_commonest_class(const km_score *score);
/* Whether held-out predictions beat the mean, or beat chance by more than luck would explain. */
bool km_shows_skill(const km_score *score);

#endif
