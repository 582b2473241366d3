/* --auto on strings, graphs and free text, where the made-up target says which kernel must win. */
#include "support/shell.h"

#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LENGTH = 30 };

typedef enum { IN_PLACE, ON_EITHER_STRAND, NOWHERE } placing;

/* In place, both classes have the motif, but at two positions. */
static void write_sites(const char *path, size_t rows, placing where, uint64_t seed)
{
    km_random random = km_random_start(seed, 0);
    FILE *file = fopen(path, "w");
    fputs("sequence,label\n", file);
    for (size_t i = 0; i < rows; i++) {
        char bases[LENGTH + 1] = "";
        const char *motif = where == IN_PLACE || i % 4 == 1 ? "GATTAC" : "GTAATC";
        const size_t at = where == IN_PLACE ? 4 + 12 * (i % 2) : km_random_below(&random, LENGTH - 5);
        for (size_t p = 0; p < LENGTH; p++)
            bases[p] = "ACGT"[km_random_below(&random, 4)];
        for (size_t p = 0; p < 6 && (where == IN_PLACE || (where == ON_EITHER_STRAND && i % 2)); p++)
            bases[at + p] = motif[p];
        fprintf(file, "%s,%zu\n", bases, i % 2);
    }
    fclose(file);
}

static const char *kernel_of(json_t *fit)
{
    return json_string_value(json_at(fit, "kernel"));
}

static void the_kernel_suits_the_motif(void **state)
{
    (void)state;
    write_sites("sites.csv", 80, IN_PLACE, 1);
    json_t *fit = json_in(run_ok("kfit --auto --json sites.csv model").out);
    assert_contains(kernel_of(fit), "weighted_degree");
    assert_true(number_at(fit, "cv.score") > 0.95);
    write_sites("sites.csv", 80, ON_EITHER_STRAND, 1);
    assert_contains(kernel_of(json_in(run_ok("kfit --auto --json sites.csv model").out)), "revcomp=1");
    assert_contains(run_ok("kmodel --weights --top 1 model").out, "GATTAC/GTAATC");
}

/* With labels that are noise, the best candidate's score is well above a half, and the reported one is not. */
static void the_score_is_not_that_of_the_luckiest(void **state)
{
    (void)state;
    enum { SEEDS = 8 };
    double reported = 0, luckiest = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        write_sites("noise.csv", 50, NOWHERE, seed);
        json_t *fit = json_in(run_ok("kfit --auto --json noise.csv model").out);
        double best = 0;
        for (size_t k = 0; k < json_array_size(json_at(fit, "kernels")); k++)
            best = fmax(best, number_at(fit, text_of("kernels.%zu.score", k)));
        reported += number_at(fit, "cv.score") / SEEDS;
        luckiest += best / SEEDS;
    }
    assert_near(reported, 0.5, 0.075); /* three standard errors */
    assert_true(luckiest > reported + 0.04);
}

static void edge_labels_are_tried(void **state)
{
    (void)state;
    run_ok(
        "mkdir g; cd g; for i in {1..30}; do echo $((2*i-1)),$((2*i)) >>G_A.txt; echo $((i%%2)) >>G_graph_labels.txt;"
        "printf '%%s\\n' $i $i >>G_graph_indicator.txt; done; cp G_graph_labels.txt G_edge_labels.txt");
    json_t *fit = json_in(run_ok("kfit --auto --json g model").out);
    assert_contains(kernel_of(fit), "edges=1");
    assert_near(number_at(fit, "cv.score"), 1, 0);
    /* Where they do not help, the model does not ask for them. */
    run_ok("cd g; sed 's/.*/0/' G_graph_labels.txt >G_edge_labels.txt; sed p G_graph_labels.txt >G_node_labels.txt");
    run_ok("kfit -q --auto g model && rm g/G_edge_labels.txt && kpredict g model");
}

/* The price is a curve in the size, and 2 more or less by a word in the review. The remark says nothing. */
static void write_listings(const char *path, size_t rows, uint64_t seed)
{
    static const char *const words[] = {"flat", "near", "the",   "park", "with", "view",
                                        "and",  "a",    "quiet", "road", "old",  "stairs"};
    km_random random = km_random_start(seed, 0);
    FILE *file = fopen(path, "w");
    fputs("remark,size,\"the \"\"review\"\"\",price\n", file);
    for (size_t i = 0; i < rows; i++) {
        const double size = (double)km_random_below(&random, 1000) / 200;
        const bool liked = km_random_below(&random, 2);
        for (size_t w = 0; w < 10; w++) {
            fprintf(file, "%s ", words[km_random_below(&random, COUNT(words))]);
            if (w == 4)
                fprintf(file, ",%g,", size);
        }
        fprintf(file, "%s,%g\n", liked ? "Lovely" : "damp", 3 * sin(size) + (liked ? 2 : -2));
    }
    fclose(file);
}

static void free_text_joins_the_numbers(void **state)
{
    (void)state;
    write_listings("train.csv", 200, 1);
    write_listings("test.csv", 100, 2);
    const outcome fit = run_ok("kfit --auto --json --holdout 0.2 train.csv model");
    assert_contains(kernel_of(json_in(fit.out)), "words(");
    assert_true(number_at(json_in(fit.out), "holdout.score") < 0.7); /* either column alone leaves 2 */
    assert_int_equal(json_array_size(json_at(json_in(fit.out), "auto.important")), 2);
    assert_string_equal(json_string_value(json_at(json_in(fit.out), "ignored.0")), "remark");
    assert_true(number_at(json_in(run_ok("cut -d, -f2- test.csv | kpredict --json - model out").out), "rmse") < 0.7);
    /* Text that does not help changes no prediction. */
    run_ok(
        "cut -d, -f1,2,4 train.csv >idle.csv; kfit --auto idle.csv with; kfit --auto --ignore remark idle.csv without;"
        "cmp <(kpredict test.csv with) <(kpredict test.csv without)");
    assert_contains(kernel_of(json_in(run_ok("kfit --auto --json --ignore size train.csv model").out)),
                    "remark) + on(");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_suits_the_motif), cmocka_unit_test(the_score_is_not_that_of_the_luckiest),
        cmocka_unit_test(edge_labels_are_tried), cmocka_unit_test(free_text_joins_the_numbers)};
    return RUN_IN_FOLDER(tests);
}
