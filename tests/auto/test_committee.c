/* --auto's several members, beside each option that changes what they learn. Every table has a coded category. */
#include "support/drawn.h"

#include <kernmach/kernmach.h>

#include <math.h>

/* f has a deviation of about 1.4. */
#define SHOPS "a = normal(); b = normal(); k = below(20); f = a + a * b / 2 + cos(7 * k); row = a OFS b OFS \"s\" k;"
#define VALUES SHOPS "print row, f + normal() / 2"
#define CLASSES SHOPS "y = f + normal() / 2; print row, (y > 1.2 ? \"hi\" : y > -0.4 ? \"mid\" : \"lo\")"

static void draw_both(size_t rows, const char *header, const char *statements)
{
    draw_table("train", rows, 1, header, statements);
    draw_table("test", 600, 2, header, statements);
}

static void write_predictions(km_context *ctx, const km_model *model, const km_options *options, const char *path)
{
    km_data *rows = NULL;
    km_predictor *predictor = NULL;
    km_output *output = NULL;
    assert_int_equal(km_data_read(ctx, "test", options, &rows), KM_OK);
    assert_int_equal(km_predictor_create(ctx, model, rows, options, &predictor), KM_OK);
    assert_int_equal(km_output_open(ctx, path, &output), KM_OK);
    assert_int_equal(km_predict(predictor, rows), KM_OK);
    assert_int_equal(km_predictor_write(predictor, rows, output), KM_OK);
    assert_int_equal(km_output_commit(ctx, output), KM_OK);
    km_output_free(output);
    km_predictor_free(predictor);
    km_data_free(rows);
}

static void a_saved_model_predicts_as_it_did_in_memory(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;
    km_model *model = NULL;
    km_output *output = NULL;
    draw_both(120, "a,b,shop,target", SHOPS "y = f + normal(); for (r = 0; r <= (i % 5 == 0); r++) print row, y");
    run_ok("tail -n 20 train >> test && printf '0,1,elsewhere,0\\n0,1,,0\\n' >> test");
    assert_int_equal(km_data_read(ctx, "train", options, &data), KM_OK);
    assert_int_equal(km_fit(ctx, data, options, &model), KM_OK);
    write_predictions(ctx, model, options, "fresh");
    assert_int_equal(km_output_open(ctx, "m", &output), KM_OK);
    assert_int_equal(km_model_save(ctx, model, options, output), KM_OK);
    assert_int_equal(km_output_commit(ctx, output), KM_OK);
    assert_grids_near(grid_in(run_ok("kpredict test m").out, 0), grid_in(read_file("fresh"), 0), 1e-12);
    assert_true(json_array_size(json_at(json_in(run_ok("kmodel --json m").out), "members")) > 2);
    km_output_free(output);
    km_model_free(model);
    km_data_free(data);
    km_options_free(options);
    km_context_free(ctx);
}

static double listed_score(const char *member)
{
    return cell(grid_in(run_ok("grep '^%s,' scores | sed 's/.*,//' | sort -g", member).out, 0), 0, 0);
}

static void the_tables_list_every_member_and_add_up_to_the_score(void **state)
{
    (void)state;
    static const char *const members[] = {"learned", "round", "additive", "network"};
    draw_both(200, "a,b,shop,target", VALUES);
    json_t *report = report_of_fit("--scores scores --cv-predictions held train m");
    const grid held = grid_in(read_file("held"), 1), rows = grid_in(read_file("train"), 1);
    const double score = number_at(report, "cv.score");
    double squares = 0;
    assert_int_equal(held.rows, rows.rows);
    for (size_t i = 0; i < held.rows; i++)
        squares += pow(cell(held, i, 3) - cell(rows, i, 3), 2) / (double)held.rows;
    assert_near(sqrt(squares), score, 1e-9);
    assert_near(listed_score("all"), score, 1e-9);
    for (size_t m = 0; m < COUNT(members); m++) {
        assert_true(listed_score(members[m]) < 0.7 * number_at(report, "cv.baseline"));
        assert_true(listed_score(members[m]) > 0.95 * score);
    }
    assert_near(tested("rmse", "test", "m"), score, 3 * number_at(report, "cv.stderr"));
    assert_int_equal(json_array_size(json_at(report, "warnings")), 0);
    assert_null(json_object_get(report, "lengths"));
    run_ok("kfit --scores scores --cv-predictions held train m"); /* which may replace its own files */
}

static void threads_change_no_prediction(void **state)
{
    (void)state;
    static const char *const tables[] = {VALUES, CLASSES};
    for (size_t k = 0; k < COUNT(tables); k++) {
        draw_both(100, "a,b,shop,target", tables[k]);
        run_ok("kfit --threads 1 train one && kfit --threads 2 train two");
        assert_string_equal(run_ok("kpredict --decision test one").out, run_ok("kpredict --decision test two").out);
    }
}

/* The class is that of the largest weighted probability. */
static void class_weights_weigh_the_probabilities(void **state)
{
    (void)state;
    static const double weights[] = {5, 1, 1};
    draw_both(150, "a,b,shop,target", SHOPS "y = f + normal() / 2; print row, (y > 1.2 ? 0 : y > -0.4 ? 1 : 2)");
    run_ok("kfit --class-weight 0=5 train m");
    const grid found = grid_in(run_ok("kpredict --probability test m").out, 1);
    size_t moved = 0;
    for (size_t i = 0; i < found.rows; i++) {
        const size_t given = (size_t)cell(found, i, 0);
        for (size_t c = 0; c < COUNT(weights); c++) {
            assert_true(weights[given] * cell(found, i, 1 + given) >= weights[c] * cell(found, i, 1 + c));
            moved += cell(found, i, 1 + c) > cell(found, i, 1 + given);
        }
    }
    assert_true(moved > 20);
    assert_true(tested("log_loss", "--metric log-loss test", "m") < 0.75 * log(3));
}

static void several_targets_keep_their_own_units(void **state)
{
    (void)state;
    draw_both(150, "a,b,shop,small,large", SHOPS "print row, f + normal() / 2, 5000 - 1000 * (b + normal() / 2)");
    run_ok("kfit --target small,large train m");
    const grid found = grid_in(run_ok("kpredict test m | tail -n 600").out, 0), rows = grid_in(read_file("test"), 1);
    for (size_t t = 0; t < 2; t++) {
        double squares = 0;
        for (size_t i = 0; i < rows.rows; i++)
            squares += pow((cell(found, i, t) - cell(rows, i, 3 + t)) / (t ? 1000 : 1), 2) / (double)rows.rows;
        assert_near(sqrt(squares), 0.5, 0.35);
    }
}

static void several_labels_are_each_learned(void **state)
{
    (void)state;
    draw_both(150, "a,b,shop,high,left,even", SHOPS "print row, (f > 0), (b < -0.5), (k % 2 == 0)");
    run_ok("kfit --classify --target high,left,even train m");
    const grid found = grid_in(run_ok("kpredict test m | tail -n 600").out, 0), rows = grid_in(read_file("test"), 1);
    for (size_t label = 0; label < 3; label++) {
        size_t right = 0;
        for (size_t i = 0; i < rows.rows; i++)
            right += cell(found, i, label) == cell(rows, i, 3 + label);
        assert_in_range(right, 480, 600);
    }
}

/* A patient's level is a code that would give the target away. */
static void no_member_sees_a_held_out_group(void **state)
{
    (void)state;
    draw_table("train", 50, 3, "patient,bed,x,target",
               "y = normal(); for (r = 0; r < 4; r++) print i, \"b\" i, normal(), y + normal() / 10");
    json_t *report = report_of_fit("--group patient --scores scores train m");
    const grid scores = grid_in(run_ok("sed 's/.*,//' scores").out, 1);
    assert_true(scores.rows >= 5);
    for (size_t k = 0; k < scores.rows; k++)
        assert_true(cell(scores, k, 0) > 0.9 * number_at(report, "cv.baseline"));
}

static void a_trend_is_followed_past_the_last_time(void **state)
{
    (void)state;
    draw_table("all", 240, 4, "day,a,b,shop,target", SHOPS "print i, row, f + i / 20 + normal() / 2");
    run_ok("head -n 201 all > train && sed 2,201d all > test && kfit --time day train m");
    assert_near(tested("rmse", "test", "m"), 0.5, 0.5);
}

static void any_time_limit_gives_a_model_that_predicts(void **state)
{
    (void)state;
    draw_both(120, "a,b,shop,target", VALUES);
    run_ok("kfit train usual && kfit --max-time 0.01 train short && kfit --max-time 3600 train long");
    assert_true(tested("r2", "test", "short") > 0.4);
    assert_true(tested("rmse", "test", "long") < 1.1 * tested("rmse", "test", "usual"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_saved_model_predicts_as_it_did_in_memory),
                                       cmocka_unit_test(the_tables_list_every_member_and_add_up_to_the_score),
                                       cmocka_unit_test(threads_change_no_prediction),
                                       cmocka_unit_test(class_weights_weigh_the_probabilities),
                                       cmocka_unit_test(several_targets_keep_their_own_units),
                                       cmocka_unit_test(several_labels_are_each_learned),
                                       cmocka_unit_test(no_member_sees_a_held_out_group),
                                       cmocka_unit_test(a_trend_is_followed_past_the_last_time),
                                       cmocka_unit_test(any_time_limit_gives_a_model_that_predicts)};
    return RUN_IN_FOLDER(tests);
}
