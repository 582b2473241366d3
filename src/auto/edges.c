#include "auto/edges.h"

#include "auto/additive.h"
#include "base/random.h"

#include <stdlib.h>

enum { BLOCKS = 8, OUTER_STEPS = 4 };

/* From the inside out, with x measured outward. */
typedef struct {
    size_t count;
    km_edge_row means[2 * BLOCKS];
} blocks;

/* Equal values share a block. */
static blocks cut_into_blocks(const km_edge_row *sorted, size_t n, km_end end)
{
    const size_t least = km_pieces(n, BLOCKS + 1);
    const double outward = end == KM_ABOVE ? 1 : -1;
    blocks cut = {0};
    for (size_t first = 0, last = 0; first < n; first = last) {
        km_edge_row *mean = &cut.means[cut.count++];
        for (last = first + 1; last < n; last++)
            if (last - first >= least && n - last >= least / 2 && sorted[last].x != sorted[last - 1].x)
                break;
        for (size_t i = first; i < last; i++) {
            mean->x += outward * sorted[i].x / (double)(last - first);
            mean->effect += sorted[i].effect / (double)(last - first);
            mean->target += sorted[i].target / (double)(last - first);
        }
    }
    for (size_t b = 0; end == KM_BELOW && b < cut.count / 2; b++) {
        const km_edge_row inner = cut.means[cut.count - 1 - b];
        cut.means[cut.count - 1 - b] = cut.means[b];
        cut.means[b] = inner;
    }
    return cut;
}

/* Of the least-squares line through the blocks from `first` up to `last`. */
static double slope_through(const blocks *cut, size_t first, size_t last)
{
    double centre = 0, rise = 0, run = 0;
    for (size_t b = first; b < last; b++)
        centre += cut->means[b].x / (double)(last - first);
    for (size_t b = first; b < last; b++) {
        rise += (cut->means[b].x - centre) * (cut->means[b].effect - cut->means[first].effect);
        run += pow(cut->means[b].x - centre, 2);
    }
    return run > 0 ? rise / run : 0;
}

/* That of all the blocks if the outermost agree with it. Otherwise theirs, and less again if it is dying away. */
static double choose_slope(const blocks *cut, double step_error)
{
    const size_t n = cut->count;
    const double whole = slope_through(cut, 0, n), outer = slope_through(cut, n - 3, n),
                 inner = slope_through(cut, n - km_min(n, 5), n - 2);
    if (fabs(outer - whole) < fmin(step_error, 0.2 * fabs(whole)))
        return whole;
    return outer * inner > 0 ? outer * fmin(outer / inner, 1) : 0;
}

km_edge km_judge_edge(km_edge_row *rows, size_t count, km_end end)
{
    qsort(rows, count, sizeof *rows, km_compare_doubles);
    const blocks cut = cut_into_blocks(rows, count, end);
    const size_t n = cut.count, first = n - km_min(OUTER_STEPS, km_max(n, 3) - 2);
    double if_level = 0, if_line = 0, span = 0, span_squares = 0;
    if (n < 2)
        return (km_edge){0};
    for (size_t b = first; b < n; b++) {
        const double run = cut.means[b].x - cut.means[b - 1].x, rise = cut.means[b].effect - cut.means[b - 1].effect;
        if_level += rise * rise;
        if_line += pow(rise - run * slope_through(&cut, b - km_min(b, OUTER_STEPS), b), 2);
        span += run;
        span_squares += run * run;
    }
    const double step_error = sqrt(if_line / span_squares), outer = slope_through(&cut, first - 1, n);
    const bool tested = n - first > 2 && if_level > 0;
    const double slope = tested ? choose_slope(&cut, step_error) : 0, walk = fmin(if_line, if_level) / span;
    const km_edge edge = {tested ? 1 - if_line / if_level : 0,
                          slope,
                          cut.means[n - 1].target,
                          {walk, hypot(outer, step_error / 2)},
                          {walk, hypot(outer - slope, step_error / 2)}};
    return isfinite(edge.gain + edge.slope + walk + edge.level_drift.turn + edge.line_drift.turn) ? edge : (km_edge){0};
}

static bool is_plain_number(const km_schema *schema, const km_knots *knots, size_t k)
{
    const km_column *column = km_column_of_feature(schema, knots->features[k]);
    return !knots->constant[k] &&
           (!column || (column->role == KM_ROLE_NUMBER && column->position == knots->features[k]));
}

static void find_extent(km_arena *arena, const km_schema *schema, const km_knots *knots, km_extent *extent)
{
    *extent = (km_extent){0, km_alloc(arena, knots->count, sizeof(uint32_t)),
                          km_alloc(arena, knots->count, sizeof *extent->ends)};
    for (size_t k = 0; k < knots->count && !arena->failed; k++)
        if (is_plain_number(schema, knots, k)) {
            extent->ends[extent->count][KM_BELOW] = knots->knots[knots->starts[k]];
            extent->ends[extent->count][KM_ABOVE] = knots->knots[knots->starts[k + 1] - 1];
            extent->features[extent->count++] = knots->features[k];
        }
}

typedef struct {
    km_examples sample;
    km_knots knots;
    km_member additive;
    double *outputs;
    km_edge_row *rows;
    double *effects; /* of the column in hand, for each row */
} edge_study;

/* Fills in the rows for input k and target t, and adds its effect to the column's. */
static void list_partial_residuals(const edge_study *own, size_t k, size_t t)
{
    const size_t width = own->sample.targets.columns, warp = k * width + t;
    const double unit = own->additive.scorer.feature_weights[warp * width + t];
    for (size_t i = 0; i < own->sample.points->count; i++) {
        const double x = km_matrix_at(&own->sample.points->numbers, i, own->knots.features[k]),
                     effect = unit * km_warp(own->additive.embeddings, warp, x),
                     target = own->sample.targets.values[i * width + t];
        own->rows[i] = (km_edge_row){x, effect + target - own->outputs[i * width + t], target};
        own->effects[i] += effect;
    }
}

/* Returns their variance, and zeroes them. */
static double take_variance(double *effects, size_t n)
{
    double mean = 0, variance = 0;
    for (size_t i = 0; i < n; i++)
        mean += effects[i] / (double)n;
    for (size_t i = 0; i < n; i++) {
        variance += pow(effects[i] - mean, 2) / (double)n;
        effects[i] = 0;
    }
    return isfinite(variance) ? variance : 0;
}

static bool is_gap(const km_column *column, const km_matrix *points, size_t i)
{
    double has_level = 0;
    if (column->role == KM_ROLE_NUMBER)
        return column->marks_gaps && km_matrix_at(points, i, column->position + 1) != 0;
    if (column->coded)
        return km_matrix_at(points, i, column->position) >= (double)column->levels.count;
    for (size_t k = 0; k < column->levels.count; k++)
        has_level += km_matrix_at(points, i, column->position + k);
    return has_level == 0;
}

/* The share of a gap's cost that the spread of the errors has had too few gaps to learn. */
static double unlearned_share(const km_column *column, const km_points *points)
{
    const double half_learned = 50; /* gaps */
    double gaps = 0;
    for (size_t i = 0; i < points->count; i++)
        gaps += is_gap(column, &points->numbers, i);
    return 1 / (1 + pow(gaps / half_learned, 2));
}

/* A cell that is new to its column might have any of that column's effects. */
static void study_target(const edge_study *own, size_t t, km_edges *edges)
{
    const km_schema *schema = own->sample.schema;
    const km_knots *knots = &own->knots;
    const size_t n = own->sample.points->count;
    km_edge *next = edges->edges + t;
    for (size_t k = 0; k < knots->count; k++) {
        const km_column *column = km_column_of_feature(schema, knots->features[k]);
        list_partial_residuals(own, k, t);
        if (is_plain_number(schema, knots, k))
            for (km_end end = KM_BELOW; end < KM_ENDS; end++, next += edges->width)
                *next = km_judge_edge(own->rows, n, end);
        if (!column || (k + 1 < knots->count && knots->columns[k + 1] == knots->columns[k]))
            continue;
        double *novelties = edges->novelties + (size_t)(column - schema->columns) * KM_NOVELTIES * edges->width + t;
        const double variance = novelties[KM_NEW_LEVEL * edges->width] = take_variance(own->effects, n);
        novelties[KM_GAP * edges->width] = unlearned_share(column, own->sample.points) * variance;
    }
}

/* The rows that count, or a sample of them that keeps the work small. */
static km_selection choose_rows(km_arena *arena, const km_task *task, size_t numbers_in_row)
{
    enum { MOST_ROWS = 4000, FEWEST_ROWS = 200, MOST_NUMBERS = 200000 };
    const km_targets *targets = task->targets;
    km_selection rows = {0, km_alloc_raw(arena, task->count, sizeof(uint32_t))};
    for (size_t i = 0; i < task->count && rows.rows; i++)
        if (!targets->weights || targets->weights[task->rows[i]] > 0)
            rows.rows[rows.count++] = task->rows[i];
    km_shuffle(&(km_random){0}, rows.rows, rows.count);
    rows.count = km_min(rows.count, km_min(MOST_ROWS, km_max(MOST_NUMBERS / numbers_in_row, FEWEST_ROWS)));
    return rows;
}

km_status km_study_edges(km_arena *arena, const km_task *task, const km_examples *examples, double power,
                         km_edges *edges)
{
    enum { PIECES = 16, MOST_TARGETS = 16 };
    KM_SCRATCH(scratch);
    km_context *ctx = task->ctx;
    const size_t width = examples->targets.columns;
    edge_study own = {0};
    *edges = (km_edges){power};
    KM_TRY(km_place_knots(ctx, &scratch, examples, km_task_rows(task), PIECES, &own.knots));
    find_extent(arena, examples->schema, &own.knots, &edges->extent);
    if (km_are_discrete(&examples->targets) || width > MOST_TARGETS || !own.knots.count)
        return km_arena_check(ctx, arena);
    const km_selection rows = choose_rows(&scratch, task, own.knots.count * width);
    km_task on_sample = km_subtask(task, (km_selection){rows.count, km_iota(&scratch, rows.count)});
    own.outputs = km_alloc_raw(&scratch, rows.count, width * sizeof(double));
    own.rows = km_alloc_raw(&scratch, rows.count, sizeof *own.rows);
    own.effects = km_alloc(&scratch, rows.count, sizeof(double));
    edges->width = width;
    edges->edges = km_alloc(arena, edges->extent.count, KM_ENDS * width * sizeof(km_edge));
    edges->novelties = km_alloc(arena, examples->schema->column_count, KM_NOVELTIES * width * sizeof(double));
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_examples_subset(ctx, &scratch, examples, rows, &own.sample));
    on_sample.targets = &own.sample.targets;
    on_sample.budget = KM_UNLIMITED;
    KM_TRY(km_fit_additive(&scratch, &on_sample, &own.sample, &own.knots, own.outputs, &own.additive));
    for (size_t t = 0; t < width; t++)
        study_target(&own, t, edges);
    return KM_OK;
}
