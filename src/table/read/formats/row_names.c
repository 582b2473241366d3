/* R's write.table starts each row with its name, and gives that column no cell in the header. A header that has lost a
 * name, or rows that each have a separator too many, look much the same, so the first column must pass for names. */
#include "io/cell.h"
#include "table/read/formats/reading.h"

#include <string.h>

/* Fewer distinct whole numbers might be chance. */
enum { MANY_ROWS = 10 };

typedef struct {
    size_t rows;
    bool distinct, quoted, whole, ordered; /* `ordered` is words, or a count from 0 or 1 */
} first_column;

static first_column survey_first_column(km_arena *arena, const km_first_rows *in, size_t top)
{
    km_dictionary seen = {0};
    first_column found = {.distinct = true, .quoted = in->rows[top].all_quoted, .whole = true, .ordered = true};
    const double start = km_cell_number(km_record_cell(&in->rows[top + 1].record, 0), false) == 0 ? 0 : 1;
    for (const km_sampled_row *row = &in->rows[top + 1]; row < in->rows + in->count; row++) {
        if (!km_row_fits(row, in->width))
            continue;
        const char *cell = km_record_cell(&row->record, 0);
        const bool number = row->kinds[0] == KM_CELL_NUMBER;
        found.distinct &= *cell && km_dictionary_add(arena, &seen, cell, strlen(cell)) == found.rows;
        found.quoted &= row->starts_quoted;
        found.whole &= !number || !cell[strspn(cell, "0123456789")];
        found.ordered &= !number || km_cell_number(cell, false) == start + (double)found.rows;
        found.rows++;
    }
    return found;
}

static bool holds_names(km_arena *arena, const km_first_rows *in, size_t top)
{
    const first_column column = survey_first_column(arena, in, top);
    if (!column.distinct || !(column.whole || column.quoted))
        return false;
    /* Commas also stand inside numbers and text. */
    return column.quoted || in->separator != ',' || in->parameters->header || column.rows >= MANY_ROWS ||
           (column.rows > 1 && column.ordered);
}

static bool is_one_short(const km_first_rows *in, size_t top)
{
    const km_sampled_row *row = &in->rows[top], *next = row + 1;
    if (!row->cells || row->filled + 1 != in->width || row->record.count + 1 != next->record.count ||
        !km_row_fits(next, in->width))
        return false;
    for (size_t c = 0; c < row->filled && !row->all_quoted; c++)
        if (strpbrk(km_record_cell(&row->record, c), ",;|\t") && in->separator != '\t')
            return false; /* the wrong separator */
    return true;
}

static km_sampled_row with_corner(km_arena *arena, km_sampled_row row)
{
    uint32_t *starts = km_alloc(arena, row.record.count + 1, sizeof *starts);
    km_cell_kind *kinds = km_alloc(arena, row.record.count + 1, sizeof *kinds);
    if (arena->failed)
        return row;
    starts[0] = (uint32_t)row.record.length - 1; /* the last terminator */
    kinds[0] = KM_CELL_MISSING;
    memcpy(starts + 1, row.record.starts, row.record.count * sizeof *starts);
    memcpy(kinds + 1, row.kinds, row.record.count * sizeof *kinds);
    row.record.starts = starts;
    row.record.count++;
    row.kinds = kinds;
    row.filled++;
    row.lacks_corner = true;
    return row;
}

/* The row has its corner by now. */
static bool is_header_of_the_rest(const km_first_rows *in, size_t top)
{
    const km_sampled_row *row = &in->rows[top];
    const bool as_r_defaults = in->separator == ' ' && row->all_quoted && row[1].starts_quoted;
    bool certain = false;
    if (in->width == 2 && in->separator == ',' && !row->all_quoted) /* may be one column with decimal commas */
        return false;
    if (in->parameters->header)
        return !km_header_follows(in, top);
    if (in->width == 2 && !as_r_defaults) /* one cell is more often a title */
        return in->expected && in->expected->named && km_names_expected_columns(in, row);
    return !km_header_follows(in, top) && (km_is_header(in, top, &certain) || (as_r_defaults && !row->numbers));
}

bool km_find_row_names(km_arena *arena, km_first_rows *in)
{
    const size_t common_width = in->width;
    for (size_t top = in->comments; top + 1 < in->count && !in->parameters->no_header; top++) {
        const km_sampled_row row = in->rows[top];
        /* A header and one row have no common width. */
        in->width = top + 2 == in->count ? in->rows[top + 1].filled : common_width;
        if (is_one_short(in, top) && holds_names(arena, in, top)) {
            in->rows[top] = with_corner(arena, row);
            if (!arena->failed && is_header_of_the_rest(in, top))
                return true;
            in->rows[top] = row;
        }
        in->width = common_width;
        if (in->width > 1 && km_row_is_mostly_filled(in, &row))
            break;
    }
    return false;
}
