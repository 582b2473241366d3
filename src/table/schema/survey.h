/* Decides whether a column holds numbers or words. */
#ifndef KM_TABLE_SCHEMA_SURVEY_H
#define KM_TABLE_SCHEMA_SURVEY_H

#include "table/schema/infer.h"

enum { KM_FEW_LEVELS = 20 }; /* up to this many values are categories, however few rows there are */

typedef struct {
    size_t numbers, words, flawed; /* flawed words are malformed numbers: see km_cell_flaw */
    uint32_t first_word, first_flawed;
    bool fractional;
    size_t distinct; /* for a sample, an estimate of its file's distinct values; else 0 */
} km_survey;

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
bool km_is_named_like_id(const char *name);
/* Whether a numeric column is an id: distinct whole numbers, with the name or the place of one. */
bool km_is_identifier(const km_data *data, size_t column);
/* Whether its numbers are digits alone, and either of one width with some leading zero, or of several with many that
 * do more than pad. */
bool km_has_digit_codes(const km_data *data, size_t column, km_selection selection);
/* Whether it counts up, or down, through the rows. It may skip numbers, as in a file from which rows were removed. */
bool km_counts_rows(const km_data *data, size_t column);
/* Whether most filled cells differ, so that the column cannot be categories. */
bool km_nearly_unique(const km_levels *levels, const km_survey *survey);

#endif
