/* Counts the kinds of cell in a column, which decide whether it holds numbers or words. */
#ifndef KM_TABLE_SCHEMA_SURVEY_H
#define KM_TABLE_SCHEMA_SURVEY_H

#include "table/schema/infer.h"

enum { KM_FEW_LEVELS = 20 }; /* up to this many values are categories, however few rows there are */

/* It starts as {0}. */
typedef struct {
    size_t numbers, words, flawed; /* flawed words are malformed numbers: see km_cell_flaw */
    uint32_t first_word;
    bool fractional;
    size_t distinct; /* for a sample, an estimate of its file's distinct values; else 0 */
} km_survey;

enum { KM_SKETCH_SIZE = 256 }; /* m registers give a standard error of 1.04 / sqrt(m), here 6.5% */

/* The survey of a file that is read in pieces, and what estimates its distinct values in constant memory. */
typedef struct {
    km_survey survey;
    bool has_gap, varies;
    uint64_t first;                    /* a hash of the first filled cell */
    uint8_t registers[KM_SKETCH_SIZE]; /* HyperLogLog's */
} km_column_sketch;

/* Adds a cell. True if it is the first gap, number, fraction or word, or the first cell to differ from the first. A
 * sample must keep such a row, since it can change the type of the column. */
bool km_column_sketch_add(km_column_sketch *sketch, const km_data *data, size_t row, size_t column);
/* Takes a cell that was added out of the counts. */
void km_column_sketch_remove(km_column_sketch *sketch, const km_data *data, size_t row, size_t column);
/* Adds the counts and the distinct values of other rows. */
void km_column_sketch_merge(km_column_sketch *sketch, const km_column_sketch *other);

/* One survey for each column, over the selected rows, or for a sample over its file. NULL if there is no memory. */
km_survey *km_survey_columns(km_arena *arena, const km_data *data, km_selection selection);
/* Whether it is numbers apart from a few words, or from malformed ones. */
bool km_has_stray_words(const km_survey *survey);
/* Fails, naming the first word, if the column is numeric apart from a few stray words. With `must_be_numbers`, any word
 * fails. */
km_status km_survey_check(km_context *ctx, const km_data *data, size_t column, const km_survey *survey,
                          bool must_be_numbers);
/* Fails in any case. */
km_status km_refuse_words(km_context *ctx, const km_data *data, size_t column, const km_survey *survey,
                          bool may_be_codes);
/* Whether its numbers are digits alone, and either of one width with some leading zero, or of several with many that
 * do more than pad. */
bool km_has_digit_codes(const km_data *data, size_t column, km_selection selection);
/* Whether most filled cells differ, so that the column cannot be categories. */
bool km_nearly_unique(const km_levels *levels, const km_survey *survey);

#endif
