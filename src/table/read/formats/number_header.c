/* A row of numbers is a header if they run like an axis, and the rows below are not like them. */
#include "io/cell.h"
#include "table/read/formats/reading.h"

#include <math.h>
#include <string.h>

enum {
    ENOUGH_ROWS = 4,  /* to show what a column usually holds */
    LONG_RUN = 6,     /* data seldom runs one way for this many cells, in steps that are roughly equal */
    LONG_EVEN_RUN = 8 /* and equal steps for this many need no other sign */
};

/* The most that the largest step is of the smallest. Rounding makes equal steps differ a little. */
static const double EVEN = 1.02, ROUGHLY_EVEN = 1.5;
/* A number this many times the size of all below it is in another unit. */
static const double FAR = 10;

static double number_at(const km_sampled_row *row, size_t c)
{
    const char *cell = km_record_cell(&row->record, c);
    return km_cell_number(cell, strchr(cell, ',') != NULL);
}

static bool is_data(const km_first_rows *in, size_t i)
{
    return km_row_fits(&in->rows[i], in->width) && !in->rows[i].comment;
}

/* The largest step over the smallest, in the columns where `top` has numbers. Infinite unless all go one way. */
static double unevenness(const km_first_rows *in, const km_sampled_row *top, const km_sampled_row *row)
{
    double least = INFINITY, most = -INFINITY, last = NAN;
    for (size_t c = 0; c < in->width; c++)
        if (top->kinds[c] == KM_CELL_NUMBER) {
            const double value = number_at(row, c);
            least = fmin(least, value - last);
            most = fmax(most, value - last);
            last = value;
        }
    return least > most ? (double)INFINITY : least > 0 ? most / least : most < 0 ? least / most : (double)INFINITY;
}

static bool counts_from_zero(const km_first_rows *in, const km_sampled_row *row)
{
    size_t count = 0;
    for (size_t c = 0; c < in->width; c++)
        count += number_at(row, c) == (double)count && !strpbrk(km_record_cell(&row->record, c), ".,");
    return count == row->numbers;
}

/* The first row of a matrix of kernel values or distances may run evenly too. Its top left corner tells. */
static bool is_symmetric(const km_first_rows *in, size_t top)
{
    const size_t size = km_min(km_min(in->width, in->count - top), LONG_RUN);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            if (!is_data(in, top + i) || number_at(&in->rows[top + i], j) != number_at(&in->rows[top + j], i))
                return false;
    return size >= km_min(in->width, ENOUGH_ROWS);
}

/* The rows below, and those that run as evenly as an axis; the numbers that are unusual in their column, or far from
 * it. */
typedef struct {
    size_t rows, even_rows, unusual, far;
    bool alone_quoted;
} contrast;

static void contrast_column(const km_first_rows *in, size_t top, size_t c, contrast *found)
{
    const double own = number_at(&in->rows[top], c);
    double least = INFINITY, most = -INFINITY;
    size_t count = 0, fractions = 0;
    for (size_t i = top + 1; i < in->count; i++)
        if (is_data(in, i) && in->rows[i].kinds[c] == KM_CELL_NUMBER) {
            least = fmin(least, number_at(&in->rows[i], c));
            most = fmax(most, number_at(&in->rows[i], c));
            fractions += strpbrk(km_record_cell(&in->rows[i].record, c), ".,") != NULL;
            count++;
        }
    const bool whole_over_fractions =
        !strpbrk(km_record_cell(&in->rows[top].record, c), ".,") && 4 * fractions >= 3 * count;
    const double size = fmax(fabs(least), fabs(most));
    found->unusual += count >= ENOUGH_ROWS && (whole_over_fractions || own < least || own > most);
    found->far += count > 1 && size > 0 && fabs(own) > FAR * size;
}

static contrast contrast_with_rows(const km_first_rows *in, size_t top)
{
    const km_sampled_row *row = &in->rows[top];
    contrast found = {.alone_quoted = row->all_quoted};
    for (size_t i = top + 1; i < in->count; i++)
        if (is_data(in, i)) {
            found.rows++;
            found.even_rows += unevenness(in, row, &in->rows[i]) <= ROUGHLY_EVEN;
            found.alone_quoted &= !in->rows[i].all_quoted && in->rows[i].numbers >= row->numbers;
        }
    for (size_t c = 0; c < in->width; c++)
        if (row->kinds[c] == KM_CELL_NUMBER)
            contrast_column(in, top, c, &found);
    return found;
}

static bool has_numbers_as_names(const km_schema *schema)
{
    const uint32_t first = km_schema_find_role(schema, KM_ROLE_NUMBER, 0);
    return first != KM_NONE && !isnan(km_parse_number(schema->columns[first].name));
}

bool km_is_header_of_numbers(const km_first_rows *in, size_t top, km_header_sign sign)
{
    const km_sampled_row *row = &in->rows[top];
    const size_t count = row->numbers;
    if (count < 2 || (in->expected && in->expected->named && !has_numbers_as_names(in->expected)) ||
        is_symmetric(in, top))
        return false;
    const contrast below = contrast_with_rows(in, top);
    const double uneven = unevenness(in, row, row);
    if (below.rows && below.alone_quoted) /* R and pandas quote names, but not numbers */
        return true;
    if (isinf(uneven))
        return false;
    const bool from_zero = counts_from_zero(in, row),
               even = count > 2 && uneven <= (count < LONG_RUN ? EVEN : ROUGHLY_EVEN);
    if (sign == KM_WORD_OVER_NUMBERS && (from_zero || even))
        return true;
    if (below.far == count && (sign || even || count >= LONG_RUN))
        return true;
    /* A row to predict must not be lost on its looks alone. */
    if (in->expected && 2 * below.unusual <= count)
        return false;
    if (from_zero)
        return count > 3 || below.unusual >= (sign ? 1 : count == 3 ? 2 : 3);
    if (!even || 2 * below.even_rows > below.rows)
        return false;
    return (4 * below.unusual >= 3 * count && (count > 3 || sign)) ||
           (count >= LONG_EVEN_RUN && uneven <= EVEN && below.rows >= ENOUGH_ROWS && !below.even_rows);
}
