/* Runs a search or a statistical test in-process. Options are words such as "cv=3 grid=cost=1,10". */
#ifndef TESTS_SUPPORT_CALLS_H
#define TESTS_SUPPORT_CALLS_H

#include "support/shell.h"

#include <kernmach/kernmach.h>

#include <string.h>

typedef enum { FIT, VALIDATE, MMD, HSIC, SUGGEST } job;

typedef struct {
    const char *cancel_at; /* NULL, or words at whose first showing in the progress the work is cancelled, once */
    const char *talk;      /* notes, warnings and any error */
    json_t *report;        /* NULL after an error */
} call;

static inline bool listen_to(void *user, km_event event, const char *text, double done)
{
    call *own = user;
    (void)done;
    if (event != KM_PROGRESS)
        own->talk = text_of("%s%s\n", own->talk, text);
    const bool cancel = event == KM_PROGRESS && own->cancel_at && strstr(text, own->cancel_at);
    own->cancel_at = cancel ? NULL : own->cancel_at;
    return cancel;
}

static inline km_status do_job(job what, km_context *ctx, km_data *data[2], km_options *options, km_report **report)
{
    km_model *model = NULL;
    switch (what) {
    case VALIDATE: return km_cross_validate(ctx, data[0], options, report);
    case MMD: return km_mmd(ctx, data[0], data[1], options, report);
    case HSIC: return km_hsic(ctx, data[0], options, report);
    case SUGGEST: return km_suggest(ctx, data[0], options, NULL, report);
    default: break;
    }
    km_status status = km_fit(ctx, data[0], options, &model);
    status = status == KM_OK ? km_model_report(ctx, model, report) : status;
    km_model_free(model);
    return status;
}

/* `files` is one path, or two with a space between. */
static inline call attempt_until(const char *cancel_at, job what, const char *files, const char *words)
{
    call own = {cancel_at, ""};
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data[2] = {NULL};
    km_report *report = NULL;
    km_status status = uses_plain_fits() ? km_options_set(ctx, options, "no-tune", NULL) : KM_OK;
    km_context_set_callback(ctx, listen_to, &own);
    for (char *rest = text_of("%s", words); rest && status == KM_OK;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        status = *name ? km_options_set(ctx, options, name, value) : KM_OK;
    }
    km_context_set_threads(ctx,
                           km_options_given(options, "threads") ? (size_t)km_options_number(options, "threads") : 1);
    if (km_options_given(options, "memory"))
        km_context_set_memory(ctx, (size_t)km_options_number(options, "memory"));
    char *paths = text_of("%s", files);
    for (size_t i = 0; i < 2 && paths && status == KM_OK; i++)
        status = (what == SUGGEST ? km_data_read_any : km_data_read)(ctx, strsep(&paths, " "), options, &data[i]);
    if (status == KM_OK && do_job(what, ctx, data, options, &report) == KM_OK)
        own.report = json_in(km_report_json(report, 17));
    else
        own.talk = text_of("%serror: %s\n", own.talk, km_context_error(ctx));
    km_report_free(report);
    km_data_free(data[0]);
    km_data_free(data[1]);
    km_options_free(options);
    km_context_free(ctx);
    return own;
}

static inline call attempt(job what, const char *files, const char *words)
{
    return attempt_until(NULL, what, files, words);
}

static inline json_t *report_of(job what, const char *files, const char *words)
{
    const call own = attempt(what, files, words);
    if (!own.report)
        fail_msg("%s with \"%s\": %s", files, words, own.talk);
    return own.report;
}

static inline void assert_refused(job what, const char *files, const char *words, const char *reason)
{
    const call own = attempt(what, files, words);
    assert_contains(own.talk, reason);
    assert_null(own.report);
}

#endif
