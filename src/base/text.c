#include "base/text.h"

#include "base/decimal.h"

#include <kernmach/output.h>

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

locale_t km_enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void km_leave_c_locale(const locale_t *caller)
{
    freelocale(uselocale(*caller));
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

double km_parse_number(const char *text)
{
    KM_C_LOCALE;
    const char *end = NULL;
    const double value = km_scan_number(text, &end);
    return !*end && isfinite(value) ? value : NAN;
}

/* Many times quicker than printf, for the codes of a category. */
static char *format_integer(double value, char out[KM_NUMBER_SIZE])
{
    uint64_t count = (uint64_t)fabs(value);
    char digits[KM_NUMBER_SIZE] = "", *start = digits + KM_NUMBER_SIZE - 1;
    do
        *--start = (char)('0' + count % 10);
    while (count /= 10);
    if (signbit(value))
        *--start = '-';
    return memcpy(out, start, (size_t)(digits + KM_NUMBER_SIZE - start));
}

char *km_format_number(double value, char out[KM_NUMBER_SIZE])
{
    if (fabs(value) < (double)KM_PLAIN_INTEGERS && value == floor(value))
        return format_integer(value, out);
    KM_C_LOCALE;
    for (int digits = 15; digits <= 17; digits++) {
        km_format_digits(value, digits, out);
        if (km_scan_number(out, &(const char *){NULL}) == value)
            break;
    }
    return out;
}

double km_as_printed(double value, int digits)
{
    if (digits >= DBL_DECIMAL_DIG)
        return value + 0.0;
    KM_C_LOCALE;
    char text[KM_NUMBER_SIZE];
    const char *end = NULL;
    km_format_digits(value, digits, text);
    return km_scan_number(text, &end) + 0.0;
}

char *km_format_bytes(double bytes, char out[KM_NUMBER_SIZE])
{
    const char *unit = "KMGTP";
    for (bytes /= 1024; bytes >= 1000 && unit[1]; unit++)
        bytes /= 1024;
    snprintf(out, KM_NUMBER_SIZE, "%g%c", bytes < 10 ? ceil(10 * bytes) / 10 : ceil(bytes), *unit);
    return out;
}

/* The length of the character at `text`, or less than 1 if it is not UTF-8. */
static utf8proc_ssize_t decode(const char *text, utf8proc_int32_t *code)
{
    return utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), code);
}

int32_t km_take_code(const char **text)
{
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &code);
    *text += length > 0 ? length : 1;
    return length > 0 ? code : KM_BAD_CODE;
}

bool km_is_utf8(const char *text)
{
    for (utf8proc_int32_t code = 0; *text;) {
        const utf8proc_ssize_t length = (unsigned char)*text < 0x80 ? 1 : decode(text, &code);
        if (length < 1)
            return false;
        text += length;
    }
    return true;
}

char *km_printable(const char *text, char *out, size_t size)
{
    size_t used = 0;
    while (*text && used + sizeof "\\xNN" <= size) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = decode(text, &code);
        if (length < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", (unsigned char)*text++);
        } else {
            memcpy(out + used, text, (size_t)length);
            used += (size_t)length;
            text += length;
        }
    }
    if (size)
        out[used] = '\0';
    return out;
}

const char *km_normalise(km_arena *arena, const char *text, bool fold)
{
    const char *c = text;
    while (*c && (unsigned char)*c < 0x80 && !(fold && lower(*c) != *c))
        c++;
    if (!*c)
        return text;
    utf8proc_uint8_t *mapped = NULL;
    const int options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD : 0);
    const utf8proc_ssize_t length =
        utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped, (utf8proc_option_t)options);
    const char *copy = length < 0 ? NULL : km_clone_text(arena, (const char *)mapped, (size_t)length);
    free(mapped);
    return copy;
}

bool km_listed(const char *list, const char *word)
{
    while (*list) {
        const size_t length = strcspn(list, " |");
        if (length == strlen(word) && !strncmp(list, word, length))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

size_t km_find_word(const char *const *words, size_t count, const char *word)
{
    size_t at = 0;
    while (at < count && strcmp(words[at], word) != 0)
        at++;
    return at;
}

/* Edits between the first characters of two names; a swap of neighbours is one edit, and letter case is none. */
static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 48 };
    const size_t m = strnlen(a, LONGEST), n = strnlen(b, LONGEST);
    size_t d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= m; i++)
        for (size_t j = 0; j <= n; j++) {
            d[i][j] = i + j;
            if (i && j)
                d[i][j] = km_min(km_min(d[i - 1][j], d[i][j - 1]) + 1,
                                 d[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = km_min(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[m][n];
}

/* Whether `typed` is another program's name for the candidate. */
static bool is_synonym(const char *typed, const char *candidate)
{
    static const char *const synonyms[][2] = {{"cost", "C c"},        {"lambda", "alpha ridge penalty"},
                                              {"kernel", "sigma"},    {"neighbors", "k n-neighbors n_neighbors"},
                                              {"cv", "folds"},        {"rbf", "gaussian gauss radial"},
                                              {"poly", "polynomial"}, {"krr", "ridge kernel-ridge regression"},
                                              {"svc", "svm c-svc"}};
    for (size_t k = 0; k < KM_COUNT(synonyms); k++)
        if (!strcmp(candidate, synonyms[k][0]) && km_listed(synonyms[k][1], typed))
            return true;
    return false;
}

void km_guess_consider(km_guess *guess, const char *candidate)
{
    const size_t length = strlen(guess->typed);
    size_t distance = is_synonym(guess->typed, candidate) ? 0 : edit_distance(guess->typed, candidate);
    if (length > 2 && !strncmp(guess->typed, candidate, length))
        distance = km_min(distance, 1);
    if (distance <= km_min((length + 1) / 2, length / 4 + 2) && (!guess->hint[0] || distance < guess->distance)) {
        guess->distance = distance;
        snprintf(guess->hint, sizeof guess->hint, "; did you mean \"%.80s\"?", candidate);
    }
}

void km_append_bytes(km_buffer *buffer, const char *bytes, size_t length)
{
    if (!KM_RESERVE(buffer->arena, buffer->text, buffer->length + length + 1))
        return;
    if (length)
        memcpy(buffer->text + buffer->length, bytes, length);
    buffer->length += length;
    buffer->text[buffer->length] = '\0';
}

static void append_formatted(km_buffer *buffer, const char *format, va_list arguments)
{
    KM_C_LOCALE;
    char *text = NULL;
    const int length = vasprintf(&text, format, arguments);
    if (length < 0) {
        buffer->arena->failed = true;
        return;
    }
    km_append_bytes(buffer, text, (size_t)length);
    free(text);
}

void km_append(km_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(buffer, format, arguments);
    va_end(arguments);
}

const char *km_print(km_arena *arena, const char *format, ...)
{
    km_buffer buffer = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&buffer, format, arguments);
    va_end(arguments);
    return buffer.text;
}

const char *km_copy_text(km_arena *arena, const char *text)
{
    return text ? km_clone_text(arena, text, strlen(text)) : NULL;
}
