/* One candidate's predictions for rows that it was not fitted to, and their scores. */
#ifndef KM_VALIDATE_HELD_OUT_H
#define KM_VALIDATE_HELD_OUT_H

#include "model/decoder.h"
#include "points/points.h"
#include "validate/score.h"

/* Where two classes part: at a probability of the positive one if that is above 0, or where a metric is best. With
 * neither, the decoder's own rule stands. */
typedef struct {
    double probability;
    km_criterion metric;
} km_threshold;

/* How predictions are judged. */
typedef struct {
    km_context *ctx;
    const km_targets *targets;
    size_t classes; /* 0 for values or labels. A method with no target has two, the outliers and the inliers. */
    km_criterion metric;
    uint32_t positive; /* as in km_score */
    km_threshold threshold;
    bool details; /* decisions and probabilities are kept */
} km_scoring;

/* A row's numbers are its predicted values. For classes and labels they are these, where the likelihood is the
 * probability of the right answer, or NaN. Then come a 0 or 1 for each label, and any decisions and probabilities. */
enum { KM_HELD_CLASS, KM_HELD_OUTPUT, KM_HELD_MARGIN, KM_HELD_LIKELIHOOD, KM_HELD_LABELS };

typedef struct {
    const km_scoring *scoring;
    km_selection rows;
    size_t width;
    double *numbers; /* `width` for each of the rows */
    double boundary; /* the output at which km_choose_boundary has put it */
} km_held_out;

static inline bool km_scores_values(const km_scoring *scoring)
{
    return !scoring->classes && !scoring->targets->multilabel;
}

static inline size_t km_label_count(const km_scoring *scoring)
{
    return scoring->targets->multilabel ? scoring->targets->columns : 0;
}

/* Among the details. The probabilities are one for each class or label. */
static inline size_t km_decision_count(const km_scoring *scoring)
{
    return scoring->classes == 2 ? 1 : scoring->classes + km_label_count(scoring);
}

/* Only the first `count` of its rows. */
static inline km_held_out km_first_rows(km_held_out held_out, size_t count)
{
    held_out.rows.count = count;
    return held_out;
}

/* Marks the arena if memory runs out. */
km_held_out km_held_out_for(km_arena *arena, const km_scoring *scoring, km_selection rows);
/* Keeps what follows from the outputs of `count` of its rows, from the row `first` on. */
km_status km_record_outputs(const km_held_out *held_out, const km_decoder *decoder, size_t first, size_t count,
                            const double *outputs);

/* With `ranked`, it can give the metrics that rank, whatever the scoring's is. Marks the arena if memory runs out. */
km_score km_held_out_score(km_arena *arena, const km_held_out *held_out, bool ranked);
/* Of (1 - margin)^2, for margins from -1 to 1, and level beyond. 0 for values. */
double km_mean_margin_loss(const km_held_out *held_out);
/* The metric of always giving these rows' mean, or their commonest class and the classes' shares. */
km_status km_baseline_score(const km_held_out *held_out, const km_score *score, double *baseline);
/* Of the metric, from the choice of rows. `groups` is NULL, or for each point what it is drawn with. */
km_status km_standard_error(const km_held_out *held_out, const uint32_t *groups, double *error);

#endif
