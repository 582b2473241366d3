/* A word such as NA marks a gap among numbers, but among words it may be a value: North America, or Namibia. */
#ifndef KM_TABLE_READ_GAP_WORDS_H
#define KM_TABLE_READ_GAP_WORDS_H

#include "table/table.h"

/* Each is row * columns + column. */
typedef struct {
    size_t count;
    size_t *cells;
} km_cell_list;

/* Gives km_literal_word to the gap words of a column of words that are among the `quoted` cells, and to NA among the
 * names of regions. With no list, every cell counts as quoted. */
void km_keep_gap_words(km_data *data, const km_cell_list *quoted);

#endif
