/* A model of two members with different kernels is the weighted sum of two models of one, in every tool. */
#include "model/model.h"
#include "support/shell.h"

#include <kernmach/kernmach.h>

#include <math.h>

static const double weights[] = {0.75, 0.25};

static int make_models(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok(
        "awk 'BEGIN { srand(2); print \"a,b,kind,y\"; for (i = 0; i < 150; i++) { a = rand(); b = rand();"
        "print a \",\" b \",\" (i %% 3 ? \"p\" : \"q\") \",\" sin(5 * a) + b * b + (i %% 3 ? 0 : 1) } }' > rows.csv");
    run_ok("kfit --auto --method krr rows.csv learned && kfit --kernel-from learned --kernel 'poly(2)' --method svr -c "
           "1 rows.csv "
           "plain");
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_model *models[2] = {NULL};
    km_output *output = NULL;
    assert_int_equal(km_model_load(ctx, "learned", &models[0]), KM_OK);
    assert_int_equal(km_model_load(ctx, "plain", &models[1]), KM_OK);
    km_member *second = km_add_member(models[0]);
    *second = models[1]->members[0];
    for (size_t m = 0; m < 2; m++)
        models[0]->members[m].weight = weights[m];
    assert_int_equal(km_output_open(ctx, "both", &output), KM_OK);
    assert_int_equal(km_model_save(ctx, models[0], options, output), KM_OK);
    assert_int_equal(km_output_commit(ctx, output), KM_OK);
    km_output_free(output);
    km_model_free(models[0]);
    km_model_free(models[1]);
    km_options_free(options);
    km_context_free(ctx);
    return 0;
}

static void assert_weighted_sum(const char *command, size_t header, double tolerance)
{
    const grid first = grid_in(run_ok("%s learned", command).out, header),
               second = grid_in(run_ok("%s plain", command).out, header);
    for (size_t k = 0; k < first.rows * first.columns; k++)
        first.values[k] = weights[0] * first.values[k] + weights[1] * second.values[k];
    assert_grids_near(grid_in(run_ok("%s both", command).out, header), first, tolerance);
}

static void it_predicts_the_weighted_sum(void **state)
{
    (void)state;
    assert_weighted_sum("kpredict rows.csv", 0, 1e-12);
}

static void its_contributions_are_the_weighted_sum(void **state)
{
    (void)state;
    assert_weighted_sum("kpredict --explain rows.csv", 1, 0.05);
    const grid parts = grid_in(run_ok("kpredict --explain rows.csv both").out, 1);
    for (size_t i = 0; i < parts.rows; i++)
        assert_near(cell(parts, i, 1) + cell(parts, i, 2) + cell(parts, i, 3) + cell(parts, i, 4), cell(parts, i, 0),
                    1e-9);
}

static void each_member_can_be_inspected_and_reused(void **state)
{
    (void)state;
    json_t *report = json_in(run_ok("kmodel --json both").out);
    assert_int_equal(json_array_size(json_at(report, "members")), 2);
    assert_near(number_at(report, "members.1.weight"), weights[1], 0);
    assert_string_equal(json_string_value(json_at(report, "members.1.method")), "svr");
    assert_contains(run_ok("kmodel both").out, "0.25");
    assert_string_equal(run_ok("kmodel --coefficients both").out, run_ok("kmodel --coefficients learned").out);
    assert_string_equal(run_ok("kmodel --member 2 --weights both").out, run_ok("kmodel --weights plain").out);
    assert_string_equal(run_ok("kgram --member 2 --kernel-from both rows.csv").out,
                        run_ok("kgram --kernel-from plain rows.csv").out);
    run_refused("has only 2", "kmodel --member 3 --points both");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_predicts_the_weighted_sum),
        cmocka_unit_test(its_contributions_are_the_weighted_sum),
        cmocka_unit_test(each_member_can_be_inspected_and_reused),
    };
    return cmocka_run_group_tests(tests, make_models, leave_folder);
}
