/* kpredict --explain and --importance, and kplot's pictures of columns, against closed forms. */
#include "support/shell.h"

#include <kernmach/kernmach.h>

#include <math.h>
#include <string.h>

#define EXACT "kfit -q --method krr --kernel linear --lambda 1e-7"
#define KEPT "\"$SOURCE/tests/model/kept\""

enum { ROWS = 600 };

/* In `plane`, y = 3a - 2b + 5 [colour is red] and z = -a. Every third row is red. */
static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok("awk 'BEGIN { print \"a,b,idle,colour,y,z\"; for (i = 0; i < %d; i++) { a = i %% 10; b = i * 7 %% 11; "
           "print a \",\" b \",\" i * 5 %% 13 \",\" (i %% 3 ? \"blue\" : \"red\") \",\" 3 * a - 2 * b + 5 * !(i %% 3) "
           "\",\" (-a) } }' > plane; " EXACT " --target y --ignore z plane linear; cp " KEPT "/table.csv .",
           ROWS);
    return 0;
}

static double mean_of(grid table, size_t column)
{
    double sum = 0;
    for (size_t i = 0; i < table.rows; i++)
        sum += cell(table, i, column);
    return sum / (double)table.rows;
}

static void a_linear_model_gives_w_times_the_distance_from_the_mean(void **state)
{
    (void)state;
    const char *text = run_ok("kpredict --explain --keep a,b,y plane linear").out;
    assert_contains(text, "a,b,y,prediction,baseline,contribution_a,contribution_b,contribution_idle,"
                          "contribution_colour\n");
    const grid found = grid_in(text, 1);
    const double a = mean_of(found, 0), b = mean_of(found, 1), y = mean_of(found, 2);
    assert_int_equal(found.rows, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        assert_near(cell(found, i, 4), y, 1e-4);
        assert_near(cell(found, i, 5), 3 * (cell(found, i, 0) - a), 1e-4);
        assert_near(cell(found, i, 6), -2 * (cell(found, i, 1) - b), 1e-4);
        assert_near(cell(found, i, 7), 0, 1e-4);
        assert_near(cell(found, i, 8), 5 * ((i % 3 == 0) - 1.0 / 3), 1e-4);
    }
}

static void several_targets_each_get_their_own(void **state)
{
    (void)state;
    const char *text = run_ok(EXACT " --target y,z plane both && kpredict --explain --keep a plane both").out;
    assert_contains(text, ",contribution_y_colour,baseline_z,contribution_z_a,");
    const grid found = grid_in(text, 1);
    for (size_t i = 0; i < ROWS; i++) {
        assert_near(cell(found, i, 4), 3 * (cell(found, i, 0) - 4.5), 1e-4);
        assert_near(cell(found, i, 9), 4.5 - cell(found, i, 0), 1e-4);
    }
}

/* y = 2 x1 + 3 x7. Most rows have index 1, whose mean is 2; few have index 7. The last row is stored only if its
 * residual is not 0. */
static void sparse_data_goes_by_index(void **state)
{
    (void)state;
    write_file("sparse", "2 1:1\n6 1:3\n7 1:2 7:1\n8 1:4\n1e-9\n");
    run_ok(EXACT " --no-intercept sparse thin");
    assert_string_equal(run_ok("printf '0 1:5 7:2\\n0 1:2\\n0\\n' | kpredict --explain --digits 4 - thin").out,
                        "prediction,baseline,contributions\n16,4,1:6 7:6\n4,4,\n0,4,1:-4\n");
    assert_string_equal(run_ok("kpredict --importance sparse thin | cut -d, -f1").out, "column\n1\n7\n");
    json_t *effect = json_in(run_ok("kplot effect --column 7 --json -o e.svg sparse thin").out);
    assert_near(number_at(effect, "curves.0.means.0"), 4, 1e-5);
    assert_near(number_at(effect, "curves.0.means.1"), 7, 1e-5);
}

static void the_parts_add_up_for_every_method(void **state)
{
    (void)state;
    static const char *const fits[] = {"--target size --method svr",
                                       "--target size --method gp",
                                       "--target size --method lms",
                                       "--target size --method knn",
                                       "--target size --method lwr",
                                       "--target weight --method poisson",
                                       "--target size --nystrom 9",
                                       "--target size --fourier 16",
                                       "--target size --kernel 'rbf + (x[a] == z[a])'",
                                       "--method one-class",
                                       "--method svdd"};
    for (size_t k = 0; k < COUNT(fits); k++) {
        const grid found =
            grid_in(run_ok("kfit -q %s table.csv m && kpredict --explain --decision table.csv m", fits[k]).out, 1);
        assert_true(found.rows > 9 && found.columns > 6);
        for (size_t i = 0; i < found.rows; i++)
            assert_near(sum_from(found, i, 2), cell(found, i, 1), 1e-11);
    }
}

static void classes_add_up_to_the_predicted_one(void **state)
{
    (void)state;
    run_ok("sed 's/ant/0/; s/bee/1/; s/cat/2/' table.csv > coded");
    const grid pairs = grid_in(run_ok("kfit -q --method svc coded m && kpredict --explain --decision coded m").out, 1);
    const grid own =
        grid_in(run_ok("kfit -q --method logistic coded m && kpredict --explain --decision coded m").out, 1);
    assert_true(pairs.rows > 9 && mean_of(pairs, 0) > 0.5 && mean_of(pairs, 0) < 1.5);
    for (size_t i = 0; i < pairs.rows; i++) {
        const double d01 = cell(pairs, i, 1), d02 = cell(pairs, i, 2), d12 = cell(pairs, i, 3);
        const double margins[] = {-d01 - d02, d01 - d12, d02 + d12};
        assert_near(sum_from(pairs, i, 4), margins[(size_t)cell(pairs, i, 0)] / 2, 1e-12);
        assert_near(sum_from(own, i, 4), cell(own, i, 1 + (size_t)cell(own, i, 0)), 1e-12);
    }
}

/* The mean row is (1, 1), so the nearest neighbour gives the values on this grid. At (2, 2), p adds 6 - 3 if it changes
 * first and 9 - 3 if last; at (0, 0) each column adds 1 - 3 if first and nothing if last. */
static void without_a_gradient_every_order_counts(void **state)
{
    (void)state;
    write_file("grid", "p,q,y\n0,0,1\n0,1,1\n0,2,0\n1,0,1\n1,1,3\n1,2,3\n2,0,0\n2,1,6\n2,2,9.000001\n");
    run_ok("kfit -q --method knn --neighbors 1 grid m");
    assert_string_equal(run_ok("printf 'p,q\\n2,2\\n0,0\\n2,1\\n' | kpredict --explain --digits 4 - m").out,
                        "prediction,baseline,contribution_p,contribution_q\n9,3,4.5,1.5\n1,3,-1,-1\n6,3,3,0\n");
}

/* With f = 2 [has ab] + 3 dose, an empty string loses just the first term. */
static void strings_and_graphs_are_columns(void **state)
{
    (void)state;
    write_file("words", "word,dose,y\nab,0,2\ncd,1,3\nab,2,8\ncd,1,3\n");
    run_ok("kfit -q --method krr --lambda 1e-9 --no-intercept --scale none --kernel 'on(spectrum(2), word) + linear' "
           "words m");
    assert_contains(run_ok("kpredict --explain --digits 4 words m").out,
                    "contribution_word,contribution_dose\n2,3,2,-3\n");
    assert_contains(run_ok("kpredict --importance words m").out, "\nword,");
    run_refused("only a number or a category", "kplot effect --column word words m");
    const grid found = grid_in(run_ok("kpredict --explain --decision " KEPT "/graphs " KEPT "/graph.model").out, 1);
    assert_true(found.rows > 1);
    for (size_t i = 0; i < found.rows; i++)
        assert_near(sum_from(found, i, 2), cell(found, i, 1), 1e-12);
}

/* A shuffle of x in an exact fit adds errors w (x' - x), whose mean square is 2 w^2 var x. */
static void importance_is_the_loss_that_a_shuffle_adds(void **state)
{
    (void)state;
    const char *text = run_ok("kpredict --importance plane linear").out;
    const double expected[] = {3 * sqrt(2 * 8.25), 2 * sqrt(2 * 10), 5 * sqrt(4.0 / 9), 0};
    const grid found = grid_in(text, 1);
    assert_string_equal(run_ok("kpredict --importance plane linear | cut -d, -f1").out, "column\na\nb\ncolour\nidle\n");
    for (size_t c = 0; c < COUNT(expected); c++) {
        assert_near(cell(found, c, 1), expected[c], 0.04 * expected[c] + 1e-4);
        assert_true(cell(found, c, 2) <= 0.03 * expected[c] + 1e-4 && (c == 3 || cell(found, c, 2) > 0));
    }
    const grid r2 = grid_in(run_ok("kpredict --importance --metric r2 plane linear").out, 1);
    assert_near(cell(r2, 0, 1), 2 * 74.25 / (74.25 + 40 + 50.0 / 9), 0.1);
    assert_string_not_equal(run_ok("kpredict --importance --seed 1 plane linear").out, text);
}

/* The class is the colour, so a shuffle of that is wrong with probability 2 (1/3) (2/3), and has an AUC of 1/2. */
static void importance_for_classes_is_the_error_rate_added(void **state)
{
    (void)state;
    run_ok("awk -F, '{ print $3 \",\" $4 \",\" (NR > 1 ? $4 : \"label\") }' plane > same; kfit -q -t 0 same m");
    const grid found = grid_in(run_ok("kpredict --importance same m").out, 1);
    assert_near(cell(found, 0, 1), 4.0 / 9, 0.03);
    assert_near(cell(found, 1, 1), 0, 0);
    assert_near(cell(grid_in(run_ok("kpredict --importance --metric auc same m").out, 1), 0, 1), 0.5, 0.04);
}

static void threads_and_pieces_change_nothing(void **state)
{
    (void)state;
    run_ok("kfit -q --target y --kernel 'laplacian + matern' plane m");
    run_ok("for o in explain importance; do kpredict --$o --threads 1 plane m > one && "
           "kpredict --$o --threads 3 plane m > three && cmp one three || exit 1; done");
    assert_grids_near(grid_in(run_ok("sed -n '1p;$p' plane | kpredict --explain - m").out, 1),
                      grid_in(run_ok("kpredict --explain plane m").out, ROWS), 1e-10);
}

static void large_and_wide_files_are_sampled(void **state)
{
    (void)state;
    assert_contains(
        run_ok("{ cat plane; for i in $(seq 17); do sed 1d plane; done; } | kpredict --importance - linear").err,
        "a random 10000 of the 10800 rows");
    run_ok("awk 'BEGIN { for (i = 0; i < 30; i++) { s = i %% 2 \" 1:\" 1 + i %% 2; for (k = 0; k < 70; k++) "
           "s = s \" \" 2 + 70 * i + k \":0.01\"; print s } }' > wide; kfit -q -t 0 wide m");
    const outcome result = run_ok("kpredict --importance wide m");
    assert_contains(result.err, "the commonest 2000 of the 2101 indices");
    assert_contains(result.out, "stderr\n1,0.");
    assert_int_equal(grid_in(result.out, 1).rows, 2000);
}

static void an_effect_is_the_mean_prediction(void **state)
{
    (void)state;
    const double y = mean_of(grid_in(read_file("plane"), 1), 4);
    json_t *number = json_in(run_ok("kplot effect --column a --json -o e.svg plane linear").out);
    assert_int_equal(json_array_size(json_at(number, "values")), 10);
    for (int a = 0; a < 10; a++)
        assert_near(number_at(number, text_of("curves.0.means.%d", a)), y + 3 * (a - 4.5), 1e-4);
    assert_contains(read_file("e.svg"), ">mean predicted y<");
    json_t *category = json_in(run_ok("kplot effect --column colour --json -o e.svg plane linear").out);
    assert_string_equal(json_string_value(json_at(category, "values.1")), "red");
    assert_near(number_at(category, "curves.0.means.1"), y + 10.0 / 3, 1e-4);

    run_ok("kfit -q --method logistic table.csv m && awk -F, -v OFS=, 'NR > 1 { $3 = \"blue\" } 1' table.csv > blue");
    const grid chances = grid_in(run_ok("kpredict --probability blue m").out, 1);
    json_t *classes = json_in(run_ok("kplot effect --column colour --json -o e.svg table.csv m").out);
    for (size_t c = 0; c < 3; c++)
        assert_near(number_at(classes, text_of("curves.%zu.means.0", c)), mean_of(chances, 1 + c), 1e-12);
    assert_contains(run_ok("kfit -q table.csv m && kplot effect --column a table.csv m").out, "share of the rows");
}

static void names_stay_text(void **state)
{
    (void)state;
    run_ok("sed '1s/^a/\"`touch ran` 5%%s, \"\"x\"\"\"/; s/red/`touch ran`/' plane > odd && " EXACT
           " --target y --ignore z odd m");
    assert_contains(run_ok("kpredict --importance odd m").out, "\n\"`touch ran` 5%s, \"\"x\"\"\",");
    assert_contains(run_ok("kpredict --explain odd m").out, ",\"contribution_`touch ran` 5%s, \"\"x\"\"\",");
    assert_contains(run_ok("kplot importance odd m").out, "`touch ran` 5%s, \"x\" ");
    assert_contains(run_ok("kplot importance -o i.svg odd m && cat i.svg").out, ">`touch ran` 5%s, ");
    assert_contains(run_ok("kplot effect --column 1 -o e.svg odd m && cat e.svg").out, ">`touch ran` 5%s, ");
    assert_contains(run_ok("kplot effect --column colour -o e.svg odd m && cat e.svg").out, ">`touch ran`<");
    run_ok("test ! -e ran");
}

static void refusals_name_their_cause(void **state)
{
    (void)state;
    run_refused("needs the target, \"y\"", "cut -d, -f1-4 plane | kpredict --importance - linear");
    run_refused("two rows or more", "sed -n 1,2p plane | kpredict --importance - linear");
    run_refused("not defined", "sed -n '1p;2p;2p' plane | kpredict --importance --metric r2 - linear");
    run_refused("scores classes", "kpredict --importance --metric f1 plane linear");
    run_refused("needs two classes", "kpredict --importance --metric auc table.csv " KEPT "/svc.model");
    run_refused("--keep is for rows", "kpredict --importance --keep a plane linear");
    run_refused("values or classes", "kpredict --explain table.csv " KEPT "/pca.model");
    run_refused("precomputed", "kpredict --explain " KEPT "/precomputed.svm " KEPT "/precomputed.model");
    run_refused("needs --column", "kplot effect plane linear");
    run_refused("not a feature", "kplot effect --column z plane linear");
    run_refused("oops", "sed '3s/^1/oops/' plane | kpredict --importance - linear");
    assert_contains(run_ok("sed '3s/^1/oops/' plane | kpredict --explain --on-error blank - linear").out, "\n\n");
    assert_contains(run_ok("sed '3s/^1/oops/' plane | kpredict --importance --on-error blank - linear").err,
                    "599 rows");
}

static void the_library_gives_the_same_parts(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_model *model = NULL;
    km_data *data = NULL;
    km_predictor *predictor = NULL;
    assert_int_equal(km_options_set(ctx, options, "explain", NULL), KM_OK);
    assert_int_equal(km_model_load(ctx, "linear", &model), KM_OK);
    assert_int_equal(km_data_from_cells(ctx, 1, 5, (const char *[]){"7", "red", "0", "5", "6.5"},
                                        (const char *[]){"id", "colour", "idle", "b", "a"}, &data),
                     KM_OK);
    assert_int_equal(km_predictor_create(ctx, model, data, options, &predictor), KM_OK);
    assert_int_equal(km_predict(predictor, data), KM_OK);
    assert_near(km_predicted_contribution(predictor, 0, 0, 0), 0, 0);
    assert_near(km_predicted_contribution(predictor, 0, 0, 1), 10.0 / 3, 1e-4);
    assert_near(km_predicted_contribution(predictor, 0, 0, 4), 6, 1e-4);
    assert_near(km_predicted_baseline(predictor, 0, 0), mean_of(grid_in(read_file("plane"), 1), 4), 1e-4);
    assert_true(isnan(km_predicted_baseline(predictor, 1, 0)) && isnan(km_predicted_contribution(predictor, 0, 1, 4)));
    km_predictor_free(predictor);
    km_data_free(data);
    km_model_free(model);
    km_options_free(options);
    km_context_free(ctx);
}

/* Where the way from the baseline meets a stored point, a distance is 0. Beyond the training range a learned kernel is
 * flat, so the way stays on the last one. Other kernels are undefined on the way, or at the baseline itself. */
static void every_row_that_is_predicted_is_explained(void **state)
{
    (void)state;
    const char *const fits[] = {"--auto",
                                "--scale none --kernel 'matern(2.5)'",
                                "--scale none --kernel 'exp(-sqrt(l1))'",
                                "--kernel 'dot / (norm(x) * norm(z))'",
                                "--scale none --kernel 'sum(sqrt((x^2 - 1) * (z^2 - 1)))'",
                                "--scale none --kernel 'sum((x == z) + log(x^2) * log(z^2))'"};
    write_file("line", "x,z,y\n-5,-2,1.1\n-4,2,1.9\n-3,-2,3.2\n-2,2,3.9\n2,-2,5.1\n3,2,6\n4,-2,7.2\n5,2,7.9\n");
    write_file("beyond", "x,z\n3,2\n9,2\n-70,-128\n128,128\n");
    for (size_t k = 0; k < COUNT(fits); k++) {
        const grid found =
            grid_in(run_ok("kfit -q --method krr %s line odd && kpredict --explain beyond odd", fits[k]).out, 1);
        assert_int_equal(found.rows, 4);
        for (size_t i = 0; i < found.rows; i++)
            assert_near(sum_from(found, i, 1), cell(found, i, 0), 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_linear_model_gives_w_times_the_distance_from_the_mean),
                                       cmocka_unit_test(several_targets_each_get_their_own),
                                       cmocka_unit_test(sparse_data_goes_by_index),
                                       cmocka_unit_test(the_parts_add_up_for_every_method),
                                       cmocka_unit_test(classes_add_up_to_the_predicted_one),
                                       cmocka_unit_test(every_row_that_is_predicted_is_explained),
                                       cmocka_unit_test(without_a_gradient_every_order_counts),
                                       cmocka_unit_test(strings_and_graphs_are_columns),
                                       cmocka_unit_test(importance_is_the_loss_that_a_shuffle_adds),
                                       cmocka_unit_test(importance_for_classes_is_the_error_rate_added),
                                       cmocka_unit_test(threads_and_pieces_change_nothing),
                                       cmocka_unit_test(large_and_wide_files_are_sampled),
                                       cmocka_unit_test(an_effect_is_the_mean_prediction),
                                       cmocka_unit_test(names_stay_text),
                                       cmocka_unit_test(refusals_name_their_cause),
                                       cmocka_unit_test(the_library_gives_the_same_parts)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
