/* A table's columns as categories, strings or graphs, or copied to an output. */
#ifndef KM_TABLE_ENCODE_COLUMNS_H
#define KM_TABLE_ENCODE_COLUMNS_H

#include "io/lines.h"
#include "table/table.h"

#define KM_HEADER SIZE_MAX /* as a row number, selects the column names */

/* Which spellings of one number are different values. */
typedef enum {
    KM_NO_CODES,    /* none; and nothing is taken for its twin */
    KM_DIGIT_CODES, /* those that differ by leading zeros, as 0117 and 117 do; and twins that are words are one value */
    KM_DECLARED_CODES, /* all, such as 3.1 and 3.10 */
    KM_TEXT_CODES,     /* all, and no value is a number */
} km_codes;

/* The values in these rows, sorted: as numbers if all are numbers, else by bytes. Missing cells have none. */
km_status km_levels_collect(km_context *ctx, km_arena *arena, const km_data *data, size_t column, const uint32_t *rows,
                            size_t count, km_codes codes, km_levels *levels);
uint32_t km_levels_find_cell(const km_levels *levels, const km_data *data, size_t row, size_t column);
/* Whether a model with these levels takes the cell as missing. A word such as NA is a value only if it is among them.
 */
bool km_levels_miss_cell(const km_levels *levels, const km_data *data, size_t row, size_t column);
/* The distinct symbols of a string column, in rising order. */
km_status km_learn_alphabet(km_context *ctx, km_arena *arena, const km_data *data, size_t column, bool residues,
                            km_selection selection, const char **alphabet);
/* The selected cells of a column, as sequences of code points. `residues` is as in km_column. */
km_status km_encode_strings(km_context *ctx, km_arena *arena, const km_data *data, size_t column, bool residues,
                            km_selection selection, km_sequences *strings);
/* Whether it has letters of A to Z, or of a to z, but not of both. */
bool km_has_one_case(const char *alphabet);
/* Puts those letters in the case of such an alphabet. */
void km_fold_to_alphabet(const char *alphabet, km_sequences *strings, size_t count);
/* Copies the graphs of the selected rows, each of which must have one. */
km_status km_encode_graphs(km_context *ctx, km_arena *arena, const km_data *data, bool edge_labels,
                           km_selection selection, km_sequences *graphs);

/* Appends the listed cells of a row as CSV fields, with a comma after each. */
void km_append_cells(km_buffer *line, const km_output *output, const km_data *data, size_t row, km_column_list columns);

#endif
