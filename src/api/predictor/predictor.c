#include "api/predictor/predictor.h"

#include "model/decoder.h"
#include "model/formats/label_order.h"
#include "model/formats/libsvm_ranges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static km_status choose_columns(km_predictor *self)
{
    const km_options *options = self->options;
    const km_decoder *decoder = &self->model->decoder;
    const size_t classes = km_predicted_classes(decoder);
    self->p_value = options->fit.probability && km_has_p_values(self->model);
    const bool probable = (options->fit.probability && !self->p_value) || options->output.libsvm_probability;
    if (options->fit.probability && !classes)
        return km_fail(self->ctx, KM_EOPTION, "--probability needs a model of classes, and this one predicts values");

    if (options->fit.probability && probable && decoder->rule == KM_RULE_INLIER && !km_has_probabilities(decoder))
        return km_fail(self->ctx, KM_EOPTION, "the model has no probabilities or p-values; fit it with --false-alarm");
    if (probable && !km_has_probabilities(decoder))
        return km_fail(self->ctx, KM_EOPTION,
                       "the model has no probabilities; fit logistic or knn, or an SVM with --probability or -b 1");
    if (options->output.libsvm_probability &&
        (options->output.decision || options->output.keep || options->fit.probability))
        return km_fail(self->ctx, KM_EOPTION,
                       "-b 1 prints libsvm's format; with --decision or --keep, use --probability instead");
    self->by_class = options->output.decision == KM_DECISION_BY_CLASS && classes && decoder->outputs > 1;
    self->decisions = !options->output.decision ? 0 : self->by_class ? classes : decoder->outputs;
    self->probabilities = probable ? classes : 0;
    self->width = classes ? self->decisions + self->probabilities + self->p_value : decoder->outputs;
    return KM_OK;
}

/* The outputs and the probabilities cost time, so they are scored only for a report that shows it. */
static km_status start_score(km_predictor *self)
{
    const km_options *options = self->options;
    const km_decoder *decoder = &self->model->decoder;
    const size_t classes = km_predicted_classes(decoder);
    self->metric = options->search.metric;
    KM_TRY(self->metric ? km_check_criterion(self->ctx, self->metric, classes) : KM_OK);
    if (self->metric == KM_LOG_LOSS && !km_has_probabilities(decoder))
        return km_fail(self->ctx, KM_EOPTION,
                       "--metric log-loss needs probabilities; fit logistic or knn, or an SVM with --probability");
    self->ranks = (options->output.json || km_criteria[self->metric].ranks) && classes == 2;
    self->scores_probabilities = (options->output.json || self->metric == KM_LOG_LOSS) && classes &&
                                 decoder->rule < KM_RULE_INLIER && km_has_probabilities(decoder);
    self->score = km_score_start(&self->arena, classes, decoder->outputs);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    if (self->model->schema.classes.count)
        self->score.positive = decoder->positive;
    if (!options->search.positive)
        return KM_OK;
    return km_find_positive(self->ctx, &self->model->schema.classes, options->search.positive, &self->score.positive);
}

static bool needs_outputs(const km_predictor *self)
{
    return self->width || self->options->output.interval > 0 || self->ranks || self->scores_probabilities ||
           self->options->output.explain;
}

/* Two of libsvm's conventions change how a model is applied. Its coupling of probabilities stops early, so the result
 * depends on the order of the classes, and the likeliest class is always the one given; and its models leave their
 * scaling to a range file. */
static km_status adapt_model(km_predictor *self)
{
    const km_ranges *ranges = self->options->read.ranges;
    const km_schema *schema = &self->model->schema;
    const bool reordered = self->options->output.libsvm_probability && self->model->decoder.calibration;
    if (!ranges && !reordered)
        return KM_OK;
    if (ranges && (!schema->sparse || schema->precomputed || schema->scale != KM_SCALE_NONE))
        return km_fail(self->ctx, KM_EOPTION,
                       "--scale-from is for a model of sparse rows that holds no scaling, and %s",
                       schema->scale != KM_SCALE_NONE ? "this one has its own"
                       : schema->precomputed          ? "this one takes kernel values"
                                                      : "this one is of a table");
    self->view = reordered ? km_in_label_order(self->model) : *self->model;
    self->view.decoder.keeps_boundary &= !reordered;
    self->model = &self->view;
    return ranges ? km_apply_ranges(self->ctx, &self->arena, ranges, &self->view.schema) : KM_OK;
}

static km_status start(km_predictor *self, const km_data *heading)
{
    km_context *ctx = self->ctx;
    KM_TRY(adapt_model(self));
    const km_model *model = self->model;
    if (model->schema.multilabel) {
        KM_TRY(km_predictor_start_labels(self));
    } else {
        KM_TRY(choose_columns(self));
        KM_TRY(start_score(self));
    }
    if (heading->heading.columns) { /* an empty file has none */
        KM_TRY(km_encoder_start(ctx, &self->arena, &model->schema, heading, &self->options->read, &self->encoder));
        KM_TRY(km_data_choose(ctx, &self->arena, heading, self->options->output.keep, &self->kept));
    }
    self->heading = (km_heading){.columns = heading->heading.columns,
                                 .names = km_alloc(&self->arena, heading->heading.columns, sizeof(char *)),
                                 .named = heading->heading.named,
                                 .sparse = heading->heading.sparse,
                                 .fasta = heading->heading.fasta,
                                 .labelled = heading->heading.labelled};
    for (size_t c = 0; self->heading.names && c < self->heading.columns; c++)
        self->heading.names[c] =
            km_clone_text(&self->arena, heading->heading.names[c], strlen(heading->heading.names[c]));
    self->far_values = km_alloc(&self->arena, model->uncertainty.extent.count, sizeof *self->far_values);
    KM_TRY(km_arena_check(ctx, &self->arena));
    KM_TRY(km_evaluator_start(ctx, &self->arena, model, needs_outputs(self) ? KM_DOUBLE : KM_SINGLE, &self->evaluator));
    KM_TRY(self->options->output.explain ? km_predictor_start_explaining(self) : KM_OK);
    KM_TRY(km_predictor_start_spread(self));
    return self->options->output.terms ? km_predictor_start_terms(self) : KM_OK;
}

km_status km_predictor_create(km_context *ctx, const km_model *model, const km_data *heading, const km_options *options,
                              km_predictor **predictor)
{
    km_predictor *self = calloc(1, sizeof *self);
    *predictor = NULL;
    if (!self)
        return km_out_of_memory(ctx);
    self->ctx = ctx;
    self->model = model;
    self->options = options;
    const km_status status = start(self, heading);
    if (status == KM_OK)
        *predictor = self;
    else
        km_predictor_free(self);
    return status;
}

void km_predictor_free(km_predictor *predictor)
{
    if (predictor) {
        km_arena_free(&predictor->arena);
        km_arena_free(&predictor->piece);
    }
    free(predictor);
}

/* Copies `width` numbers for each selected row into the results, from the column `first` on. */
static void place_numbers(const km_predictor *self, km_selection selection, const double *numbers, size_t first,
                          size_t width)
{
    for (size_t j = 0; j < selection.count && numbers; j++)
        memcpy(self->numbers + selection.rows[j] * self->width + first, numbers + j * width, width * sizeof *numbers);
}

static km_status evaluate(km_predictor *self, const km_data *data, km_selection selection)
{
    KM_SCRATCH(scratch);
    const km_decoder *decoder = &self->model->decoder;
    const size_t count = selection.count, outputs = decoder->outputs, classes = self->score.classes;
    const bool values = km_gives_values(decoder);
    const km_predictions found = {
        .classes = values ? NULL : km_alloc(&scratch, count, sizeof(uint32_t)),
        .outputs = needs_outputs(self) ? km_alloc_raw(&scratch, count, outputs * sizeof(double)) : NULL,
        .class_scores = self->by_class ? km_alloc_raw(&scratch, count, self->decisions * sizeof(double)) : NULL,
        .probabilities = self->probabilities || (self->scores_probabilities && classes) ||
                                 (self->members && !self->model->uncertainty.by_margin)
                             ? km_alloc_raw(&scratch, count, classes * sizeof(double))
                             : NULL,
        .standard_deviations = km_needs_deviations(self) ? km_alloc_raw(&scratch, count, sizeof(double)) : NULL,
        .output_deviations = km_needs_deviations(self) ? km_alloc_raw(&scratch, count, outputs * sizeof(double)) : NULL,
        .remote = km_alloc(&scratch, count, sizeof(bool)),
    };
    km_points points;
    KM_TRY((self->explanations ? km_encode : km_encode_or_borrow)(self->ctx, &scratch, &self->encoder, data, selection,
                                                                  &points));
    KM_TRY(km_evaluate(&self->evaluator, &points, found));
    /* Probabilities that are only scored must not choose the class. */
    for (size_t j = 0; j < count && found.probabilities && !self->probabilities; j++)
        found.classes[j] = km_decide(decoder, found.outputs + j * outputs);
    KM_TRY(self->explanations ? km_predictor_explain(self, selection, &points, found) : KM_OK);
    place_numbers(self, selection, self->by_class ? found.class_scores : found.outputs, 0,
                  values ? outputs : self->decisions);
    place_numbers(self, selection, found.probabilities, self->decisions, self->probabilities);
    for (size_t j = 0; j < count; j++) {
        const size_t row = selection.rows[j];
        self->remote[row] = found.remote[j];
        self->classes[row] = found.classes ? found.classes[j] : 0;
        self->first_outputs[row] = found.outputs ? found.outputs[j * outputs] : 0;
        if (self->p_value)
            self->numbers[row * self->width + self->decisions] =
                km_conformal_p_value(&self->model->uncertainty, self->first_outputs[row]);
        if (decoder->rule == KM_RULE_LABELS)
            km_predictor_place_labels(self, row, found.outputs + j * outputs);
        if (self->scores_probabilities && found.probabilities)
            memcpy(self->all_probabilities + row * classes, found.probabilities + j * classes,
                   classes * sizeof(double));
    }
    if (self->term_width)
        KM_TRY(km_predictor_place_terms(self, selection, &points));
    KM_TRY(km_count_far_values(self, &points));
    return km_predictor_spread(self, data, selection, &points, found);
}

/* The context holds the row's error. Ends the results there, unless bad rows may be left blank. */
static km_status reject(km_predictor *self, size_t row, km_status status)
{
    self->good[row] = false;
    if (self->options->output.on_error == KM_STOP_AT_ERROR) {
        self->rows = row;
        return status;
    }
    if (!self->blanked.count++)
        km_warn(self->ctx, "%s; the row is left blank", km_context_error(self->ctx));
    return KM_OK;
}

/* Halves a run in which the kernel fails, until the rows to blame stand alone. */
static km_status isolate(km_predictor *self, const km_data *data, km_selection selection)
{
    const km_status status = selection.count ? evaluate(self, data, selection) : KM_OK;
    const size_t half = selection.count / 2;
    if (status != KM_ENUMERIC)
        return status;
    if (!half)
        return reject(self, selection.rows[0], status);
    KM_TRY(isolate(self, data, (km_selection){half, selection.rows}));
    return isolate(self, data, (km_selection){selection.count - half, selection.rows + half});
}

km_status km_predict(km_predictor *predictor, const km_data *data)
{
    km_predictor *self = predictor;
    km_arena_free(&self->piece);
    self->rows = 0;
    if (!data->rows)
        return KM_OK;
    KM_TRY(km_predictor_check(self, data));
    KM_TRY(km_encoder_view(self->ctx, &self->piece, &self->encoder, &data));
    self->good = km_alloc(&self->piece, data->rows, sizeof *self->good);
    self->classes = km_alloc(&self->piece, data->rows, sizeof *self->classes);
    self->numbers = km_alloc(&self->piece, data->rows, self->width * sizeof *self->numbers);
    self->term_numbers = km_alloc(&self->piece, data->rows, self->term_width * sizeof *self->term_numbers);
    self->first_outputs = km_alloc(&self->piece, data->rows, sizeof *self->first_outputs);
    self->remote = km_alloc(&self->piece, data->rows, sizeof *self->remote);
    self->all_probabilities = km_alloc(&self->piece, self->scores_probabilities ? data->rows : 0,
                                       km_tally_count(&self->score) * sizeof(double));
    self->explanations =
        self->options->output.explain ? km_alloc(&self->piece, data->rows, sizeof(km_explanation *)) : NULL;
    km_selection sound = {0, km_alloc(&self->piece, data->rows, sizeof(uint32_t))};
    KM_TRY(km_arena_check(self->ctx, &self->piece));
    char message[KM_MESSAGE_SIZE];
    const char *fault = NULL;
    self->rows = data->rows;
    for (uint32_t row = 0; row < self->rows; row++) {
        fault = km_encoder_inspect(&self->encoder, data, row, message);
        if (!fault)
            fault = km_predictor_inspect_error(self, data, row, message);
        self->good[row] = !fault;
        if (!fault)
            sound.rows[sound.count++] = row;
        else if (reject(self, row, km_fail(self->ctx, KM_EDATA, "%s", fault)) == KM_OK)
            fault = NULL;
    }
    const km_status status = isolate(self, data, sound);
    if (status != KM_OK && status != KM_ENUMERIC)
        self->rows = 0;
    KM_TRY(status);
    return fault ? km_fail(self->ctx, KM_EDATA, "%s", fault) : km_predictor_score(self, data);
}

size_t km_predicted_rows(const km_predictor *predictor)
{
    return predictor->rows;
}

const char *km_predicted_class(const km_predictor *predictor, size_t row)
{
    const km_model *model = predictor->model;
    if (row >= predictor->rows || !predictor->good[row] || km_gives_values(&model->decoder))
        return NULL;
    return km_class_name(model, predictor->classes[row]);
}

size_t km_predicted_class_index(const km_predictor *predictor, size_t row)
{
    return km_predicted_class(predictor, row) ? predictor->classes[row] : SIZE_MAX;
}

double km_predicted_number(const km_predictor *predictor, size_t row, size_t column)
{
    if (row >= predictor->rows || !predictor->good[row] || column >= predictor->width + predictor->term_width)
        return NAN;
    return column < predictor->width ? predictor->numbers[row * predictor->width + column]
                                     : predictor->term_numbers[row * predictor->term_width + column - predictor->width];
}
