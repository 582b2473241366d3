/* The members that stand on features: the network and the additive one. */
#include "support/kernels.h"

#include "auto/additive.h"
#include "auto/network/bag.h"
#include "auto/network/network.h"
#include "fit/member.h"
#include "model/evaluator.h"

#include <math.h>

enum { LEVELS = 20, PIECES = 16 };
enum { WAVE, CODE, FLAG, SKEWED, SHOP, FEATURES };

typedef struct {
    size_t classes, targets;
    bool weighted;
} shape;

static const shape shapes[] = {{.targets = 1}, {.targets = 2, .weighted = true}, {2}, {3, .weighted = true}};

typedef struct {
    km_examples examples;
    km_fit_parameters parameters;
    km_task task;
    km_knots knots;
    size_t width;
    double *truth; /* by row and output: the mean of a value, or log-odds */
} table;

static double true_output(const double *x, size_t o)
{
    return (o == 1 ? -1 : 1) * sin(2 * x[WAVE]) + cos(7 * x[CODE] + (double)o) + (o ? 0 : x[FLAG]) +
           0.5 * (double)o * log(x[SKEWED]);
}

/* The largest of log-odds under Gumbel noise is a draw from their softmax. */
static uint32_t draw_class(const double *log_odds, size_t classes, km_random *random)
{
    double best = -INFINITY;
    uint32_t winner = 0;
    for (uint32_t c = 0; c < classes; c++) {
        const double own = (classes == 2 ? c * log_odds[0] : log_odds[c]) - log(-log(km_random_unit(random)));
        winner = own > best ? c : winner;
        best = fmax(best, own);
    }
    return winner;
}

/* The second target is in other units. */
static double unit_of(shape own, size_t o)
{
    return own.targets && o ? 100 : 1;
}

/* Its task has the first `fitted` rows. Two columns are codes, and the second of those is idle. */
static const table *make_table(shape own, size_t rows, size_t fitted)
{
    km_arena *arena = kernel_arena();
    km_random random = km_random_start(rows, own.classes);
    table *made = km_alloc(arena, 1, sizeof *made);
    const size_t width = made->width = own.classes == 2 ? 1 : own.classes + own.targets;
    double *x = km_alloc(arena, rows, FEATURES * sizeof *x);
    const km_targets targets = {own.classes, km_alloc(arena, rows, sizeof(uint32_t)), own.targets,
                                km_alloc(arena, rows, own.targets * sizeof(double)),
                                own.weighted ? km_alloc(arena, rows, sizeof(double)) : NULL};
    made->truth = km_alloc(arena, rows, width * sizeof(double));
    for (size_t i = 0; i < rows; i++) {
        double *row = x + i * FEATURES, *truth = made->truth + i * width;
        row[WAVE] = 4 * km_random_unit(&random) - 2;
        row[CODE] = (double)km_random_below(&random, LEVELS);
        row[FLAG] = (double)km_random_below(&random, 2);
        row[SKEWED] = exp(3 * km_random_unit(&random));
        row[SHOP] = floor(LEVELS * pow(km_random_unit(&random), 3));
        for (size_t o = 0; o < width; o++)
            truth[o] = unit_of(own, o) * (true_output(row, o) + (own.targets ? 5 : 0));
        for (size_t o = 0; o < own.targets; o++)
            targets.values[i * width + o] = truth[o] + 0.3 * unit_of(own, o) * km_random_normal(&random);
        targets.classes[i] = draw_class(truth, own.classes, &random);
        if (own.weighted)
            targets.weights[i] = 0.5 + (double)(i % 3);
    }
    const km_column code = {"code", KM_ROLE_CATEGORY, .coded = true, .levels = {.count = LEVELS}},
                    columns[FEATURES] = {{"wave"}, code, {"flag"}, {"skewed"}, code};
    km_schema schema = {.column_count = FEATURES, .columns = km_clone(arena, columns, FEATURES, sizeof *columns)};
    km_schema_lay_out(&schema);
    made->examples =
        (km_examples){"", km_clone(arena, &schema, 1, sizeof schema), points_of(x, rows, FEATURES, false), targets};
    made->task = (km_task){kernel_context(),
                           &made->parameters,
                           made->examples.schema,
                           .targets = &made->examples.targets,
                           .rows = km_iota(arena, fitted),
                           fitted,
                           rows,
                           .budget = KM_UNLIMITED};
    assert_ok(
        km_place_knots(kernel_context(), arena, &made->examples, km_task_rows(&made->task), PIECES, &made->knots));
    return made;
}

/* At every point, from a model that has only this member. */
static double *outputs_of(const table *data, km_member member)
{
    const km_method *method = km_method_named(data->examples.targets.class_count ? "logistic" : "krr");
    double *outputs = km_alloc(kernel_arena(), data->task.point_count, data->width * sizeof *outputs);
    km_model model = {.schema = *data->examples.schema};
    km_evaluator evaluator;
    member.method = member.name = method->name;
    model.decoder = km_method_decoder(&model.arena, method, &data->examples.targets);
    assert_ok(km_keep_finished(kernel_context(), &member, data->examples.points, 1, &model));
    assert_ok(km_evaluator_start(kernel_context(), &model.arena, &model, KM_DOUBLE, &evaluator));
    assert_ok(km_evaluate(&evaluator, data->examples.points, (km_predictions){.outputs = outputs}));
    km_arena_free(&model.arena);
    return outputs;
}

/* The root mean square on the rows that were not fitted. Several classes' log-odds are known only up to a shift. */
static double distance_from_truth(const table *data, shape own, const double *outputs)
{
    const size_t width = data->width, first = data->task.count, rows = data->task.point_count;
    double squares = 0;
    for (size_t at = first * width; at < rows * width; at++) {
        double error = (outputs[at] - data->truth[at]) / unit_of(own, at % width);
        for (size_t o = at - at % width; own.classes > 2 && o < at - at % width + width; o++)
            error -= (outputs[o] - data->truth[o]) / (double)width;
        squares += error * error;
    }
    return sqrt(squares / (double)((rows - first) * width));
}

/* Away from the start, where the bends are 0 and the gains equal. */
static km_network make_network(const table *data, size_t batch)
{
    enum { WIDTH = 19 };
    km_random random = km_random_start(5, 0);
    km_network network;
    assert_ok(km_network_start(kernel_context(), kernel_arena(), &data->examples, &data->knots,
                               km_task_rows(&data->task), WIDTH, batch, random, &network));
    for (size_t k = 0; k < network.theta.count; k++)
        network.theta.all[k] += 0.05F * (float)km_random_normal(&random);
    return network;
}

typedef struct {
    double loss;
    uint64_t active; /* a hash of which units are */
} pass;

/* The network's random state is copied, so that each pass drops the same units. */
static pass run_batch(km_network network, const uint32_t *rows)
{
    const km_goal *goal = &network.goal;
    const size_t width = goal->width, classes = goal->targets->class_count;
    pass result = {0};
    km_network_gradient(&network, rows);
    for (size_t i = 0; i < network.batch; i++) {
        double total = classes == 2, loss = 0;
        for (size_t o = 0; o < width; o++) {
            const double f = (double)network.values[KM_NETWORK_LAYERS][i * width + o] +
                             network.theta.biases[KM_HIDDEN_LAYERS][o],
                         y = km_goal_value(goal, rows[i], o);
            total += exp(f);
            loss += classes ? -y * f : (f - y) * (f - y) / 2;
        }
        result.loss += km_goal_weight(goal, rows[i]) * (loss + (classes ? log(total) : 0)) / (double)network.batch;
    }
    for (size_t l = 1; l <= KM_HIDDEN_LAYERS; l++)
        for (size_t at = 0; at < network.batch * network.widths[l]; at++)
            result.active = km_mix(result.active + 1 + (network.values[l][at] > 0));
    return result;
}

/* A step that turns a unit on or off crosses a kink, and says nothing of the slope. */
static void the_network_s_slopes_are_the_finite_differences(void **state)
{
    (void)state;
    enum { BATCH = 11 };
    const float step = 0.002F;
    for (size_t s = 0; s < COUNT(shapes); s++) {
        const km_network network = make_network(make_table(shapes[s], 200, 200), BATCH);
        const uint32_t *rows = km_iota(kernel_arena(), BATCH);
        const size_t count = network.theta.count, first_gain = (size_t)(network.theta.gains - network.theta.all);
        run_batch(network, rows);
        const float *gradient = km_clone(kernel_arena(), network.gradient.all, count, sizeof *gradient);
        size_t smooth = 0, steep_in_warps = 0;
        for (size_t k = 0; k < count; k++) {
            const float kept = network.theta.all[k];
            network.theta.all[k] = kept + step;
            const pass above = run_batch(network, rows);
            network.theta.all[k] = kept - step;
            const pass below = run_batch(network, rows);
            network.theta.all[k] = kept;
            if (above.active != below.active)
                continue;
            assert_near(gradient[k], (above.loss - below.loss) / (2 * step), 2e-4);
            smooth++;
            steep_in_warps += k >= first_gain && fabsf(gradient[k]) > 0.004F;
        }
        assert_true(smooth > count * 2 / 3 && steep_in_warps > 20);
    }
}

/* On rows that it does not learn from, since those see the means of other rows' levels. */
static void the_exported_map_gives_the_network_s_outputs(void **state)
{
    (void)state;
    enum { ROWS = 300, FITTED = 200 };
    for (size_t s = 0; s < COUNT(shapes); s++) {
        const table *data = make_table(shapes[s], ROWS, FITTED);
        km_network network = make_network(data, 32);
        const km_embedding map = km_network_export(kernel_arena(), &network, &network.theta);
        const size_t width = data->width;
        double *outputs = km_alloc(kernel_arena(), ROWS, width * sizeof *outputs);
        km_matrix features;
        km_network_predict(&network, &network.theta, (km_selection){ROWS, km_iota(kernel_arena(), ROWS)}, outputs);
        assert_ok(km_embed(kernel_context(), kernel_arena(), &map, &data->examples.points->numbers, &features));
        for (size_t at = FITTED * width; at < ROWS * width; at++) {
            const size_t o = at % width;
            const double sum = network.theta.biases[KM_HIDDEN_LAYERS][o] + km_matrix_at(&features, at / width, o);
            assert_near(km_to_goal_units(&network.goal, o, outputs[at]), sum, 1e-4);
        }
    }
}

/* The one fold holds out the rows that the task lacks. */
static double *fit_networks(const table *data, size_t count, km_member *member)
{
    const size_t rows = data->task.point_count, held = rows - data->task.count;
    uint32_t *all = km_iota(kernel_arena(), rows), *fold_of = km_alloc(kernel_arena(), rows, sizeof *fold_of);
    double *held_out = km_alloc(kernel_arena(), held, data->width * sizeof *held_out);
    for (size_t i = 0; i < data->task.count; i++)
        fold_of[i] = 1;
    const km_folds folds = {1, fold_of, false, {rows, all}, {held, all + data->task.count}, (size_t[]){0, held}, 1};
    assert_ok(km_add_networks(kernel_arena(), &data->task, &data->examples, &folds, &data->knots, count, 1, held_out,
                              member));
    return held_out;
}

static void a_bag_of_one_network_gives_its_held_out_outputs(void **state)
{
    (void)state;
    enum { ROWS = 160, FITTED = 100 };
    for (size_t s = 0; s < COUNT(shapes); s++) {
        const table *data = make_table(shapes[s], ROWS, FITTED);
        km_member member = {0};
        const double *held_out = fit_networks(data, 1, &member),
                     *found = outputs_of(data, member) + FITTED * data->width;
        for (size_t at = 0; at < (ROWS - FITTED) * data->width; at++)
            assert_near(found[at], held_out[at], 1e-4 * unit_of(shapes[s], at % data->width));
    }
}

/* The truth has a deviation of 1.1. */
static void a_bag_of_several_learns_the_truth(void **state)
{
    (void)state;
    const table *data = make_table(shapes[1], 800, 600);
    km_member member = {0};
    fit_networks(data, 2, &member);
    assert_near(distance_from_truth(data, shapes[1], outputs_of(data, member)), 0, 0.3);
}

/* About 50 numbers are fitted. On 4000 rows that leaves a ninth of the noise: of 0.3, or for log-odds about 2.5. */
static void the_additive_member_finds_shapes_and_levels_and_exports_them(void **state)
{
    (void)state;
    enum { ROWS = 4500, FITTED = 4000 };
    for (size_t s = 0; s < COUNT(shapes); s++) {
        const table *data = make_table(shapes[s], ROWS, FITTED);
        double *outputs = km_alloc(kernel_arena(), ROWS, data->width * sizeof *outputs);
        km_member member = {0};
        assert_ok(km_fit_additive(kernel_arena(), &data->task, &data->examples, &data->knots, outputs, &member));
        assert_near(distance_from_truth(data, shapes[s], outputs), 0, shapes[s].classes ? 0.33 : 0.06);
        const double *found = outputs_of(data, member);
        for (size_t at = 0; at < ROWS * data->width; at++)
            assert_near(found[at], outputs[at], 1e-4 * unit_of(shapes[s], at % data->width));
    }
}

static void the_additive_member_reads_no_target_of_other_rows(void **state)
{
    (void)state;
    enum { ROWS = 300, FITTED = 200 };
    const table *data = make_table(shapes[0], ROWS, FITTED);
    double before[ROWS], after[ROWS];
    assert_ok(km_fit_additive(kernel_arena(), &data->task, &data->examples, &data->knots, before, NULL));
    for (size_t i = FITTED; i < ROWS; i++)
        data->examples.targets.values[i] += 1000;
    assert_ok(km_fit_additive(kernel_arena(), &data->task, &data->examples, &data->knots, after, NULL));
    assert_memory_equal(before, after, sizeof before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_network_s_slopes_are_the_finite_differences),
                                       cmocka_unit_test(the_exported_map_gives_the_network_s_outputs),
                                       cmocka_unit_test(a_bag_of_one_network_gives_its_held_out_outputs),
                                       cmocka_unit_test(a_bag_of_several_learns_the_truth),
                                       cmocka_unit_test(the_additive_member_finds_shapes_and_levels_and_exports_them),
                                       cmocka_unit_test(the_additive_member_reads_no_target_of_other_rows)};
    return RUN_WITH_KERNELS(tests);
}
