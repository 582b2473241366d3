/* ktest's statistics against plain loops, and its p-values against chance. */
#include "base/random.h"
#include "support/calls.h"
#include "support/problem.h"

#include <stdio.h>
#include <stdlib.h>

static double plain_mmd(const double *gram, size_t n, size_t split)
{
    double sums[3] = {0}, pairs[3] = {0}; /* by how many of the two points are in the second sample */
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) {
            sums[(i >= split) + (j >= split)] += gram[i * n + j];
            pairs[(i >= split) + (j >= split)]++;
        }
    return sums[0] / pairs[0] + sums[2] / pairs[2] - 2 * sums[1] / pairs[1];
}

/* trace(KHLH) / n^2, multiplied out. */
static double plain_hsic(const double *k, const double *l, size_t n)
{
    const double size = (double)n;
    double products = 0, rows = 0, all_k = 0, all_l = 0;
    for (size_t i = 0; i < n; i++) {
        double row_k = 0, row_l = 0;
        for (size_t j = 0; j < n; j++) {
            products += k[i * n + j] * l[i * n + j];
            row_k += k[i * n + j];
            row_l += l[i * n + j];
        }
        rows += row_k * row_l;
        all_k += row_k;
        all_l += row_l;
    }
    return (products - 2 * rows / size + all_k * all_l / size / size) / size / size;
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Standardises the features, and sets the kernel to rbf with their median distance as sigma. */
static void take_defaults(problem *data)
{
    const size_t n = data->rows, d = data->features;
    double *distances = zeroed(n * n, sizeof *distances);
    size_t pairs = 0;
    for (size_t k = 0; k < d; k++) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < n; i++)
            mean += data->x[i * d + k] / (double)n;
        for (size_t i = 0; i < n; i++)
            variance += pow(data->x[i * d + k] - mean, 2) / (double)n;
        for (size_t i = 0; i < n; i++)
            data->x[i * d + k] = (data->x[i * d + k] - mean) / sqrt(variance);
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++, pairs++)
            for (size_t k = 0; k < d; k++)
                distances[pairs] = hypot(distances[pairs], data->x[i * d + k] - data->x[j * d + k]);
    qsort(distances, pairs, sizeof *distances, rising);
    data->kernel = (textbook_kernel){RBF, 2 / pow(distances[(pairs - 1) / 2] + distances[pairs / 2], 2)};
}

static problem rows_of(problem whole, size_t first, size_t last)
{
    whole.rows = last - first;
    whole.x += first * whole.features;
    return whole;
}

static double statistic(job test, const char *files, const char *options)
{
    return number_at(report_of(test, files, text_of("permutations=3 %s", options)), "statistic");
}

static void mmd_is_the_unbiased_estimate(void **state)
{
    (void)state;
    const problem shapes[] = {{4, 1}, {38, 3, .zeros = 0.4, .duplicates = 5}, {33, 90}};
    for (size_t c = 0; c < COUNT(shapes); c++) {
        problem data = make_problem(shapes[c]);
        const size_t n = data.rows, split = n / 4 + 1;
        const problem first = rows_of(data, 0, split), second = rows_of(data, split, n);
        write_table(&first, "a.csv");
        write_table(&second, "b.csv");
        write_sparse(&first, NULL, "a.svm");
        write_sparse(&second, NULL, "b.svm");
        data.kernel = (textbook_kernel){LAPLACIAN, 0.05};
        const double given = plain_mmd(plain_gram(&data, &data), n, split);
        assert_near(statistic(MMD, "a.csv b.csv", "target=y1 scale=none kernel=laplacian(0.05)"), given, 1e-13);
        assert_near(statistic(MMD, "a.svm b.svm", "kernel=laplacian(0.05) memory=1K"), given, 1e-13);
        take_defaults(&data);
        assert_near(statistic(MMD, "a.csv b.csv", "target=y1"), plain_mmd(plain_gram(&data, &data), n, split), 1e-13);
    }
}

static void hsic_is_the_trace(void **state)
{
    (void)state;
    static const struct {
        size_t rows;
        const char *options; /* a --memory too small for whole matrices forces the low rank, or else bands */
        textbook_kernel x, y;
    } cases[] = {
        {30, "kernel=laplacian(0.5)", {LAPLACIAN, 0.5}, {LAPLACIAN, 0.5}},
        {30, "kernel=poly(2,1,1) y-kernel=rbf(3)", {POLY, 1, 1, 2}, {RBF, 3}},
        {30, "kernel=sigmoid(0.5,1)", {SIGMOID, 0.5, 1}, {SIGMOID, 0.5, 1}},
        {90, "kernel=poly(2,1,1) y-kernel=linear memory=64K", {POLY, 1, 1, 2}, {LINEAR}},
        {200, "kernel=linear y-kernel=rbf(0.5) memory=512K", {LINEAR}, {RBF, 0.5}},
        {130, "kernel=laplacian(0.5) permutations=9 memory=40K", {LAPLACIAN, 0.5}, {LAPLACIAN, 0.5}},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const size_t n = cases[c].rows;
        problem x = make_problem((problem){n, 2, 0, cases[c].x}), y = {n, 1, 0, cases[c].y, .x = x.y};
        write_table(&x, "a.csv");
        assert_near(statistic(HSIC, "a.csv", text_of("x=x1,x2 y=y1 scale=none %s", cases[c].options)),
                    plain_hsic(plain_gram(&x, &x), plain_gram(&y, &y), n), 1e-11);
        take_defaults(&x);
        take_defaults(&y);
        assert_near(statistic(HSIC, "a.csv", "x=x1,x2 y=y1"), plain_hsic(plain_gram(&x, &x), plain_gram(&y, &y), n),
                    1e-11);
    }
}

static void all_ways_to_hsic_give_one_p_value(void **state)
{
    (void)state;
    const problem data = make_problem((problem){90, 2});
    const char *options = "x=x1 y=x2 kernel=linear permutations=99";
    write_table(&data, "a.csv");
    const double low_rank = number_at(report_of(HSIC, "a.csv", text_of("%s memory=64K", options)), "p_value");
    /* Centring takes a constant off again, but this one leaves the matrix no factor. */
    json_t *whole = report_of(HSIC, "a.csv", text_of("%s y-kernel=linear-100 threads=3", options));
    assert_near(number_at(whole, "p_value"), low_rank, 0);
    json_t *banded = report_of(HSIC, "a.csv", text_of("%s y-kernel=linear-100 memory=16K", options));
    assert_near(number_at(banded, "p_value"), low_rank, 0);
    assert_near(low_rank, 0.5, 0.48);
}

static void strings_graphs_and_words_are_points_too(void **state)
{
    (void)state;
    /* The counts of a and b are (2, 0), (1, 1), (0, 2) and (0, 3). */
    const double counts[] = {4, 2, 0, 0, 2, 2, 2, 3, 0, 2, 4, 6, 0, 3, 6, 9};
    const double same[] = {1, 0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1};
    write_file("a.fasta", ">1 p\naa\n>2 p\nab\n");
    write_file("b.fasta", ">3 p\nbb\n>4 p\nbbb\n");
    assert_near(statistic(MMD, "a.fasta b.fasta", "kernel=spectrum(1)"), plain_mmd(counts, 4, 2), 1e-13);
    run_ok(
        "mkdir A B; printf '%%s\\n' 1 1 2 2 >A/A_graph_indicator.txt; printf '%%s\\n' 0 0 0 1 >A/A_node_labels.txt;"
        "printf '%%s\\n' 1 1 2 2 2 >B/B_graph_indicator.txt; printf '%%s\\n' 1 1 1 1 1 >B/B_node_labels.txt;"
        "for g in A B; do printf '%%s\\n' 1,2 2,1 >$g/${g}_A.txt; printf '%%s\\n' 0 1 >$g/${g}_graph_labels.txt; done");
    assert_near(statistic(MMD, "A B", "kernel=wl(0)"), plain_mmd(counts, 4, 2), 1e-13);
    write_file("a.csv", "colour\nred\nblue\n");
    write_file("b.csv", "colour\nblue\nblue\n");
    assert_near(statistic(MMD, "a.csv b.csv", "header kernel=linear"), plain_mmd(same, 4, 2), 1e-13);
    write_file("a.csv", "text,colour\naa,red\nab,blue\nbb,blue\nbbb,blue\n");
    assert_near(statistic(HSIC, "a.csv", "header x=text y=colour kernel=spectrum(1) y-kernel=linear"),
                plain_hsic(counts, same, 4), 1e-13);
}

static void layout_changes_no_statistic(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"u,v\n1,5\n2,7\n4,6\n", "V,u\n1,3\n2,9\n", ""},
        {"u,v,label\n1,5,a\n2,7,b\n4,6,a\n", "u;v\n3,0;1\n9;2\n", ""},
        {"u,v\n1,5\n2,7\n4,6\n", "note,u,v\n8,3,1\n0,9,2\n", "ignore=note"},
        {"1,5,0\n2,7,1\n4,6,0\n", "u,v,label\n3,1,1\n9,2,1\n", "ignore=label"},
        {"id,u,v\n1,1,5\n2,2,7\n3,4,6\n", "id,u,v\n1,3,1\n2,9,2\n", ""},
        {",u,v,w\n1,1,5,0\n2,2,7,1\n3,4,6,0\n", "u,v\n3,1\n9,2\n", "ignore=w"},
        {",u,v\n1,1,5\n2,2,7\n3,4,6\n", ",u,v\n1,3,1\n2,9,2\n", ""},
        {"u,v\n1,5\n,0\n2,7\n4,6\n", "u,v\nNA,4\n3,1\n9,2\n", "missing=drop"},
    };
    problem data = {5, 2, .x = (double[]){1, 5, 2, 7, 4, 6, 3, 1, 9, 2}};
    take_defaults(&data);
    for (size_t c = 0; c < COUNT(cases); c++) {
        write_file("a.csv", cases[c][0]);
        write_file("b.csv", cases[c][1]);
        assert_near(statistic(MMD, "a.csv b.csv", cases[c][2]), plain_mmd(plain_gram(&data, &data), 5, 3), 1e-13);
        assert_near(statistic(MMD, "b.csv a.csv", cases[c][2]), plain_mmd(plain_gram(&data, &data), 5, 3), 1e-13);
    }
    write_file("a.csv", "u,v,w\n1,5,\n2,7,0\n4,6,1\n3,1,1\n9,2,0\n");
    write_file("b.csv", "u,v,w\n1,5,\n,3,0\n2,7,0\n4,6,1\n8,NA,0\n3,1,1\n9,2,0\n");
    assert_near(statistic(HSIC, "b.csv", "x=u y=v missing=drop"), statistic(HSIC, "a.csv", "x=u y=v"), 0);
    assert_near(statistic(HSIC, "a.csv", "x=u y=v kernel=x[u]*z[u]"),
                statistic(HSIC, "a.csv", "x=u y=v scale=none kernel=on(linear,u)"), 1e-13);
}

/* New rows have no target yet, and a text column is no fault. */
static void a_model_needs_only_its_features(void **state)
{
    (void)state;
    write_file("a.csv", "u,plan,left\n1,p,0.5\n2,q,1.5\n4,p,2.5\n3,q,1\n");
    write_file("b.csv", "plan,u,extra\np,3,0\nq,9,1\np,5,1\n");
    write_file("c.csv", "plan\np\nq\n");
    run_ok("kfit -q --method krr --kernel 'rbf(1)' --scale none --target left a.csv m");
    const char *own = "ktest mmd -q --kernel 'rbf(1)' --scale none --ignore left,extra a.csv b.csv";
    assert_string_equal(run_ok("%s", own).err, "");
    assert_near(statistic(MMD, "a.csv b.csv", "kernel-from=m"),
                number_at(json_in(run_ok("%s --json", own).out), "statistic"), 1e-13);
    assert_refused(MMD, "a.csv c.csv", "header kernel-from=m", "c.csv has no column \"u\"");
}

/* Two of the six ways to split four points part them as widely. */
static void equal_statistics_count_as_large(void **state)
{
    (void)state;
    write_file("a.csv", "u\n0.1\n0.7\n");
    write_file("b.csv", "u\n5.3\n6.1\n");
    assert_near(number_at(report_of(MMD, "a.csv b.csv", ""), "p_value"), 1.0 / 3, 0.04);
    assert_near(number_at(report_of(MMD, "a.csv b.csv", "kernel=-dist"), "p_value"), 1.0 / 3, 0.04);
    write_file("a.csv", "u,v\n1,2\n1,2\n1,2\n1,2\n");
    assert_near(number_at(report_of(MMD, "a.csv a.csv", ""), "p_value"), 1, 0);
    assert_near(number_at(report_of(HSIC, "a.csv", "x=u y=v"), "p_value"), 1, 0);
}

/* y is `curve` x^2 + noise. Mirroring adds (-x, y) for each row, which makes the correlation exactly 0. */
static void write_sample(const char *path, km_random *random, int rows, double curve, bool mirrored)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("x,y\n", file);
    for (int i = 0; i < rows; i++) {
        const double x = km_random_normal(random), y = curve * x * x + km_random_normal(random);
        for (int side = 0; side <= mirrored; side++)
            fprintf(file, "%.5f,%.5f\n", side ? -x : x, y);
    }
    assert_int_equal(fclose(file), 0);
}

static void true_nulls_are_rejected_one_time_in_twenty(void **state)
{
    (void)state;
    int rejected[2] = {0};
    for (int seed = 0; seed < 200; seed++) {
        km_random random = km_random_start((uint64_t)seed, 12345);
        const char *options = text_of("permutations=99 seed=%d x=x y=y", seed);
        write_sample("a.csv", &random, 24, 0, false);
        write_sample("b.csv", &random, 15, 0, false);
        rejected[0] += number_at(report_of(MMD, "a.csv b.csv", options), "p_value") <= 0.05;
        rejected[1] += number_at(report_of(HSIC, "a.csv", options), "p_value") <= 0.05;
    }
    print_message("of 200 true nulls, mmd rejects %d and hsic %d\n", rejected[0], rejected[1]);
    assert_in_range(rejected[0], 4, 18);
    assert_in_range(rejected[1], 4, 18);
}

static void false_nulls_are_rejected(void **state)
{
    (void)state;
    km_random random = km_random_start(0, 0);
    write_sample("a.csv", &random, 50, 2, true);
    write_sample("b.csv", &random, 50, 0, true);
    assert_near(statistic(HSIC, "a.csv", "x=x y=y kernel=linear"), 0, 1e-13);
    assert_near(number_at(report_of(HSIC, "a.csv", "x=x y=y"), "p_value"), 0.001, 1e-15);
    assert_near(number_at(report_of(MMD, "a.csv b.csv", ""), "p_value"), 0.001, 1e-15);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    write_file("a.csv", "dose,v\n1,5\n2,7\n4,6\n3,1\n");
    write_file("b.csv", "dose,w\n1,5\n");
    write_file("b.svm", "1 1:2\n0 2:1\n");
    assert_refused(MMD, "a.csv b.csv", "", "b.csv has no column \"v\"");
    assert_refused(MMD, "a.csv b.csv", "ignore=v,w", "has 4 and 1");
    assert_refused(MMD, "a.csv b.svm", "", "one format");
    assert_refused(HSIC, "a.csv", "x=dose", "--y COLS");
    assert_refused(HSIC, "a.csv", "x=doze y=v", "did you mean \"dose\"");
    assert_refused(HSIC, "b.csv", "x=dose y=w", "four rows");
    assert_refused(HSIC, "b.svm", "x=1 y=2", "libsvm's format");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mmd_is_the_unbiased_estimate),
                                       cmocka_unit_test(hsic_is_the_trace),
                                       cmocka_unit_test(all_ways_to_hsic_give_one_p_value),
                                       cmocka_unit_test(strings_graphs_and_words_are_points_too),
                                       cmocka_unit_test(layout_changes_no_statistic),
                                       cmocka_unit_test(a_model_needs_only_its_features),
                                       cmocka_unit_test(equal_statistics_count_as_large),
                                       cmocka_unit_test(true_nulls_are_rejected_one_time_in_twenty),
                                       cmocka_unit_test(false_nulls_are_rejected),
                                       cmocka_unit_test(mistakes_are_named)};
    return RUN_IN_FOLDER(tests);
}
