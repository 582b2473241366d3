/* The work of kfit and kfit-mpi. */
#include "tool.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

/* Without these, cross-validation writes a model only if one is named. */
static bool always_writes_model(const tool *self)
{
    return given(self, "tune") || given(self, "auto") || given(self, "grid") || given(self, "holdout");
}

/* Where the summary goes: aside, if a file goes to the standard output. */
static FILE *talk_stream(const tool *self, const char *model)
{
    const char *const paths[] = {model, km_options_given(self->options, "scores"),
                                 km_options_given(self->options, "cv-predictions"),
                                 km_options_given(self->options, "save-scale")};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (paths[i] && is_standard_output(paths[i]))
            return stderr;
    return stdout;
}

/* The library writes all but the model itself. */
static km_status check_side_outputs(tool *self, const char *model)
{
    const char *const paths[] = {km_options_given(self->options, "scores"),
                                 km_options_given(self->options, "cv-predictions"),
                                 km_options_given(self->options, "save-scale"), model};
    const output_kind kinds[] = {SCORES, HELD_OUT, RANGE_FILE};
    const size_t count = sizeof paths / sizeof *paths;
    for (size_t i = 0; i + 1 < count; i++) {
        if (!paths[i])
            continue;
        TRY(check_output(self, paths[i], self->files[0], NULL));
        for (size_t other = i + 1; other < count; other++)
            if (paths[other] && is_same_output(paths[i], paths[other]))
                return refuse(self, "%s is named for two outputs", paths[i]);
        TRY(check_replaceable(self, paths[i], kinds[i]));
    }
    return KM_OK;
}

/* No result is given out until every rank has one. */
static km_status meet_ranks(tool *self)
{
    return !self->team || self->team->all_well() ? KM_OK : KM_ESYSTEM;
}

static void print_libsvm_validation(const km_report *report)
{
    if (!isnan(km_report_number(report, "cv.correct"))) {
        printf("Cross Validation Accuracy = %g%%\n", 100 * km_report_number(report, "cv.accuracy"));
        return;
    }
    printf("Cross Validation Mean squared error = %g\n", km_report_number(report, "cv.mse"));
    printf("Cross Validation Squared correlation coefficient = %g\n",
           km_report_number(report, "cv.squared_correlation"));
}

static km_status cross_validate(tool *self)
{
    const bool as_libsvm = given(self, "libsvm-cv");
    if (self->file_count > 1)
        hear(self, KM_WARNING, "-v writes no model, as in svm-train, so MODEL is ignored; --cv writes it", 0);
    TRY(check_side_outputs(self, NULL));
    TRY(km_data_read(self->ctx, self->files[0], self->options, &self->data[0]));
    end_stage(self, "read");
    TRY(km_cross_validate(self->ctx, self->data[0], self->options, &self->report));
    end_stage(self, "fit");
    TRY(meet_ranks(self));
    if (self->follows)
        return KM_OK;
    if (self->json)
        return print_json(self);
    clear_progress(self);
    if (!self->quiet)
        print_summary(self, as_libsvm ? stderr : talk_stream(self, NULL), given(self, "verbose"));
    if (as_libsvm)
        print_libsvm_validation(self->report);
    else
        print_validation(talk_stream(self, NULL), self->report);
    return KM_OK;
}

static km_status fit(tool *self)
{
    char data_path[PATH_MAX], own_name[PATH_MAX + 8];
    if (self->files[0])
        snprintf(data_path, sizeof data_path, "%s", self->files[0]);
    else
        take_class_file(km_options_given(self->options, "class"), data_path, sizeof data_path);
    snprintf(own_name, sizeof own_name, "%s.model", !strcmp(data_path, "-") ? "stdin" : basename(data_path));
    const char *path = self->file_count > 1 ? self->files[1] : own_name;
    if (given(self, "spreadsheet") && !given(self, "cv-predictions"))
        hear(self, KM_WARNING, "--spreadsheet is ignored without --cv-predictions", 0);
    TRY(check_side_outputs(self, path));
    TRY(self->follows ? KM_OK : open_output(self, path, self->files[0], NULL)); /* first, so that no fit is wasted */
    TRY(km_source_open(self->ctx, self->files[0], self->options, &self->source));
    end_stage(self, "read");
    TRY(check_replaceable(self, path, MODEL));
    /* Ctrl-C ends a search, and a second one the tool. */
    if (km_source_searches(self->ctx, self->source) && signal(SIGINT, SIG_IGN) != SIG_IGN) {
        self->interrupted = &interrupted;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
                  NULL);
    }
    TRY(km_fit_source(self->ctx, self->source, &self->model));
    end_stage(self, "fit");
    TRY(meet_ranks(self));
    if (self->follows)
        return KM_OK;
    TRY(km_model_report(self->ctx, self->model, &self->report));
    TRY(km_model_save(self->ctx, self->model, self->options, self->output));
    TRY(km_output_commit(self->ctx, self->output));
    end_stage(self, "write");
    if (self->json)
        return print_json(self);
    FILE *talk = talk_stream(self, path);
    clear_progress(self);
    if (!self->quiet) {
        print_summary(self, talk, given(self, "verbose"));
        say(talk, "saved     %s, after %.2f s", path, seconds_now() - self->started);
    } else if (given(self, "cv") && !always_writes_model(self)) {
        print_validation(talk, self->report);
    }
    return KM_OK;
}

km_status run_kfit(tool *self)
{
    self->holds_notes = !self->quiet && !self->json && !self->follows;
    const bool names_model =
        self->file_count > 1 && (given(self, "cv") || given(self, "threshold") || given(self, "false-alarm"));
    if ((given(self, "cv") || given(self, "libsvm-cv")) && !names_model && !always_writes_model(self))
        return cross_validate(self);
    return fit(self);
}
