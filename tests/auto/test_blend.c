/* km_blend, on members whose true weights are known. */
#include "support/kernels.h"

#include "auto/blend.h"

#include <math.h>

enum { ROWS = 6000, MEMBERS = 4 };
static const double truth[MEMBERS] = {0.5, 0, 0.3, 0.2};

typedef struct {
    km_examples examples;
    km_folds folds;
    double outputs[MEMBERS][ROWS]; /* in the order of the folds */
    double weights[MEMBERS], blended[ROWS];
} mixture;

/* The members are independent. Log-odds are twice their true mean, as a calibration would later find. */
static mixture *make_mixture(bool classes)
{
    km_random random = km_random_start(2, classes);
    mixture *made = zeroed(1, sizeof *made);
    km_targets *targets = &made->examples.targets;
    *targets = (km_targets){classes ? 2 : 0, zeroed(ROWS, sizeof(uint32_t)), !classes, zeroed(ROWS, sizeof(double))};
    const km_examples plain = {"", zeroed(1, sizeof(km_schema)), points_of(targets->values, ROWS, 1, false)};
    assert_ok(km_make_folds(kernel_context(), kernel_arena(), &plain, 3, 0, &made->folds));
    for (size_t j = 0; j < ROWS; j++) {
        double sum = 0;
        for (size_t m = 0; m < MEMBERS; m++)
            sum += truth[m] * (made->outputs[m][j] = (classes ? 0 : 40) + 2 * km_random_normal(&random));
        targets->values[made->folds.scored.rows[j]] = sum + 0.3 * km_random_normal(&random);
        targets->classes[made->folds.scored.rows[j]] = km_random_unit(&random) < 1 / (1 + exp(-2 * sum));
    }
    return made;
}

static void blend(mixture *own)
{
    const double *outputs[MEMBERS] = {own->outputs[0], own->outputs[1], own->outputs[2], own->outputs[3]};
    assert_ok(
        km_blend(kernel_context(), &own->examples.targets, &own->folds, outputs, MEMBERS, own->weights, own->blended));
}

static void the_weights_are_found_and_an_idle_member_is_left_out(void **state)
{
    (void)state;
    for (int classes = 0; classes < 2; classes++) {
        mixture *own = make_mixture(classes);
        const double tolerance = classes ? 0.03 : 0.01;
        blend(own);
        for (size_t m = 0; m < MEMBERS; m++)
            assert_near(own->weights[m], truth[m], truth[m] > 0 ? tolerance : 0);
        assert_near(own->weights[0] + own->weights[2] + own->weights[3], 1, 1e-12);
        for (size_t j = 0; j < ROWS; j++) {
            double sum = 0;
            for (size_t m = 0; m < MEMBERS; m++)
                sum += truth[m] * own->outputs[m][j];
            assert_near(own->blended[j], sum, 12 * tolerance);
        }
    }
}

/* The first fold's targets become those of the idle member. */
static void a_fold_s_own_targets_do_not_weigh_its_outputs(void **state)
{
    (void)state;
    mixture *usual = make_mixture(false), *changed = make_mixture(false);
    const km_selection fold = km_held_out_rows(&changed->folds, 0);
    for (size_t j = 0; j < fold.count; j++)
        changed->examples.targets.values[fold.rows[j]] = changed->outputs[1][j];
    blend(usual);
    blend(changed);
    assert_near(changed->weights[1], 1.0 / 3, 0.04);
    for (size_t j = 0; j < fold.count; j++)
        assert_near(changed->blended[j], usual->blended[j], 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_weights_are_found_and_an_idle_member_is_left_out),
                                       cmocka_unit_test(a_fold_s_own_targets_do_not_weigh_its_outputs)};
    return RUN_WITH_KERNELS(tests);
}
