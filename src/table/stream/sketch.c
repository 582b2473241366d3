#include "table/stream/sketch.h"

#include "base/random.h"
#include "io/cell.h"

#include <string.h>

enum { NUMBER = 1, FRACTION = 2, WORD = 4, SECOND_VALUE = 8, GAP = 16 };

bool km_column_sketch_add(km_column_sketch *sketch, const km_data *data, size_t row, size_t column)
{
    char spare[KM_NUMBER_SIZE];
    const double number = km_data_number(data, row, column);
    uint64_t hash = km_mix_real(1, number);
    unsigned kinds = isnan(number) ? WORD : NUMBER | (number != floor(number) ? FRACTION : 0U);
    if (isnan(number)) {
        const char *word = km_data_cell(data, row, column, spare);
        if (km_data_missing(data, row, column)) {
            const bool first_gap = !(sketch->kinds & GAP);
            sketch->kinds |= GAP;
            return first_gap;
        }
        sketch->flawed += km_cell_flaw(word) != NULL;
        for (hash = 1; *word; word++)
            hash = km_mix(hash + (unsigned char)*word);
    }
    ++*(isnan(number) ? &sketch->words : &sketch->numbers);
    sketch->first = sketch->kinds & (NUMBER | WORD) ? sketch->first : hash;
    /* The low bits of the hash choose a register, which keeps the most leading zeros, plus one, of the other bits. */
    uint8_t *rank = &sketch->registers[hash % KM_SKETCH_SIZE];
    *rank = (uint8_t)km_max(*rank, (size_t)__builtin_clzll(hash | KM_SKETCH_SIZE) + 1);
    kinds |= hash != sketch->first ? SECOND_VALUE : 0U;
    const bool new_kind = kinds & ~sketch->kinds;
    sketch->kinds |= kinds;
    return new_kind;
}

void km_column_sketch_remove(km_column_sketch *sketch, const km_data *data, size_t row, size_t column)
{
    km_column_sketch cell = {0};
    km_column_sketch_add(&cell, data, row, column);
    sketch->numbers -= cell.numbers;
    sketch->words -= cell.words;
    sketch->flawed -= cell.flawed;
}

void km_column_sketch_merge(km_column_sketch *sketch, const km_column_sketch *other)
{
    sketch->numbers += other->numbers;
    sketch->words += other->words;
    sketch->flawed += other->flawed;
    for (size_t k = 0; k < KM_SKETCH_SIZE; k++)
        sketch->registers[k] = (uint8_t)km_max(sketch->registers[k], other->registers[k]);
}

/* HyperLogLog's raw estimate is alpha m^2 / sum_k 2^-register_k, for m registers. It is biased at counts below a few
 * times m, so those are not reported; the sample then holds nearly every value anyway. */
void km_column_sketch_correct(const km_column_sketch *sketch, km_survey *survey)
{
    enum { MIN_RELIABLE_COUNT = 1000 };
    const double alpha = 0.718; /* 0.7213 / (1 + 1.079 / m) */
    double sum = 0;
    for (size_t k = 0; k < KM_SKETCH_SIZE; k++)
        sum += ldexp(1, -sketch->registers[k]);
    const double distinct = alpha * KM_SKETCH_SIZE * KM_SKETCH_SIZE / sum;
    survey->numbers = sketch->numbers;
    survey->words = sketch->words;
    survey->flawed = sketch->flawed;
    survey->distinct = distinct > MIN_RELIABLE_COUNT ? (size_t)distinct : 0;
}
