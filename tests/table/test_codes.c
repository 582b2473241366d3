/* Codes keep their spelling: 0117 is not 117, and NA can be a class. */
#include "support/library.h"

#include <kernmach/kernmach.h>
#include <string.h>

/* The rows take the three codes in turn. x and cost are the code's place, and ten times that. */
static void write_codes(const char *const codes[3], size_t rows)
{
    run_ok("awk 'BEGIN {split(ARGV[1], code, \"|\"); print \"x,cost,code\"; for (i = 0; i < %zu; i++) "
           "print i %% 3 \",\" i %% 3 * 10 \",\" code[i %% 3 + 1]}' '%s|%s|%s' >data",
           rows, codes[0], codes[1], codes[2]);
}

static void codes_are_classes_and_categories(void **state)
{
    (void)state;
    static const struct {
        const char *codes[3], *options, *printed;
    } cases[] = {{{"0117", "117", "0380"}, "", "0117\n117\n0380\n"},
                 {{"A1", "01", "1"}, "", "A1\n01\n1\n"},
                 {{"3.1", "3.10", "3.2"}, "--categorical code", "3.1\n3.10\n3.2\n"},
                 {{"ZA", "NA", "null"}, "--categorical code", "ZA\nNA\nnull\n"},
                 {{"\"ZA\"", "\"NA\"", "\"BW\""}, "", "ZA\nNA\nBW\n"},
                 {{"EU", "NA", "APAC"}, "", "EU\nNA\nAPAC\n"}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_codes(cases[k].codes, 30);
        run_ok("kfit %s data model", cases[k].options);
        assert_string_equal(run_ok("head -4 data | kpredict - model").out, cases[k].printed);
        assert_contains(run_ok("kpredict data model").err, "(30 of 30)");
        run_ok("kfit %s --target cost --ignore x --method krr --lambda 1e-9 --missing error data model",
               cases[k].options);
        assert_grids_near(grid_in(run_ok("head -4 data | kpredict --missing error - model").out, 0),
                          grid_in("0\n10\n20\n", 0), 1e-6);
    }
}

static void a_streamed_class_can_be_na(void **state)
{
    (void)state;
    write_codes((const char *const[]){"ZA", "NA", "BW"}, 30000);
    run_ok("kfit --categorical code --nystrom 20 --memory 256K data model");
    assert_contains(run_ok("kpredict data model").err, "(30000 of 30000)");
}

static void gaps_stay_gaps(void **state)
{
    (void)state;
    write_codes((const char *const[]){"\"cat\"", "NA", "\"dog\""}, 30); /* as R writes a gap */
    assert_contains(run_ok("kfit data model").err, "dropped 10 rows with no target");
    write_codes((const char *const[]){"1.5", "\"NA\"", "2.5"}, 30);
    assert_contains(run_ok("kfit data model").err, "dropped 10 rows with no target");
    write_codes((const char *const[]){"cat", "NA", "dog"}, 30);
    assert_contains(run_ok("kfit --categorical code --na NA data model").err, "dropped 10 rows with no target");
    assert_contains(run_ok("sed 's/[^,]*/\"&\"/g' data | kfit - model").err, "dropped 10 rows with no target");
}

static void padded_numbers_are_numbers(void **state)
{
    (void)state;
    write_codes((const char *const[]){"01", "09", "112"}, 30);
    assert_near(number_at(json_in(run_ok("kfit --json --target cost --ignore x data model").out), "features"), 1, 0);
}

static void digits_of_one_width_are_codes(void **state)
{
    (void)state;
    write_codes((const char *const[]){"94110", "02134", "60614"}, 30);
    run_ok("kfit --target cost --ignore x -c 1 data model");
    assert_contains(run_ok("kmodel --points model").out, "code=02134,code=60614,code=94110\n");
    run_ok("kfit --method knn --neighbors 1 data model");
    assert_string_equal(run_ok("head -4 data | kpredict - model").out, "94110\n02134\n60614\n");
    run_ok("awk 'BEGIN {print \"zip,y\"; for (i = 0; i < 40; i++) print (i %% 9 ? \"0\" 5000 + i %% 8 : \"none\") "
           "\",\" sin(i)}' | kfit --lambda 1 - model");
    assert_contains(run_ok("kmodel --points model").out, "zip=05007,zip=none\n");
}

/* The first column counts the rows, and is named like an id. */
static void a_callers_columns_are_all_used(void **state)
{
    (void)state;
    enum { ROWS = 40 };
    double numbers[ROWS][3];
    const char *cells[ROWS][3];
    for (size_t i = 0; i < ROWS; i++) {
        memcpy(numbers[i], (double[]){(double)i, (double)(i * 7 % 5), 2.5 * (double)i + 0.25}, sizeof numbers[i]);
        memcpy(cells[i], (const char *[]){text_of("%zu", i), text_of("%g", numbers[i][1]), i < 20 ? "NA" : "ZA"},
               sizeof cells[i]);
    }
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *tables[3] = {0};
    const char *const names[] = {"id", "b", "c"};
    assert_int_equal(km_options_set(ctx, options, "kernel", "linear"), KM_OK);
    assert_int_equal(km_data_from_numbers(ctx, ROWS, 3, numbers[0], NULL, &tables[0]), KM_OK);
    assert_int_equal(km_data_from_numbers(ctx, ROWS, 3, numbers[0], names, &tables[1]), KM_OK);
    assert_int_equal(km_data_from_cells(ctx, ROWS, 3, cells[0], names, &tables[2]), KM_OK);
    for (size_t t = 0; t < COUNT(tables); t++) {
        km_model *model = NULL;
        assert_int_equal(km_fit(ctx, tables[t], options, &model), KM_OK);
        assert_int_equal(km_model_features(model), 2);
        assert_int_equal(km_model_classes(model, NULL, NULL), t == 2 ? 2 : 0);
        km_model_free(model);
        km_data_free(tables[t]);
    }
    km_options_free(options);
    km_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(codes_are_classes_and_categories),
                                       cmocka_unit_test(a_streamed_class_can_be_na),
                                       cmocka_unit_test(gaps_stay_gaps),
                                       cmocka_unit_test(padded_numbers_are_numbers),
                                       cmocka_unit_test(digits_of_one_width_are_codes),
                                       cmocka_unit_test(a_callers_columns_are_all_used)};
    return RUN_IN_FOLDER(tests);
}
