/* kplot spectrum: the Gram matrix's eigenvalues. They span many powers of ten, so their sizes go on a log axis. */
#include "plot.h"

#include <math.h>

enum { USUAL_ROWS = 1500, MATRIX_COPIES = 3 };

/* Draws those from `first` up to `end`, none lower than `least`. */
static void draw_run(figure *fig, const double *values, size_t first, size_t end, double least, pen with,
                     const char *name)
{
    if (first == end)
        return;
    begin_layer(fig);
    for (size_t k = first; k < end; k++)
        add_point(fig, (double)k + 1, fmax(fabs(values[k]), least));
    end_layer(fig, with, worded(fig, "%zu %s", end - first, name));
}

km_status plot_spectrum(figure *fig)
{
    tool *self = fig->tool;
    const size_t budget = MATRIX_COPIES * sizeof(double) * USUAL_ROWS * USUAL_ROWS; /* the time is cubic in the rows */
    if (!given(self, "memory") && km_context_memory(self->ctx) > budget)
        km_context_set_memory(self->ctx, budget);
    TRY(km_mercer_kernel(self->ctx, self->data[0], self->options, NULL, &self->report));
    const km_report *report = self->report;
    const size_t count = km_report_count(report, "eigenvalues");
    const size_t negative = (size_t)km_report_number(report, "negative_eigenvalues");
    const double tolerance = km_report_number(report, "tolerance"), least = tolerance > 0 ? tolerance : 1e-16;
    double *values = allocate(fig, count, sizeof *values);
    size_t positive = 0;
    span sizes = {INFINITY, least};
    for (size_t k = 0; k < count; k++) {
        values[k] = number_at(report, "eigenvalues.%zu", count - 1 - k);
        positive += values[k] > least;
        sizes = span_joined(sizes, (span){fmax(fabs(values[k]), least), fabs(values[k])});
    }
    const char *kernel = briefly(fig, km_report_text(report, "kernel"));
    fig->title = worded(fig, "Eigenvalues of %s", is_brief(kernel) ? kernel : "the kernel's matrix");
    add_caption(fig, worded(fig, "from %.4g down to %.4g%s", values[0], values[count - 1],
                            negative ? ", so this is not a kernel" : ""));
    if (km_report_number(report, "symmetric") == 0)
        add_note(fig, "the matrix is not symmetric, so not a kernel's; these are of its symmetric part", NULL);
    if (km_report_number(report, "sampled") == 1)
        add_caption(fig, worded(fig, "on a random %zu of the %zu rows", count, km_data_rows(self->data[0])));
    instruct(fig, "set logscale y\nset format y '%%g'\nunset mytics%s", count < 12 ? "\nset xtics 1" : "");
    set_axis(fig, 'x', "place, from the largest", (span){0.5 - 0.02 * (double)count, 0.5 + 1.02 * (double)count});
    set_axis(fig, 'y', "size of the eigenvalue", (span){sizes.low / 4, sizes.high * 4});
    instruct(fig, "set ytics autofreq");
    draw_run(fig, values, 0, positive, least, (pen){"with points pt 7 ps 0.8 lc " BLUE, 'o'}, "positive");
    draw_run(fig, values, positive, count - negative, least, (pen){"with points pt 6 ps 0.8 lc " GREY, '.'},
             "zero, to within rounding");
    draw_run(fig, values, count - negative, count, least, (pen){"with points pt 11 ps 1.2 lc " VERMILION, 'N'},
             "negative");
    return KM_OK;
}
