#include "support/api.h"

#include <stdio.h>
#include <string.h>

km_context *ctx;

static api_handles *newest;
static const char *messages = "";

static bool record_message(void *user, km_event event, const char *text, double done)
{
    (void)user;
    (void)done;
    if (event != KM_PROGRESS)
        messages = text_of("%s%s%s\n", messages, event == KM_WARNING ? "warning: " : "", text);
    return false;
}

const char *take_messages(void)
{
    const char *taken = messages;
    messages = "";
    return taken;
}

int start_api(void **state)
{
    ctx = km_context_create();
    if (!ctx)
        return 1;
    km_context_set_callback(ctx, record_message, NULL);
    return enter_folder(state);
}

/* Newest first, since a handle borrows only from older ones. */
int end_api(void **state)
{
    for (; newest; newest = newest->next) {
        km_report_free(newest->report);
        km_output_free(newest->output);
        km_operator_free(newest->matrix);
        km_array_predictor_free(newest->array_predictor);
        km_predictor_free(newest->predictor);
        km_reader_free(newest->reader);
        km_model_free(newest->model);
        km_arrays_free(newest->arrays);
        km_data_free(newest->data);
        km_options_free(newest->options);
    }
    km_context_free(ctx);
    return leave_folder(state);
}

api_handles *new_handles(void)
{
    api_handles *handles = zeroed(1, sizeof *handles);
    handles->next = newest;
    return newest = handles;
}

const km_options *options_from(const char *format, ...)
{
    char words[4096];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof words - 1);
    km_options *options = new_handles()->options = km_options_create();
    if (uses_plain_fits())
        OK(km_options_set(ctx, options, "no-tune", NULL));
    for (char *rest = words; rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        if (*name)
            OK(km_options_set(ctx, options, name, value));
    }
    return options;
}

const km_data *data_from(const char *text)
{
    api_handles *h = new_handles();
    OK(km_data_from_bytes(ctx, text, strlen(text), options_from(" "), &h->data));
    return h->data;
}

const km_model *model_from(const km_data *data, const km_options *options)
{
    api_handles *h = new_handles();
    OK(km_fit(ctx, data, options, &h->model));
    return h->model;
}
