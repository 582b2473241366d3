/* kfit --grid, against plain cross-validation at each point. */
#include "support/calls.h"
#include "support/problem.h"

#include <math.h>

enum { ROWS = 60 };

static void write_problem(const char *path, problem shape)
{
    const problem data = make_problem(shape);
    write_table(&data, path);
}

static int write_files(void **state)
{
    if (enter_folder(state))
        return 1;
    write_problem("two.csv", (problem){ROWS, 3, 2});
    write_problem("four.csv", (problem){ROWS, 3, 4});
    write_problem("weighted.csv", (problem){ROWS, 3, 3, .weighted = true});
    write_problem("wide.csv", (problem){ROWS, 120, 3});
    write_problem("values.csv", (problem){ROWS, 2});
    write_problem("wide-values.csv", (problem){ROWS, 120});
    write_file("apart.csv", "x,y1\n0,a\n0.1,a\n0.2,a\n0.3,a\n5,b\n5.1,b\n5.2,b\n5.3,b\n");
    run_ok("sed 1s/label/y1/ \"$SOURCE/data/promoters.csv\" >strings.csv");
    return 0;
}

/* The text with each capital letter, from A on, replaced by that column of a row of scores. */
static const char *fill_in(const char *pattern, grid scores, size_t row)
{
    const char *text = "";
    for (; *pattern; pattern++)
        text = *pattern >= 'A' && *pattern <= 'Z'
                   ? text_of("%s%.17g", text, cell(scores, row, (size_t)(*pattern - 'A')))
                   : text_of("%s%c", text, *pattern);
    return text;
}

static void each_score_is_that_of_plain_validation(void **state)
{
    (void)state;
    static const char *const svc = "grid=cost=0.25:64:3 grid=gamma=0.01,1";
    const struct {
        const char *file, *common, *grid, *point;
        size_t points;
        double tolerance; /* for an SVM, one row on the boundary or what the solver's tolerance leaves */
    } cases[] = {
        {"four.csv", "threads=3", svc, "cost=A gamma=B", 6, 1.01 / ROWS},
        {"four.csv", "metric=f1 tolerance=1e-7 memory=16K", svc, "cost=A gamma=B", 6, 1e-12},
        {"four.csv", "metric=balanced-accuracy class-weight=balanced tolerance=1e-7", svc, "cost=A gamma=B", 6, 1e-12},
        {"weighted.csv", "weight=w tolerance=1e-7", svc, "cost=A gamma=B", 6, 1e-12},
        {"two.csv", "metric=auc tolerance=1e-7", svc, "cost=A gamma=B", 6, 1e-12},
        {"two.csv", "probability tolerance=1e-7", svc, "cost=A gamma=B", 6, 1e-12},
        {"four.csv", "tolerance=1e-7", "grid=cost=0.01:10000:7", "cost=A", 7, 1e-12}, /* enough fits to store K */
        {"weighted.csv", "weight=w tolerance=1e-7", "grid=cost=0.01:10000:7", "cost=A", 7, 1e-12},
        {"two.csv", "metric=auc probability tolerance=1e-7", "grid=cost=0.01:10000:7", "cost=A", 7, 1e-12},
        {"values.csv", "method=svr tolerance=1e-8", "grid=cost=0.1:100:4 grid=epsilon=0.05,0.2", "cost=A epsilon=B", 8,
         1e-6},
        {"two.csv", "method=nu-svc", "grid=nu=0.3,0.6", "nu=A", 2, 1e-12},
        {"two.csv", "", "kernel=rbf(g)+w*linear grid=g=0.1,2 grid=w=0.01,1", "kernel=rbf(A)+B*linear", 4, 1.01 / ROWS},
        {"wide.csv", "cv=3", "grid=cost=0.25:64:3 grid=gamma=0.001,0.01", "cost=A gamma=B", 6, 1.01 / ROWS},
        {"strings.csv", "cv=3", "kernel=spectrum(k) grid=k=2,4 grid=cost=0.001,1", "kernel=spectrum(A) cost=B", 4,
         0.01},
        {"values.csv", "method=svr", "grid=cost=0.1:10:3 grid=epsilon=0.05,0.2", "cost=A epsilon=B", 6, 1e-3},
        {"values.csv", "method=nu-svr metric=mae", "grid=cost=0.1,3 grid=nu=0.2,0.7", "cost=A nu=B", 4, 1e-12},
        {"values.csv", "method=krr metric=r2", "grid=gamma=0.1,1 grid=lambda=0.01,1", "gamma=A lambda=B", 4, 1e-10},
        {"wide-values.csv", "method=krr cv=3", "grid=lambda=0.01,1", "lambda=A", 2, 1e-10},
        {"values.csv", "method=krr cv=loo", "grid=lambda=0.01:1:3", "lambda=A", 3, 1e-10},
        {"values.csv", "method=gp", "grid=noise=0.01,0.1 grid=gamma=0.1,1", "noise=A gamma=B", 4, 1e-10},
        {"values.csv", "method=knn", "grid=neighbors=1,3,9", "neighbors=A", 3, 1e-12},
        {"wide.csv", "method=knn", "grid=neighbors=1,7", "neighbors=A", 2, 1e-12},
        {"four.csv", "method=logistic", "grid=lambda=0.1,3 grid=gamma=0.1,1", "lambda=A gamma=B", 4, 1e-12},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const char *common = text_of("target=y1 cv=4 seed=%zu %s", c, cases[c].common);
        json_t *report = report_of(FIT, cases[c].file, text_of("%s %s scores=scores.csv", common, cases[c].grid));
        const grid scores = grid_in(read_file("scores.csv"), 1);
        const double sign = strstr("rmse mae", json_string_value(json_at(report, "cv.metric"))) ? -1 : 1;
        double best = -INFINITY;
        assert_int_equal(scores.rows, cases[c].points);
        for (size_t p = 0; p < scores.rows; p++) {
            json_t *plain =
                report_of(VALIDATE, cases[c].file, text_of("%s %s", common, fill_in(cases[c].point, scores, p)));
            assert_near(cell(scores, p, scores.columns - 1), number_at(plain, "cv.score"), cases[c].tolerance);
            best = fmax(best, sign * cell(scores, p, scores.columns - 1));
        }
        assert_near(number_at(report, json_object_get(report, "best_score") ? "best_score" : "cv.score"), sign * best,
                    0);
    }
}

static void ranges_are_even_in_the_logarithm(void **state)
{
    (void)state;
    static const struct {
        const char *grid;
        double values[6];
    } cases[] = {{"grid=cost=2^-5:2^3:5", {0.03125, 0.125, 0.5, 2, 8}},
                 {"grid=cost=1:1000:4", {1, 10, 100, 1000}},
                 {"grid=cost=9:1:3", {9, 3, 1}},
                 {"grid=cost=1/2,1:4:3,2,0.5", {0.5, 1, 2, 4}},
                 {"method=knn grid=neighbors=1:3:9", {1, 2, 3}},
                 {"kernel=poly(d) grid=d=2:6:4", {2, 3, 4, 6}}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        report_of(FIT, "apart.csv", text_of("cv=2 scores=scores.csv %s", cases[c].grid));
        const grid scores = grid_in(read_file("scores.csv"), 1);
        for (size_t k = 0; k < COUNT(cases[c].values); k++)
            assert_near(k < scores.rows ? cell(scores, k, 0) : 0, cases[c].values[k], 0);
    }
}

static void senseless_grids_are_refused(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"grid=cost", "NAME=1,10,100"},
        {"grid=cost=1,,2", "is not a number"},
        {"grid=cost=1e999", "is not a number"},
        {"grid=cost=0,1", "above 0"},
        {"grid=cost=1:2", "LOW:HIGH:COUNT"},
        {"grid=cost=0:2:3", "LOW:HIGH:COUNT"},
        {"grid=cost=1:2:2.5", "LOW:HIGH:COUNT"},
        {"grid=cost=1:2:1000 grid=gamma=1:2:1000", "past the limit"},
        {"grid=cost=1 grid=cost=2", "twice"},
        {"grid=gama=1", "did you mean \"gamma\""},
        {"grid=lambda=1", "svc has no lambda"},
        {"grid=sigma=1", "rbf(sigma=s)"},
        {"grid=gamma=1 kernel=rbf(3)", "leaves open"},
        {"grid=neighbors=1.5 method=knn", "--neighbors"},
        {"grid=neighbors=50,60 method=knn", "rows to learn from"},
        {"grid=components=1,2 method=pca", "no target"},
    };
    for (size_t k = 0; k < COUNT(refusals); k++)
        assert_refused(FIT, "apart.csv", text_of("target=y1 %s", refusals[k][0]), refusals[k][1]);
}

static void surprises_are_told(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"grid=cost=1,2 cost=5", "--cost is ignored"},
        {"grid=gamma=1,2 gamma=5", "--gamma is ignored"},
        {"grid=cost=1,2 kernel=rbf(g)", "\"g\" stays at 1"},
        {"grid=cost=4,1,2", "the best cost, 1, is at the edge"},
        {"grid=gamma=1,-1", "such as gamma -1: kernel, at"},
        {"method=knn grid=neighbors=1,7,9", "such as neighbors 7: --neighbors 7 is more than the 6 rows"}};
    for (size_t k = 0; k < COUNT(cases); k++)
        assert_contains(attempt(FIT, "apart.csv", text_of("cv=4 %s", cases[k][0])).talk, cases[k][1]);
}

static void ties_go_to_the_smoother_model(void **state)
{
    (void)state;
    static const struct {
        const char *grid, *name;
        double smoothest;
    } cases[] = {{"grid=cost=10,1,100", "best.cost", 1},
                 {"grid=gamma=2,0.5,1 grid=cost=1,2", "best.gamma", 0.5},
                 {"method=krr grid=lambda=0.1,1,0.01", "best.lambda", 1},
                 {"method=knn grid=neighbors=1,3,2", "best.neighbors", 3},
                 {"kernel=matern grid=length=1,2,0.5", "best.length", 2}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        json_t *report = report_of(FIT, "apart.csv", text_of("cv=4 scores=scores.csv %s", cases[c].grid));
        const grid scores = grid_in(read_file("scores.csv"), 1);
        for (size_t p = 0; p < scores.rows; p++)
            assert_near(cell(scores, p, scores.columns - 1), 1, 0);
        assert_near(number_at(report, cases[c].name), cases[c].smoothest, 0);
    }
}

static void an_impossible_point_has_no_score(void **state)
{
    (void)state;
    json_t *report = report_of(FIT, "apart.csv", "cv=4 method=knn grid=neighbors=7,1 scores=scores.csv");
    assert_string_equal(read_file("scores.csv"), "neighbors,score\n7,\n1,1\n");
    assert_near(number_at(report, "best.neighbors"), 1, 0);
}

static void a_cancelled_search_keeps_its_scores(void **state)
{
    (void)state;
    const char *options = "target=y1 grid=gamma=0.01:10:40 scores=scores.csv";
    report_of(FIT, "four.csv", options);
    const char *all = read_file("scores.csv");
    const call stopped = attempt_until("3 candidates done", FIT, "four.csv", options);
    const char *some = read_file("scores.csv");
    assert_contains(stopped.talk, "stopped after 3 candidates");
    assert_near(number_at(stopped.report, "candidates"), 3, 0);
    assert_true(json_is_true(json_at(stopped.report, "converged")));
    assert_int_equal(grid_in(some, 1).rows, 3);
    assert_memory_equal(some, all, strlen(some));
    assert_contains(attempt_until("folds", FIT, "four.csv", options).talk, "error: the search was stopped before any");
    assert_refused(FIT, "four.csv", text_of("%s max-time=1e-9", options), "allow it longer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_score_is_that_of_plain_validation),
                                       cmocka_unit_test(ranges_are_even_in_the_logarithm),
                                       cmocka_unit_test(senseless_grids_are_refused),
                                       cmocka_unit_test(surprises_are_told),
                                       cmocka_unit_test(ties_go_to_the_smoother_model),
                                       cmocka_unit_test(an_impossible_point_has_no_score),
                                       cmocka_unit_test(a_cancelled_search_keeps_its_scores)};
    return cmocka_run_group_tests(tests, write_files, leave_folder);
}
