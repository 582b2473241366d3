/* What is not given is chosen. */
#include "support/shell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `row` is awk, in which u() is uniform on (-1, 1). */
static void write_table(const char *path, const char *header, int rows, int seed, const char *row)
{
    run_ok("awk -v OFS=, 'function u() { return 2 * rand() - 1 } BEGIN { srand(%d); print \"%s\"; "
           "for (i = 1; i <= %d; i++) { %s } }' > %s",
           seed, header, rows, row, path);
}

static void write_waves(void)
{
    static const char row[] = "x = 5 * u(); print x, 900 * sin(4 * x) + 40 * u()";
    write_table("waves.csv", "x,target", 160, 1, row);
    write_table("more-waves.csv", "x,target", 100, 2, row);
}

static void write_discs(const char *path, int rows, int seed)
{
    write_table(path, "a,b,label", rows, seed, "a = u(); b = u(); print a, b, a * a + b * b < 0.5 ? \"in\" : \"out\"");
}

static double tested(const char *options, const char *train, const char *test, const char *score)
{
    const outcome result = run_ok("kfit -q %s %s model && kpredict -q --json %s model", options, train, test);
    assert_string_equal(result.err, "");
    return number_at(json_in(result.out), score);
}

static void assert_same_fit(const char *first, const char *second, const char *data)
{
    run_ok("kfit -q %s %s first && kfit -q %s %s second && cmp first second", first, data, second, data);
}

static void a_bare_table_is_fitted_as_by_auto(void **state)
{
    (void)state;
    write_waves();
    assert_same_fit("", "--auto", "waves.csv");
    assert_true(tested("", "waves.csv", "more-waves.csv", "r2") > 0.95);
    assert_true(number_at(json_in(run_ok("kfit --json waves.csv model").out), "cv.r2") > 0.95);
    run_ok("kfit -q --no-tune waves.csv model");
    assert_true(number_at(json_in(run_ok("kpredict --json more-waves.csv model").out), "r2") < 0.5);
}

static void a_method_or_a_kernel_is_tuned(void **state)
{
    (void)state;
    static const char *const named[] = {
        "--method svc", "--kernel matern", "--method knn --kernel linear", "--nystrom 30",
        "--fourier 30", "--cv loo",        "--kernel 'on(rbf, 1, 2)'",     "--scale none --model-format libsvm"};
    run_ok(
        "awk 'BEGIN { for (i = 1; i <= 60; i++) print sin(i) \",\" sin(i * i) \",\" (sin(i) > sin(i * i)) }' > d.csv");
    for (size_t k = 0; k < COUNT(named); k++)
        run_ok("kfit -q %s d.csv first && kfit -q --tune %s d.csv second && cmp first second", named[k], named[k]);
}

static void a_number_or_libsvm_s_flag_fits_what_it_says(void **state)
{
    (void)state;
    static const char *const exact[] = {
        "--cost 3", "--kernel 'rbf(0.7)'",       "--kernel '(1 + dot)^2'", "-s 0", "-t 2", "-b 1",
        "-h 0",     "--method knn --neighbors 3"};
    write_discs("discs.csv", 80, 3);
    for (size_t k = 0; k < COUNT(exact); k++)
        assert_same_fit(exact[k], text_of("--no-tune %s", exact[k]), "discs.csv");
    run_ok("awk -F, 'NR > 1 { print ($3 == \"in\"), \"1:\" $1, \"2:\" $2 }' discs.csv > discs.svm");
    assert_same_fit("", "-c 1 -g 0.5", "discs.svm");
    assert_same_fit("--no-tune", "-c 1 -g 0.5", "discs.csv");
    run_refused("\"linear\"", "kfit --kernel 'rbf + lineer' discs.csv model");
}

static void a_search_that_was_not_asked_for_adds_no_error(void **state)
{
    (void)state;
    static const char *const unsearchable[] = {"--method pca",
                                               "--method kmeans",
                                               "--method svdd",
                                               "--method perceptron --kernel linear",
                                               "--method svc --max-time 1e-9",
                                               "--method svc --cv 3 --max-time 1e-9",
                                               "--max-time 1e-9"};
    write_discs("discs.csv", 80, 4);
    for (size_t k = 0; k < COUNT(unsearchable); k++)
        run_ok("kfit -q %s discs.csv model && kpredict -q discs.csv model", unsearchable[k]);
    assert_string_equal(
        run_ok("kfit -q \"$SOURCE/data/xor.csv\" model && kpredict -q \"$SOURCE/data/xor.csv\" model").out,
        "same\nsame\ndiffer\ndiffer\n");
}

static void a_streamed_file_is_tuned_on_its_sample(void **state)
{
    (void)state;
    write_waves();
    write_table("long.csv", "x,target", 30000, 5, "x = 5 * u(); print x, 900 * sin(4 * x) + 40 * u()");
    json_t *report = json_in(run_ok("kfit --json --nystrom 60 --memory 1M long.csv model").out);
    assert_near(number_at(report, "rows"), 30000, 0);
    assert_true(number_at(report, "cv.scored") < 30000);
    assert_true(number_at(json_in(run_ok("kpredict --json more-waves.csv model").out), "r2") > 0.99);
}

/* Rows of length 1 in many dimensions, which gamma = 1/features cannot tell apart. */
static void embeddings_in_an_npy_file_are_learned(void **state)
{
    (void)state;
    static const char row[] = "c = i % 3 == 0; line = \"\"; for (k = 1; k <= 48; k++) line = line (u() + (k <= 12) * "
                              "(c ? 0.6 : -0.6)) / 5 \",\"; print line c";
    for (int part = 0; part < 2; part++) {
        write_table("rows.csv", "", 90, 6 + part, row);
        run_ok("cut -d, -f1-48 rows.csv | kgram -q --kernel linear --features -o x%d.npy - && "
               "cut -s -d, -f49 rows.csv > y%d.txt",
               part, part);
    }
    assert_true(tested("--labels y0.txt", "x0.npy", "--labels y1.txt x1.npy", "accuracy") > 0.95);
}

static void a_process_fits_its_noise_and_a_missing_amplitude(void **state)
{
    (void)state;
    const double noise = 40.0 * 40 / 3;
    write_waves();
    assert_true(tested("--method gp --kernel rbf", "waves.csv", "more-waves.csv", "r2") > 0.99);
    assert_true(tested("--method gp --kernel 'rbf(25)'", "waves.csv", "more-waves.csv", "r2") > 0.99);
    json_t *report = json_in(run_ok("kfit --json --method gp --kernel 'rbf(25)' waves.csv model").out);
    assert_near(number_at(report, "noise"), noise, noise / 3);
    assert_contains(json_string_value(json_at(report, "kernel")), "*rbf(gamma=25)");
    report = json_in(run_ok("kfit --json --method gp --kernel '3e5*rbf(25)' --cv 4 waves.csv").out);
    assert_string_equal(json_string_value(json_at(report, "kernel")), "300000*rbf(gamma=25)");
    assert_near(number_at(report, "noise"), noise, noise / 3);
    assert_true(number_at(report, "cv.r2") > 0.99);
    assert_same_fit("--method gp --noise 7", "--method gp --noise 7 --no-tune", "waves.csv");
}

static void cross_validation_writes_a_model_only_if_one_is_named(void **state)
{
    (void)state;
    write_discs("discs.csv", 120, 8);
    const char *alone = run_ok("mkdir empty && cd empty && kfit -q --cv 4 ../discs.csv && ls").out;
    assert_string_equal(run_ok("kfit -q --cv 4 discs.csv named").out, alone);
    run_ok("kfit -q --auto --cv 4 discs.csv asked && cmp named asked");
    assert_string_equal(run_ok("kfit -q --cost 2 --cv 4 discs.csv plain && test -s plain").out,
                        run_ok("kfit -q --cost 2 --cv 4 discs.csv").out);
    assert_contains(run_ok("kfit -q -v 4 discs.csv none && test ! -e none").out, "Cross Validation Accuracy");
}

static double flagged(const char *options, const char *data)
{
    const outcome count = run_ok("kfit -q %s %s model && kpredict -q %s model | grep -c -e -1", options, data, data);
    return cell(grid_in(count.out, 0), 0, 0);
}

static void few_rows_of_a_table_are_outliers(void **state)
{
    (void)state;
    write_table("normal.csv", "a,b,c", 400, 9, "print u() + u(), u() + u(), u() + u()");
    run_ok("awk -F, 'NR > 1 { print 1, \"1:\" $1, \"2:\" $2, \"3:\" $3 }' normal.csv > normal.svm");
    assert_near(flagged("--method one-class", "normal.csv"), 20, 12);
    assert_near(flagged("--method svdd", "normal.csv"), 20, 12);
    assert_near(flagged("-s 2", "normal.csv"), 200, 12);
    assert_near(flagged("--method one-class --no-tune", "normal.csv"), 200, 12);
    assert_near(flagged("--method one-class", "normal.svm"), 200, 12);
}

static void every_tool_takes_the_rarer_class_as_positive(void **state)
{
    (void)state;
    write_table("rare.csv", "a,b,label", 240, 10, "a = u(); print a, u(), (a + u() / 4 > 0.7 ? \"alarm\" : \"quiet\")");
    const char *const commands[] = {"kfit --json --metric f1 rare.csv model", "kfit --json -c 4 rare.csv model",
                                    "kpredict --json --metric f1 rare.csv model",
                                    "kplot pr --json -o pr.svg rare.csv model"};
    for (size_t k = 0; k < COUNT(commands); k++)
        assert_string_equal(json_string_value(json_at(json_in(run_ok("%s", commands[k]).out), "positive")), "alarm");
    assert_contains(run_ok("kfit --help-all").out, "the rarer");
}

static double suggested(const char *header)
{
    write_table("trials.csv", header, 12, 11, "x = i / 13; print x, (x - 0.7)^2, x");
    return cell(grid_in(run_ok("ksuggest -q --bounds x=0:1 trials.csv").out, 1), 0, 0);
}

static void a_trial_s_result_is_known_by_its_name(void **state)
{
    (void)state;
    assert_near(suggested("x,Error,minutes"), 0.7, 0.05);
    assert_near(suggested("x,target,score"), 0.7, 0.05);
    assert_near(suggested("x,minutes,result"), 0, 0.05);
    run_refused("--target", "sed 1s/result/cost/ trials.csv | ksuggest --bounds x=0:1 -");
    run_refused("--target", "sed 1s/minutes/loss/ trials.csv | ksuggest --bounds x=0:1 -");
}

static void two_samples_are_compared_in_a_column_named_like_a_target(void **state)
{
    (void)state;
    write_table("old.csv", "x,Label", 70, 12, "print u(), (u() < 0.8 ? \"kept\" : \"lost\")");
    write_table("new.csv", "x,Label", 70, 13, "print u(), (u() < -0.5 ? \"kept\" : \"lost\")");
    const outcome alarm = run("ktest mmd --alpha 0.01 old.csv new.csv");
    assert_int_equal(alarm.status, 1);
    assert_contains(alarm.out, "Label");
    run_ok("ktest mmd --alpha 0.01 --ignore Label old.csv new.csv");
    run_ok("cut -d, -f1 new.csv | ktest mmd --alpha 0.01 old.csv -");
}

static void the_summary_leads_with_the_target_and_the_score(void **state)
{
    (void)state;
    write_table("loans.csv", "income,idle,blank,repaid", 200, 14,
                "x = u(); print x, u(), \"\", (x + u() / 3 > 0 ? \"yes\" : \"no\")");
    const char *brief = run_ok("kfit loans.csv model 2>&1").out, *rest = brief;
    json_t *report = json_in(run_ok("kmodel --json model").out);
    const char *const lines[] = {
        "target    repaid",
        text_of("\nscore     accuracy %.4g, ", number_at(report, "cv.accuracy")),
        text_of("standard error %.2g\n", number_at(report, "cv.stderr")),
        text_of("auc %.4g, log-loss %.4g\n", number_at(report, "cv.auc"), number_at(report, "cv.log_loss")),
        "baseline  0.",
        "matters   income",
        "\"blank\" is left out",
        "saved"};
    assert_contains(brief, ", after ");
    const bool held = strtod(strstr(brief, ", after ") + strlen(", after "), NULL) < 3; /* else the notes come first */
    assert_true(!held || strstr(brief, lines[0]) == brief);
    for (size_t k = 0; k < COUNT(lines); k++) {
        assert_contains(rest, lines[k]);
        rest = held ? strstr(rest, lines[k]) : brief;
    }
    const char *formula = json_string_value(json_at(report, "members.0.kernel"));
    assert_true(!strstr(brief, formula) && !strstr(brief, "solver") && !strstr(brief, "warning"));
    assert_contains(run_ok("kfit --verbose loans.csv model").out, formula);
    assert_contains(run_ok("kmodel model").out, formula);
    assert_contains(run_refused("libsvm", "kfit --model-format libsvm loans.csv model").err, "\"blank\" is left out");
}

static void missing_the_rarest_of_many_classes_is_no_fault(void **state)
{
    (void)state;
    write_table("grades.csv", "x,label", 500, 15, "x = u(); print x, (i % 70 ? \"g\" int(2 * x + 2) : \"odd\")");
    assert_string_equal(run_ok("kfit -q --method svc grades.csv model && kpredict -q grades.csv model").err, "");
    write_table("faults.csv", "x,label", 500, 16, "print u(), (i % 70 ? \"fine\" : \"odd\")");
    assert_contains(run_ok("kfit -q -c 1 --cv 5 faults.csv").err, "never predicted");
}

/* The chance of a fault is 0.2 x^2 at most, so the best prediction is always "fine". */
static void a_class_that_is_rightly_never_the_likeliest_gets_no_warning(void **state)
{
    (void)state;
    static const char row[] = "x = rand(); print x, (rand() < 0.2 * x * x ? \"fault\" : \"fine\")";
    write_table("risks.csv", "x,label", 900, 17, row);
    write_table("more-risks.csv", "x,label", 300, 18, row);
    const char *said =
        run_ok("kfit --method logistic --lambda 1 --cv 5 risks.csv model && kpredict more-risks.csv model").err;
    assert_contains(said, "kfit: class \"fault\"");
    assert_contains(said, "kpredict: class \"fault\"");
    assert_null(strstr(said, "warning"));
    assert_contains(run_ok("kfit --method logistic --lambda 1e6 risks.csv flat").err, "the model is constant");
    assert_contains(run_ok("kpredict --metric f1 more-risks.csv model").err, "warning: class \"fault\"");
    assert_contains(run_ok("sed 's/fine$/x/; s/fault$/fine/; s/x$/fault/' more-risks.csv | kpredict - model").err,
                    "warning: class \"fault\"");
}

static void new_levels_get_a_warning_only_if_they_come_faster_than_in_training(void **state)
{
    (void)state;
    static const char row[] =
        "x = u(); print x, \"a\" int(400 * rand()), \"b\" int(400 * rand()), (i % 2 ? \"on\" : \"off\"), x + u() / 9";
    write_table("shops.csv", "x,shop,item,sale,target", 300, 19, row);
    write_table("more-shops.csv", "x,shop,item,sale,target", 100, 20, row);
    run_ok("kfit --method krr --lambda 1 --kernel linear --categorical shop,item shops.csv model");
    assert_string_equal(run_ok("kpredict -q more-shops.csv model").err, "");
    assert_string_equal(run_ok("printf 'x,shop,item,sale\\n0,a999,b999,on\\n' | kpredict -q - model").err, "");
    const char *said = run_ok("sed -E 's/,(on|off),/,yes,/' more-shops.csv | kpredict -q - model").err;
    assert_contains(said, "\"yes\" was not seen in training");
}

static void a_process_of_a_noiseless_target_gets_no_warning(void **state)
{
    (void)state;
    static const char row[] =
        "a = 3 * u(); b = 3 * u(); c = 3 * u(); printf \"%.15g,%.15g,%.15g,%.15g\\n\", a, b, c, a * b + c";
    write_table("exact.csv", "a,b,c,target", 25, 21, row);
    write_table("more-exact.csv", "a,b,c,target", 50, 22, row);
    assert_near(tested("--method gp", "exact.csv", "more-exact.csv", "rmse"), 0, 1e-2);
    run_ok("awk 'BEGIN { print \"x,target\"; for (x = 0; x < 6; x += 0.0625) printf \"%%g,%%.15g\\n\", x, sin(x) }' > "
           "sine.csv");
    assert_near(tested("--method gp --noise 0", "sine.csv", "sine.csv", "rmse"), 0, 1e-6);
    run_ok("awk -F, -v OFS=, 'NR > 1 { $2 = $1 > 3 } 1' sine.csv > step.csv");
    assert_contains(run_ok("kfit --method gp --noise 0 step.csv model").err, "warning: a jitter");
    assert_contains(run_ok("kfit --method gp --noise 1e-12 --tolerance 1e-6 step.csv model").err, "limit of rounding");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_table_is_fitted_as_by_auto),
        cmocka_unit_test(a_method_or_a_kernel_is_tuned),
        cmocka_unit_test(a_number_or_libsvm_s_flag_fits_what_it_says),
        cmocka_unit_test(a_search_that_was_not_asked_for_adds_no_error),
        cmocka_unit_test(a_streamed_file_is_tuned_on_its_sample),
        cmocka_unit_test(embeddings_in_an_npy_file_are_learned),
        cmocka_unit_test(a_process_fits_its_noise_and_a_missing_amplitude),
        cmocka_unit_test(cross_validation_writes_a_model_only_if_one_is_named),
        cmocka_unit_test(few_rows_of_a_table_are_outliers),
        cmocka_unit_test(the_summary_leads_with_the_target_and_the_score),
        cmocka_unit_test(missing_the_rarest_of_many_classes_is_no_fault),
        cmocka_unit_test(a_class_that_is_rightly_never_the_likeliest_gets_no_warning),
        cmocka_unit_test(new_levels_get_a_warning_only_if_they_come_faster_than_in_training),
        cmocka_unit_test(a_process_of_a_noiseless_target_gets_no_warning),
        cmocka_unit_test(every_tool_takes_the_rarer_class_as_positive),
        cmocka_unit_test(a_trial_s_result_is_known_by_its_name),
        cmocka_unit_test(two_samples_are_compared_in_a_column_named_like_a_target)};
    return RUN_IN_FOLDER(tests);
}
