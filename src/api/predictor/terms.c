/* --terms. A row's columns are the bias, the terms, and with --std their deviations; each has one for each output. */
#include "api/predictor/predictor.h"

#include "report/fields.h"

#include <string.h>

km_status km_predictor_start_terms(km_predictor *predictor)
{
    km_predictor *self = predictor;
    const size_t outputs = self->model->decoder.outputs;
    if (self->options->output.libsvm_probability)
        return km_fail(self->ctx, KM_EOPTION, "-b 1 prints libsvm's format; with --terms, use --probability instead");
    KM_TRY(km_terms_start(&self->arena, &self->evaluator, &self->terms));
    const size_t count = self->terms.count, parts = 1 + count * (self->deviations ? 2 : 1);
    self->term_width = parts * outputs;
    self->term_names = km_alloc(&self->arena, self->term_width, sizeof *self->term_names);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    for (size_t part = 0; part < parts; part++) {
        const char *stem = part ? km_print(&self->arena, "%sterm_%s", part > count ? "std_" : "",
                                           self->terms.terms[part - 1 - (part > count ? count : 0)].name)
                                : "bias";
        KM_TRY(km_arena_check(self->ctx, &self->arena));
        for (size_t o = 0; o < outputs; o++)
            self->term_names[part * outputs + o] = km_output_name(&self->arena, self->model, stem, o);
    }
    return km_arena_check(self->ctx, &self->arena);
}

km_status km_predictor_place_terms(km_predictor *predictor, km_selection selection, const km_points *points)
{
    KM_SCRATCH(scratch);
    const km_predictor *self = predictor;
    const size_t outputs = self->model->decoder.outputs, count = self->terms.count, bytes = outputs * sizeof(double);
    double *values = km_alloc_raw(&scratch, selection.count, bytes);
    double *deviations = self->deviations ? km_alloc_raw(&scratch, selection.count, bytes) : NULL;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t j = 0; j < selection.count; j++)
        for (size_t o = 0; o < outputs; o++)
            self->term_numbers[selection.rows[j] * self->term_width + o] = km_terms_bias(&self->terms, o);
    for (size_t t = 0; t < count; t++) {
        KM_TRY(km_term_evaluate(&self->terms, t, points, values, deviations));
        for (size_t j = 0; j < selection.count; j++) {
            double *place = self->term_numbers + selection.rows[j] * self->term_width + (1 + t) * outputs;
            memcpy(place, values + j * outputs, bytes);
            if (deviations)
                memcpy(place + count * outputs, deviations + j * outputs, bytes);
        }
    }
    return KM_OK;
}

size_t km_predictor_terms(const km_predictor *predictor, size_t *first, const char *const **names)
{
    if (first)
        *first = predictor->width;
    if (names)
        *names = predictor->term_names;
    return predictor->term_width;
}
