/* Decides whether a column holds numbers or words. */
#ifndef KM_TABLE_SURVEY_H
#define KM_TABLE_SURVEY_H

#include "table/infer.h"

typedef struct {
    size_t numbers, words, flawed; /* a flawed word is a spoilt number: see km_cell_flaw */
    uint32_t first_word, first_flawed;
    bool fractional;
    size_t distinct; /* 0, or for a sample about how many values its file has */
} km_survey;

/* One survey for each column, over the selected rows, or for a sample over its file. NULL if there is no memory. */
km_survey *km_survey_columns(km_arena *arena, const km_data *data, km_selection selection);
/* An error that names the cell, if the column is numbers but for a few cells, or with `must_be_numbers` any. */
km_status km_survey_check(km_context *ctx, const km_data *data, size_t column, const km_survey *survey,
                          bool must_be_numbers);
/* Whether a numeric column only numbers the rows. */
bool km_counts_rows(const km_data *data, size_t column);
/* Whether most filled cells differ, so that the column cannot be categories. */
bool km_nearly_unique(const km_levels *levels, const km_survey *survey);

#endif
