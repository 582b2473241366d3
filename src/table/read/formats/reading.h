/* A table's first rows as one separator splits them: what the guesses of its layout work on. */
#ifndef KM_TABLE_READ_FORMATS_READING_H
#define KM_TABLE_READ_FORMATS_READING_H

#include "table/schema/infer.h"

enum { KM_MOST_SAMPLED_ROWS = 200 };

typedef enum { KM_CELL_MISSING, KM_CELL_NUMBER, KM_CELL_WORD } km_cell_kind;

typedef struct {
    km_record record;
    km_cell_kind *kinds;
    size_t line;                   /* lines above it */
    size_t gaps_line;              /* the same, for the first row of bare separators since the row before; or `line` */
    size_t filled, cells, numbers; /* the width less empty cells at the end; cells that are not empty; numbers */
    size_t notated;                /* dates and amounts that count as words */
    bool comment, starts_quoted, all_quoted;
    bool lacks_corner; /* a header over row names, whose first cell was added */
} km_sampled_row;

/* Blank rows and rows of bare separators are left out. */
typedef struct {
    const km_read_parameters *parameters;
    const km_schema *expected;
    bool expects_notations; /* dates and amounts then count as numbers */
    char separator;
    km_sampled_row rows[KM_MOST_SAMPLED_ROWS];
    size_t count, comments, width, fitting;
    size_t gaps_width; /* of the last row of bare separators, or 0 */
    double numeric_share;
} km_first_rows;

/* Empty cells past the width come from a trailing separator. */
static inline bool km_row_fits(const km_sampled_row *row, size_t width)
{
    return row->record.count >= width && row->filled <= width;
}

static inline bool km_row_is_mostly_filled(const km_first_rows *in, const km_sampled_row *row)
{
    return km_row_fits(row, in->width) && 2 * row->cells > in->width;
}

static inline bool km_expects_numbers(const km_schema *expected)
{
    return km_schema_find_role(expected, KM_ROLE_NUMBER, 0) != KM_NONE;
}

/* The functions below need KM_C_LOCALE. */

/* Row `top` must fit the width. */
bool km_is_header(const km_first_rows *in, size_t top, bool *certain);
/* Whether the next full row is certainly a header. */
bool km_header_follows(const km_first_rows *in, size_t top);
bool km_names_expected_columns(const km_first_rows *in, const km_sampled_row *row);
/* Whether a cell holds one of the categories that the model has in its place. */
bool km_has_known_category(const km_first_rows *in, const km_sampled_row *row);

/* What the cells of a row that are not numbers say for its being a header. */
typedef enum { KM_NO_SIGN, KM_ODD_WORD, KM_WORD_OVER_NUMBERS } km_header_sign;
/* Whether the row's numbers are names: pandas' 0, 1, 2, ..., wavelengths, or years. */
bool km_is_header_of_numbers(const km_first_rows *in, size_t top, km_header_sign sign);

/* Looks for a header that is one cell short because the rows start with their names, as R's write.table has it. Gives
 * that header an empty first cell, and sets the width. */
bool km_find_row_names(km_arena *arena, km_first_rows *in);

#endif
