/* The files in tests/cases that were once misread, each against how it was made. */
#include "support/shell.h"

#include <string.h>

#define CASES "\"$SOURCE\"/tests/cases/"

static json_t *report_of(const char *command)
{
    return json_in(run_ok("%s --json", command).out);
}

/* A line, a yearly wave and noise. Least squares has the error 61.6 with the line alone, and 10.4 with both. */
static void months_are_times(void **state)
{
    (void)state;
    run_ok("kfit --tune " CASES "date-as-string/train.csv m");
    assert_true(number_at(report_of("kpredict " CASES "date-as-string/test.csv m"), "rmse") < 61.6 / 2);
    assert_null(strstr(run_ok("kfit --auto --time month " CASES "date-as-string/train.csv m").err, "warning"));
    assert_true(number_at(report_of("kpredict " CASES "date-as-string/test.csv m"), "rmse") < 1.5 * 10.4);
}

/* scikit-learn's SVC has the accuracy 0.59 on the file, and 0.92 once two cells are the mean. */
static void a_sentinel_is_a_gap(void **state)
{
    (void)state;
    const char *fit = "kfit --no-tune --cv 5 " CASES "sentinel-flattens-column/train.csv";
    assert_contains(run_ok("%s", fit).err, "column \"temp\": -9999 marks a gap, in 2 cells");
    assert_true(number_at(report_of(fit), "cv.score") > 0.85);
}

/* mass = 2 len + wid. */
static void r_s_row_names_shift_no_column(void **state)
{
    (void)state;
    static const char *const options[] = {"", "--header --target mass"};
    for (size_t k = 0; k < COUNT(options); k++) {
        run_ok("kfit %s --kernel linear --lambda 0.001 " CASES "r-row-names/table.txt m", options[k]);
        assert_grids_near(grid_in(run_ok("kpredict " CASES "r-row-names/new.csv m").out, 0), grid_in("7\n19\n", 0),
                          0.01);
    }
}

/* Both are lines with noise. Least squares has the error 1.83 on the first, and r2 0.996 on the second. */
static void measured_whole_numbers_are_values(void **state)
{
    (void)state;
    assert_near(number_at(report_of("kfit --cv 5 " CASES "numeric-target-as-classes/days.arff"), "cv.score"), 2, 0.3);
    assert_true(
        number_at(report_of("kfit --cv 5 --kernel linear --metric r2 " CASES "numeric-target-as-classes/prices.csv"),
                  "cv.score") > 0.9);
}

static void lists_of_labels_are_fitted(void **state)
{
    (void)state;
    run_ok("kfit -c 1000 -g 10 " CASES "multilabel-wrong-advice/train.svm m");
    assert_string_equal(run_ok("kpredict " CASES "multilabel-wrong-advice/train.svm m").out,
                        "1,3\n2\n1,2\n3\n1,3\n2\n");
}

/* lower.fa is upper.fa in lower case. */
static void masked_bases_are_the_same_bases(void **state)
{
    (void)state;
    run_ok("kfit --kernel 'normalize(spectrum(5))' " CASES "fasta-lower-case/train.fa m");
    assert_near(number_at(report_of("kpredict " CASES "fasta-lower-case/lower.fa m"), "accuracy"), 1, 0);
    assert_true(number_at(report_of("ktest mmd " CASES "fasta-lower-case/{upper,lower}.fa"), "p_value") > 0.9);
}

static void coordinates_are_no_labels(void **state)
{
    (void)state;
    run_refused("a label must end each > line", "kfit " CASES "fasta-id-headers/pos.fa refused");
    run_ok("kfit " CASES "fasta-lower-case/train.fa m");
    assert_null(strstr(run_ok("kpredict " CASES "fasta-id-headers/pos.fa m").err, "accuracy"));
}

static void unused_edge_labels_get_a_note(void **state)
{
    (void)state;
    assert_contains(run_ok("kfit " CASES "tu-edge-labels/bonds m").err, "bonds_edge_labels.txt is not used");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(months_are_times),
                                       cmocka_unit_test(a_sentinel_is_a_gap),
                                       cmocka_unit_test(r_s_row_names_shift_no_column),
                                       cmocka_unit_test(measured_whole_numbers_are_values),
                                       cmocka_unit_test(lists_of_labels_are_fitted),
                                       cmocka_unit_test(masked_bases_are_the_same_bases),
                                       cmocka_unit_test(coordinates_are_no_labels),
                                       cmocka_unit_test(unused_edge_labels_get_a_note)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
