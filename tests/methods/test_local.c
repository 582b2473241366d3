/* knn against plain nearest neighbours, and lwr against plain weighted least squares. */
#include "support/primal.h"

#include <math.h>

enum { MOST_OUTPUTS = 4 };

static size_t nearest_unused(const problem *data, const double *z, const bool *used)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < data->rows; i++) {
        double distance = 0;
        for (size_t k = 0; k < data->features; k++)
            distance += (data->x[i * data->features + k] - z[k]) * (data->x[i * data->features + k] - z[k]);
        if (!used[i] && distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

/* The weighted mean of each target, or share of each class, among the nearest. */
static void plain_neighbours(const problem *data, const double *z, size_t count, double *means)
{
    bool *used = zeroed(data->rows, sizeof *used);
    double total = 0;
    while (count--) {
        const size_t i = nearest_unused(data, z, used);
        used[i] = true;
        total += data->weights[i];
        for (size_t o = 0; o < outputs_of(data); o++)
            means[o] += data->weights[i] * target_at(data, i, o);
    }
    for (size_t o = 0; o < outputs_of(data); o++)
        means[o] /= total;
}

static void knn_finds_the_nearest_rows(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        size_t neighbours;
        double shift; /* of the new rows */
    } examples[] = {
        {{70, 3, 2, {LINEAR}}, 4},
        {{210, 4, 4, {LINEAR}}, 6},
        {{60, 3, 3, {LINEAR}, .weighted = true}, 1},
        {{60, 2, 0, {LINEAR}, .targets = 2, .weighted = true}, 5},
        {{9, 2, 0, {LINEAR}}, 9},
        {{60, 3, 0, {RBF, 0.5}}, 3},
        {{60, 3, 0, {RBF, 0.5}}, 3, 12},  /* K is near 1e-90, and every distance in feature space rounds alike */
        {{60, 3, 3, {RBF, 0.5}}, 3, 900}, /* K underflows */
        {{60, 3, 0, {RBF, 1e-20}}, 3},    /* K rounds to 1 */
        /* These are screened in single precision; in the last two it tells no points apart. */
        {{500, 4, 3, {RBF, 0.3}, .weighted = true}, 5},
        {{450, 20, 0, {LINEAR}, .targets = 2}, 3, 5},
        {{400, 3, 0, {RBF, 0.5}}, 3, 12},
        {{400, 3, 0, {RBF, 1e-9}}, 3},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem whole = make_problem(examples[k].shape), data = without_weightless_rows(whole),
                      test = new_rows(&data, 30);
        const size_t width = outputs_of(&data);
        for (size_t at = 0; at < test.rows * test.features; at++)
            test.x[at] += examples[k].shift;
        fit_problem(&whole,
                    text_of("method=knn neighbors=%zu%s", examples[k].neighbours, data.classes ? " classify" : ""));
        const grid found = predict_problem(&test, data.classes ? "probability" : ""),
                   plain = predict_problem(&test, "");
        for (size_t j = 0; j < test.rows; j++) {
            double means[MOST_OUTPUTS] = {0};
            size_t best = 0;
            plain_neighbours(&data, test.x + j * test.features, examples[k].neighbours, means);
            for (size_t o = 0; o < width; o++) {
                assert_near(cell(found, j, found.columns - width + o), means[o], 1e-14);
                best = means[o] > means[best] ? o : best;
            }
            assert_near(cell(plain, j, 0), cell(found, j, 0), 0);
            if (data.classes)
                assert_int_equal((size_t)cell(found, j, 0), data.classes == 2 ? means[0] > 0.5 : best);
        }
    }
}

/* Rows tied for the last place share it, and tied votes go to the earlier class, in any order of the rows. */
static void knn_ties_do_not_depend_on_the_order(void **state)
{
    (void)state;
    static const char *const ties[][3] = {
        {"x,y\n-1,10\n1,20\n5,90\n", "neighbors=1", "15\n"},
        {"x,y\n0,6\n2,10\n-2,20\n2,60\n", "neighbors=2", "18\n"},
        {"x,y\n2,60\n-2,20\n2,10\n0,6\n", "neighbors=2", "18\n"},
        {"x,y\n-1,a\n1,b\n", "neighbors=1", "a\n"},
        {"x,y\n-1,b\n1,a\n", "neighbors=1", "a\n"},
        {"x,y\n1,c\n2,b\n9,a\n", "neighbors=2", "b\n"},
    };
    write_file("test.csv", "x\n0\n");
    for (size_t k = 0; k < 2 * COUNT(ties); k++) {
        write_file("train.csv", ties[k / 2][0]);
        fit_file("train.csv", text_of("method=knn scale=none kernel=%s %s", k % 2 ? "rbf" : "linear", ties[k / 2][1]));
        assert_string_equal(predictions_of("test.csv", ""), ties[k / 2][2]);
    }
    assert_contains(talk_of_fit("train.csv", "method=knn"), "--neighbors 5 is more than the 3 rows");
}

/* On a scaled grid, a cell's four corners are equally far from its middle only to within rounding. */
static void knn_ties_survive_scaling(void **state)
{
    (void)state;
    const char *corners = "a,b,y\n", *middles = "a,b\n";
    for (int a = 0; a < 7; a++)
        for (int b = 0; b < 7; b++) {
            corners = text_of("%s%d,%d,%d\n", corners, 2 * a, 2 * b, 2 * a + 20 * b);
            middles = a && b ? text_of("%s%d,%d\n", middles, 2 * a - 1, 2 * b - 1) : middles;
        }
    write_file("train.csv", corners);
    write_file("test.csv", middles);
    fit_file("train.csv", "method=knn neighbors=1");
    const grid found = grid_in(predictions_of("test.csv", ""), 0), places = grid_in(middles, 1);
    for (size_t j = 0; j < places.rows; j++)
        assert_near(cell(found, j, 0), cell(places, j, 0) + 10 * cell(places, j, 1), 1e-12);
}

static void lwr_is_weighted_least_squares(void **state)
{
    (void)state;
    static const problem shapes[] = {{40, 1, 0, {RBF, 2}},
                                     {200, 3, 0, {RBF, 0.5}, .targets = 2, .duplicates = 5, .weighted = true},
                                     {50, 4, 0, {LAPLACIAN, 0.7}, .zeros = 0.5},
                                     {300, 33, 0, {RBF, 0.02}, .targets = 2}};
    for (size_t k = 0; k < COUNT(shapes); k++) {
        const problem data = make_problem(shapes[k]), test = new_rows(&data, 30);
        const size_t d = data.features, m = d + 1, width = data.targets;
        fit_problem(&data, "method=lwr");
        const grid found = predict_problem(&test, "");
        const double *gram = plain_gram(&test, &data);
        for (size_t j = 0; j < test.rows; j++) {
            double normal[34 * 34] = {0}, theta[34 * 2] = {0}, x[34] = {1};
            for (size_t i = 0; i < data.rows; i++) {
                const double weight = data.weights[i] * gram[j * data.rows + i];
                for (size_t a = 0; a < d; a++)
                    x[1 + a] = data.x[i * d + a] - test.x[j * d + a];
                for (size_t a = 0; a < m * m; a++)
                    normal[a] += weight * x[a / m] * x[a % m];
                for (size_t a = 0; a < m * width; a++)
                    theta[a] += weight * x[a / width] * target_at(&data, i, a % width);
            }
            solve_plainly(normal, m, theta, width);
            for (size_t o = 0; o < width; o++)
                assert_near(cell(found, j, o), theta[o], 1e-10);
        }
    }
}

static void lwr_copes_with_columns_that_span_too_little(void **state)
{
    (void)state;
    write_file("train.csv", "a,twice,same,y\n0,0,0.1,1\n1,2,0.1,4\n2,4,0.1,7\n4,8,0.1,13\n");
    write_file("test.csv", "a,twice,same\n3,6,0.1\n-1,-2,0.7\n");
    fit_file("train.csv", "method=lwr scale=none kernel=rbf(0.1)");
    const grid found = grid_in(predictions_of("test.csv", ""), 0);
    assert_near(cell(found, 0, 0), 10, 1e-10);
    assert_near(cell(found, 1, 0), -2, 1e-10);
    write_file("test.csv", "a,twice,same\n1000,0,0\n");
    assert_contains(predictions_of("test.csv", ""), "0 with all; widen it");
    assert_contains(talk_of_fit("train.csv", "method=lwr kernel=linear"), "negative with some");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knn_finds_the_nearest_rows), cmocka_unit_test(knn_ties_do_not_depend_on_the_order),
        cmocka_unit_test(knn_ties_survive_scaling), cmocka_unit_test(lwr_is_weighted_least_squares),
        cmocka_unit_test(lwr_copes_with_columns_that_span_too_little)};
    return RUN_IN_FOLDER(tests);
}
