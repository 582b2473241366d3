/* ktest's work. */
#include "api/kernels/differences.h"
#include "api/kernels/prepare.h"
#include "gram/median.h"
#include "io/report.h"
#include "kernel/named.h"
#include "mercer/mercer.h"
#include "options/options.h"
#include "stats/linear_time.h"
#include "table/read/pool.h"

#include <kernmach/statistics.h>

#include <string.h>

typedef struct {
    km_prepared prepared;
    km_kernel_instance instance;
    const char *kernel;
    km_test_features features;
} side;

/* An exact test takes a few seconds at `exact_rows`. Beyond that, landmarks are tried from the fewest to the most. */
typedef struct {
    size_t exact_rows, fewest, most;
} test_sizes;

static const test_sizes mmd_sizes = {10000, 512, 2048}, hsic_sizes = {2000, 256, 1024};

/* With no kernel given, numbers get rbf with the median distance as sigma. */
static km_status start_side(km_context *ctx, km_arena *arena, const km_data *data, const km_options *options,
                            km_needs needs, side *started)
{
    enum { SAMPLE = 3000 };
    km_parametrised_kernel *parametrised = &started->prepared.kernel.parametrised;
    started->features = (km_test_features){0};
    needs.scale_tables = true;
    KM_TRY(km_prepare(ctx, arena, data, options, needs, &started->prepared));
    if (!km_given_kernel(&options->kernel) && !started->prepared.table.schema.objects) {
        km_buffer source = {.arena = arena};
        char number[KM_NUMBER_SIZE];
        double median = 0;
        parametrised->source = "dist^2";
        KM_TRY(km_instantiate_kernel(arena, parametrised, KM_DOUBLE, &started->instance));
        KM_TRY(km_median_distance(started->instance.gram, SAMPLE, &median));
        km_append(&source, "rbf(sigma=%s)", km_format_number(median, number));
        KM_TRY(km_arena_check(ctx, arena));
        parametrised->source = source.text;
    }
    KM_TRY(km_instantiate_kernel(arena, parametrised, KM_DOUBLE, &started->instance));
    started->kernel = km_node_print(arena, started->instance.kernel.root);
    KM_TRY(km_arena_check(ctx, arena));
    return km_warn_unless_kernel(&started->instance, started->kernel, options->fit.seed,
                                 "the statistic may be blind, or negative");
}

/* Gives every side features, or none. */
static km_status choose_features(km_context *ctx, km_arena *arena, const km_options *options, test_sizes sizes,
                                 side *const *sides, size_t count)
{
    const km_basis_parameters wanted = options->fit.basis;
    const size_t rows = sides[0]->prepared.table.points.count;
    const size_t most = km_min(sizes.most, km_affordable_test_features(ctx));
    if (options->test.exact && km_basis_size(wanted))
        return km_fail(ctx, KM_EOPTION, "give --exact or --%s, not both",
                       wanted.nystrom != KM_UNSET ? "nystrom" : "fourier");
    if (options->test.exact || (rows <= sizes.exact_rows && !km_basis_size(wanted)))
        return KM_OK;
    for (size_t k = 0; k < count; k++) {
        const km_gram *gram = sides[k]->instance.gram;
        const km_feature_layout *layout = &sides[k]->prepared.kernel.parametrised.layout;
        const uint64_t seed = options->fit.seed + k; /* the sides must not share frequencies, or landmarks' rows */
        if (km_basis_size(wanted))
            KM_TRY(km_test_features_create(arena, gram, layout, wanted, seed, &sides[k]->features));
        else
            KM_TRY(km_test_features_choose(arena, gram, layout, sizes.fewest, most, seed, &sides[k]->features));
        if (!sides[k]->features.basis.size) {
            km_note(ctx, "landmarks do not follow this kernel, so the test is exact, and slow on %zu rows", rows);
            sides[0]->features.basis.size = 0;
            break;
        }
    }
    return KM_OK;
}

static void report_features(km_report *report, side *const *sides, size_t count)
{
    double sizes[2], missed[2];
    for (size_t k = 0; k < count; k++) {
        sizes[k] = (double)sides[k]->features.basis.size;
        missed[k] = sides[k]->features.missed;
    }
    km_put(report, "approximation", json_string(sides[0]->features.basis.upper ? "nystrom" : "fourier"));
    km_put(report, "features", km_json_numbers(sizes, count));
    km_put(report, "missed", km_json_numbers(missed, count));
}

/* Of two samples, which are the first `split` rows of one side and the rest; or of two sides' independence. */
static km_status run_test(km_context *ctx, const km_options *options, side *const *sides, size_t count, size_t split,
                          km_permutation_test *test, km_report *report)
{
    KM_SCRATCH(scratch);
    KM_TRY(choose_features(ctx, &scratch, options, count == 1 ? mmd_sizes : hsic_sizes, sides, count));
    if (!sides[0]->features.basis.size)
        return count == 1 ? km_test_mmd(sides[0]->instance.gram, split, test)
                          : km_test_hsic(sides[0]->instance.gram, sides[1]->instance.gram, test);
    report_features(report, sides, count);
    return count == 1 ? km_test_mmd_by_features(&sides[0]->features, split, test)
                      : km_test_hsic_by_features(&sides[0]->features, &sides[1]->features, test);
}

/* An alarm that cannot sound is worse than none. */
static km_status check_alpha(km_context *ctx, const km_options *options)
{
    const double alpha = options->test.alpha, least = 1 / ((double)options->test.permutations + 1);
    if (alpha < least)
        return km_fail(ctx, KM_EOPTION,
                       "--alpha %g can never be reached: the least p-value of %zu permutations is %.3g; give "
                       "--permutations %.15g or more",
                       alpha, options->test.permutations, least, ceil(1 / alpha) - 1);
    return KM_OK;
}

/* Where the test itself finds nothing, a column needs far more evidence, so that equal samples seldom get a name. */
static double column_level(double alpha, double p_value)
{
    const double level = isnan(alpha) ? 0.05 : alpha;
    return p_value <= level ? level : level / 100;
}

static km_status finish(km_context *ctx, const char *name, const km_permutation_test *test, double alpha,
                        km_report *built, km_report **report)
{
    km_put(built, "test", json_string(name));
    km_put(built, "statistic", km_json_number(test->statistic));
    km_put(built, "p_value", km_json_number(test->p_value));
    km_put(built, "permutations", km_json_count(test->permutations));
    if (!isnan(alpha)) {
        km_put(built, "alpha", km_json_number(alpha));
        km_put(built, "rejected", json_boolean(test->p_value <= alpha));
    }
    return km_report_hand_over(ctx, built, report);
}

/* A column named like a target may differ as any other does. It is left out only if one sample lacks it, or the kernel
 * has no place for it, being a model's or one of strings or graphs. */
static bool compares_named_target(km_context *ctx, const km_data *first, const km_data *second, const km_data *pooled,
                                  const km_options *options)
{
    KM_SCRATCH(scratch);
    KM_MUTE(ctx);
    km_encoded without;
    bool named = false;
    if (options->source_model || pooled->heading.sparse)
        return false;
    for (size_t c = 0; c < pooled->heading.columns; c++) {
        const char *name = pooled->heading.names[c];
        if (!km_names_target(name))
            continue;
        named = true;
        if ((first->heading.named && km_heading_find(&scratch, &first->heading, name) == KM_NONE) ||
            (second->heading.named && km_heading_find(&scratch, &second->heading, name) == KM_NONE))
            return false;
    }
    if (!named)
        return false;
    const km_status status = km_encode_table(ctx, &scratch, &scratch, pooled, &options->read,
                                             km_given_kernel(&options->kernel), (km_needs){0}, &without);
    return status != KM_OK || !without.schema.objects; /* it may be the only column */
}

km_status km_mmd(km_context *ctx, const km_data *first, const km_data *second, const km_options *options,
                 km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    KM_DATA(pooled);
    km_options adjusted = *options;
    km_permutation_test test = {adjusted.test.permutations, .seed = adjusted.fit.seed};
    side both;
    size_t split = 0;
    *report = NULL;
    KM_TRY(check_alpha(ctx, options));
    KM_TRY(km_data_pool(ctx, first, second, &adjusted.read, &pooled));
    KM_TRY(start_side(ctx, &scratch, &pooled, &adjusted,
                      (km_needs){.keeps_named_target = compares_named_target(ctx, first, second, &pooled, &adjusted)},
                      &both));
    const km_selection selection = both.prepared.table.selection;
    while (split < selection.count && selection.rows[split] < first->rows)
        split++;
    if (both.prepared.table.schema.precomputed)
        return km_fail(ctx, KM_EOPTION, "mmd needs the kernel between the two samples, so it cannot be precomputed");
    if (split < 2 || selection.count - split < 2)
        return km_fail(ctx, KM_EDATA, "mmd needs two rows or more in each sample, and has %zu and %zu", split,
                       selection.count - split);
    KM_TRY(run_test(ctx, options, (side *const[]){&both}, 1, split, &test, &built));
    km_put(&built, "kernel", json_string(both.kernel));
    km_put(&built, "scale", json_string(km_scale_names[both.prepared.table.schema.scale]));
    km_put(&built, "rows", km_json_count(selection.count));
    km_put(&built, "sizes", km_json_numbers((const double[]){(double)split, (double)(selection.count - split)}, 2));
    KM_TRY(km_report_differences(ctx, &both.prepared.table, split, column_level(adjusted.test.alpha, test.p_value),
                                 &built));
    return finish(ctx, "mmd", &test, adjusted.test.alpha, &built, report);
}

/* Whether a kernel is written for particular columns, so that it cannot serve --y too. */
static bool fits_only_x(const km_node *node)
{
    return node->object || node->kind == KM_NODE_COLUMN || node->kind == KM_NODE_LIST ||
           km_node_is(node, "precomputed");
}

km_status km_hsic(km_context *ctx, const km_data *data, const km_options *options, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    km_options adjusted = *options;
    km_permutation_test test = {adjusted.test.permutations, .seed = adjusted.fit.seed};
    KM_DATA(complete);
    side x, y;
    *report = NULL;
    KM_TRY(check_alpha(ctx, options));
    if ((!adjusted.test.x && !adjusted.source_model) || !adjusted.test.y)
        return km_fail(ctx, KM_EOPTION, "hsic needs --x COLS and --y COLS");
    if (data->heading.sparse)
        return km_fail(ctx, KM_EDATA, "%s is in libsvm's format, and hsic needs columns to choose from",
                       data->heading.source);
    if (adjusted.read.missing == KM_MISSING_DROP) { /* from both sides at once */
        KM_TRY(km_data_complete_rows(ctx, data, (const char *const[]){adjusted.test.x, adjusted.test.y}, &complete));
        if (complete.rows < data->rows)
            km_note(ctx, "dropped %zu of %zu rows for their missing cells", data->rows - complete.rows, data->rows);
        data = &complete;
    }
    if (data->rows < 4)
        return km_fail(ctx, KM_EDATA, "hsic needs four rows or more, and has %zu", data->rows);
    KM_TRY(start_side(ctx, &scratch, data, &adjusted, (km_needs){.only = adjusted.test.x}, &x));
    const bool shared = !km_node_any(x.instance.kernel.root, fits_only_x);
    adjusted.kernel.source = adjusted.test.y_kernel ? adjusted.test.y_kernel : shared ? adjusted.kernel.source : NULL;
    adjusted.read.features = NULL;
    adjusted.kernel.inherited = NULL;
    KM_TRY(start_side(ctx, &scratch, data, &adjusted, (km_needs){.only = adjusted.test.y}, &y));
    KM_TRY(run_test(ctx, options, (side *const[]){&x, &y}, 2, 0, &test, &built));
    km_put(&built, "kernel", json_string(x.kernel));
    km_put(&built, "y_kernel", json_string(y.kernel));
    km_put(&built, "scale", json_string(km_scale_names[x.prepared.table.schema.scale]));
    km_put(&built, "rows", km_json_count(data->rows));
    return finish(ctx, "hsic", &test, adjusted.test.alpha, &built, report);
}
