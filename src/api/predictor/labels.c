/* The predictor's work for a model of several labels. A row's numbers are a 0 or 1 for each label, then any decisions,
 * and then any probabilities. */
#include "api/predictor/predictor.h"

#include "fit/per_label.h"
#include "model/decoder.h"
#include "table/schema/labels.h"

#include <string.h>

km_status km_predictor_start_labels(km_predictor *predictor)
{
    static const char *const meaningless[] = {"interval", "std", "samples", "positive"};
    km_predictor *self = predictor;
    const km_options *options = self->options;
    const km_decoder *decoder = &self->model->decoder;
    for (size_t k = 0; k < KM_COUNT(meaningless); k++)
        if (km_options_given(options, meaningless[k]))
            return km_fail(self->ctx, KM_EOPTION,
                           "--%s has no meaning for a model of several labels; see --probability", meaningless[k]);
    if (options->output.libsvm_probability)
        return km_fail(self->ctx, KM_EOPTION,
                       "-b 1 prints libsvm's format, which has no place for several labels; use --probability");
    self->metric = options->search.metric;
    KM_TRY(self->metric ? km_check_label_criterion(self->ctx, self->metric) : KM_OK);
    if ((options->fit.probability || self->metric == KM_LOG_LOSS) && !km_has_probabilities(decoder))
        return km_fail(self->ctx, KM_EOPTION,
                       "the model has no probabilities; fit logistic or knn, an SVM with --probability, or use --auto");
    self->scores_probabilities = (options->output.json || self->metric == KM_LOG_LOSS) && km_has_probabilities(decoder);
    self->width = decoder->outputs * (1U + (options->output.decision != KM_NO_DECISION) + options->fit.probability);
    self->score = km_label_score_start(&self->arena, decoder->outputs);
    return km_arena_check(self->ctx, &self->arena);
}

void km_predictor_place_labels(const km_predictor *predictor, size_t row, const double *outputs)
{
    const km_predictor *self = predictor;
    const km_decoder *decoder = &self->model->decoder;
    const size_t labels = decoder->outputs;
    double *numbers = self->numbers + row * self->width;
    if (self->scores_probabilities) /* those that are only scored must not choose the labels */
        km_decide_labels(decoder, outputs, numbers, self->all_probabilities + row * labels);
    km_decide_labels(decoder, outputs, numbers, self->options->fit.probability ? numbers + self->width - labels : NULL);
    if (self->options->output.decision)
        memcpy(numbers + labels, outputs, labels * sizeof *outputs);
}

void km_predictor_score_labels(km_predictor *predictor, const km_data *data, size_t row, const km_targets *targets)
{
    km_predictor *self = predictor;
    const km_schema *schema = &self->model->schema;
    char spare[KM_NUMBER_SIZE];
    for (size_t label = 0; label < targets->columns; label++) {
        if (!isnan(targets->values[row * targets->columns + label]))
            continue;
        const uint32_t column = self->encoder.sources[km_schema_find_role(schema, KM_ROLE_TARGET, label)];
        if (!km_data_missing(data, row, column) && !self->unreadable_targets.count++)
            km_describe_non_label(data, row, column, self->unreadable_targets.first);
        return;
    }
    if (targets->classes[row] == KM_NONE && !self->unseen_labels.count++)
        km_describe_cell(data, row, 0, "has a label that was never seen in training", self->unseen_labels.first);
    self->labelled |= !schema->sparse || *km_data_cell(data, row, 0, spare);
    km_score_labels(&self->score, targets, row, self->numbers + row * self->width);
    if (self->scores_probabilities)
        km_score_probability(&self->score,
                             km_label_likelihood(targets, row, self->all_probabilities + row * targets->columns));
}

void km_append_label_header(km_buffer *line, const km_output *output, const km_predictor *predictor)
{
    const km_schema *schema = &predictor->model->schema;
    km_append_labels_name(line, output, schema, "prediction");
    if (predictor->options->output.decision)
        km_append_label_names(line, output, schema, "decision");
    if (predictor->options->fit.probability)
        km_append_label_names(line, output, schema, "probability");
}

size_t km_append_predicted_labels(km_buffer *line, const km_output *output, const km_predictor *predictor, size_t row)
{
    const km_predictor *self = predictor;
    const km_schema *schema = &self->model->schema;
    km_append_labels(line, output, schema, self->numbers + row * self->width,
                     self->width == schema->targets && !self->kept.count && !self->explanations && !self->term_width);
    return schema->targets;
}
