/* Tallies predictions against targets as they come, in constant memory unless it ranks. */
#ifndef KM_VALIDATE_SCORE_H
#define KM_VALIDATE_SCORE_H

#include "columns/levels.h"
#include "model/decoder.h"
#include "points/targets.h"

/* Running means and sums of products of deviations from them (Welford's method). */
typedef struct {
    double count, absolute, squared; /* of the errors */
    double target_mean, predicted_mean, target_squares, predicted_squares, products;
} km_moments;

typedef struct {
    double output;
    bool second; /* the row is of the second of the two classes */
} km_ranked;

/* One class's rows: those that have it, those that are given it, and those that are both. */
typedef struct {
    double actual, predicted, correct;
} km_class_tally;

typedef struct {
    km_arena *arena;
    size_t classes, columns;
    bool multilabel;   /* the columns are labels, each with a tally; a row is correct if they all are */
    uint32_t positive; /* the class that F1 and average precision are of, or KM_NONE; it starts as the second of two */
    size_t scored, correct; /* rows */
    size_t *confusion;      /* a row for each true class, a column for each predicted one */
    km_class_tally *tallies;
    km_moments *moments; /* for each column of values */
    size_t ranked_count;
    km_ranked *ranked;
    size_t log_loss_count;
    double log_loss_sum;
} km_score;

static inline size_t km_tally_count(const km_score *score)
{
    return score->multilabel ? score->columns : score->classes;
}

/* These mark the arena if memory runs out. With `classes` 0, it scores `columns` values. */
km_score km_score_start(km_arena *arena, size_t classes, size_t columns);
/* `actual` is KM_NONE for a class that was never seen, which is always an error. */
void km_score_class(km_score *score, uint32_t actual, uint32_t predicted);
void km_score_values(km_score *score, const double *actual, const double *predicted);
/* Keeps a two-class output, for the metrics that rank. */
void km_score_rank(km_score *score, bool second, double output);
#define KM_LEAST_PROBABILITY 1e-15
/* Takes the probability that a row's actual class was given, for the log loss. */
void km_score_probability(km_score *score, double probability);

/* Those that --metric takes come first, in its order. */
typedef enum {
    KM_NO_CRITERION,
    KM_ACCURACY,
    KM_BALANCED_ACCURACY,
    KM_F1,
    KM_MACRO_F1,
    KM_MCC,
    KM_AUC,
    KM_AVERAGE_PRECISION,
    KM_LOG_LOSS,
    KM_RMSE,
    KM_MAE,
    KM_R2,
    KM_HAMMING_LOSS,
    KM_MSE,
    KM_SQUARED_CORRELATION,
    KM_CRITERIA
} km_criterion;

typedef struct {
    const char *name, *key; /* as --metric spells it, and as reports do */
    bool of_classes, is_loss;
    bool ranks;       /* it needs the outputs, and two classes */
    bool of_positive; /* it depends on which class is the positive one */
    bool of_labels;   /* it scores rows that have several labels */
} km_criterion_traits;

extern const km_criterion_traits km_criteria[KM_CRITERIA];

/* Whether it follows from the predicted classes alone. */
static inline bool km_counts_classes(km_criterion criterion)
{
    return criterion >= KM_ACCURACY && criterion <= KM_MCC;
}

/* Higher is better, and NaN is worst. */
double km_merit(km_criterion criterion, double value);
/* An error unless the criterion can score this many classes, where 0 stands for values. */
km_status km_check_criterion(km_context *ctx, km_criterion criterion, size_t classes);

/* NaN where it is not defined. Several columns are averaged. */
double km_score_metric(const km_score *score, km_criterion criterion);

/* Each is 0 where its denominator is. */
typedef struct {
    double precision, recall, f1;
} km_class_score;

km_class_score km_score_of_class(km_class_tally tally);

/* label_score.c. The first marks the arena if memory runs out. */
km_score km_label_score_start(km_arena *arena, size_t labels);
/* `present` is above 0 for each label that the point is given. */
void km_score_labels(km_score *score, const km_targets *targets, size_t point, const double *present);
/* The same from a decoder's outputs, with the log loss if it has probabilities. */
void km_score_label_outputs(km_score *score, const km_targets *targets, size_t point, const km_decoder *decoder,
                            const double *outputs);
/* The geometric mean, over the labels, of the right answer's probability. */
double km_label_likelihood(const km_targets *targets, size_t point, const double *probabilities);
/* Of all the labels together, which gives the micro-averages. */
km_class_tally km_pooled_tally(const km_score *score);
double km_label_metric(const km_score *score, km_criterion criterion);
km_status km_check_label_criterion(km_context *ctx, km_criterion criterion);

/* Finds the class that --positive names. */
km_status km_find_positive(km_context *ctx, const km_levels *classes, const char *label, uint32_t *positive);

/* baseline.c: how a score stands beside always giving the commonest class, or the mean. */
/* Among the actual classes; the first of equals. */
uint32_t km_commonest_class(const km_score *score);
/* The accuracy or the RMSE of that; for labels, the Hamming loss of giving those that most rows have. */
double km_plain_baseline(const km_score *score);
/* The share of the baseline's errors, or of its squared error, that the predictions avoid. */
double km_skill(const km_score *score);
/* Whether held-out predictions beat the mean, or beat chance by more than luck would explain. */
bool km_shows_skill(const km_score *score);

#endif
