/* What makes a committee cheap to predict with: landmarks, single precision, and narrow arrays. */
#include "model/formats/formats.h"
#include "support/drawn.h"

#include <kernmach/model.h>

#include <string.h>

#define SMOOTH "a = normal(); b = normal(); c = normal(); print a, b, c, sin(a + b) * c + NOISE * normal()"

static double stored_rows(json_t *report)
{
    double rows = 0;
    for (size_t m = 0; m < json_array_size(json_at(report, "members")); m++)
        rows += number_at(report, text_of("members.%zu.support_vectors", m));
    return rows;
}

/* A method that is named is fitted exactly. */
static void noisy_rows_need_few_centres(void **state)
{
    (void)state;
    draw_table("rows", 1200, 1, "a,b,c,y", "NOISE = 1; " SMOOTH);
    draw_table("new", 3000, 2, "a,b,c,y", "NOISE = 1; " SMOOTH);
    json_t *report = report_of_fit("rows m");
    assert_int_equal(json_array_size(json_at(report, "warnings")), 0);
    assert_in_range((size_t)stored_rows(report), 1, 600);
    assert_near(stored_rows(report_of_fit("--auto --method krr rows exact")), 1200, 0);
    assert_true(tested("rmse", "new", "m") < 1.003 * tested("rmse", "new", "exact"));
}

static void single_precision_is_far_within_the_error(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    km_output *output = NULL;
    km_model *model = NULL;
    size_t rough = 0;
    draw_table("rows", 500, 1, "a,b,c,y", "NOISE = 0.2; " SMOOTH);
    draw_table("new", 300, 2, "a,b,c,y", "NOISE = 0.2; " SMOOTH);
    run_ok("kfit rows m");
    assert_int_equal(km_model_load(ctx, "m", &model), KM_OK);
    for (size_t m = 0; m < model->member_count; m++) {
        rough += model->members[m].rough;
        model->members[m].rough = false;
    }
    assert_int_equal(km_output_open(ctx, "double", &output), KM_OK);
    assert_int_equal(km_write_native(ctx, model, output), KM_OK);
    assert_int_equal(km_output_commit(ctx, output), KM_OK);
    km_output_free(output);
    km_model_free(model);
    km_context_free(ctx);
    assert_true(rough > 0);
    const char *together = run_ok("kpredict new m").out;
    assert_grids_near(grid_in(together, 0), grid_in(run_ok("kpredict new double").out, 0), 1e-3 * 0.2);
    assert_contains(run_ok("sed -n 2p m").out, "[\"point_values\",\"f32\"");
    assert_contains(together, run_ok("sed -n '1p;200p' new | kpredict - m").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noisy_rows_need_few_centres),
        cmocka_unit_test(single_precision_is_far_within_the_error),
    };
    return RUN_IN_FOLDER(tests);
}
