/* Finds whether a column of text is dates or amounts. */
#ifndef KM_TABLE_SCHEMA_NOTATION_GUESS_H
#define KM_TABLE_SCHEMA_NOTATION_GUESS_H

#include "options/parameters.h"
#include "table/schema/survey.h"

typedef struct {
    km_notation notation; /* plain, unless one reads every filled cell, and in one way only */
    bool dates;           /* the notation, or the doubt, is of dates */
    const char *doubt;    /* NULL, or why a column that looks like dates or amounts has no notation */
} km_notation_guess;

/* From the rows that have a cell in the column `target`, unless that is KM_NONE. The guess's texts are in the arena,
 * which it marks if memory runs out. `with_words` is the column's survey, or NULL if every cell must fit. */
km_notation_guess km_guess_notation(km_arena *arena, const km_data *data, size_t column, size_t target,
                                    const km_read_parameters *parameters, const km_survey *with_words);
/* Says how a column is read. */
void km_note_notation(km_context *ctx, const km_column *column);

#endif
