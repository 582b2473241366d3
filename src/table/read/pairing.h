/* Pairs the rows of two files by their order. A reader leaves empty rows out, but they may hold a place in that order:
 * pandas writes a missing label as "", and a row of gaps as bare separators. */
#ifndef KM_TABLE_READ_PAIRING_H
#define KM_TABLE_READ_PAIRING_H

#include "table/read/reader.h"

/* Which empty rows hold a place. */
typedef enum {
    KM_COUNT_NO_EMPTY_ROWS,
    KM_COUNT_EMPTY_CELLS, /* those with separators or quotes */
    KM_COUNT_BLANK_LINES, /* those too, in a file of one column */
} km_counting;

/* A walk down a file's places. It starts with the first three fields, and 0 elsewhere. */
typedef struct {
    const km_reader *reader;
    km_counting counting;
    size_t header; /* 1 if the reader's first row is a header, and else 0 */
    size_t empty_seen, empty_counted;
} km_places;

/* The place of a row, from 0. Rows must be asked for in rising order. */
size_t km_place_of_row(km_places *places, size_t row);

/* How many places a file has. Empty rows at its end may be a spreadsheet's leftovers, so they count only in `most`. */
typedef struct {
    size_t least, most;
} km_place_count;

km_place_count km_count_places(km_places places, size_t rows);

static inline bool km_place_counts_agree(km_place_count a, km_place_count b)
{
    return km_max(a.least, b.least) <= km_min(a.most, b.most);
}

#endif
