/* Swaps that are predicted by updates, against the same points predicted afresh. */
#include "support/kernels.h"

#include "explain/update.h"

#include <kernmach/kernmach.h>

#include <math.h>
#include <stdio.h>

enum { ROWS = 60, DONORS = 2 };

/* `table` has 80 numbers, of which the fourth is wild in one row, a category and a category of many levels. `sparse`
 * has rows with only one index, so that a swap may leave nothing, or make one row of another. */
static int make_files(void **state)
{
    if (enter_folder(state) || start_kernels(state))
        return -1;
    run_ok(
        "awk 'function u() { s = s * 16807 %% 2147483647; return int(s / 2147483647 * 2001) / 1000 - 1 } "
        "BEGIN { s = 3; for (k = 0; k < 80; k++) printf \"x%%d,\", k; print \"colour,zone,y\"; "
        "for (i = 0; i < 150; i++) { for (k = 0; k < 80; k++) { x[k] = u(); printf \"%%s,\", i == 5 && k == 3 ? 1e9 : "
        "x[k] } "
        "print \"c\" i %% 3 \",z\" i %% 25 \",\" x[0] * x[1] + sin(3 * x[2]) + i %% 3 + i %% 25 %% 4 / 2 } }' > table; "
        "awk -F, -v OFS=, 'NR > 1 { $NF = \"k\" int($NF + 3) %% 3 } 1' table > classes; "
        "awk -F, 'NR > 1 { s = $NF; for (k = 1; k <= 80; k++) if (NR %% 9 ? $k > -0.2 && $k < 2 : k == 1 + NR %% 2) "
        "s = s \" \" k \":\" (NR %% 9 ? $k : 1); print s }' table > sparse");
    return 0;
}

static int remove_files(void **state)
{
    return end_kernels(state) | leave_folder(state);
}

static const km_model *fit(const char *options, const char *file, km_model **model)
{
    run_ok("kfit -q %s %s m", options, file);
    assert_ok(km_model_load(kernel_context(), "m", model));
    return *model;
}

/* The rows are the first of `stored`. Returns how many members are updated. */
static size_t check_model(const km_model *model, const km_points *stored)
{
    const km_schema *schema = &model->schema;
    const size_t width = model->decoder.outputs, most = schema->sparse ? schema->features + 1 : schema->column_count;
    km_selection columns = {0, zeroed(most, sizeof(uint32_t))};
    km_swap *swaps = zeroed(most * ROWS * DONORS, sizeof *swaps);
    km_evaluator evaluator;
    km_updater updater;
    km_points points;
    size_t count = 0, updated = 0;
    assert_ok(km_points_subset(kernel_context(), kernel_arena(), stored, km_iota(kernel_arena(), ROWS), ROWS, &points));
    for (uint32_t c = 0; c < most; c++)
        if ((c < 5 || c + 4 > most) && (schema->sparse || km_is_feature(schema->columns[c].role)))
            columns.rows[columns.count++] = c;
    for (size_t c = 0; c < columns.count; c++)
        for (uint32_t n = 0; n < ROWS * DONORS; n++)
            swaps[count++] = (km_swap){n % ROWS, (n + 1 + 6 * (n / ROWS)) % ROWS, 1, &columns.rows[c]};
    double *found = zeroed(count, width * sizeof *found), *wanted = zeroed(count, width * sizeof *wanted);
    for (size_t m = 0; m < model->member_count; m++)
        model->members[m].rough = false;
    assert_ok(km_evaluator_start(kernel_context(), kernel_arena(), model, KM_DOUBLE, &evaluator));
    assert_ok(km_updater_start(kernel_arena(), &evaluator, &updater));
    assert_ok(km_update_swaps(&updater, &points, columns, swaps, count, (km_predictions){.outputs = found}));
    assert_ok(km_evaluate_swaps(&evaluator, &points, &points, swaps, count, (km_predictions){.outputs = wanted}));
    for (size_t at = 0; at < count * width; at++)
        if (!(fabs(found[at] - wanted[at]) <= 1e-8 * (1 + fabs(wanted[at]))))
            fail_msg("%s: swap %zu gives %.12g, and not %.12g", model->members->kernel, at / width, found[at],
                     wanted[at]);
    for (size_t m = 0; m < model->member_count; m++)
        updated += updater.members[m].by_measures || updater.members[m].heads.count;
    return updated;
}

static void each_measure_is_updated(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--scale none --kernel 'rbf(0.02)'", "table"},
        {"--scale none --kernel 'laplacian(0.02)*matern(0.5, 9)'", "table"},
        {"--kernel 'normalize(poly(2)) + 0.01*matches'", "table"},
        {"--kernel 'rbf(ard) + laplacian(h=ard)*on(linear, x2, colour)'", "table"},
        {"--kernel 'linear + 2*on(linear, x2, x0)'", "table"},
        {"--classify --kernel rbf", "classes"},
        {"--kernel 'exp(-dist) + normalize(dot)*rbf(0.1)'", "sparse"},
        {"--kernel linear", "sparse"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        km_model *model = NULL, *with_rows = NULL;
        char options[200];
        snprintf(options, sizeof options, "--no-tune --method krr %s", cases[k][0]);
        fit(options, cases[k][1], &model);
        const km_points *stored = &model->members->points;
        if (!stored->count)
            stored = &fit("--no-tune --method krr", cases[k][1], &with_rows)->members->points;
        assert_int_equal(check_model(model, stored), 1);
        forget_kernels();
        km_model_free(model);
        km_model_free(with_rows);
    }
}

static void every_member_of_auto_is_updated(void **state)
{
    (void)state;
    km_model *model = NULL;
    fit("--auto", "table", &model);
    assert_int_equal(check_model(model, &model->members->points), model->member_count);
    km_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_measure_is_updated),
                                       cmocka_unit_test(every_member_of_auto_is_updated)};
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
