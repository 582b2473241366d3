/* Tables that a few statements of awk draw, and the scores of models on them. */
#ifndef TESTS_DRAWN_H
#define TESTS_DRAWN_H

#include "support/shell.h"

/* Writes the header, and runs `statements` for each i from 1 to `rows`. They may call uniform(), normal() and
 * below(n), which give the same numbers under every awk; their `print` joins fields with commas. */
void draw_table(const char *path, size_t rows, unsigned seed, const char *header, const char *statements);
/* The number that kpredict --json gives under this key. Options may stand before the data's name. */
double tested(const char *key, const char *data, const char *model);
/* The report of kfit --json with these arguments. */
FORMAT(1) json_t *report_of_fit(const char *format, ...);

#endif
