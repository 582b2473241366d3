#include "api/predictor.h"

#include "base/parallel.h"
#include "learn/decide.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static km_status choose_columns(km_predictor *self)
{
    const km_settings *settings = self->settings;
    const km_expansion *expansion = &self->model->expansion;
    const size_t classes = expansion->rule == KM_RULE_INLIER ? 2 : expansion->classes;
    const bool probable = settings->probability || settings->libsvm_probability == 1;
    if (settings->probability && !classes)
        return km_fail(self->ctx, KM_EOPTION, "--probability needs a model of classes, and this one predicts values");
    if (settings->std && (expansion->form != KM_FORM_SUM || !expansion->point_weights))
        return km_fail(self->ctx, KM_EOPTION, "--std needs a gp model, and this one is %.60s", self->model->method);
    if (settings->std && self->model->schema.precomputed)
        return km_fail(self->ctx, KM_EOPTION, "--std needs K(z,z), which precomputed rows do not hold");
    if (probable && !km_has_probabilities(expansion))
        return km_fail(self->ctx, KM_EOPTION,
                       "the model has no probabilities; fit logistic or knn, or an SVM with --probability or -b 1");
    if (settings->libsvm_probability == 1 && (settings->decision || settings->keep || settings->probability))
        return km_fail(self->ctx, KM_EOPTION,
                       "-b 1 prints libsvm's format; with --decision or --keep, use --probability instead");
    self->by_class = settings->decision && !strcmp(settings->decision, "class") && classes && expansion->outputs > 1;
    self->decisions = !settings->decision ? 0 : self->by_class ? classes : expansion->outputs;
    self->probabilities = probable ? classes : 0;
    self->width = classes ? self->decisions + self->probabilities : expansion->outputs + settings->std;
    self->ranks = settings->json && classes == 2;
    self->score = km_score_start(&self->arena, classes, expansion->outputs);
    return km_arena_check(self->ctx, &self->arena);
}

static km_status start(km_predictor *self, const km_data *heading)
{
    km_context *ctx = self->ctx;
    const km_model *model = self->model;
    KM_TRY(choose_columns(self));
    if (heading->heading.columns) { /* an empty file has none */
        KM_TRY(km_encoder_start(ctx, &self->arena, &model->schema, heading, self->settings, &self->encoder));
        KM_TRY(km_data_choose(ctx, &self->arena, heading, self->settings->keep, &self->kept));
    }
    KM_TRY(km_model_kernel(ctx, &self->arena, model, &self->kernel));
    KM_TRY(km_compile(ctx, &self->arena, &self->kernel, &self->program));
    self->program.listed_features |= model->basis != NULL; /* a frequency has no part in other features */
    if (self->settings->std) {
        KM_TRY(km_gram_create(ctx, &self->arena, &self->program, &model->points, KM_DOUBLE, &self->gram));
        return km_posterior_start(&self->arena, &model->expansion, &self->gram, &self->posterior);
    }
    return km_gram_create_left(ctx, &self->arena, &self->program, &model->points,
                               self->width || self->ranks ? KM_DOUBLE : KM_SINGLE, &self->gram);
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
    self->settings = &options->settings;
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

typedef struct {
    km_predictor *self;
    const uint32_t *rows;
    const double *outputs;
} filling;

static km_status fill_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const filling *job = argument;
    km_predictor *self = job->self;
    const km_expansion *expansion = &self->model->expansion;
    double *work = km_alloc(&scratch, self->probabilities ? km_probability_work(expansion) : 0, sizeof *work);
    (void)worker;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t j = first; j < last; j++) {
        const size_t row = job->rows[j];
        const double *outputs = job->outputs + j * expansion->outputs;
        double *numbers = self->numbers + row * self->width;
        if (self->by_class)
            km_class_scores(expansion, outputs, numbers);
        else if (self->decisions || km_gives_values(expansion))
            memcpy(numbers, outputs, expansion->outputs * sizeof *numbers);
        if (!km_gives_values(expansion))
            self->classes[row] = self->probabilities
                                     ? km_probabilities(expansion, outputs, work, numbers + self->decisions)
                                     : km_decide(expansion, outputs);
        if (self->ranks)
            self->first_outputs[row] = outputs[0];
    }
    return KM_OK;
}

static km_status evaluate(km_predictor *self, const km_data *data, km_selection selection)
{
    KM_SCRATCH(scratch);
    const km_expansion *expansion = &self->model->expansion;
    const size_t count = selection.count;
    km_points points;
    km_gram gram;
    uint32_t *ids = km_iota(&scratch, count), *classes = km_alloc(&scratch, count, sizeof *classes);
    KM_TRY(km_encode(self->ctx, &scratch, &self->encoder, data, selection, &points));
    KM_TRY(km_gram_join(&scratch, &self->gram, &points, &gram));
    if (!self->width && !self->ranks) {
        KM_TRY(km_expansion_classify(expansion, &gram, ids, count, classes));
        for (size_t j = 0; j < count; j++)
            self->classes[selection.rows[j]] = classes[j];
        return KM_OK;
    }
    double *outputs = km_alloc_raw(&scratch, count, expansion->outputs * sizeof *outputs);
    KM_TRY(km_arena_check(self->ctx, &scratch));
    KM_TRY(self->settings->std ? km_posterior_deviations(&self->posterior, &gram, count, outputs) : KM_OK);
    for (size_t j = 0; j < count && self->settings->std; j++)
        self->numbers[(selection.rows[j] + 1) * self->width - 1] = outputs[j];
    KM_TRY(km_expansion_evaluate(expansion, &gram, ids, count, outputs));
    return km_parallel(self->ctx, count, 16384 / (expansion->outputs + 1), fill_rows,
                       &(filling){self, selection.rows, outputs});
}

/* The context holds the row's error. Ends the results there, unless bad rows may be left blank. */
static km_status reject(km_predictor *self, size_t row, km_status status)
{
    self->good[row] = false;
    if (strcmp(self->settings->on_error, "blank") != 0) {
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
    self->good = km_alloc(&self->piece, data->rows, sizeof *self->good);
    self->classes = km_alloc(&self->piece, data->rows, sizeof *self->classes);
    self->numbers = km_alloc(&self->piece, data->rows, self->width * sizeof *self->numbers);
    self->first_outputs = km_alloc(&self->piece, data->rows, sizeof *self->first_outputs);
    km_selection sound = {0, km_alloc(&self->piece, data->rows, sizeof(uint32_t))};
    KM_TRY(km_arena_check(self->ctx, &self->piece));
    char message[KM_MESSAGE_SIZE];
    const char *fault = NULL;
    self->rows = data->rows;
    for (uint32_t row = 0; row < self->rows; row++) {
        fault = km_encoder_inspect(&self->encoder, data, row, message);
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
    if (!predictor->good[row] || km_gives_values(&model->expansion))
        return NULL;
    return km_class_name(model, predictor->classes[row]);
}

double km_predicted_number(const km_predictor *predictor, size_t row, size_t column)
{
    return predictor->good[row] && column < predictor->width ? predictor->numbers[row * predictor->width + column]
                                                             : (double)NAN;
}
