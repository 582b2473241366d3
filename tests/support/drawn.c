#include "support/drawn.h"

#include <stdio.h>

void draw_table(const char *path, size_t rows, unsigned seed, const char *header, const char *statements)
{
    run_ok(
        "awk -v OFS=, 'function uniform() { return (state = state * 48271 %% 2147483647) / 2147483647 }"
        "function normal() { return sqrt(-2 * log(uniform())) * cos(6.2831853 * uniform()) }"
        "function below(n) { return int(n * uniform()) }"
        "BEGIN { state = 1 + %u ^ 3 * 1000003 %% 2147483646; print \"%s\"; for (i = 1; i <= %zu; i++) { %s } }' > %s",
        seed, header, rows, statements, path);
}

double tested(const char *key, const char *data, const char *model)
{
    return number_at(json_in(run_ok("kpredict --json %s %s", data, model).out), key);
}

json_t *report_of_fit(const char *format, ...)
{
    char arguments[1024];
    va_list list;
    va_start(list, format);
    const int length = vsnprintf(arguments, sizeof arguments, format, list);
    va_end(list);
    assert_in_range(length, 1, sizeof arguments - 1);
    return json_in(run_ok("kfit --json %s", arguments).out);
}
