#include "support/library.h"

#include "base/text.h"

#include <kernmach/kernmach.h>

#include <string.h>

static const char *talk;

typedef struct {
    km_context *ctx;
    km_options *options;
    km_data *data;
    km_model *model;
    km_reader *reader;
    km_predictor *predictor;
    km_output *output;
    km_report *report;
    const char *result;
} handles;

static bool hear(void *user, km_event event, const char *text, double done)
{
    (void)user;
    (void)done;
    if (event != KM_PROGRESS)
        talk = text_of("%s%s%s\n", talk, event == KM_WARNING ? "warning: " : "", text);
    return false;
}

static const char *call(km_status (*job)(handles *, const char *), const char *path, const char *options)
{
    handles h = {km_context_create(), km_options_create()};
    km_status status = uses_plain_fits() ? km_options_set(h.ctx, h.options, "no-tune", NULL) : KM_OK;
    talk = "";
    km_context_set_callback(h.ctx, hear, NULL);
    for (char *rest = text_of("%s", options); rest && *rest && status == KM_OK;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        status = km_options_set(h.ctx, h.options, name, value);
    }
    if (km_options_given(h.options, "memory"))
        km_context_set_memory(h.ctx, (size_t)km_options_number(h.options, "memory"));
    if (km_options_given(h.options, "threads"))
        km_context_set_threads(h.ctx, (size_t)km_options_number(h.options, "threads"));
    if (status != KM_OK || job(&h, path) != KM_OK)
        h.result = text_of("error: %s\n", km_context_error(h.ctx));
    km_report_free(h.report);
    km_output_free(h.output);
    km_predictor_free(h.predictor);
    km_reader_free(h.reader);
    km_model_free(h.model);
    km_data_free(h.data);
    km_options_free(h.options);
    km_context_free(h.ctx);
    return h.result;
}

static km_status list_cells(handles *h, const char *path)
{
    KM_SCRATCH(scratch);
    km_buffer text = {.arena = &scratch};
    KM_TRY(km_data_read(h->ctx, path, h->options, &h->data));
    for (size_t i = 0; i <= km_data_rows(h->data); i++) {
        char spare[KM_NUMBER_SIZE];
        for (size_t c = 0; c < km_data_columns(h->data); c++)
            km_append(&text, "%s|", i ? km_data_cell(h->data, i - 1, c, spare) : km_data_name(h->data, c));
        km_append(&text, "\n");
    }
    h->result = text_of("%s", text.text);
    return KM_OK;
}

static km_status fit(handles *h, const char *path)
{
    KM_TRY(km_data_read(h->ctx, path, h->options, &h->data));
    KM_TRY(km_fit(h->ctx, h->data, h->options, &h->model));
    KM_TRY(km_output_open(h->ctx, "model", &h->output));
    KM_TRY(km_model_save(h->ctx, h->model, h->options, h->output));
    KM_TRY(km_model_report(h->ctx, h->model, &h->report));
    h->result = text_of("%s", km_report_json(h->report, 17));
    return km_output_commit(h->ctx, h->output);
}

static km_status predict(handles *h, const char *path)
{
    const km_data *rows = NULL;
    KM_TRY(km_model_load(h->ctx, "model", &h->model));
    KM_TRY(km_reader_open(h->ctx, path, h->options, h->model, &h->reader));
    KM_TRY(km_predictor_create(h->ctx, h->model, km_reader_heading(h->reader), h->options, &h->predictor));
    KM_TRY(km_output_open(h->ctx, "predictions", &h->output));
    KM_TRY(km_reader_next(h->ctx, h->reader, &rows));
    while (rows) {
        KM_TRY(km_predict(h->predictor, rows));
        KM_TRY(km_predictor_write(h->predictor, rows, h->output));
        KM_TRY(km_reader_next(h->ctx, h->reader, &rows));
    }
    KM_TRY(km_predictor_report(h->predictor, &h->report));
    KM_TRY(km_output_commit(h->ctx, h->output));
    h->result = read_file("predictions");
    return KM_OK;
}

const char *cells_of(const char *path, const char *options)
{
    return call(list_cells, path, options);
}

const char *talk_of_fit(const char *path, const char *options)
{
    const char *result = call(fit, path, options);
    return text_of("%s%s", talk, result);
}

const char *predictions_of(const char *path, const char *options)
{
    return call(predict, path, options);
}

const char *last_talk(void)
{
    return talk;
}
