/* Every tool, on kept models that have each kind of member. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

static const char *const kinds[] = {"learned", "round", "additive", "network", "copies"};
static const char *const models[] = {"committee.model", "committee-classes.model"};

/* The rows of "new" equal none that was fitted. */
static int copy_models(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok("cp \"$SOURCE\"/tests/model/kept/{committee*.model,shops.csv} .");
    run_ok("awk -F, -v OFS=, 'NR > 1 { $1 += 0.05 } 1' shops.csv > new");
    return 0;
}

static json_t *members_of(const char *model)
{
    return json_at(json_in(run_ok("kmodel --json %s", model).out), "members");
}

/* From 1, as --member takes it. */
static size_t number_of(json_t *members, const char *kind)
{
    size_t m = 0;
    while (strcmp(json_string_value(json_at(members, text_of("%zu.name", m))), kind) != 0)
        m++;
    return m + 1;
}

static void each_member_is_listed_and_proved(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT(models); k++) {
        json_t *members = members_of(models[k]);
        const char *listing = run_ok("kmodel %s", models[k]).out;
        double total = 0;
        assert_int_equal(json_array_size(members), COUNT(kinds));
        for (size_t kind = 0; kind < COUNT(kinds); kind++) {
            const size_t number = number_of(members, kinds[kind]);
            json_t *member = json_array_get(members, number - 1);
            const char *kernel = json_string_value(json_at(member, "kernel"));
            assert_contains(listing,
                            text_of("member %zu  %s, weight %.2g", number, kinds[kind], number_at(member, "weight")));
            assert_contains(listing, kernel);
            assert_contains(run_ok("kmercer --kernel-from %s --member %zu", models[k], number).out,
                            text_of("proved: %s", kernel));
            total += number_at(member, "weight");
        }
        assert_near(total, 2, 1e-9); /* that of the copies is added to the mean of the rest */
        assert_null(json_object_get(json_in(run_ok("kmodel --json %s", models[k]).out), "lengths"));
    }
}

static void the_weightiest_member_with_rows_stands_for_the_model(void **state)
{
    (void)state;
    json_t *members = members_of(models[0]);
    const size_t learned = number_of(members, "learned"), round = number_of(members, "round");
    const size_t chosen = number_at(json_array_get(members, learned - 1), "weight") >
                                  number_at(json_array_get(members, round - 1), "weight")
                              ? learned
                              : round;
    assert_string_equal(run_ok("kgram --kernel-from committee.model new").out,
                        run_ok("kgram --kernel-from committee.model --member %zu new", chosen).out);
    assert_string_equal(run_ok("kmodel --coefficients committee.model").out,
                        run_ok("kmodel --coefficients --member %zu committee.model", chosen).out);
}

/* But for that of the copies, which is 0 between any two rows. */
static void any_member_s_kernel_serves_another_fit(void **state)
{
    (void)state;
    json_t *members = members_of(models[0]);
    for (size_t kind = 0; kind < COUNT(kinds) - 1; kind++) {
        const char *from = text_of("--kernel-from committee.model --member %zu", number_of(members, kinds[kind]));
        const grid gram = grid_in(run_ok("kgram %s new", from).out, 0);
        run_ok("kfit %s --method krr --lambda 0.1 --solver cholesky --target sales --ignore size new again", from);
        const grid coefs = grid_in(run_ok("kmodel --coefficients again").out, 1),
                   found = grid_in(run_ok("kpredict new again").out, 0);
        const double bias = number_at(json_in(run_ok("kmodel --json again").out), "bias");
        for (size_t i = 0; i < found.rows; i++) {
            double sum = bias;
            for (size_t j = 0; j < coefs.rows; j++)
                sum += cell(gram, i, (size_t)cell(coefs, j, 0) - 1) * cell(coefs, j, 1);
            assert_near(cell(found, i, 0), sum, 1e-8);
        }
        assert_true(tested("r2", "new", "again") > 0.5);
    }
    run_refused("is a code",
                "kfit --kernel-from committee.model --kernel rbf --target sales --ignore size -c 1 new again");
}

static void contributions_sum_to_the_prediction(void **state)
{
    (void)state;
    static const char *const tables[] = {"new", "shops.csv"};
    for (size_t k = 0; k < COUNT(tables); k++) {
        const grid parts = grid_in(run_ok("kpredict --explain %s committee.model", tables[k]).out, 1),
                   plain = grid_in(run_ok("kpredict %s committee.model", tables[k]).out, 0);
        assert_int_equal(parts.columns, 5);
        for (size_t i = 0; i < plain.rows; i++)
            assert_near(cell(parts, i, 1) + cell(parts, i, 2) + cell(parts, i, 3) + cell(parts, i, 4),
                        cell(plain, i, 0), 1e-9);
    }
}

/* The sales are 2 price + an effect of the shop + noise. */
static void the_columns_get_their_due(void **state)
{
    (void)state;
    const grid parts = grid_in(run_ok("kpredict --explain new committee.model").out, 1),
               rows = grid_in(read_file("new"), 1);
    double along = 0, squares = 0, idle = 0;
    for (size_t i = 0; i < rows.rows; i++) {
        along += cell(parts, i, 2) * cell(rows, i, 0);
        squares += pow(cell(rows, i, 0), 2);
        idle += fabs(cell(parts, i, 3)) / (double)rows.rows;
    }
    assert_near(along / squares, 2, 0.5);
    assert_near(idle, 0, 0.2);
    for (size_t k = 0; k < COUNT(models); k++)
        assert_string_equal(run_ok("kpredict --importance new %s | cut -d, -f1", models[k]).out,
                            "column\nprice\nshop\nidle\n");
}

static void pictures_are_of_the_whole_model(void **state)
{
    (void)state;
    static const char *const pictures[][3] = {{"fit", "committee", "sales"},
                                              {"residuals", "committee", "predict"},
                                              {"importance", "committee", "shop"},
                                              {"effect --column shop", "committee", "s7"},
                                              {"effect --column price", "committee-classes", "price"},
                                              {"boundary --x price --y idle", "committee-classes", "small"},
                                              {"confusion", "committee-classes", "large"}};
    for (size_t k = 0; k < COUNT(pictures); k++)
        assert_contains(run_ok("kplot %s -o p.svg new %s.model && cat p.svg", pictures[k][0], pictures[k][1]).out,
                        pictures[k][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_member_is_listed_and_proved),
                                       cmocka_unit_test(the_weightiest_member_with_rows_stands_for_the_model),
                                       cmocka_unit_test(any_member_s_kernel_serves_another_fit),
                                       cmocka_unit_test(contributions_sum_to_the_prediction),
                                       cmocka_unit_test(the_columns_get_their_due),
                                       cmocka_unit_test(pictures_are_of_the_whole_model)};
    return cmocka_run_group_tests(tests, copy_models, leave_folder);
}
