/* Support vector data description against its optimality conditions, from plain loops. */
#include "support/primal.h"

#include <math.h>

static void the_sphere_is_optimal(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        double nu;
    } examples[] = {
        {{60, 2, 0, {LINEAR}}, 0.2},
        {{400, 5, 0, {POLY, 0.3, 1, 2}, .weighted = true}, 0.1},
        {{500, 3, 0, {RBF, 0.5}, .duplicates = 20}, 0.3},
        {{90, 4, 0, {LAPLACIAN, 0.4}, .zeros = 0.5}, 0.001},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape);
        const size_t n = data.rows;
        const double *gram = plain_gram(&data, &data), slack = 1e-5;
        const double radius =
            number_at(fit_problem(&data, text_of("method=svdd nu=%g tolerance=1e-6", examples[k].nu)), "radius");
        const shown_model model = show_model("model", n);
        const grid predicted = predict_problem(&data, "decision");
        double total = 0, sum = 0, centre = 0;
        for (size_t i = 0; i < n; i++) { /* the centre's coefficients are half the model's */
            total += data.weights[i];
            sum += model.coefs[i] / 2;
            centre += model.coefs[i] / 2 * plain_expansion(&model, 0, gram + i * n, n) / 2;
        }
        assert_near(sum, 1, 1e-12);
        for (size_t i = 0; i < n; i++) {
            const double alpha = model.coefs[i] / 2, bound = data.weights[i] / (examples[k].nu * total);
            const double inside =
                radius * radius - (gram[i * n + i] - plain_expansion(&model, 0, gram + i * n, n) + centre);
            assert_true(alpha >= 0 && alpha <= bound * (1 + 1e-12));
            assert_true(alpha >= bound * (1 - 1e-12) || inside >= -slack);
            assert_true(alpha == 0 || inside <= slack);
            assert_near(cell(predicted, i, 1), inside, slack);
            assert_near(cell(predicted, i, 0), cell(predicted, i, 1) > 0 ? 1 : -1, 0);
        }
    }
}

static void a_linear_sphere_is_the_enclosing_circle(void **state)
{
    (void)state;
    write_file("corners.csv", "a,b\n100,50\n106,50\n100,58\n102,53\n");
    write_file("new.csv", "a,b\n103,54\n103,60\n");
    json_t *report =
        json_in(run_ok("kfit --json --method svdd --nu 0.1 -e 1e-9 -t 0 --scale none corners.csv model").out);
    assert_near(number_at(report, "radius"), 5, 1e-6);
    assert_grids_near(grid_in(run_ok("kpredict --decision new.csv model").out, 1), grid_in("1,25\n-1,-11\n", 0), 1e-6);
    write_file("kernel.csv", "1,0\n0,1\n");
    run_refused("K(z,z)", "kfit --method svdd --kernel precomputed --no-header kernel.csv other");
}

/* The model is kept as it was first written. */
static void the_kept_model_predicts_as_it_did(void **state)
{
    (void)state;
    const char *found = run_ok("cd \"$SOURCE/tests/model/kept\" && kpredict --decision table.csv svdd.model").out;
    assert_grids_near(grid_in(found, 1), grid_in(read_file(SOURCE_DIR "/tests/model/kept/svdd.expected"), 1), 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_sphere_is_optimal),
                                       cmocka_unit_test(a_linear_sphere_is_the_enclosing_circle),
                                       cmocka_unit_test(the_kept_model_predicts_as_it_did)};
    return RUN_IN_FOLDER(tests);
}
