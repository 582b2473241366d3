#include "tool.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t size_or_default(const tool *self, const char *option)
{
    return given(self, option) ? (size_t)km_options_number(self->options, option) : 0;
}

/* The files of --class stand for DATA, which is then NULL. */
static km_status make_room_for_data(tool *self)
{
    if (self->file_count == self->command->most_files)
        return refuse(self, "--class is given in place of DATA, so \"%s\" is one file too many", self->files[0]);
    memmove((void *)(self->files + 1), (const void *)self->files, self->file_count++ * sizeof *self->files);
    self->files[0] = NULL;
    return KM_OK;
}

static km_status run(tool *self, int argc, char **argv)
{
    const command *spec = self->command;
    if (!self->ctx || !self->options)
        return refuse(self, "out of memory");
    TRY(parse_arguments(self, argc, argv));
    if (given(self, "help") || given(self, "help-all")) {
        if (!self->follows)
            print_help(spec, given(self, "help-all"));
        return KM_OK;
    }
    if (given(self, "version")) {
        if (!self->follows)
            print_version(spec);
        return KM_OK;
    }
    TRY(given(self, "class") ? make_room_for_data(self) : KM_OK);
    if (self->file_count < spec->least_files)
        return refuse(self, "a file is missing, or an option took it as its value; usage: %s [options] %s; see --help",
                      spec->name, spec->operands);
    self->quiet = given(self, "quiet");
    self->json = given(self, "json");
    self->shows_progress = !self->quiet && !self->follows && isatty(STDERR_FILENO);
    km_context_set_threads(self->ctx, size_or_default(self, "threads"));
    km_context_set_memory(self->ctx, size_or_default(self, "memory"));
    km_context_set_callback(self->ctx, hear, self);
    if (given(self, "device"))
        TRY(km_context_set_device(self->ctx, km_options_given(self->options, "device")));
    km_outputs_hold(self->ctx);
    return spec->run(self);
}

static void release(tool *self)
{
    km_report_free(self->report);
    km_output_free(self->output);
    km_predictor_free(self->predictor);
    km_reader_free(self->reader);
    km_model_free(self->model);
    km_source_free(self->source);
    km_data_free(self->data[0]);
    km_data_free(self->data[1]);
    km_options_free(self->options);
    km_context_free(self->ctx);
    for (size_t i = 0; i < self->warning_count; i++)
        free(self->warnings[i]);
}

/* Files take their places last, so that any error leaves them as they were. A reader that has closed its pipe is no
 * error, though the tool then ends by SIGPIPE as others do. */
static km_status conclude(tool *self, km_status status)
{
    sigset_t pending;
    const bool written = !fflush(stdout) && !ferror(stdout);
    const int cause = errno;
    sigpending(&pending);
    const bool closed = sigismember(&pending, SIGPIPE);
    if (status == KM_OK && !written && !closed)
        status = refuse(self, "cannot write the standard output: %s", strerror(cause));
    const bool keep = status == KM_OK || (closed && status == KM_ESYSTEM);
    const km_status released = self->ctx ? km_outputs_release(self->ctx, keep) : KM_OK;
    return status == KM_OK ? released : status;
}

int tool_main(const command *spec, int argc, char **argv)
{
    restart_for_blas(argv);
    return team_main(spec, NULL, argc, argv);
}

int team_main(const command *spec, const team *others, int argc, char **argv)
{
    tool self = {
        spec, others, others && others->follows, km_context_create(), km_options_create(), .started = seconds_now()};
    self.stage_started = self.started;
    sigset_t closed_pipe;
    sigemptyset(&closed_pipe);
    sigaddset(&closed_pipe, SIGPIPE);
    signal(SIGPIPE, SIG_DFL); /* it ends the tool quietly, once its files are settled */
    pthread_sigmask(SIG_BLOCK, &closed_pipe, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is an error like a full disk */
    /* Solvers free and allocate all the time, and pages given back to the system cost a fault each to have again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    km_status status = run(&self, argc, argv);
    clear_progress(&self);
    release_notes(&self);
    status = conclude(&self, status);
    pthread_sigmask(SIG_UNBLOCK, &closed_pipe, NULL);
    bool speaks = true;
    const bool well = others ? others->finish(status == KM_OK, &speaks) : status == KM_OK;
    if (!well && speaks)
        fprintf(stderr, "%s: %s\n", spec->name, *self.error ? self.error : km_context_error(self.ctx));
    release(&self);
    return well ? self.exit_status : 2;
}
