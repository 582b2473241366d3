/* Past a limit a tool refuses, and says what would work. */
#include "support/shell.h"

static void limits_are_named(void **state)
{
    (void)state;
    const char *const limits[][2] = {
        {"limit of 256 MB; put each row", "kfit <(tr '\\0' 1 </dev/zero)"},
        {"limit of 1000000; libsvm's sparse format", "kfit <(seq -s, 1000001)"},
        {"limit of 1000; to fit it as a number", "seq 1001 | sed 's/.*/&,&/' | kfit --method svc -"},
        {"nest past the limit",
         "seq 3 | kgram --kernel \"$(printf '(%.0s' {1..5000})dot$(printf ')%.0s' {1..5000})\" -"},
        {"--memory", "seq 2000 | sed 's/.*/&,&.5/' | kfit --solver cholesky --memory 1M -"},
    };
    for (size_t i = 0; i < COUNT(limits); i++)
        run_refused(limits[i][0], "%s", limits[i][1]);
    assert_string_equal(run_ok("ls").out, "");
}

static void wide_tables_are_read(void **state)
{
    (void)state;
    const outcome result = run_ok("(seq -s, -f c%%g 50000; seq -s, 50000; seq -s, 2 50001) | kfit --json - /dev/null");
    assert_near(number_at(json_in(result.out), "features"), 49999, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(limits_are_named), cmocka_unit_test(wide_tables_are_read)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
