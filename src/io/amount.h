/* Numbers as people write them: "$1,234.50", "(12)", "7,5 %", "3 kg". */
#ifndef KM_IO_AMOUNT_H
#define KM_IO_AMOUNT_H

#include <stdbool.h>

enum { KM_UNIT_SIZE = 24 };

typedef struct {
    double value;
    char unit[KM_UNIT_SIZE]; /* what stands before or after the number; may be empty */
    bool grouped;            /* it has thousands separators */
    bool odd_minus;          /* it has a minus that no plain number has: brackets, U+2212 or a last hyphen */
} km_amount;

/* False unless the whole text is an amount with this decimal mark. Needs KM_C_LOCALE. */
bool km_read_amount(const char *text, bool decimal_comma, km_amount *amount);
/* The same for a bound, such as <0.5 or 10+, which gives its limit; or for a range, such as 10-20, which gives its
 * middle. */
bool km_read_bound(const char *text, bool decimal_comma, km_amount *amount);
bool km_is_currency(const char *unit);
/* A plural is its singular's unit. */
bool km_same_unit(const char *a, const char *b);

#endif
