#include "table/read/printed_matrix.h"

#include <float.h>
#include <string.h>

/* With more significant digits than this, the error of computing an entry may exceed that of printing it. */
enum { MOST_PRINTED_DIGITS = 12 };

/* How the cells were printed. */
typedef struct {
    size_t digits, decimals; /* the most significant digits, and decimal places, in any cell */
    bool single;             /* every cell equals some float, to the digits that it shows */
} style;

/* Adds a cell to the style. Returns the place value of its last digit. */
static double read_style(const char *cell, style *seen)
{
    const size_t length = strcspn(cell, "eE"), point = strcspn(cell, ".,"),
                 decimals = point < length ? length - point - 1 : 0;
    const double exponent = cell[length] ? km_parse_number(cell + length + 1) : 0;
    size_t digits = 0;
    for (size_t k = strcspn(cell, "123456789"); k < length; k++)
        digits += k != point;
    seen->digits = km_max(seen->digits, digits);
    seen->decimals = km_max(seen->decimals, (size_t)fmin(fmax((double)decimals - exponent, 0), 400));
    return pow(10, exponent - (double)decimals);
}

km_status km_candidate_from_table(km_context *ctx, km_arena *arena, const km_data *table, size_t first_column,
                                  const uint32_t *rows, size_t count, km_candidate_matrix *matrix)
{
    style seen = {.single = true};
    *matrix = (km_candidate_matrix){ctx, count, km_alloc_raw(arena, count, count * sizeof(double)), .rows = rows};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < count * count; k++) {
        char text[KM_MESSAGE_SIZE];
        const size_t row = rows[k / count], column = first_column + rows[k % count];
        const double value = matrix->values[k] = km_data_number(table, row, column);
        if (isnan(value))
            return km_refuse_cell(ctx, table, row, column, NULL);
        const double unit = table->heading.binary ? 0 : read_style(km_data_cell(table, row, column, text), &seen);
        seen.single &= fabs(value) < FLT_MAX && fabs(value - (double)(float)value) <= 0.51 * unit;
    }
    /* Relative error: a few ulps of the precision that it was computed in, or the rounding in print if larger. */
    matrix->relative = fmax(seen.single ? 4 * (double)FLT_EPSILON : 16 * DBL_EPSILON,
                            table->heading.binary ? 0 : km_half_last_digit(seen.digits));
    /* Fixed-point printing (%f) gives an absolute error of half the last place. It is assumed where no cell has more
     * decimals than the largest entry has room for; under %g, small entries would have more. */
    double largest = 0;
    for (size_t k = 0; k < count * count; k++)
        largest = fmax(largest, fabs(matrix->values[k]));
    const bool fixed = seen.decimals >= 4 && (double)seen.decimals <= (double)seen.digits - floor(log10(largest));
    matrix->absolute = fixed ? 0.5 * pow(10, -(double)seen.decimals) : 0;
    matrix->printed = !table->heading.binary && seen.digits <= MOST_PRINTED_DIGITS;
    return KM_OK;
}
