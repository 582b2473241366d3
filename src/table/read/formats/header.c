/* Whether a row names the columns below it. */
#include "io/cell.h"
#include "table/read/formats/reading.h"

#include <math.h>
#include <string.h>

enum { FEW_NAMES = 4 };

bool km_names_expected_columns(const km_first_rows *in, const km_sampled_row *row)
{
    KM_SCRATCH(scratch);
    km_dictionary cells = {0};
    size_t needed = 0, found = 0, known = 0;
    for (size_t c = 0; c < row->record.count; c++) {
        const char *folded = km_normalise(&scratch, km_record_cell(&row->record, c), true);
        if (folded)
            km_dictionary_add(&scratch, &cells, folded, strlen(folded));
    }
    for (size_t c = 0; c < in->expected->column_count; c++) {
        const km_column *column = &in->expected->columns[c];
        const char *folded = km_normalise(&scratch, column->name, true);
        const bool present = folded && *folded && km_dictionary_find(&cells, folded, strlen(folded)) != KM_NONE;
        const bool unnamed_too = !*column->name && km_dictionary_find(&cells, "", 0) != KM_NONE;
        needed += km_is_feature(column->role);
        found += km_is_feature(column->role) && (present || unnamed_too);
        known += present;
    }
    /* A row of data may well hold a 0 and a 1. Where those are the names, it must hold nothing else. */
    if (row->numbers == row->cells && needed < FEW_NAMES && known < row->cells)
        return false;
    return row->numbers ? found == needed : 2 * found > needed;
}

/* For a cell of a possible header: whether the column below is mostly numbers, and whether it repeats the cell. */
typedef struct {
    bool numeric, recurs;
} column_below;

static column_below look_below(const km_first_rows *in, size_t top, size_t c)
{
    size_t kinds[3] = {0};
    bool recurs = false;
    for (size_t i = top + 1; i < in->count; i++)
        if (km_row_fits(&in->rows[i], in->width) && !in->rows[i].comment) {
            const char *cell = km_record_cell(&in->rows[i].record, c);
            kinds[in->rows[i].kinds[c] == KM_CELL_WORD && km_cell_flaw(cell) ? KM_CELL_NUMBER : in->rows[i].kinds[c]]++;
            recurs = recurs || !strcmp(cell, km_record_cell(&in->rows[top].record, c));
        }
    return (column_below){kinds[KM_CELL_NUMBER] && kinds[KM_CELL_NUMBER] >= kinds[KM_CELL_WORD], recurs};
}

bool km_has_known_category(const km_first_rows *in, const km_sampled_row *row)
{
    const km_schema *schema = in->expected;
    const bool with_target = in->width == schema->column_count;
    if (!km_row_fits(row, in->width) || (!with_target && in->width != schema->column_count - schema->targets))
        return false;
    for (size_t c = 0, place = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role == KM_ROLE_CATEGORY &&
            km_levels_find(&column->levels, km_record_cell(&row->record, place), NAN) != KM_NONE)
            return true;
        place += with_target || column->role != KM_ROLE_TARGET;
    }
    return false;
}

static bool names_the_target(const km_first_rows *in, const km_sampled_row *row, size_t c)
{
    const char *cell = km_record_cell(&row->record, c), *given = in->parameters->target;
    return km_names_target(cell) || (given && row->kinds[c] == KM_CELL_WORD && !strcasecmp(cell, given));
}

bool km_is_header(const km_first_rows *in, size_t top, bool *certain)
{
    const km_sampled_row *row = &in->rows[top];
    size_t words_over_numbers = 0, numbers_over_numbers = 0;
    bool recurs = false, names_target = false, odd_word = false;
    *certain = true;
    if (in->expected && in->expected->named && km_names_expected_columns(in, row))
        return true;
    for (size_t c = 0; c < in->width; c++) {
        const char *cell = km_record_cell(&row->record, c);
        const column_below below = look_below(in, top, c);
        words_over_numbers += below.numeric && row->kinds[c] == KM_CELL_WORD && !km_cell_flaw(cell);
        numbers_over_numbers += below.numeric && row->kinds[c] == KM_CELL_NUMBER;
        recurs = recurs || (below.recurs && row->kinds[c] == KM_CELL_WORD);
        names_target = names_target || (names_the_target(in, row, c) && !below.recurs);
        /* A word that is none of the values which recur below it, or the empty corner over an index. */
        odd_word = odd_word || (!c && !*cell && !below.recurs) ||
                   (row->kinds[c] == KM_CELL_WORD && !below.recurs && top + 1 < in->count &&
                    km_row_fits(row + 1, in->width) && look_below(in, top + 1, c).recurs);
    }
    if (names_target || words_over_numbers > numbers_over_numbers)
        return true;
    *certain = false;
    if (row->numbers)
        return km_is_header_of_numbers(in, top,
                                       words_over_numbers ? KM_WORD_OVER_NUMBERS
                                       : odd_word         ? KM_ODD_WORD
                                                          : KM_NO_SIGN);
    if (in->expected)
        return km_expects_numbers(in->expected) && top + 1 == in->count && row->kinds[in->width - 1] == KM_CELL_WORD &&
               (in->width > 1 || in->expected->named) && !km_has_known_category(in, row);
    return !recurs && !numbers_over_numbers;
}

bool km_header_follows(const km_first_rows *in, size_t top)
{
    bool certain = false;
    while (++top < in->count)
        if (!in->rows[top].comment && km_row_is_mostly_filled(in, &in->rows[top]))
            return km_is_header(in, top, &certain) && certain;
    return false;
}
