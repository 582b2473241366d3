/* km_scan_number against strtod, bit for bit, and km_format_digits against printf. */
#include "support/shell.h"

#include "base/decimal.h"
#include "base/random.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 50000, TEXT_SIZE = 128 };

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void check_within(const char *text, const char *limit)
{
    const char *end = NULL;
    char *expected_end = NULL;
    const double value = limit ? km_scan_number_within(text, limit, &end) : km_scan_number(text, &end);
    const double expected = strtod(text, &expected_end);
    if (end != expected_end || (end == text ? !isnan(value) : bits_of(value) != bits_of(expected)))
        fail_msg("%.100s: %a in %td bytes, not %a in %td", text, value, end - text, expected, expected_end - text);
}

/* Alone, and with more digits after its terminator, in an allocation that a sanitizer can watch. */
static void check(const char *text)
{
    static size_t calls;
    const size_t size = strlen(text) + 1, room = size + calls++ % 10;
    char *copy = malloc(room);
    assert_non_null(copy);
    memcpy(memset(copy, '7', room), text, size);
    check_within(text, NULL);
    check_within(copy, copy + room);
    free(copy);
}

static void hard_cases_match(void **state)
{
    (void)state;
    char cases[] = "0 -0 +0 -0.0 0e999999999999 -0e-30 1. .5 -.5 1.e2 1e 1e+ 1e- 1ex 1.2.3 1e2.5 1,5 - . -. e5 +-1 "
                   "9007199254740992 9007199254740993 9007199254740995 9007199254740993.001 1e22 1e23 1e27 1e28 "
                   "1e-22 1e-23 1e-27 1e-28 9999999999999999999 9999999999999999999e27 9999999999999999999e-27 "
                   "18446744073709551615 18446744073709551616 18446744073709551617 0.18446744073709551616 "
                   "00000000000000000000001 0.00000000000000000000000 000000000000000000000.0.1 1e0000000000000000002 "
                   "0.0001234567890123456789 0.00012345678901234567891 1e18446744073709551617 1e-4294967297 "
                   "1.7976931348623157e308 1.7976931348623159e308 2.2250738585072011e-308 4.9e-324 2e-324";
    for (char *rest = cases; rest;)
        check(strsep(&rest, " "));
    /* A long run of zeros, and an exponent that undoes it or nearly seems to. */
    for (int zeros = 10; zeros <= 100000; zeros *= 10)
        for (int exponent = zeros; exponent <= 100 * zeros; exponent *= 10)
            check(text_of("0.%0*de%d", zeros, 1, exponent));
}

static void printed_doubles_match(void **state)
{
    (void)state;
    km_random random = km_random_start(1, 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        char text[TEXT_SIZE];
        const double value = ldexp(km_random_normal(&random), (int)km_random_below(&random, 300) - 130);
        const int digits = (int)km_random_below(&random, 22);
        snprintf(text, sizeof text, i % 3 == 0 ? "%.*g" : i % 3 == 1 ? "%.*E" : "%+.*f", digits, value);
        check(text);
    }
}

static void any_digits_match_at_any_exponent(void **state)
{
    (void)state;
    km_random random = km_random_start(2, 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        char text[TEXT_SIZE];
        const size_t shift = km_random_below(&random, i % 2 ? 64 : 12);
        const uint64_t digits = km_random_bits(&random) >> shift;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, (int)km_random_below(&random, 61) - 30);
        check(text);
    }
}

static void check_around(uint64_t digits, int exponent)
{
    for (uint64_t near = digits - 1; near != digits + 2; near++) {
        char text[TEXT_SIZE];
        snprintf(text, sizeof text, "%" PRIu64 "e%d", near, exponent);
        check(text);
    }
}

/* An odd number of 54 bits, times any power of two, lies halfway between two doubles. */
static void ties_and_their_neighbours_match(void **state)
{
    (void)state;
    km_random random = km_random_start(3, 0);
    for (size_t i = 0; i < ROUNDS / 10; i++) {
        const uint64_t tie = km_random_bits(&random) >> 10 | (uint64_t)1 << 53 | 1;
        uint64_t fives = 1;
        for (int power = 0; power <= 23; power++, fives *= 5) {
            check_around((tie / fives | 1) << km_random_below(&random, 10), power);
            if (power <= 4)
                check_around(tie * fives, -power);
        }
    }
}

/* These differ from a tie by less than the last bit that the quick conversion keeps. */
static void near_ties_match(void **state)
{
    (void)state;
    km_random random = km_random_start(4, 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        char text[TEXT_SIZE];
        const double low = ldexp(1 + km_random_unit(&random), (int)km_random_below(&random, 190) - 35);
        snprintf(text, sizeof text, "%.18Le", ((long double)low + nextafter(low, INFINITY)) / 2);
        check(text);
    }
}

static void jumbled_text_ends_where_strtod_does(void **state)
{
    (void)state;
    static const char alphabet[] = "000123456789..eE+-,:/\xb0\xb9\xff";
    km_random random = km_random_start(5, 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        char text[TEXT_SIZE] = "";
        for (size_t k = km_random_below(&random, 20); k--;)
            text[k] = alphabet[km_random_below(&random, sizeof alphabet - 1)];
        check(text);
    }
}

static void check_printing(double value)
{
    for (int digits = 1; digits <= 17; digits++) {
        char expected[KM_NUMBER_SIZE], found[KM_NUMBER_SIZE];
        const int length = snprintf(expected, sizeof expected, "%.*g", digits, value);
        assert_int_equal(km_format_digits(value, digits, found), length);
        assert_string_equal(found, expected);
    }
}

static void numbers_print_as_by_printf(void **state)
{
    (void)state;
    const double odd[] = {0, -0.0, INFINITY, -INFINITY, NAN, 5e-324, 1e-308, 1.7e308};
    km_random random = km_random_start(6, 0);
    for (size_t k = 0; k < COUNT(odd); k++)
        check_printing(odd[k]);
    for (int exponent = -35; exponent < 25; exponent++) {
        check_printing(nextafter(pow(10, exponent), 0));
        check_printing(pow(10, exponent));
        check_printing(-9.9995 * pow(10, exponent));
    }
    for (size_t i = 0; i < ROUNDS / 10; i++) {
        check_printing(ldexp(km_random_normal(&random), (int)km_random_below(&random, 170) - 100));
        check_printing(ldexp((double)km_random_below(&random, 4096), -(int)km_random_below(&random, 20))); /* ties */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cases_match),
        cmocka_unit_test(printed_doubles_match),
        cmocka_unit_test(any_digits_match_at_any_exponent),
        cmocka_unit_test(ties_and_their_neighbours_match),
        cmocka_unit_test(near_ties_match),
        cmocka_unit_test(jumbled_text_ends_where_strtod_does),
        cmocka_unit_test(numbers_print_as_by_printf),
    };
    return RUN_IN_FOLDER(tests);
}
