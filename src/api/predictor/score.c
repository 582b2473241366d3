#include "api/predictor/predictor.h"

#include "model/formats/schema_json.h"
#include "table/read/formats/fasta.h"
#include "table/schema/notation.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void score_class(km_predictor *self, const km_data *data, size_t row, size_t column, const km_targets *targets)
{
    const uint32_t actual = km_actual_class(targets, row);
    if (km_levels_miss_cell(&self->model->schema.classes, data, row, column))
        return;
    if (actual == KM_NONE && km_fasta_label_is_id(data, row))
        return;
    if (actual == KM_NONE && !self->unseen_labels.count++)
        km_describe_cell(data, row, column, "is a label that was never seen in training", self->unseen_labels.first);
    km_score_class(&self->score, actual, self->classes[row]);
    if (self->members && actual != KM_NONE)
        self->covered += km_predicted_number(self, row, self->width - self->members + actual) > 0;
    if (self->ranks && actual != KM_NONE)
        km_score_rank(&self->score, actual, self->first_outputs[row]);
    if (self->scores_probabilities && actual != KM_NONE)
        km_score_probability(&self->score, self->all_probabilities[row * self->score.classes + actual]);
}

static void score_values(km_predictor *self, const km_data *data, size_t row, const km_targets *targets)
{
    const double *actual = targets->values + row * targets->columns;
    for (size_t t = 0; t < targets->columns; t++) {
        if (!isnan(actual[t]))
            continue;
        const uint32_t own = km_schema_find_role(&self->model->schema, KM_ROLE_TARGET, t),
                       column = self->encoder.sources[own];
        if (!km_data_missing(data, row, column) && !km_fasta_label_is_id(data, row) &&
            !self->unreadable_targets.count++)
            km_describe_misfit(data, row, column, &self->model->schema.columns[own].notation,
                               self->unreadable_targets.first);
        return;
    }
    const double *numbers = self->numbers + row * self->width, *bounds = numbers + targets->columns + self->deviations;
    km_score_values(&self->score, actual, numbers);
    for (size_t t = 0; t < self->bounds / 2; t++)
        self->covered += actual[t] >= bounds[2 * t] && actual[t] <= bounds[2 * t + 1];
}

km_status km_predictor_score(km_predictor *predictor, const km_data *data)
{
    KM_SCRATCH(scratch);
    km_predictor *self = predictor;
    const km_schema *schema = &self->model->schema;
    const km_selection all = {data->rows, km_iota(&scratch, data->rows)};
    km_targets targets;
    self->total += data->rows;
    KM_TRY(km_encode_targets(self->ctx, &scratch, &self->encoder, data, all, &targets));
    if (self->model->decoder.rule > KM_RULE_INLIER) /* components and clusters answer to no target */
        targets.columns = 0;
    const uint32_t column =
        targets.columns ? self->encoder.sources[km_schema_find_role(schema, KM_ROLE_TARGET, 0)] : KM_NONE;
    for (size_t row = 0; row < data->rows; row++) {
        if (!self->good[row])
            continue;
        if (targets.columns && self->score.classes)
            score_class(self, data, row, column, &targets);
        else if (targets.columns && schema->multilabel)
            km_predictor_score_labels(self, data, row, &targets);
        else if (targets.columns)
            score_values(self, data, row, &targets);
        if (self->remote[row] && !self->remote_rows.count++)
            snprintf(self->remote_rows.first, KM_MESSAGE_SIZE,
                     "%.400s:%zu: the row is so far from the training data that its prediction is only the bias",
                     data->heading.source, data->lines[row]);
        const km_row x = schema->sparse && !schema->drops_unscaled && self->evaluator.members->program.listed_features
                             ? km_matrix_row(&data->features, row)
                             : (km_row){0};
        if (x.count && km_row_index(x, x.count - 1) > schema->features && !self->new_indices.count++)
            snprintf(self->new_indices.first, KM_MESSAGE_SIZE,
                     "%.400s:%zu: index %u is past the training data's largest", data->heading.source, data->lines[row],
                     km_row_index(x, x.count - 1));
    }
    return km_arena_check(self->ctx, &self->arena);
}

static void warn_of(km_context *ctx, const km_anomaly *anomaly, const char *outcome)
{
    if (anomaly->count)
        km_warn(ctx, "%s; %zu such row%s %s", anomaly->first, anomaly->count, anomaly->count == 1 ? "" : "s", outcome);
}

km_status km_predictor_report(const km_predictor *predictor, km_report **report)
{
    enum { ROWS_PER_OUTLIER = 400 };
    KM_REPORT(built);
    const km_predictor *self = predictor;
    const km_model *model = self->model;
    /* A table's labels other than 1 and -1 say nothing of what is an outlier. */
    const bool foreign = model->decoder.rule == KM_RULE_INLIER && self->unseen_labels.count;
    /* Nor do the last words of FASTA's headers say anything, if none is a target that the model knows. */
    const bool described = km_labels_are_from_headers(&self->heading) && !model->schema.multilabel &&
                           self->unseen_labels.count == self->score.scored;
    km_encoder_warn(self->ctx, &self->encoder);
    if (described && self->unseen_labels.count + self->unreadable_targets.count && !foreign)
        km_note(self->ctx, "no header ends in a label like those of training, so there is no score");
    if (!foreign && !described)
        warn_of(self->ctx, &self->unseen_labels, "counted as wrong");
    if (!described)
        warn_of(self->ctx, &self->unreadable_targets, "went unscored");
    warn_of(self->ctx, &self->new_indices,
            "had features that formulas in x and z, and widths for each feature, cannot see");
    if (self->remote_rows.count) /* any large table has a few outliers, and those are only noted */
        km_tell(self->ctx, self->remote_rows.count * ROWS_PER_OUTLIER < self->total ? KM_NOTE : KM_WARNING,
                "%s; %zu such row%s in all; check their units, or use a wider kernel, or add linear for a trend",
                self->remote_rows.first, self->remote_rows.count, self->remote_rows.count == 1 ? "" : "s");
    else
        km_tell_of_far_values(self);
    km_tell_of_missed_classes(self->ctx, &model->schema, &self->score, self->metric,
                              km_has_probabilities(&model->decoder));
    if (self->blanked.count > 1)
        km_warn(self->ctx, "%zu rows in all were left blank", self->blanked.count);

    km_put(&built, "rows", km_json_count(self->total));
    km_put(&built, "classes",
           model->decoder.rule == KM_RULE_INLIER ? json_pack("[ss]", "-1", "1")
                                                 : km_levels_to_json(&model->schema.classes));
    const bool unscored = model->schema.multilabel ? !self->labelled : foreign && !model->schema.sparse;
    km_describe_score(&built, unscored || described ? &(km_score){0} : &self->score, &model->schema);
    if (self->metric && self->score.scored && !described && !(unscored && model->schema.multilabel)) {
        km_put(&built, "metric", json_string(km_criteria[self->metric].name));
        km_put(&built, "score", km_json_number(km_score_metric(&self->score, self->metric)));
    }
    const size_t intervals = (self->members ? 1 : self->bounds / 2) * self->score.scored;
    if (intervals)
        km_put(&built, "coverage", km_json_number((double)self->covered / (double)intervals));
    return km_report_hand_over(self->ctx, &built, report);
}
