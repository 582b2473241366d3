#include "api/predictor/predictor.h"

#include "io/lines.h"
#include "model/formats/label_order.h"

typedef struct {
    const km_predictor *self;
    const km_data *data;
    const km_output *output;
    uint32_t at_place[KM_MAX_CLASSES]; /* the classes in the order of libsvm's probabilities */
} printing;

static bool as_libsvm(const km_predictor *self)
{
    return self->options->output.libsvm_probability && self->probabilities;
}

static void order_classes(const km_model *model, uint32_t *at_place)
{
    const km_decoder listed = km_in_label_order(model).decoder;
    at_place[0] = 1; /* of a one-class model, the inliers come first */
    at_place[1] = 0;
    for (uint32_t c = 0; c < listed.classes; c++)
        at_place[listed.places[c]] = c;
}

static void append_libsvm_header(km_buffer *line, const km_model *model, const km_output *output)
{
    uint32_t at_place[KM_MAX_CLASSES];
    order_classes(model, at_place);
    km_append(line, model->decoder.classes ? "labels" : "label normal outlier");
    for (size_t place = 0; place < model->decoder.classes; place++) {
        km_append_bytes(line, " ", 1);
        km_append_field(line, output, model->schema.classes.names[at_place[place]]);
    }
}

km_status km_predictor_write_header(const km_predictor *predictor, const km_data *heading, km_output *output)
{
    KM_SCRATCH(scratch);
    const km_predictor *self = predictor;
    const km_model *model = self->model;
    km_buffer line = {.arena = &scratch};
    km_output_set_spreadsheet(output, self->options->output.spreadsheet);
    if (as_libsvm(self)) {
        append_libsvm_header(&line, model, output);
        return km_write_line(self->ctx, output, &line);
    }
    const bool components = model->decoder.rule == KM_RULE_COMPONENTS;
    if (!self->options->output.decision && !self->options->fit.probability && !self->options->output.keep &&
        !km_spread_width(self) && !self->term_width && !self->options->output.explain && !components)
        return KM_OK;
    if (model->schema.multilabel)
        km_append_label_header(&line, output, self);
    else if (km_gives_values(&model->decoder))
        km_append_output_names(&line, output, model, components ? "" : "prediction");
    else
        km_append_name(&line, output, "prediction", NULL, NULL);
    if (self->decisions && !self->by_class)
        km_append_output_names(&line, output, model, "decision");
    for (size_t c = 0; c < self->decisions && self->by_class; c++)
        km_append_name(&line, output, "decision", km_class_name(model, c), NULL);
    for (size_t c = 0; c < self->probabilities; c++)
        km_append_name(&line, output, "probability", km_class_name(model, c), NULL);
    if (self->p_value)
        km_append_name(&line, output, "p_value", NULL, NULL);
    km_append_spread_names(&line, output, self);
    for (size_t k = 0; k < self->term_width; k++)
        km_append_name(&line, output, self->term_names[k], NULL, NULL);
    if (self->options->output.explain)
        km_append_explanation_names(&line, output, self);
    KM_TRY(km_predictor_check(self, heading));
    km_buffer whole = {.arena = &scratch};
    km_append_cells(&whole, output, heading, KM_HEADER, self->kept);
    km_append_bytes(&whole, line.text, line.length);
    return km_write_line(self->ctx, output, &whole);
}

static void write_row(const void *argument, size_t row, km_buffer *line)
{
    const printing *job = argument;
    const km_predictor *self = job->self;
    const char *label = km_predicted_class(self, row);
    const bool libsvm = as_libsvm(self);
    if (self->good[row]) {
        km_append_cells(line, job->output, job->data, row, self->kept);
        if (label)
            km_append_field(line, job->output, label);
        const size_t repeated = label ? 0 : self->decisions; /* a value is its own decision */
        const size_t first = self->score.multilabel ? km_append_predicted_labels(line, job->output, self, row) : 0;
        for (size_t k = first; k < self->width - self->members + repeated; k++) {
            km_append_bytes(line, libsvm ? " " : ",", label || k);
            km_append_number(line,
                             km_predicted_number(self, row,
                                                 libsvm         ? job->at_place[k]
                                                 : k < repeated ? k
                                                                : k - repeated),
                             libsvm ? 6 : (int)self->options->output.digits);
        }
        if (self->members)
            km_append_set(line, job->output, self, row);
        for (size_t k = 0; k < self->term_width; k++) {
            km_append_bytes(line, ",", 1);
            km_append_number(line, km_predicted_number(self, row, self->width + k), (int)self->options->output.digits);
        }
        if (self->explanations)
            km_append_explanation(line, job->output, self, job->data, row);
    }
    km_append_bytes(line, "\n", 1);
}

km_status km_predictor_write(const km_predictor *predictor, const km_data *data, km_output *output)
{
    printing job = {predictor, data, .output = output};
    km_output_set_spreadsheet(output, predictor->options->output.spreadsheet);
    if ((predictor->kept.count || km_lists_reasons(predictor)) && predictor->rows) { /* nothing else reads the data */
        KM_TRY(km_predictor_check(predictor, data));
        if (data->rows < predictor->rows)
            return km_fail(predictor->ctx, KM_EDATA, "%s has %zu rows, but %zu were last predicted",
                           data->heading.source, data->rows, predictor->rows);
    }
    order_classes(predictor->model, job.at_place);
    return km_write_lines(predictor->ctx, output, predictor->rows, predictor->width + predictor->term_width, write_row,
                          &job);
}

static void write_class(const void *argument, size_t c, km_buffer *line)
{
    const printing *job = argument;
    const km_predictor *self = job->self;
    const km_class_score own = km_score_of_class(self->score.tallies[c]);
    const double numbers[] = {own.precision, own.recall, own.f1};
    km_append_field(line, job->output, km_tally_name(&self->model->schema, c));
    for (size_t k = 0; k < KM_COUNT(numbers); k++) {
        km_append_bytes(line, ",", 1);
        km_append_number(line, numbers[k],
                         km_options_given(self->options, "digits") ? (int)self->options->output.digits : 4);
    }
    km_append(line, ",%.0f\n", self->score.tallies[c].actual);
}

km_status km_predictor_write_classes(const km_predictor *predictor, km_output *output)
{
    KM_SCRATCH(scratch);
    km_buffer header = {.arena = &scratch};
    if (!(predictor->score.classes || predictor->labelled) || !predictor->score.scored)
        return km_fail(predictor->ctx, KM_EDATA, "--report needs a model of classes, and rows that have the target");
    km_output_set_spreadsheet(output, predictor->options->output.spreadsheet);
    km_append(&header, "%s,precision,recall,f1,support", predictor->labelled ? "label" : "class");
    KM_TRY(km_write_line(predictor->ctx, output, &header));
    return km_write_lines(predictor->ctx, output, km_tally_count(&predictor->score), 4, write_class,
                          &(printing){predictor, .output = output});
}
