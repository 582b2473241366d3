#include "tool.h"

#include <math.h>
#include <string.h>

static void print_proof(FILE *stream, const km_report *report)
{
    const char *obstacle = km_report_text(report, "obstacle"), *key = obstacle ? "partial_proof" : "proof";
    if (obstacle && km_report_count(report, key))
        say(stream, "the proof gets this far:");
    for (size_t k = 0; k < km_report_count(report, key); k++)
        say(stream, "  %zu. %s", k + 1, text_at(report, key, k));
    if (obstacle)
        say(stream, "no proof: %s", obstacle);
}

static void print_spectrum(FILE *stream, const km_report *report)
{
    enum { FEW = 8 };
    const size_t count = km_report_count(report, "eigenvalues");
    if (!count)
        return;
    if (!isnan(km_report_number(report, "sets")))
        say(stream, "tried %.0f sets of points; the worst has dimension %.0f", km_report_number(report, "sets"),
            km_report_number(report, "dimension"));
    fprintf(stream, "eigenvalues on %zu rows:", count);
    for (size_t i = 0; i < count; i++)
        if (count <= FEW || i < FEW / 2 || i >= count - FEW / 2)
            fprintf(stream, "%s %.12g", count > FEW && i == count - FEW / 2 ? " ..." : "",
                    number_at(report, "eigenvalues.%zu", i));
    say(stream, "%s", "");
    say(stream, "rank %.0f, %.0f negative, at a tolerance of %.3g", km_report_number(report, "rank"),
        km_report_number(report, "negative_eigenvalues"), km_report_number(report, "tolerance"));
}

static void print_place(FILE *stream, const km_report *report, size_t k)
{
    if (km_report_count(report, "witness.rows")) {
        fprintf(stream, "row %.0f", number_at(report, "witness.rows.%zu", k));
        return;
    }
    for (size_t d = 0; d < km_report_count(report, "witness.points.0"); d++) {
        char name[128];
        km_printable(text_at(report, "columns", d), name, sizeof name);
        const bool named = name[strspn(name, "0123456789")];
        fprintf(stream, "%s%s%s%.15g", d ? ", " : "(", named ? name : "", named ? " = " : "",
                number_at(report, "witness.points.%zu.%zu", k, d));
    }
    fputc(')', stream);
}

static void print_witness(FILE *stream, const km_report *report)
{
    const bool symmetric = km_report_number(report, "symmetric") == 1;
    if (symmetric)
        say(stream, "witness: c'Kc = %.12g, for", km_report_number(report, "witness.value"));
    else
        say(stream, "witness: K(a, b) = %.15g, but K(b, a) = %.15g, for", km_report_number(report, "witness.values.0"),
            km_report_number(report, "witness.values.1"));
    for (size_t k = 0; k < (symmetric ? km_report_count(report, "witness.c") : 2); k++) {
        if (symmetric)
            fprintf(stream, "  c = %-10.15g at ", number_at(report, "witness.c.%zu", k));
        else
            fprintf(stream, "  %c = ", k ? 'b' : 'a');
        print_place(stream, report, k);
        fputc('\n', stream);
    }
    if (km_report_number(report, "conditionally_positive_definite") == 1)
        say(stream, "on the points tried it is conditionally positive definite, which is enough for an SVM");
}

static void print_verdict(FILE *stream, const km_report *report, bool failed)
{
    const char *verdict = km_report_text(report, "verdict"), *kernel = km_report_text(report, "kernel");
    const size_t conditions = km_report_count(report, "conditions");
    const char *meaning = conditions                   ? "is a kernel"
                          : !strcmp(verdict, "proved") ? "is a kernel on all inputs"
                          : !failed ? "is positive semi-definite on the points tried, which proves nothing more"
                          : km_report_number(report, "symmetric") == 1 ? "is not positive semi-definite"
                                                                       : "is not symmetric";
    char limits[3 * 128] = "";
    for (size_t k = 0, used = 0; k < conditions; k++, used = strlen(limits))
        snprintf(limits + used, sizeof limits - used, "%s %s", k ? "," : "", text_at(report, "conditions", k));
    say(stream, "%s: %s %s%s", verdict, kernel ? kernel : "the matrix", meaning, limits);
    print_proof(stream, report);
    print_spectrum(stream, report);
    if (failed)
        print_witness(stream, report);
    if (failed && (!kernel || strstr(kernel, "precomputed")))
        say(stream, "to fit it, give the matrix as it is to kfit --kernel precomputed --repair clip, which mends the "
                    "rows to predict too");
}

static km_status run(tool *self)
{
    const char *matrix = km_options_given(self->options, "matrix"), *path = km_options_given(self->options, "output");
    const char *input = matrix ? matrix : self->files[0];
    if ((given(self, "kernel") || given(self, "kernel-from")) == (matrix != NULL) || (matrix && self->file_count))
        return refuse(self, "give --kernel EXPR [DATA], or --matrix FILE; see --help");
    if (given(self, "repair") != (path != NULL))
        return refuse(self, "--repair and -o FILE go together");
    if (path)
        TRY(open_output(self, path, input, NULL));
    if (input)
        TRY(km_data_read(self->ctx, input, self->options, &self->data[0]));
    end_stage(self, "read");
    TRY((matrix ? km_mercer_matrix : km_mercer_kernel)(self->ctx, self->data[0], self->options, self->output,
                                                       &self->report));
    if (path) {
        TRY(check_replaceable(self, path, MATRIX));
        TRY(km_output_commit(self->ctx, self->output));
    }
    end_stage(self, "test");
    self->exit_status = !strcmp(km_report_text(self->report, "verdict"), "failed");
    if (self->json)
        return print_json(self);
    FILE *stream = path && is_standard_output(path) ? stderr : stdout;
    clear_progress(self);
    if (self->quiet)
        say(stream, "%s", km_report_text(self->report, "verdict"));
    else
        print_verdict(stream, self->report, self->exit_status);
    return KM_OK;
}

int main(int argc, char **argv)
{
    static const command kmercer = {
        "kmercer",
        "[DATA]",
        "Decides whether --kernel or --matrix is a kernel: proved by rules and theorems, passed on the points tried\n"
        "(both exit 0), or failed, with a witness (exit 1). With no DATA it looks for a counterexample by itself.",
        "  kmercer --kernel '2*rbf(0.5) + exp(-dist)'\n"
        "  kmercer --kernel 'sum(min(x, z))' --domain 0:10\n"
        "  kmercer --kernel sigmoid train.csv\n"
        "  kmercer --matrix K.csv --repair clip -o mended.csv\n",
        0,
        1,
        run};
    return tool_main(&kmercer, argc, argv);
}
