/* km_predictor's insides, which predictor.c and the files named after it share. */
#ifndef KM_COMMANDS_PREDICTOR_H
#define KM_COMMANDS_PREDICTOR_H

#include "model/evaluator.h"
#include "options/options.h"
#include "table/encode.h"
#include "train/describe.h"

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
    const km_options *options;
    km_evaluator evaluator;
    km_heading heading; /* a copy of what the columns were matched to: their count, kind and names */
    km_encoder encoder;
    km_column_list kept;
    /* A row's numbers: its values and then any deviation, or its decisions and then its probabilities. */
    size_t decisions, probabilities, width;
    bool by_class, ranks;

    km_arena piece; /* the last call's results */
    size_t rows;
    bool *good;
    uint32_t *classes;
    double *numbers, *first_outputs; /* the latter for the AUC */

    size_t total;
    km_score score;
    km_anomaly blanked, unseen_labels, unreadable_targets, new_indices;
};

/* A one-class model's outliers are class 0, and its inliers class 1. */
static inline const char *km_class_name(const km_model *model, size_t c)
{
    return model->expansion.classes ? model->schema.classes.names[c] : c ? "1" : "-1";
}

/* An error unless the data has the columns that the predictor was made for. */
km_status km_predictor_check(const km_predictor *predictor, const km_data *data);
/* Adds the last results to the score. */
km_status km_predictor_score(km_predictor *predictor, const km_data *data);

#endif
