/* Kernel k-means ends where Lloyd's algorithm on explicit features would not move. */
#include "support/primal.h"

#include <math.h>

static grid centres_of(const problem *data, grid homes, size_t clusters)
{
    const grid phi = explicit_features(data);
    const size_t d = phi.columns;
    const grid centres = {clusters, d, zeroed(clusters * d, sizeof(double))};
    double *totals = zeroed(clusters, sizeof *totals);
    for (size_t i = 0; i < data->rows; i++) {
        const size_t home = (size_t)cell(homes, i, 0) - 1;
        assert_true(home < clusters);
        totals[home] += data->weights[i];
        for (size_t k = 0; k < d; k++)
            centres.values[home * d + k] += data->weights[i] * cell(phi, i, k);
    }
    for (size_t at = 0; at < clusters * d; at++) {
        assert_true(totals[at / d] > 0);
        centres.values[at] /= totals[at / d];
    }
    return centres;
}

/* Checks that each row goes to its nearest centre, and returns the weighted sum of squared distances. */
static double check_nearest(const problem *data, grid centres)
{
    const grid phi = explicit_features(data), homes = predict_problem(data, "");
    double sum = 0;
    for (size_t i = 0; i < data->rows; i++) {
        double least = INFINITY;
        size_t nearest = 0;
        for (size_t c = 0; c < centres.rows; c++) {
            double distance = 0;
            for (size_t k = 0; k < phi.columns; k++)
                distance += pow(cell(phi, i, k) - cell(centres, c, k), 2);
            nearest = distance < least ? c : nearest;
            least = fmin(least, distance);
        }
        assert_int_equal((size_t)cell(homes, i, 0), nearest + 1);
        sum += data->weights[i] * least;
    }
    return sum;
}

static void the_clusters_are_a_fixed_point(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        size_t clusters;
        const char *options;
    } examples[] = {
        {{30, 2, 0, {LINEAR}}, 1, ""},
        {{60, 2, 2, {LINEAR}, .duplicates = 20}, 2, ""},
        {{220, 3, 4, {LINEAR}, .weighted = true}, 5, "memory=300K seed=4"},
        {{70, 2, 3, {POLY, 0.5, 1, 2}}, 3, ""},
        {{12, 2, 0, {LINEAR}}, 12, ""},
        {{130, 2, 0, {LINEAR}}, 100, ""},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape), test = new_rows(&data, 40);
        const char *options = text_of("method=kmeans clusters=%zu %s", examples[k].clusters, examples[k].options);
        json_t *report = fit_problem(&data, options);
        const grid centres = centres_of(&data, predict_problem(&data, ""), examples[k].clusters);
        assert_true(json_is_true(json_at(report, "converged")));
        assert_near(number_at(report, "objective"), check_nearest(&data, centres), 1e-9);
        check_nearest(&test, centres);
        assert_true(json_equal(json_at(report, "bias"), json_at(fit_problem(&data, options), "bias")));
    }
}

static void duplicates_stay_together_and_clusters_are_numbered_as_they_appear(void **state)
{
    (void)state;
    static const char *const kernels[] = {"linear", "rbf", "poly(9)", "normalize(poly)"};
    write_file("train.csv", "a,b\n5.1,0.3\n0.7,1\n5.1,0.3\n9,-2\n0.7,1\n9,-2\n9,-2\n");
    for (size_t k = 0; k < COUNT(kernels); k++) {
        fit_file("train.csv", text_of("method=kmeans clusters=3 kernel=%s", kernels[k]));
        assert_string_equal(predictions_of("train.csv", ""), "1\n2\n1\n3\n2\n3\n3\n");
        assert_contains(talk_of_fit("train.csv", text_of("method=kmeans clusters=4 kernel=%s", kernels[k])),
                        "--clusters 4 is more than the 3 points");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clusters_are_a_fixed_point),
        cmocka_unit_test(duplicates_stay_together_and_clusters_are_numbered_as_they_appear)};
    return RUN_IN_FOLDER(tests);
}
