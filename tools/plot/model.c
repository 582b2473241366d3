/* What the pictures of a model ask of it. */
#include "plot.h"

#include <math.h>
#include <string.h>

static bool reports(const figure *fig, const char *key, const char *words)
{
    char word[TEXT_SIZE], list[TEXT_SIZE];
    snprintf(word, sizeof word, " %s ", km_report_text(fig->tool->report, key));
    snprintf(list, sizeof list, " %s ", words);
    return strstr(list, word) != NULL;
}

bool method_is(const figure *fig, const char *methods)
{
    return reports(fig, "method", methods);
}

bool predicts(const figure *fig, const char *kinds)
{
    return reports(fig, "predicts", kinds);
}

bool gives_classes(const figure *fig)
{
    return predicts(fig, "classes inliers clusters");
}

km_status refuse_model(figure *fig, const char *wanted)
{
    const char *suited = method_is(fig, "pca") ? "embedding" : gives_classes(fig) ? "boundary" : "fit";
    return refuse(fig->tool, "%s needs %s; for this %s model, try kplot %s", fig->tool->files[0], wanted,
                  km_report_text(fig->tool->report, "method"), suited);
}

static const char *describe_model(figure *fig)
{
    const km_report *report = fig->tool->report;
    const size_t members = km_report_count(report, "members");
    const char *method = km_report_text(report, "method"), *kernel = briefly(fig, km_report_text(report, "kernel"));
    if (members > 1)
        return worded(fig, "a weighted sum of %zu kernel machines", members);
    if (strstr(kernel, "embed("))
        return worded(fig, "%s, with a learned kernel", method);
    return is_brief(kernel) ? worded(fig, "%s, %s", method, kernel) : method;
}

km_status start_predictor(figure *fig)
{
    tool *self = fig->tool;
    add_footnote(fig, worded(fig, "model: %s", describe_model(fig)));
    TRY(km_predictor_create(self->ctx, self->model, self->data[0], self->options, &self->predictor));
    fig->subject = target_title(fig, 0);
    return KM_OK;
}

const char *name_class(figure *fig, const char *class)
{
    enum { LONGEST = 24 };
    if (!fig->subject)
        return strcmp(class, "1") != 0 ? "an outlier" : "an inlier";
    return worded(fig, "%s = %s", fig->subject, shortened(fig, class, LONGEST));
}

km_status predict_rows(figure *fig, const char *option)
{
    tool *self = fig->tool;
    if (option)
        TRY(km_options_set(self->ctx, self->options, option, NULL));
    TRY(start_predictor(fig));
    TRY(km_predict(self->predictor, self->data[0]));
    TRY(km_predictor_report(self->predictor, &fig->score)); /* for its warnings, before made-up rows are counted */
    return KM_OK;
}

double *predicted_numbers(figure *fig, size_t column)
{
    const km_predictor *predictor = fig->tool->predictor;
    double *numbers = allocate(fig, km_predicted_rows(predictor), sizeof *numbers);
    for (size_t row = 0; row < km_predicted_rows(predictor); row++)
        numbers[row] = km_predicted_number(predictor, row, column);
    return numbers;
}

/* An approximation stores landmarks or frequencies, which are no support vectors. */
km_status find_support(figure *fig, const bool **support)
{
    const tool *self = fig->tool;
    const size_t rows = km_data_rows(self->data[0]);
    *support = NULL;
    if (km_report_number(self->report, "solves_dual") != 1 || !isnan(km_report_number(self->report, "nystrom")) ||
        !isnan(km_report_number(self->report, "fourier")) || km_report_number(self->report, "support_vectors") == 0)
        return KM_OK;
    bool *stored = allocate(fig, rows, sizeof *stored);
    TRY(km_predictor_find_stored(self->predictor, self->data[0], stored));
    if (memchr(stored, true, rows))
        *support = stored;
    else
        add_note(fig, "no support vectors are marked, as these are not the training rows", NULL);
    return KM_OK;
}

km_status report_number(figure *fig, const char *key, double value)
{
    return km_report_add_number(fig->tool->ctx, fig->tool->report, NULL, key, value);
}

km_status report_series(figure *fig, const char *key, const double *values, size_t count)
{
    char position[KM_NUMBER_SIZE];
    for (size_t k = 0; k < count && fig->tool->json; k++) {
        snprintf(position, sizeof position, "%zu", k);
        TRY(km_report_add_number(fig->tool->ctx, fig->tool->report, key, position, values[k]));
    }
    return KM_OK;
}

void swap_reports(figure *fig)
{
    km_report *model = fig->tool->report;
    fig->tool->report = fig->score;
    fig->score = model;
}
