/* Which rows are held out together, and what is predicted for them. */
#include "support/calls.h"
#include "support/library.h"
#include "support/problem.h"

#include <math.h>

enum { ROW, FOLD, TARGET };

static grid held_out(job what, const char *path, const char *options)
{
    report_of(what, path, text_of("%s cv-predictions=held.csv", options));
    return grid_in(read_file("held.csv"), 1);
}

/* Fits a file's rows, but for those in one fold, and predicts them all. */
static grid refit_without(grid held, double fold, const char *options)
{
    char *rest = text_of("%s", read_file("train.csv"));
    const char *kept = strsep(&rest, "\n");
    for (size_t k = 0, row = 1; k < held.rows; row++) {
        const char *line = strsep(&rest, "\n");
        if (cell(held, k, ROW) == (double)row && cell(held, k++, FOLD) != fold)
            kept = text_of("%s\n%s", kept, line);
    }
    write_file("part.csv", kept);
    assert_null(strstr(talk_of_fit("part.csv", options), "error"));
    const char *predictions = predictions_of("train.csv", "");
    return grid_in(predictions, *predictions == 'p');
}

static void predictions_are_those_of_refits(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        const char *folds, *options;
    } cases[] = {
        {{12, 2}, "loo", "method=krr lambda=0.1"},
        {{12, 2}, "loo", "method=krr lambda=0 gamma=2"},
        {{12, 2}, "loo", "method=krr no-intercept kernel=linear"},
        {{12, 2, .weighted = true}, "loo", "method=krr weight=w"},
        {{12, 2, .targets = 2, .weighted = true}, "loo", "method=krr target=y2 weight=w"},
        {{12, 2, 2}, "loo", "method=krr classify lambda=0.01"},
        {{12, 2, 3, .weighted = true}, "loo", "method=krr classify weight=w"},
        {{12, 2}, "loo", "method=gp"},
        {{12, 2}, "loo", "method=gp noise=0.3"},
        {{12, 2}, "loo", "method=gp kernel=2*matern"},
        {{12, 2, .weighted = true}, "loo", "method=gp no-intercept weight=w"},
        {{12, 2, .targets = 2}, "loo", "method=gp target=y2"},
        {{12, 2}, "3", "method=gp noise=0.3"},
        {{12, 2}, "3", "method=knn neighbors=2"},
        {{30, 2, 3}, "3", "method=svc tolerance=1e-7"},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const problem data = make_problem(cases[c].shape);
        const char *options = text_of("scale=none target=y1 %s", cases[c].options);
        write_table(&data, "train.csv");
        const grid held = held_out(VALIDATE, "train.csv", text_of("%s cv=%s", options, cases[c].folds));
        assert_int_equal(held.rows, without_weightless_rows(data).rows);
        assert_int_equal(held.columns, TARGET + 2 * data.targets);
        for (size_t k = 0; k < held.rows; k++) {
            const grid refit = refit_without(held, cell(held, k, FOLD), options);
            const size_t row = (size_t)cell(held, k, ROW) - 1;
            for (size_t t = 0; t < data.targets; t++) {
                assert_near(cell(held, k, TARGET + t), data.y[row * data.targets + t], 0);
                assert_near(cell(held, k, TARGET + data.targets + t), cell(refit, row, t), 1e-10);
            }
        }
    }
}

static void no_target_reaches_its_own_prediction(void **state)
{
    (void)state;
    static const char *const cases[] = {"method=krr cv=loo",
                                        "method=gp cv=loo",
                                        "method=gp cv=loo noise=0.1",
                                        "method=gp cv=loo kernel=rbf",
                                        "method=gp cv=4 noise=0.1",
                                        "method=gp cv=4 grid=gamma=1",
                                        "method=svr cv=4",
                                        "method=nu-svr cv=4",
                                        "method=svr cv=4 grid=cost=1e-9,2",
                                        "method=lms cv=4",
                                        "method=knn cv=4",
                                        "method=lwr cv=4"};
    problem data = make_problem((problem){40, 2});
    write_table(&data, "before.csv");
    data.y[0] += 3;
    write_table(&data, "after.csv");
    for (size_t c = 0; c < COUNT(cases); c++) {
        const job what = strstr(cases[c], "grid") ? FIT : VALIDATE;
        const char *options = text_of("target=y1 %s", cases[c]);
        const grid before = held_out(what, "before.csv", options), after = held_out(what, "after.csv", options);
        double moved = 0;
        for (size_t i = 0; i < data.rows; i++)
            moved += fabs(cell(after, i, TARGET + 1) - cell(before, i, TARGET + 1));
        assert_near(cell(after, 0, TARGET + 1), cell(before, 0, TARGET + 1), 1e-10);
        assert_true(moved > 0.1);
    }
}

/* Row i is in group i % groups. */
static void write_groups(size_t rows, size_t groups, size_t classes)
{
    const char *text = "x,site,label";
    for (size_t i = 0; i < rows; i++)
        text = text_of("%s\n%zu,s%zu,%zu", text, i * i, i % groups, i % classes);
    write_file("train.csv", text);
}

static void groups_stay_together(void **state)
{
    (void)state;
    static const struct {
        size_t groups, classes, folds;
        const char *options;
    } cases[] = {{12, 5, 4, "cv=4"},
                 {12, 12, 3, "cv=3"}, /* every group is a class of its own */
                 {12, 5, 3, "cv=3 method=krr seed=1"},
                 {6, 5, 6, "cv=loo method=krr"},
                 {4, 5, 4, "cv=9"},
                 {12, 5, 4, "cv=4 grid=cost=1,2"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        size_t sizes[6] = {0};
        write_groups(60, cases[c].groups, cases[c].classes);
        const grid held = held_out(strstr(cases[c].options, "grid") ? FIT : VALIDATE, "train.csv",
                                   text_of("group=site %s", cases[c].options));
        for (size_t i = 0; i < 60; i++) {
            assert_near(cell(held, i, FOLD), cell(held, i % cases[c].groups, FOLD), 0);
            assert_in_range(cell(held, i, FOLD), 1, cases[c].folds);
            sizes[(size_t)cell(held, i, FOLD) - 1]++;
        }
        for (size_t f = 0; f < cases[c].folds; f++)
            assert_int_equal(sizes[f], 60 / cases[c].folds);
    }
    assert_near(number_at(report_of(VALIDATE, "train.csv", "cv=2 group=site"), "features"), 1, 0);
    assert_refused(VALIDATE, "train.csv", "cv=2 group=sight", "no column");
    write_file("train.csv", "x,site,label\n1,a,0\n2,,1\n3,b,0\n");
    assert_refused(VALIDATE, "train.csv", "cv=2 group=site", "train.csv:3");
    write_groups(6, 1, 2);
    assert_refused(VALIDATE, "train.csv", "cv=2 group=site", "two groups");
}

static void equal_rows_need_a_ridge(void **state)
{
    (void)state;
    write_file("train.csv", "x,site,label\n1,a,0\n2,b,1\n3,c,0\n2,b,1\n5,d,1\n");
    assert_refused(VALIDATE, "train.csv", "cv=loo method=krr lambda=0", "raise --lambda");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_are_those_of_refits), cmocka_unit_test(no_target_reaches_its_own_prediction),
        cmocka_unit_test(groups_stay_together), cmocka_unit_test(equal_rows_need_a_ridge)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
