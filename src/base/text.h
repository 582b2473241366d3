/* Numbers as text in any locale, names, and text that grows. */
#ifndef KM_BASE_TEXT_H
#define KM_BASE_TEXT_H

#include "base/arena.h"

#include <kernmach/data.h>

#include <locale.h>

/* Makes printf and strtod use a decimal point on this thread, until the scope ends. */
#define KM_C_LOCALE locale_t caller_locale_ __attribute__((cleanup(km_leave_c_locale), unused)) = km_enter_c_locale()
locale_t km_enter_c_locale(void);
void km_leave_c_locale(const locale_t *caller);

/* Reads a decimal number, finite or overflowing, and sets *end after it: no hexadecimal, inf, nan or leading space.
 * Without one, *end is `text`. Needs KM_C_LOCALE. */
double km_scan_number(const char *text, const char **end);
/* The same and faster, where all bytes from `text` up to `limit` may be read, even past the terminator. */
double km_scan_number_within(const char *text, const char *limit, const char **end);
/* The finite number that is the whole of `text`, or NaN. */
double km_parse_number(const char *text);
/* A whole number of a lesser size than this is printed digit for digit, with no exponent. */
#define KM_PLAIN_INTEGERS 1000000000000000
/* The fewest digits that read back exactly. Returns `out`. */
char *km_format_number(double value, char out[KM_NUMBER_SIZE]);
/* The value as it reads back when it is printed with so many digits. */
double km_as_printed(double value, int digits);
/* Such as "1.5G", in the form that --memory takes, rounded up. Returns `out`. */
char *km_format_bytes(double bytes, char out[KM_NUMBER_SIZE]);

bool km_is_utf8(const char *text);
enum { KM_BAD_CODE = 0xfffd };
/* Steps over a character and gives its code; or over a byte that is not UTF-8, and gives KM_BAD_CODE. */
int32_t km_take_code(const char **text);
/* Composed accents (NFC), and with `fold` one letter case. ASCII that needs no change is returned as it is.
 * NULL if there is no memory or the text is not UTF-8. */
const char *km_normalise(km_arena *arena, const char *text, bool fold);
/* Whether `word` is one of the words in `list`, which spaces or bars separate. */
bool km_listed(const char *list, const char *word);

/* The word's position among `words`, or `count` if it is absent. */
size_t km_find_word(const char *const *words, size_t count, const char *word);

/* Collects the candidate nearest to a mistyped name. */
typedef struct {
    const char *typed;
    size_t distance;
    char hint[128]; /* `; did you mean "..."?`, or empty */
} km_guess;

void km_guess_consider(km_guess *guess, const char *candidate);

/* Terminated text in an arena. A failure shows in the arena. */
typedef struct {
    km_arena *arena;
    char *text;
    size_t length;
} km_buffer;

void km_append_bytes(km_buffer *buffer, const char *bytes, size_t length);
KM_PRINTF(2) void km_append(km_buffer *buffer, const char *format, ...);
/* Text in the arena, as printf makes it. */
KM_PRINTF(2) const char *km_print(km_arena *arena, const char *format, ...);
/* NULL for NULL. */
const char *km_copy_text(km_arena *arena, const char *text);

#endif
