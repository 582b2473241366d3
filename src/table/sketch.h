/* What one pass over a file has seen of a column, in constant memory. It starts as {0}. */
#ifndef KM_DATA_SKETCHES_H
#define KM_DATA_SKETCHES_H

#include "table/survey.h"

enum { KM_SKETCH_SIZE = 256 };

typedef struct km_column_sketch {
    size_t numbers, words, flawed; /* as in km_survey */
    unsigned kinds;
    uint64_t first, digest;         /* hashes of the first cell, and of all in their order */
    uint8_t sketch[KM_SKETCH_SIZE]; /* HyperLogLog's registers */
} km_column_sketch;

/* Takes in a cell, and says whether it is the first of its kind: a number, a fraction, a word, or a second value. */
bool km_column_sketch_add(km_column_sketch *sketches, const km_data *data, size_t row, size_t column);
/* Puts the whole file's counts in the survey of a sample. */
void km_column_sketch_correct(const km_column_sketch *sketches, km_survey *survey);

#endif
