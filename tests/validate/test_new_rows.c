/* A score and an interval hold on new rows, in spite of copies, rare levels, a rare class or a lucky winner. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

#define FOUR_NUMBERS "row = normal() OFS normal() OFS normal(); a = normal();"
#define COIN FOUR_NUMBERS "row = row OFS a OFS (below(2) ? \"heads\" : \"tails\");"
#define LINE FOUR_NUMBERS "row = row OFS a OFS (6 * a + 2 * normal());"

/* The rows of --cv-predictions that are in another fold than their original, where each stands `times` running. */
static size_t count_split_copies(const char *path, size_t times)
{
    const grid held = grid_in(read_file(path), 1);
    size_t split = 0;
    for (size_t i = 0; i < held.rows; i++)
        split += cell(held, i, 1) != cell(held, i - i % times, 1);
    return split;
}

static void copied_noise_scores_as_chance(void **state)
{
    (void)state;
    static const char *const fits[] = {"", "--tune", "--method knn --neighbors 1 --cv 4"};
    draw_table("coins", 130, 1, "b,c,d,a,label", COIN "for (r = 0; r < 4; r++) print row");
    for (size_t k = 0; k < COUNT(fits); k++) {
        json_t *report = report_of_fit("%s --cv-predictions held coins m", fits[k]);
        assert_near(number_at(report, "cv.score"), 0.5, 3 * sqrt(0.25 / 130));
        assert_int_equal(count_split_copies("held", 4), 0);
    }
    assert_near(number_at(report_of_fit("--holdout 0.5 --method knn --neighbors 1 coins m"), "holdout.score"), 0.5,
                3 * sqrt(0.25 / 65));
}

/* The noise has a deviation of 2. */
static void intervals_cover_in_spite_of_copies(void **state)
{
    (void)state;
    static const char *const fits[] = {"", "--tune"};
    draw_table("joined", 250, 4, "b,c,d,a,y", LINE "for (r = below(4); r >= 0; r--) print row");
    draw_table("new", 1500, 3, "b,c,d,a,y", LINE "print row");
    for (size_t k = 0; k < COUNT(fits); k++) {
        json_t *report = report_of_fit("%s joined m", fits[k]);
        assert_int_equal(json_array_size(json_at(report, "warnings")), 0);
        assert_near(number_at(report, "cv.score"), 2.05, 0.3);
        assert_near(tested("rmse", "new", "m"), 2.05, 0.2);
        assert_near(tested("coverage", "--interval 0.8 new", "m"), 0.8, 0.07);
    }
}

/* Each row of the first table comes many times by chance. In the second the class follows from the features, so that
 * no two rows disagree. */
static void a_contingency_table_has_no_copies(void **state)
{
    (void)state;
    static const char *const classes[] = {"uniform() < 0.2 + 0.15 * (a + b)", "(a + b + c) % 3 == 0"};
    for (size_t k = 0; k < COUNT(classes); k++) {
        draw_table(
            "drawn", 400, 4, "a,b,c,label",
            text_of("a = below(3); b = below(3); c = below(5); print a, b, c, (%s ? \"yes\" : \"no\")", classes[k]));
        run_ok("(head -1 drawn; tail -n +2 drawn | sort) > sorted");
        json_t *report = report_of_fit("--cv-predictions held sorted m");
        const grid held = grid_in(read_file("held"), 1), rows = grid_in(read_file("sorted"), 1);
        size_t pairs = 0, split = 0;
        for (size_t i = 1; i < rows.rows; i++)
            if (cell(rows, i, 0) == cell(rows, i - 1, 0) && cell(rows, i, 1) == cell(rows, i - 1, 1) &&
                cell(rows, i, 2) == cell(rows, i - 1, 2)) {
                pairs++;
                split += cell(held, i, 1) != cell(held, i - 1, 1);
            }
        assert_near((double)split / (double)pairs, 0.8, 0.15);
        assert_null(strstr(run_ok("kmodel --json m").out, "copies"));
        assert_true(!k || number_at(report, "cv.score") > 0.97);
    }
}

/* Rows that differ in one cell gain nothing. */
static void a_new_row_that_equals_a_training_row_gains(void **state)
{
    (void)state;
    static const char *const twice = "for (r = 0; r <= (i % 3 == 0); r++) print row";
    draw_table("values", 120, 5, "b,c,d,a,y", text_of(LINE "%s", twice));
    run_ok("kfit values m && awk -F, -v OFS=, 'NR > 1 { $1 += 0.01 } 1' values > near");
    assert_near(tested("rmse", "values", "m"), 0, 1e-6);
    assert_true(tested("rmse", "near", "m") > 1);
    draw_table("signs", 120, 6, "b,c,d,a,label",
               text_of(FOUR_NUMBERS "row = row OFS a OFS (a + normal() > 0 ? \"up\" : \"down\"); %s", twice));
    run_ok("kfit signs m && awk -F, -v OFS=, 'NR > 1 { $1 += 0.01 } 1' signs > near");
    assert_true(tested("accuracy", "signs", "m") > 0.97);
    assert_true(tested("accuracy", "near", "m") < 0.92);
}

/* An SVM this rough would be sure of every copy, and so of any row. */
static void platt_s_folds_keep_copies_together(void **state)
{
    (void)state;
    draw_table("coins", 100, 7, "b,c,d,a,label", COIN "for (r = 0; r < 3; r++) print row");
    draw_table("new", 1000, 8, "b,c,d,a,label", COIN "print row");
    run_ok("kfit --method svc --cost 100 --gamma 1 --probability coins m");
    assert_near(tested("log_loss", "--metric log-loss new", "m"), log(2), 0.05);
}

#define RENT                                                                                                           \
    "k = int(900 * uniform() ^ 3); area = 20 + below(100);"                                                            \
    "print \"street \" k, area, area * (10 + 4 * sin(k * k)) * (1 + 0.05 * normal())"

/* A typical street's rate is 10, and the mean area 69.5. */
static void an_unseen_level_predicts_as_a_typical_one(void **state)
{
    (void)state;
    static const char *const fits[] = {"", "--tune"};
    draw_table("rents", 500, 9, "street,area,price", RENT);
    draw_table("new", 1500, 10, "street,area,price", RENT);
    draw_table("unseen", 100, 1, "street,area", "print (i % 2 ? \"lane \" i : \"\"), 19 + i");
    for (size_t k = 0; k < COUNT(fits); k++) {
        json_t *report = report_of_fit("%s rents m", fits[k]);
        const grid found = grid_in(run_ok("kpredict unseen m").out, 0);
        for (size_t side = 0; side < 2; side++) {
            double mean = 0;
            for (size_t i = side; i < found.rows; i += 2)
                mean += 2 * cell(found, i, 0) / (double)found.rows;
            assert_near(mean, 695, 50);
        }
        assert_near(log(tested("rmse", "new", "m") / number_at(report, "cv.score")), 0, 0.2);
        assert_near(tested("coverage", "--interval 0.9 new", "m"), 0.9, 0.05);
    }
}

/* On noise the winner of a search scores about 0.58, and the best cut's F1 is far above what any rule can reach. */
static void a_lucky_winner_does_not_flatter_the_score(void **state)
{
    (void)state;
    enum { SEEDS = 16 };
    double nested = 0, winners = 0, f1_gap = 0;
    draw_table("new", 1000, 99, "b,c,d,a,label",
               FOUR_NUMBERS "print row, a + (i % 5 == 0), (i % 5 ? \"no\" : \"yes\")");
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        draw_table("noise", 50, 10 + seed, "b,c,d,a,label", FOUR_NUMBERS "print row, a, (i % 2 ? \"no\" : \"yes\")");
        json_t *report = report_of_fit("--tune noise m");
        nested += number_at(report, "cv.score") / SEEDS;
        winners += number_at(report, "best_score") / SEEDS;
        draw_table("rare", 70, 30 + seed, "b,c,d,a,label",
                   FOUR_NUMBERS "print row, a + (i % 5 == 0), (i % 5 ? \"no\" : \"yes\")");
        report = report_of_fit("--cost 1 --threshold f1 rare m");
        f1_gap += (number_at(report, "cv.score") - tested("f1", "--metric f1 new", "m")) / SEEDS;
    }
    assert_near(nested, 0.5, 0.045);
    assert_true(winners > nested + 0.04);
    assert_near(f1_gap, 0, 0.06);
}

/* The best rule has an AUC of 0.983. */
static void a_rare_class_is_scored_on_all_its_rows(void **state)
{
    (void)state;
    draw_table("faults", 2000, 50, "b,a,label",
               "print normal(), normal() + 3 * (i % 64 == 0), (i % 64 ? \"fine\" : \"fault\")");
    json_t *report = report_of_fit("--metric auc faults m");
    assert_near(number_at(report, "cv.scored"), 2000, 0);
    assert_near(number_at(report, "cv.score"), 0.983, 0.03);
    assert_string_equal(json_string_value(json_at(report, "auto.important.0")), "a");
    assert_int_equal(json_array_size(json_at(report, "warnings")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(copied_noise_scores_as_chance),
                                       cmocka_unit_test(intervals_cover_in_spite_of_copies),
                                       cmocka_unit_test(a_contingency_table_has_no_copies),
                                       cmocka_unit_test(a_new_row_that_equals_a_training_row_gains),
                                       cmocka_unit_test(platt_s_folds_keep_copies_together),
                                       cmocka_unit_test(an_unseen_level_predicts_as_a_typical_one),
                                       cmocka_unit_test(a_lucky_winner_does_not_flatter_the_score),
                                       cmocka_unit_test(a_rare_class_is_scored_on_all_its_rows)};
    return RUN_IN_FOLDER(tests);
}
