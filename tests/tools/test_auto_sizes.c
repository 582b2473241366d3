/* kfit --auto on both sides of each threshold of size, and beside the options that change its course. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

/* One column x, and a class that is "y" with the chance x^4: a fifth of the rows, ranked with an AUC of 0.917. */
static void write_rare_class(const char *path, int rows, int seed)
{
    run_ok("awk 'BEGIN { srand(%d); print \"x,label\"; for (i = 0; i < %d; i++) { x = rand();"
           "printf \"%%.4f,%%s\\n\", x, (rand() < x^4 ? \"y\" : \"n\") } }' > %s",
           seed, rows, path);
}

static void many_rows_of_two_classes_are_ranked_well(void **state)
{
    (void)state;
    static const char *const options[] = {"", "--class-weight balanced"};
    write_rare_class("test", 4000, 1);
    for (int rows = 9999; rows <= 10000; rows++) {
        write_rare_class("many", rows, 2);
        for (size_t k = 0; k < COUNT(options); k++) {
            run_ok("kfit -q --auto --memory 8M %s many m", options[k]);
            assert_near(tested("auc", "test", "m"), 0.917, 0.025);
        }
    }
}

static void a_signal_is_found_among_a_thousand_features_and_more(void **state)
{
    (void)state;
    for (int features = 1000; features <= 1001; features++) {
        run_ok(
            "awk -v d=%d 'BEGIN { srand(3); for (k = 1; k <= d; k++) printf \"x%%d,\", k; print \"y\";"
            "for (i = 0; i < 60; i++) { s = rand(); for (k = 1; k <= d; k++) printf \"%%.3f,\", k %% 50 ? rand() : s;"
            "print 10 * s } }' > wide",
            features);
        json_t *report = json_in(run_ok("kfit --json --auto --cv 2 wide m").out);
        assert_true(number_at(report, "cv.score") < 0.6 * number_at(report, "cv.baseline"));
    }
}

/* Without the levels the error would be 1. With four rows of each, shrunk means leave about 0.4. */
static void thousands_of_levels_are_one_feature(void **state)
{
    (void)state;
    const char *row = "k = below(2000); x = normal(); print \"item\" k, x, x + 1.35 * sin(k * k) + 0.3 * normal()";
    draw_table("items", 8000, 1, "item,x,y", row);
    draw_table("test", 2000, 2, "item,x,y", row);
    json_t *report = report_of_fit("--memory 8M items m");
    assert_near(number_at(report, "features"), 2, 0);
    assert_near(tested("rmse", "test", "m"), 0.38, 0.06);
    assert_near(number_at(report, "cv.score"), 0.4, 0.08);
}

static void a_short_time_still_gives_a_model_that_ranks(void **state)
{
    (void)state;
    write_rare_class("many", 20000, 4);
    write_rare_class("test", 4000, 5);
    run_ok("kfit -q --auto --max-time 0.05 many m");
    assert_true(tested("auc", "test", "m") > 0.85);
}

static void weighted_classes_without_skill_give_a_model(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"x,label\"; for (i = 0; i < 30; i++) print i %% 2 \",\" substr(\"abcab\", 1 + i %% 5, "
           "1) }'"
           "> idle");
    assert_contains(run_ok("kfit --auto --class-weight balanced idle m").err, "not clearly better than chance");
    assert_int_equal(grid_in(run_ok("kpredict --probability idle m").out, 1).rows, 30);
}

static void local_planes_follow_a_time(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { srand(6); print \"year,x,y\"; for (i = 0; i < 60; i++) { x = rand();"
           "print 1950 + i \",\" x \",\" 0.5 * i + 3 * x } }' > years && kfit --auto --time year --method lwr years m");
    assert_true(tested("rmse", "years", "m") < 0.1);
    run_refused("--fourier does not go with --auto", "kfit --auto --fourier 100 years m");
}

static void a_target_whose_errors_overflow_is_refused(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"x,y\"; for (i = 0; i < 40; i++) print sin(i) \",\" (2 + sin(i)) \"e160\" }' > huge");
    run_refused("overflow", "kfit --auto huge m");
    run_refused("overflow", "kfit --cv 3 --method krr huge");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_rows_of_two_classes_are_ranked_well),
        cmocka_unit_test(a_signal_is_found_among_a_thousand_features_and_more),
        cmocka_unit_test(thousands_of_levels_are_one_feature),
        cmocka_unit_test(a_short_time_still_gives_a_model_that_ranks),
        cmocka_unit_test(weighted_classes_without_skill_give_a_model),
        cmocka_unit_test(local_planes_follow_a_time),
        cmocka_unit_test(a_target_whose_errors_overflow_is_refused),
    };
    return RUN_IN_FOLDER(tests);
}
