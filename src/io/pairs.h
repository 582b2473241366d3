/* The `index:value` pairs that libsvm's data and model files share. */
#ifndef KM_IO_PAIRS_H
#define KM_IO_PAIRS_H

#include "base/text.h"

enum { KM_PROBLEM_SIZE = 256 };

static inline bool km_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* An upper bound on the number of pairs in a text. */
size_t km_count_pairs(const char *text);
/* Parses pairs, keeping zero values, and sorts them by index. On a bad pair, returns false and fills in `problem`.
 * Needs KM_C_LOCALE. */
bool km_parse_pairs(const char *text, uint32_t *indices, double *values, size_t *count, char problem[KM_PROBLEM_SIZE]);

#endif
