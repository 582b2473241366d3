#include "tool.h"

#include <math.h>
#include <string.h>

enum { MOST_SHOWN = 5, PAIR_SIZE = 64 };

static const char *column_text(const km_report *report, size_t k, const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "columns.%zu.%s", k, key);
    return km_report_text(report, path);
}

/* A figure for each sample, with the digits that it takes to tell them apart. */
static const char *both(const km_report *report, size_t k, const char *key, bool percent, char out[PAIR_SIZE])
{
    const double factor = percent ? 100 : 1, first = factor * number_at(report, "columns.%zu.%s.0", k, key),
                 second = factor * number_at(report, "columns.%zu.%s.1", k, key);
    const double size = fmax(fabs(first), fabs(second)), whole = size < 1e9 ? log10(size) + 1 : 0;
    const double telling = first == second ? 0 : log10(size / fabs(first - second)) + 2;
    const int digits = (int)fmin(fmax(fmax(whole, telling), 3), 12);
    snprintf(out, PAIR_SIZE, "%.*g%s and %.*g%s", digits, first, percent ? "%" : "", digits, second,
             percent ? "%" : "");
    return out;
}

static void print_column(const km_report *report, size_t k)
{
    char first[PAIR_SIZE], second[PAIR_SIZE], figures[TEXT_SIZE / 8];
    const char *difference = column_text(report, k, "difference"), *category = column_text(report, k, "category");
    const double p_value = number_at(report, "columns.%zu.p_value", k);
    if (!strcmp(difference, "missing"))
        snprintf(figures, sizeof figures, "missing in %s", both(report, k, "missing", true, first));
    else if (!strcmp(difference, "category") && category)
        snprintf(figures, sizeof figures, "\"%s\" in %s", category, both(report, k, "shares", true, first));
    else if (!strcmp(difference, "category"))
        snprintf(figures, sizeof figures, "unknown categories in %s", both(report, k, "shares", true, first));
    else if (!strcmp(difference, "location"))
        snprintf(figures, sizeof figures, "location; means %s, medians %s", both(report, k, "means", false, first),
                 both(report, k, "medians", false, second));
    else
        snprintf(figures, sizeof figures, "%s; means %s, standard deviations %s", difference,
                 both(report, k, "means", false, first), both(report, k, "standard_deviations", false, second));
    say(stdout, "%-10s %s: %s (p %s %.2g)", k ? "" : "columns", column_text(report, k, "name"), figures,
        p_value < 1e-300 ? "<" : "=", fmax(p_value, 1e-300));
}

static void print_findings(const tool *self)
{
    const size_t count = km_report_count(self->report, "columns");
    if (given(self, "alpha"))
        say(stdout, "verdict    %s at level %g", self->exit_status ? "rejected" : "not rejected",
            km_report_number(self->report, "alpha"));
    for (size_t k = 0; k < count && k < MOST_SHOWN; k++)
        print_column(self->report, k);
    if (count > MOST_SHOWN)
        say(stdout, "           and %zu more, which --json lists", count - MOST_SHOWN);
}

static void print_features(const km_report *report, bool two_samples)
{
    char others[PAIR_SIZE] = "";
    if (!two_samples)
        snprintf(others, sizeof others, " and %.0f", km_report_number(report, "features.1"));
    say(stdout, "features   %.0f%s, by %s, which miss %.2f%% of the kernel (--exact uses none)",
        km_report_number(report, "features.0"), others, km_report_text(report, "approximation"),
        100 * fmax(km_report_number(report, "missed.0"), km_report_number(report, "missed.1")));
}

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
        if (km_report_count(report, "features"))
            print_features(report, two_samples);
    }
    say(stdout, "statistic  %.*g", digits, km_report_number(report, "statistic"));
    say(stdout, "p_value    %.*g", digits < 15 ? digits : 15, km_report_number(report, "p_value"));
    if (!self->quiet)
        print_findings(self);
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
    self->exit_status = km_report_number(self->report, "rejected") == 1;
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
        "A small p-value says that they do not, or are not; mmd also names the columns that differ most.",
        "  ktest mmd before.csv after.csv\n"
        "  ktest mmd -q --alpha 0.01 before.csv after.csv || echo drift\n"
        "  ktest mmd --kernel 'spectrum(4)' healthy.fasta ill.fasta\n"
        "  ktest hsic patients.csv --x dose,age --y outcome\n",
        2,
        3,
        run};
    return tool_main(&ktest, argc, argv);
}
