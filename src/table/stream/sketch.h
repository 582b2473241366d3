/* A summary of one column over a whole file, built in one pass and constant memory. It starts as {0}. */
#ifndef KM_TABLE_STREAM_SKETCH_H
#define KM_TABLE_STREAM_SKETCH_H

#include "table/schema/survey.h"

enum { KM_SKETCH_SIZE = 256 }; /* m registers give a standard error of 1.04 / sqrt(m), here 6.5% */

typedef struct km_column_sketch {
    size_t numbers, words, flawed;     /* as in km_survey */
    unsigned kinds;                    /* bit set of the kinds of cell seen so far */
    uint64_t first;                    /* a hash of the first cell */
    uint8_t registers[KM_SKETCH_SIZE]; /* HyperLogLog's, for counting distinct values */
} km_column_sketch;

/* Adds a cell. True if it is the first number, the first fraction or the first word, or the first cell to differ from
 * the first. A sample must keep such a row, since it can change the type of the column. */
bool km_column_sketch_add(km_column_sketch *sketch, const km_data *data, size_t row, size_t column);
/* Takes a cell that was added out of the counts. */
void km_column_sketch_remove(km_column_sketch *sketch, const km_data *data, size_t row, size_t column);
/* Adds the counts and the distinct values of other rows. */
void km_column_sketch_merge(km_column_sketch *sketch, const km_column_sketch *other);
/* Replaces the counts in a sample's survey with those of the whole file. */
void km_column_sketch_correct(const km_column_sketch *sketch, km_survey *survey);

#endif
