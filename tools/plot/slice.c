/* A line or a plane through the space of inputs. The features that do not vary are held at their medians in DATA, and
 * categories at their commonest values. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 4 };

static double median(const km_data *data, const feature *input, double *work)
{
    size_t count = 0;
    if (2 * input->filled < km_data_rows(data)) /* sparse, and mostly zero */
        return 0;
    for (size_t row = 0; row < km_data_rows(data); row++) {
        work[count] = feature_value(data, input, row);
        count += isnan(work[count]) ? 0U : 1U;
    }
    qsort(work, count, sizeof *work, compare_numbers);
    if (count && input->dating) /* halfway between two dates may be a time of day that no row has */
        return work[count / 2];
    return count ? work[(count - 1) / 2] / 2 + work[count / 2] / 2 : (double)NAN;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A number is spelt afresh, as DATA may have a decimal comma. The exponent keeps 1.125 from passing for an amount with
 * a thousands separator. */
static char *spell(const feature *input, double value, char text[KM_NUMBER_SIZE])
{
    if (isnan(value))
        *text = '\0';
    else if (input->dating)
        spell_date(input->dating, value, text);
    else
        snprintf(text, KM_NUMBER_SIZE, "%.17e", value);
    return text;
}

static const char *shown(figure *fig, const feature *input, double value)
{
    return input->dating && !isnan(value) ? short_date(fig, input->dating, value) : worded(fig, "%.4g", value);
}

static const char *commonest(figure *fig, const km_data *data, size_t column)
{
    const char **words = allocate(fig, km_data_rows(data), sizeof *words), *best = "";
    char spare[KM_NUMBER_SIZE];
    size_t count = 0;
    for (size_t row = 0; row < km_data_rows(data); row++) {
        const double value = km_data_value(data, row, column);
        if (!km_data_missing(data, row, column))
            words[count++] = isnan(value) ? km_data_cell(data, row, column, spare) : worded(fig, "%.17g", value);
    }
    qsort(words, count, sizeof *words, compare_words);
    for (size_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i && !strcmp(words[i], words[i - 1]) ? run + 1 : 1;
        if (run > longest) {
            longest = run;
            best = words[i];
        }
    }
    return best;
}

slice make_slice(figure *fig, feature_list features, const feature *x, const feature *y)
{
    const km_data *data = fig->tool->data[0];
    const slice plane = {features, x, y, allocate(fig, features.count, sizeof(double)),
                         allocate(fig, features.count, sizeof(char *))};
    double *work = allocate(fig, km_data_rows(data), sizeof *work);
    const char *list = "";
    size_t held = 0;
    for (size_t f = 0; f < features.count; f++) {
        const feature *input = &features.all[f];
        const bool numeric = input->use == KM_USE_NUMBER;
        if (input == x || input == y)
            continue;
        plane.held[f] = numeric ? median(data, input, work) : (double)NAN;
        plane.words[f] = numeric ? spell(input, plane.held[f], allocate(fig, KM_NUMBER_SIZE, 1))
                                 : commonest(fig, data, input->place);
        if (held++ < MOST_NAMED)
            list = worded(fig, "%s%s%s = %s", list, *list ? ", " : "", input->name,
                          numeric ? shown(fig, input, plane.held[f]) : plane.words[f]);
    }
    if (held > MOST_NAMED)
        list = worded(fig, "%s, and %zu more", list, held - MOST_NAMED);
    if (held) {
        add_note(fig,
                 worded(fig, "a slice along %s%s%s, with the rest held at typical values: %s", x->name,
                        y ? " and " : "", y ? y->name : "", list),
                 y ? "--x and --y choose the axes" : NULL);
        add_footnote(fig, "points keep their own values of the rest, so they may stray from the slice");
    }
    return plane;
}

/* The predictor knows DATA's columns by their places, so these need no names. */
static km_status make_table(tool *self, const slice *plane, const double *xs, size_t count, double y)
{
    const size_t columns = km_data_columns(self->data[0]);
    const char **cells = calloc(count * columns, sizeof *cells);
    char(*x_texts)[KM_NUMBER_SIZE] = calloc(count, sizeof *x_texts), y_text[KM_NUMBER_SIZE];
    if (plane->y)
        spell(plane->y, y, y_text);
    for (size_t i = 0; i < count && cells && x_texts; i++) {
        spell(plane->x, xs[i], x_texts[i]);
        for (size_t f = 0; f < plane->features.count; f++) {
            const feature *input = &plane->features.all[f];
            const char **cell = &cells[i * columns + input->place];
            *cell = input == plane->x ? x_texts[i] : input == plane->y ? y_text : plane->words[f];
        }
    }
    const km_status status = cells && x_texts
                                 ? km_data_from_cells(self->ctx, count, columns, cells, NULL, &self->data[1])
                                 : refuse(self, "out of memory");
    free(cells);
    free(x_texts);
    return status;
}

static km_status make_sparse(tool *self, const slice *plane, const double *xs, size_t count, double y)
{
    size_t width = 2, used = 0;
    for (size_t f = 0; f < plane->features.count; f++)
        width += plane->held[f] != 0;
    size_t *starts = calloc(count + 1, sizeof *starts);
    uint32_t *indices = calloc(count * width, sizeof *indices);
    double *values = calloc(count * width, sizeof *values);
    const bool allocated = starts && indices && values;
    for (size_t i = 0; i < count && allocated; starts[++i] = used)
        for (size_t f = 0; f < plane->features.count; f++) {
            const feature *input = &plane->features.all[f];
            const double value = input == plane->x ? xs[i] : input == plane->y ? y : plane->held[f];
            if (value != 0) {
                indices[used] = (uint32_t)input->place;
                values[used++] = value;
            }
        }
    const km_status status = allocated
                                 ? km_data_from_sparse(self->ctx, count, NULL, starts, indices, values, &self->data[1])
                                 : refuse(self, "out of memory");
    free(starts);
    free(indices);
    free(values);
    return status;
}

km_status predict_slice(figure *fig, const slice *plane, const double *xs, size_t count, double y)
{
    tool *self = fig->tool;
    km_data_free(self->data[1]);
    self->data[1] = NULL;
    TRY((km_data_is_sparse(self->data[0]) ? make_sparse : make_table)(self, plane, xs, count, y));
    return km_predict(self->predictor, self->data[1]);
}

double *spread_over(figure *fig, span range, size_t count)
{
    double *middles = allocate(fig, count, sizeof *middles);
    for (size_t k = 0; k < count; k++)
        middles[k] = range.low + (range.high - range.low) * (((double)k + 0.5) / (double)count);
    return middles;
}
