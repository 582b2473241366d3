#include "support/shell.h"

#include "base/dictionary.h"
#include "base/random.h"
#include "base/text.h"

#include <kernmach/output.h>

#include <string.h>

static void numbers_read_back_exactly(void **state)
{
    (void)state;
    const char *const others[] = {"", "0x10", "inf", "nan", "1e999", " 1", "1e", "-", ".", "1,5"};
    km_random random = km_random_start(0, 0);
    char text[KM_NUMBER_SIZE];
    for (int exponent = -1074; exponent < 1020; exponent++) {
        const double value = ldexp(km_random_normal(&random), exponent);
        assert_near(km_parse_number(km_format_number(value, text)), value, 0);
    }
    assert_string_equal(km_format_number(0.1, text), "0.1");
    assert_string_equal(km_format_number(-120, text), "-120");
    assert_string_equal(km_format_number(-0.0, text), "-0");
    for (size_t i = 0; i < COUNT(others); i++)
        assert_true(isnan(km_parse_number(others[i])));
}

static void control_codes_are_spelt_out(void **state)
{
    (void)state;
    char text[64];
    assert_string_equal(km_printable("é\033[1m\xff\xc2\x9b\n", text, sizeof text), "é\\x1b[1m\\xff\\xc2\\x9b\\x0a");
    for (size_t size = 1; size < 16; size++)
        assert_true(km_is_utf8(km_printable("語語語語語語", text, size)) && strlen(text) < size);
}

static void a_dictionary_numbers_keys_in_order(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    km_dictionary dictionary = {0};
    for (uint32_t i = 0; i < 6000; i++) {
        const uint32_t key = i % 3000 << 8;
        assert_int_equal(km_dictionary_find(&dictionary, &key, sizeof key), i < 3000 ? KM_NONE : i - 3000);
        assert_int_equal(km_dictionary_add(&scratch, &dictionary, &key, sizeof key), i % 3000);
    }
    assert_null(km_alloc(&scratch, SIZE_MAX / 2, 4));
    assert_true(scratch.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_read_back_exactly),
                                       cmocka_unit_test(control_codes_are_spelt_out),
                                       cmocka_unit_test(a_dictionary_numbers_keys_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
