#include "table/read/gap_words.h"

#include "io/cell.h"

#include <stdlib.h>

static bool names_regions(const km_data *data, size_t column)
{
    for (size_t row = 0; row < data->rows; row++) {
        const char *cell = km_data_cell(data, row, column, NULL);
        if (!strcmp(cell, "EU") || !strcmp(cell, "EMEA") || !strcmp(cell, "APAC") || !strcmp(cell, "LATAM"))
            return true;
    }
    return false;
}

static int compare_cells(const void *a, const void *b)
{
    const size_t *x = a, *y = b;
    return (*x > *y) - (*x < *y);
}

static void keep_in_column(km_data *data, size_t column, const km_cell_list *quoted)
{
    bool searched = false, regions = false;
    for (size_t row = 0; row < data->rows; row++) {
        const size_t at = row * data->heading.columns + column;
        const char *cell = km_data_cell(data, row, column, NULL);
        if (!km_is_gap_word(cell))
            continue;
        if (!searched)
            regions = names_regions(data, column);
        searched = true;
        if (!quoted || (regions && !strcmp(cell, "NA")) ||
            (quoted->count && bsearch(&at, quoted->cells, quoted->count, sizeof at, compare_cells)))
            data->numbers[at] = km_literal_word();
    }
}

void km_keep_gap_words(km_data *data, const km_cell_list *quoted)
{
    for (size_t c = 0; c < data->heading.columns && data->rows; c++)
        if (isnan(km_data_number(data, 0, c)) && km_data_holds_words(data, c))
            keep_in_column(data, c, quoted);
}
