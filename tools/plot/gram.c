/* kplot gram: the kernel's matrix, with the rows of each class together. */
#include "plot.h"

enum { MOST_ROWS = 400, MOST_WITH_VALUES = 8, MOST_NUMBERED = 20 };

/* Puts the rows in order of their groups, and names each group at its middle. */
static heat_axis order_by_group(figure *fig, const km_operator *matrix, const grouping *groups, const uint32_t *rows,
                                size_t count, uint32_t *ordered)
{
    const char **names = allocate(fig, count, sizeof *names);
    bool *breaks = allocate(fig, count, sizeof *breaks);
    for (size_t g = 0, end = 0; g < groups->count; g++) {
        const size_t start = end;
        for (size_t k = 0; k < count; k++)
            if (groups->of[km_operator_origin(matrix, rows[k])] == g)
                ordered[end++] = rows[k];
        if (end > start) {
            breaks[start] = true;
            names[(start + end - 1) / 2] = groups->names[g];
        }
    }
    for (size_t k = 0; k < count && !groups->title; k += count <= MOST_NUMBERED ? 1 : count / 8)
        names[k] = worded(fig, "%zu", km_operator_origin(matrix, ordered[k]) + 1);
    return (heat_axis){groups->title ? worded(fig, "rows, by %s", groups->title) : "row", count, names, breaks};
}

/* The diagonal often dwarfs the rest, which would then be all one shade. */
static span range_off_diagonal(const double *values, size_t count)
{
    span range = span_of(values, 0);
    for (size_t i = 0; i + 1 < count; i++)
        range = span_joined(range, span_of(values + i * (count + 1) + 1, count));
    return range;
}

static km_status draw_matrix(figure *fig, const km_operator *matrix)
{
    tool *self = fig->tool;
    grouping groups;
    size_t count = km_operator_rows(matrix);
    TRY(group_by_label(fig, &groups));
    const uint32_t *rows = sample_rows(fig, &count, MOST_ROWS);
    uint32_t *ordered = allocate(fig, count, sizeof *ordered);
    double *values = allocate(fig, count * count, sizeof *values);
    const heat_axis axis = order_by_group(fig, matrix, &groups, rows, count, ordered);
    TRY(km_operator_pick(matrix, ordered, count, ordered, count, values));
    const char **texts = count <= MOST_WITH_VALUES ? allocate(fig, count * count, sizeof *texts) : NULL;
    for (size_t k = 0; k < count * count && texts; k++)
        texts[k] = worded(fig, "%.3g", values[k]);
    const span all = span_of(values, count * count), rest = range_off_diagonal(values, count);
    const bool clipped = !texts && rest.low < rest.high && rest.high - rest.low < 0.75 * (all.high - all.low);
    if (clipped)
        add_footnote(fig, worded(fig, "shades span the values off the diagonal; with it they run from %.4g to %.4g",
                                 all.low, all.high));
    const char *kernel = briefly(fig, km_operator_kernel(matrix));
    fig->title = worded(fig, "Gram matrix of %s", is_brief(kernel) ? kernel : "the kernel");
    draw_heat_map(fig, &(heat_map){axis, axis, values, texts, .quantity = "K(x, z)", clipped ? rest : all});
    TRY(km_report_create(self->ctx, &self->report));
    TRY(km_report_add_text(self->ctx, self->report, "kernel", km_operator_kernel(matrix)));
    TRY(report_number(fig, "rows", (double)km_operator_rows(matrix)));
    return report_number(fig, "points", (double)count);
}

km_status plot_gram(figure *fig)
{
    const tool *self = fig->tool;
    km_operator *matrix = NULL;
    TRY(km_operator_create(self->ctx, self->data[0], NULL, self->options, &matrix));
    const km_status status = draw_matrix(fig, matrix);
    km_operator_free(matrix);
    return status;
}
