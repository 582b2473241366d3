/* What one pass over a file has seen of a column, in constant memory. It starts as {0}. */
#ifndef KM_DATA_SIGHTS_H
#define KM_DATA_SIGHTS_H

#include "data/survey.h"

enum { KM_SKETCH_SIZE = 256 };

typedef struct km_sights {
    size_t numbers, words, flawed; /* as in km_survey */
    unsigned kinds;
    uint64_t first, digest;         /* hashes of the first cell, and of all in their order */
    uint8_t sketch[KM_SKETCH_SIZE]; /* HyperLogLog's registers */
} km_sights;

/* Takes in a cell, and says whether it is the first of its kind: a number, a fraction, a word, or a second value. */
bool km_sights_add(km_sights *sights, const km_data *data, size_t row, size_t column);
/* Puts the whole file's counts in the survey of a sample. */
void km_sights_correct(const km_sights *sights, km_survey *survey);

#endif
