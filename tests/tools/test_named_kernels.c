/* The named kernels of fingerprints and of space, from the shell. */
#include "support/shell.h"

#include <math.h>

static void degrees_survive_scaling(void **state)
{
    static const char *const scales[] = {"", "--scale standard", "--scale minmax", "--scale robust"};
    const double radius = 6371.0088;
    (void)state;
    write_file("places.csv", "lon,lat\n179.5,0\n-179.5,0\n12,90\n-0.5,0\n");
    for (size_t k = 0; k < COUNT(scales); k++) {
        const grid chords =
            grid_in(run_ok("kgram -q %s --kernel 'chordal(dist, lat, lon)' places.csv", scales[k]).out, 0);
        assert_near(cell(chords, 0, 1), 2 * radius * sin(M_PI / 360), 1e-6);
        assert_near(cell(chords, 0, 2), M_SQRT2 * radius, 1e-6);
        assert_near(cell(chords, 0, 3), 2 * radius, 1e-6);
    }
    run_refused("loses the degrees", "kgram --scale rank --kernel 'chordal(rbf, lat, lon)' places.csv");
    run_refused("latitude of 179.5", "kgram --kernel 'chordal(rbf, lon, lat)' places.csv");
}

static void new_rows_count_indices_that_training_lacks(void **state)
{
    (void)state;
    write_file("known.svm", "1 1:1 2:2\n1\n");
    write_file("new.svm", "1 2:1 900:3\n1\n");
    assert_grids_near(grid_in(run_ok("kgram -q --output-format csv --kernel minmax new.svm known.svm").out, 0),
                      ((grid){2, 2, (double[]){1.0 / 6, 0, 0, 1}}), 1e-9);
    assert_grids_near(grid_in(run_ok("kgram -q --output-format csv --kernel tanimoto new.svm known.svm").out, 0),
                      ((grid){2, 2, (double[]){2.0 / 13, 0, 0, 1}}), 1e-9);
}

static void each_is_proved_just_where_it_holds(void **state)
{
    (void)state;
    assert_contains(
        run_ok("kmercer --kernel 'exp(tanimoto*minmax) - 1 + arccos(0) + chordal(matern(0.7)*wendland, a, b)'").out,
        "is a kernel on all inputs");
    assert_contains(run_ok("kmercer --kernel 'wendland(1, 2, dim=2)'").out, "is a kernel in 1 to 3 dimensions");
    run_refused("is no kernel on 4 features", "kmercer --kernel 'wendland(1, 2, dim=2)' --dim 4");
    assert_int_equal(run("kmercer --dim 1 --kernel 'sum(min(x, z))/sum(max(x, z))'").status, 1);
    assert_int_equal(run("kmercer --dim 1 --kernel 'matern(0.7) - rbf'").status, 1);
}

static void fourier_features_take_any_order(void **state)
{
    (void)state;
    write_file("line.csv", "t\n0\n0.4\n1.5\n");
    for (int k = 0; k < 2; k++) {
        const char *command = text_of("kgram -q --scale none --kernel 'matern(%g)' line.csv", k ? 3.2 : 0.3);
        const grid exact = grid_in(run_ok("%s", command).out, 0);
        const grid features = grid_in(run_ok("%s --features --fourier 40000 | tail -3", command).out, 0);
        for (size_t j = 1; j < 3; j++) {
            double product = 0;
            for (size_t f = 0; f < features.columns; f++)
                product += cell(features, 0, f) * cell(features, j, f);
            assert_near(product, cell(exact, 0, j), 0.02); /* four standard errors */
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(degrees_survive_scaling),
        cmocka_unit_test(new_rows_count_indices_that_training_lacks),
        cmocka_unit_test(each_is_proved_just_where_it_holds),
        cmocka_unit_test(fourier_features_take_any_order),
    };
    return RUN_IN_FOLDER(tests);
}
