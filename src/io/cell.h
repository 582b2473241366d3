/* What the text of one cell means. */
#ifndef KM_IO_CELL_H
#define KM_IO_CELL_H

#include <stdbool.h>

/* The finite number that the cell holds, or NaN. Needs KM_C_LOCALE. */
double km_cell_number(const char *text, bool decimal_comma);
/* Empty, NA, N/A, NaN, null or ?, in any letter case. */
bool km_cell_missing(const char *text);
/* One of those that has letters, and so could be a name. */
bool km_is_gap_word(const char *text);
/* inf or infinity, in any letter case and with any sign. */
bool km_cell_is_infinite(const char *text);
/* For a malformed number, such as "1,200", "#DIV/0!" or "inf": what is wrong with it, worded to follow the cell in a
 * message. NULL for an ordinary word. */
const char *km_cell_flaw(const char *text);
/* Whether it has no digit of any script, and is no malformed number: "unknown", "ND" or "-". */
bool km_is_plain_word(const char *text);
/* Whether the cell, such as "1,234", could as well be a whole number with `mark` between its thousands. */
bool km_cell_could_be_grouped(const char *text, char mark);

/* Steps over one of the marks, which NULL ends, if the text starts with it. */
bool km_skip_mark(const char **text, const char *const *marks);

#endif
