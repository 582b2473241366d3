#include "tool.h"

#include <string.h>

static void print_test(const tool *self, bool two_samples)
{
    const km_report *report = self->report;
    const int digits = (int)km_options_number(self->options, "digits");
    if (!self->quiet) {
        if (two_samples)
            say(stdout, "rows       %.0f and %.0f", km_report_number(report, "sizes.0"),
                km_report_number(report, "sizes.1"));
        else
            say(stdout, "rows       %.0f", km_report_number(report, "rows"));
        say(stdout, "scaling    %s", km_report_text(report, "scale"));
        say(stdout, "kernel     %s%s%s", km_report_text(report, "kernel"), two_samples ? "" : ", and for y ",
            two_samples ? "" : km_report_text(report, "y_kernel"));
    }
    say(stdout, "statistic  %.*g", digits, km_report_number(report, "statistic"));
    say(stdout, "p_value    %.*g", digits < 15 ? digits : 15, km_report_number(report, "p_value"));
}

static km_status run(tool *self)
{
    const bool two_samples = !strcmp(self->files[0], "mmd");
    if (!two_samples && strcmp(self->files[0], "hsic") != 0)
        return refuse(self, "unknown test \"%s\"; there are mmd and hsic", self->files[0]);
    if (self->file_count != 2U + two_samples)
        return refuse(self, "usage: ktest mmd [options] A B, or ktest hsic [options] DATA --x COLS --y COLS");
    if (two_samples && (given(self, "x") || given(self, "y") || given(self, "y-kernel")))
        hear(self, KM_WARNING, "--x, --y and --y-kernel are ignored: they are for hsic", 0);
    TRY(check_inputs(self, self->files[1], self->files[2]));
    for (size_t i = 1; i < self->file_count; i++)
        TRY(km_data_read(self->ctx, self->files[i], self->options, &self->data[i - 1]));
    end_stage(self, "read");
    TRY(two_samples ? km_mmd(self->ctx, self->data[0], self->data[1], self->options, &self->report)
                    : km_hsic(self->ctx, self->data[0], self->options, &self->report));
    end_stage(self, "test");
    if (self->json)
        return print_json(self);
    clear_progress(self);
    print_test(self, two_samples);
    return KM_OK;
}

int main(int argc, char **argv)
{
    static const command ktest = {
        "ktest",
        "mmd A B | hsic DATA",
        "Tests whether two samples come from one distribution (mmd), or two sets of columns are independent (hsic).\n"
        "A small p-value says that they do not, or are not.",
        "  ktest mmd before.csv after.csv\n"
        "  ktest mmd --kernel 'spectrum(4)' healthy.fasta ill.fasta\n"
        "  ktest hsic patients.csv --x dose,age --y outcome\n",
        2,
        3,
        run};
    return tool_main(&ktest, argc, argv);
}
