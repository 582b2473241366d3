/* A time with an offset has the hour and the weekday of its own clock, and the order of UTC. */
#include "support/library.h"

#include <string.h>

/* Four weeks of hours in February. The load is 100 from 8 to 18 by the clock, and else 20. */
static void write_hours(const char *path, const char *zone)
{
    run_ok("awk 'BEGIN {print \"time,load\"; for (i = 0; i < 672; i++) printf \"2024-02-%%02dT%%02d:00:00%s,%%d\\n\", "
           "1 + i / 24, i %% 24, (i %% 24 >= 8 && i %% 24 < 18) ? 100 : 20}' >%s",
           zone, path);
}

static void cycles_follow_the_local_clock(void **state)
{
    (void)state;
    const char *const zones[] = {"", "+01:00", "-0500", "z"};
    for (size_t fitted = 0; fitted < 2; fitted++) {
        write_hours("train", zones[fitted]);
        run_ok("kfit --method knn --neighbors 1 train model");
        const char *loads = run_ok("tail -n +2 train | cut -d, -f2").out;
        for (size_t z = 0; z < COUNT(zones); z++) {
            write_hours("test", zones[z]);
            assert_string_equal(run_ok("kpredict test model").out, loads);
        }
    }
}

static void the_number_is_the_instant(void **state)
{
    (void)state;
    write_file("data", "time\n2024-10-27T02:30+02:00\n2024-10-27t00:30z\n2024-10-27T02:30+01:00\n");
    const grid squares = grid_in(run_ok("kgram --kernel '(8765.82*(x[time]-z[time]))^2' data").out, 0);
    assert_grids_near(squares, grid_in("0,0,1\n0,0,1\n1,1,0\n", 0), 1e-5);
}

static void a_conversion_that_would_be_lost_is_refused(void **state)
{
    (void)state;
    const char *const formats[] = {"%G-%m", "%Y-%V-%u", "%Y-%W", "%Y-%-U", "%F %R %Z"};
    write_file("data", "time,y\n2024-10-6,1.5\n2024-11-0,2.5\n");
    for (size_t k = 0; k < COUNT(formats); k++)
        run_refused("would be read and then lost", "kfit --date-format '%s' data model", formats[k]);
    /* The Saturday of week 10 is 9 March, and the Sunday of week 11 is eight days later. */
    const outcome days = run_ok("kgram --date-format %%Y-%%W-%%w --kernel 'abs(365.2425*(x[time]-z[time]))' data");
    assert_grids_near(grid_in(days.out, 0), grid_in("0,8\n8,0\n", 0), 1e-6);
}

static void short_years_need_two_digits_throughout(void **state)
{
    (void)state;
    const char *const dates[][2] = {{"Sep-21\nOct-21", "%b-%y"}, {"22.09.21\n23.09.21", "%d.%m.%y"}};
    for (size_t k = 0; k < COUNT(dates); k++) {
        write_file("data", text_of("time\n%s\n", dates[k][0]));
        assert_contains(run_ok("paste -d, data <(printf 'y\\n1.5\\n2.5\\n') | kfit - model").err, dates[k][1]);
    }
    write_file("data", "version,y\n1.2.10,1.5\n1.3.11,2.5\n");
    assert_null(strstr(run_ok("kfit data model").err, "as dates"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cycles_follow_the_local_clock),
                                       cmocka_unit_test(the_number_is_the_instant),
                                       cmocka_unit_test(a_conversion_that_would_be_lost_is_refused),
                                       cmocka_unit_test(short_years_need_two_digits_throughout)};
    return RUN_IN_FOLDER(tests);
}
