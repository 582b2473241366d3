#include "table/sketch.h"

#include "base/random.h"
#include "io/cell.h"

#include <string.h>

enum { NUMBER = 1, FRACTION = 2, WORD = 4, SECOND_VALUE = 8 };

bool km_column_sketch_add(km_column_sketch *sketches, const km_data *data, size_t row, size_t column)
{
    char spare[KM_NUMBER_SIZE];
    const double number = km_data_number(data, row, column);
    uint64_t hash = km_mix_real(1, number);
    unsigned kinds = isnan(number) ? WORD : NUMBER | (number != floor(number) ? FRACTION : 0U);
    if (isnan(number)) {
        const char *word = km_data_cell(data, row, column, spare);
        if (km_cell_missing(word))
            return false;
        sketches->flawed += km_cell_flaw(word) != NULL;
        for (hash = 1; *word; word++)
            hash = km_mix(hash + (unsigned char)*word);
    }
    ++*(isnan(number) ? &sketches->words : &sketches->numbers);
    sketches->first = sketches->kinds ? sketches->first : hash;
    sketches->digest = km_mix(sketches->digest + hash + km_data_origin(data, row));
    uint8_t *longest = &sketches->sketch[hash % KM_SKETCH_SIZE];
    *longest = (uint8_t)km_max(*longest, (size_t)__builtin_clzll(hash | KM_SKETCH_SIZE) + 1);
    kinds |= hash != sketches->first ? SECOND_VALUE : 0U;
    const bool fresh = kinds & ~sketches->kinds;
    sketches->kinds |= kinds;
    return fresh;
}

/* The estimate is good to about 7%, from 1000 values on. Of fewer, the sample has nearly all. */
void km_column_sketch_correct(const km_column_sketch *sketches, km_survey *survey)
{
    double sum = 0;
    for (size_t k = 0; k < KM_SKETCH_SIZE; k++)
        sum += ldexp(1, -sketches->sketch[k]);
    const double distinct = 0.718 * KM_SKETCH_SIZE * KM_SKETCH_SIZE / sum;
    survey->numbers = sketches->numbers;
    survey->words = sketches->words;
    survey->flawed = sketches->flawed;
    survey->distinct = distinct > 1000 ? (size_t)distinct : 0;
}
