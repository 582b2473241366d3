/* km_predictor's insides, which predictor.c and the files beside it share. */
#ifndef KM_API_PREDICTOR_PREDICTOR_H
#define KM_API_PREDICTOR_PREDICTOR_H

#include "explain/contributions.h"
#include "model/terms.h"
#include "options/options.h"
#include "report/describe.h"
#include "table/encode/encode.h"

#include <kernmach/model.h>

/* Rows of one kind, and what to say of the first. */
typedef struct {
    size_t count;
    char first[KM_MESSAGE_SIZE];
} km_anomaly;

struct km_predictor {
    km_context *ctx;
    km_arena arena;
    const km_model *model;
    km_model view; /* what `model` points to, where an option changes how the caller's model is applied */
    const km_options *options;
    km_evaluator evaluator;
    km_heading heading; /* a copy of what the columns were matched to: their count, kind and names */
    km_encoder encoder;
    km_column_list kept;
    /* A row's numbers: its values and then any deviations, bounds, quantiles and draws; or its decisions, its
     * probabilities, and for each class whether it is a member of the row's set. */
    size_t decisions, probabilities, deviations, bounds, quantiles, draws, members, width;
    bool p_value; /* of a model of inliers, in place of the probabilities */
    bool by_class, ranks, scores_probabilities;
    km_criterion metric; /* of the option, if it is given */
    size_t level_count;
    double *levels;     /* of the bounds, and then of the quantiles */
    size_t *far_values; /* so far, for each feature of the model's extent */
    km_random random;
    km_explainer explainer; /* with the option "explain" */
    km_model_terms terms;   /* with the option "terms", whose numbers follow the others */
    size_t term_width;
    const char **term_names;

    km_arena piece; /* the last call's results */
    size_t rows;
    bool *good;
    uint32_t *classes;
    double *numbers, *first_outputs, *all_probabilities; /* the last two for the score */
    double *term_numbers;
    bool *remote;
    const km_explanation **explanations; /* NULL, or for each good row one for each of the explainer's targets */

    km_score score;
    size_t total;   /* from here to the end, all counts the rows so far, and km_predictor_restart makes it zero */
    bool labelled;  /* of several labels: some row has shown that the file holds them */
    size_t covered; /* targets within their intervals */
    km_anomaly remote_rows, blanked, unseen_labels, unreadable_targets, new_indices;
};

static inline const char *km_class_name(const km_model *model, size_t c)
{
    return km_label(&model->schema.classes, c);
}

/* An error unless the data has the columns that the predictor was made for. */
km_status km_predictor_check(const km_predictor *predictor, const km_data *data);
/* Adds the last results to the score. */
km_status km_predictor_score(km_predictor *predictor, const km_data *data);

/* uncertainty.c: deviations, intervals, quantiles, draws and sets. The first adds their columns to the width. */
km_status km_predictor_start_spread(km_predictor *predictor);
/* Fills in those columns for the selected rows, which are `points`, and were predicted as `found`. */
km_status km_predictor_spread(km_predictor *predictor, const km_data *data, km_selection selection,
                              const km_points *points, km_predictions found);
/* Why the row's known error cannot serve its interval, or NULL. */
const char *km_predictor_inspect_error(const km_predictor *predictor, const km_data *data, size_t row,
                                       char message[KM_MESSAGE_SIZE]);
void km_append_spread_names(km_buffer *line, const km_output *output, const km_predictor *predictor);
void km_append_set(km_buffer *line, const km_output *output, const km_predictor *predictor, size_t row);

static inline size_t km_spread_width(const km_predictor *predictor)
{
    return predictor->deviations + predictor->bounds + predictor->quantiles + predictor->draws + predictor->members;
}

static inline bool km_needs_deviations(const km_predictor *predictor)
{
    return predictor->deviations || (predictor->level_count && predictor->evaluator.posteriors);
}

/* terms.c. It starts after the deviations. */
km_status km_predictor_start_terms(km_predictor *predictor);
km_status km_predictor_place_terms(km_predictor *predictor, km_selection selection, const km_points *points);

/* ranges.c */
km_status km_count_far_values(km_predictor *predictor, const km_points *points);
void km_tell_of_far_values(const km_predictor *predictor);

/* labels.c, for a model of several labels. The first chooses the columns, and starts the score. */
km_status km_predictor_start_labels(km_predictor *predictor);
/* Fills in a row's numbers. */
void km_predictor_place_labels(const km_predictor *predictor, size_t row, const double *outputs);
void km_predictor_score_labels(km_predictor *predictor, const km_data *data, size_t row, const km_targets *targets);
void km_append_label_header(km_buffer *line, const km_output *output, const km_predictor *predictor);
/* Returns how many of the row's numbers it has written. */
size_t km_append_predicted_labels(km_buffer *line, const km_output *output, const km_predictor *predictor, size_t row);

/* explain.c */
/* An error, which names the `purpose`, unless the model is supervised and has columns. */
km_status km_require_explainable(const km_predictor *predictor, const char *purpose);
/* A column as explain/swap.h numbers them, by the name that the heading has for it, or its index. */
const char *km_explained_name(const km_predictor *predictor, uint32_t column, char spare[KM_NUMBER_SIZE]);
km_status km_predictor_start_explaining(km_predictor *predictor);
/* Explains the selected rows, which are `points`, and were predicted as `found`. */
km_status km_predictor_explain(km_predictor *predictor, km_selection selection, const km_points *points,
                               km_predictions found);

static inline bool km_lists_reasons(const km_predictor *predictor)
{
    return predictor->options->output.explain && predictor->options->output.top != KM_UNSET;
}

/* These continue a line. */
void km_append_explanation_names(km_buffer *line, const km_output *output, const km_predictor *predictor);
void km_append_explanation(km_buffer *line, const km_output *output, const km_predictor *predictor, const km_data *data,
                           size_t row);

/* sample.c */
/* Points `view` at the cells as the model reads them, and finds the rows that can be encoded. Any other is an error,
 * unless the option "on-error" lets it pass. */
km_status km_predictor_sound_rows(km_predictor *predictor, km_arena *arena, const km_data **view, km_selection *rows);
/* Cuts the selection to a seeded sample, with a note, if it has over `most` rows, or if they would take long at
 * `each` multiply-adds a row. */
void km_predictor_sample(const km_predictor *predictor, double each, size_t most, km_selection *rows);

#endif
