/* Sorts rows into groups by a label. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NEW = 40, MOST_NUMBERS = 12, RANGES = 5 };

int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double number_in(const char *name)
{
    char *end = NULL;
    const double number = strtod(name, &end);
    return end > name && !*end ? number : (double)NAN;
}

/* Numbers come first, and two spellings of one are equal. */
static int compare_names(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    const double x = number_in(first), y = number_in(second);
    if (isnan(x) && isnan(y))
        return strcmp(first, second);
    return isnan(x) ? 1 : isnan(y) ? -1 : compare_numbers(&x, &y);
}

static grouping empty_groups(figure *fig, size_t known)
{
    return (grouping){.names = allocate(fig, known + MOST_NEW + 2, sizeof(char *)),
                      .of = allocate(fig, km_data_rows(fig->tool->data[0]), sizeof(size_t))};
}

grouping model_groups(figure *fig)
{
    const size_t classes = km_report_count(fig->tool->report, "classes");
    grouping groups = empty_groups(fig, classes);
    for (; groups.count < classes; groups.count++)
        groups.names[groups.count] = text_at(fig->tool->report, "classes", groups.count);
    return groups;
}

size_t find_group(const grouping *groups, const char *name)
{
    for (size_t g = 0; g < groups->count; g++)
        if (!strcmp(groups->names[g], name))
            return g;
    for (size_t g = 0; g < groups->count && !isnan(number_in(name)); g++)
        if (number_in(groups->names[g]) == number_in(name))
            return g;
    return NO_GROUP;
}

/* Rows that are in no group yet make the last. */
static void gather_rest(grouping *groups, size_t rows, const char *name)
{
    bool any = false;
    for (size_t row = 0; row < rows; row++)
        if (groups->of[row] == NO_GROUP) {
            groups->of[row] = groups->count;
            any = true;
        }
    if (any)
        groups->names[groups->count++] = name;
}

void group_by_column(figure *fig, size_t column, grouping *groups)
{
    const km_data *data = fig->tool->data[0];
    const size_t rows = km_data_rows(data), known = groups->count;
    char spare[KM_NUMBER_SIZE];
    bool overflows = false;
    for (size_t row = 0; row < rows && !overflows; row++) {
        const char *label = km_data_cell(data, row, column, spare);
        if (km_data_missing(data, row, column) || find_group(groups, label) != NO_GROUP)
            continue;
        overflows = groups->count == known + MOST_NEW;
        if (!overflows)
            groups->names[groups->count++] = label == spare ? worded(fig, "%s", label) : label;
    }
    qsort(groups->names + known, groups->count - known, sizeof *groups->names, compare_names);
    for (size_t row = 0; row < rows; row++)
        groups->of[row] = find_group(groups, km_data_cell(data, row, column, spare));
    gather_rest(groups, rows, overflows ? "(others)" : "(no label)");
    groups->title = column_title(fig, column);
}

/* Cuts a column of many numbers into ranges with about as many rows in each; false for any other column. */
static bool group_by_ranges(figure *fig, size_t column, grouping *groups)
{
    const km_data *data = fig->tool->data[0];
    const size_t rows = km_data_rows(data);
    double *sorted = allocate(fig, rows, sizeof *sorted), tops[RANGES] = {0};
    size_t count = 0, distinct = 1;
    bool whole = true;
    for (size_t row = 0; row < rows; row++) {
        const double value = km_data_value(data, row, column);
        if (km_data_missing(data, row, column))
            continue;
        if (isnan(value))
            return false;
        whole &= value == floor(value);
        sorted[count++] = value;
    }
    qsort(sorted, count, sizeof *sorted, compare_numbers);
    for (size_t i = 1; i < count; i++)
        distinct += sorted[i] > sorted[i - 1];
    if (distinct <= (whole ? MOST_NEW : MOST_NUMBERS))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = first + (count - first + RANGES - groups->count - 1) / (RANGES - groups->count);
        while (end < count && sorted[end] == sorted[end - 1])
            end++;
        tops[groups->count] = sorted[end - 1];
        groups->names[groups->count++] = worded(fig, "%.4g to %.4g", sorted[first], sorted[end - 1]);
    }
    for (size_t row = 0; row < rows; row++) {
        groups->of[row] = NO_GROUP;
        for (size_t g = groups->count; g-- && km_data_value(data, row, column) <= tops[g];)
            groups->of[row] = g;
    }
    gather_rest(groups, rows, "(no label)");
    groups->title = column_title(fig, column);
    return groups->ordered = true;
}

km_status group_by_label(figure *fig, grouping *groups)
{
    static const char *const usual[] = {"label", "target", "class"};
    const tool *self = fig->tool;
    size_t column = 0;
    bool found = given(self, "target");
    *groups = empty_groups(fig, 0);
    if (found)
        TRY(km_data_find(self->ctx, self->data[0], km_options_given(self->options, "target"), &column));
    found = found || (self->predictor && km_predictor_target(self->predictor, 0, &column));
    for (size_t k = 0; k < sizeof usual / sizeof *usual && !found; k++)
        found = km_data_find(self->ctx, self->data[0], usual[k], &column) == KM_OK;
    if (!found) {
        hear(fig->tool, KM_NOTE, "no column is taken as the label (--target names one)", 0);
        groups->count = 1;
    } else if (!group_by_ranges(fig, column, groups)) {
        group_by_column(fig, column, groups);
    }
    return KM_OK;
}
