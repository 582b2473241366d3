#include "methods/gp/chart.h"

#include "base/parallel.h"
#include "model/patches.h"

#include <string.h>

enum { MOST_AXES = 64, ANCHORS = 24, PROBES = 32, OCTAVES = 28 };

/* The squared distance in the kernel's space, between the first of some points and each of the others. */
static km_status add_variogram(const km_gram *like, km_matrix numbers, double *sums)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(like);
    const km_points points = {numbers.rows, numbers, .whence = "", .origins = km_iota(&scratch, numbers.rows)};
    double *entries = km_alloc_raw(&scratch, numbers.rows, sizeof *entries);
    const km_gram *gram = NULL;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_gram_create(ctx, &scratch, km_gram_program(like), &points, KM_DOUBLE, &gram));
    KM_TRY(km_gram_block(gram, points.origins, 1, points.origins, numbers.rows, entries, numbers.rows));
    const double *diagonal = km_gram_diagonal(gram, KM_LEFT);
    for (size_t j = 1; j < numbers.rows; j++)
        sums[j - 1] += diagonal[0] + diagonal[j] - 2 * entries[j];
    return KM_OK;
}

/* Another value of feature k than x's: that of a random row, or else of the next that differs. */
static double other_value(const km_chart *chart, size_t from, size_t k, double x)
{
    const km_matrix *all = &chart->coordinates;
    double z = x;
    for (size_t i = 0; i < all->rows && z == x; i++)
        z = all->values[(from + i) % all->rows * all->columns + k];
    return z;
}

/* A feature's unit is the least step in it that moves a point in the kernel's space by a tenth of the way to another.
 * That is found by trial, so it follows any formula. A trial at which the formula is undefined tells nothing. */
static km_status weigh_features(km_chart *chart)
{
    KM_SCRATCH(scratch);
    const size_t n = chart->on.count, d = chart->coordinates.columns, steps = d * OCTAVES;
    const km_matrix trials = km_matrix_dense(&scratch, steps + 2, d);
    double *variogram = km_alloc(&scratch, steps + 1, sizeof *variogram), gaps[MOST_AXES] = {0};
    km_random random = km_random_start(0, n);
    KM_TRY(km_arena_check(km_gram_context(chart->on.gram), &scratch));
    for (size_t probe = 0; probe < PROBES; probe++) {
        const size_t own = km_random_below(&random, n), other = km_random_below(&random, n);
        for (size_t t = 0; t < trials.rows; t++)
            memcpy(trials.values + t * d, chart->coordinates.values + (t == steps + 1 ? other : own) * d,
                   d * sizeof(double));
        for (size_t k = 0; k < d; k++) {
            const double x = trials.values[k], gap = probe && gaps[k] == 0 ? 0 : other_value(chart, other, k, x) - x;
            gaps[k] = hypot(gaps[k], gap);
            for (size_t octave = 0; octave < OCTAVES; octave++)
                trials.values[(1 + k * OCTAVES + octave) * d + k] += ldexp(gap, -1 - (int)octave);
        }
        const km_status status = add_variogram(chart->on.gram, trials, variogram);
        if (status != KM_ENUMERIC)
            KM_TRY(status);
    }
    const double level = variogram[steps] / 100;
    for (size_t k = 0; k < d; k++) {
        size_t octave = OCTAVES - 1;
        while (octave && variogram[k * OCTAVES + octave] < level)
            octave--;
        const double weight = ldexp(fmin(sqrt(variogram[k * OCTAVES + octave] / level), 2), (int)octave) / gaps[k];
        chart->weights[k] = gaps[k] == 0 ? 0 : level > 0 ? (weight > 0 ? weight : 0) : 1 / gaps[k];
    }
    return KM_OK;
}

typedef struct {
    const km_chart *chart;
    km_keyed *items; /* in the chart's order */
    size_t first_child;
} chart_family;

static size_t widest_axis(const km_chart *chart, const km_keyed *items, size_t count)
{
    enum { SAMPLE = 256 };
    const size_t d = chart->coordinates.columns, used = km_min(count, SAMPLE);
    const double *origin = chart->coordinates.values + items->item * d;
    double sums[MOST_AXES], squares[MOST_AXES], most = 0;
    size_t widest = 0;
    for (size_t k = 0; k < d; k++)
        sums[k] = squares[k] = 0;
    for (size_t i = 0; i < used; i++) {
        const double *x = chart->coordinates.values + items[i * count / used].item * d;
        for (size_t k = 0; k < d; k++) {
            const double offset = (x[k] - origin[k]) * chart->weights[k];
            sums[k] += offset;
            squares[k] += offset * offset;
        }
    }
    for (size_t k = 0; k < d; k++) {
        const double spread = squares[k] - sums[k] * sums[k] / (double)used;
        widest = spread > most ? k : widest;
        most = fmax(spread, most);
    }
    return widest;
}

/* A leaf's box holds its rows, and any other node's holds its children's. */
static void enclose(const chart_family *family, size_t node)
{
    const km_chart *chart = family->chart;
    const size_t d = chart->coordinates.columns;
    const km_chart_run run = km_chart_node(chart, node);
    double *box = chart->boxes + node * 2 * d;
    for (size_t k = 0; k < d; k++) {
        box[2 * k] = INFINITY;
        box[2 * k + 1] = -INFINITY;
        for (size_t i = run.first; i < run.last && km_chart_depth(node) == chart->depth; i++) {
            const double x = chart->coordinates.values[family->items[i].item * d + k] * chart->weights[k];
            box[2 * k] = fmin(box[2 * k], x);
            box[2 * k + 1] = fmax(box[2 * k + 1], x);
        }
        for (size_t child = 2 * node + 1; child <= 2 * node + 2 && km_chart_depth(node) < chart->depth; child++) {
            box[2 * k] = fmin(box[2 * k], chart->boxes[(child * d + k) * 2]);
            box[2 * k + 1] = fmax(box[2 * k + 1], chart->boxes[(child * d + k) * 2 + 1]);
        }
    }
}

/* Between the halves. A value that both have goes to the one that has more of it. */
static double place_cut(const km_keyed *items, size_t count, size_t half)
{
    const double above = items[half].key;
    double below = -INFINITY;
    size_t ties[2] = {0};
    for (size_t i = 0; i < count; i++) {
        ties[i >= half] += items[i].key == above;
        below = i < half ? fmax(below, items[i].key) : below;
    }
    return ties[0] > ties[1] ? nextafter(above, INFINITY) : below / 2 + above / 2;
}

/* The halving goes on below the leaves, so that every fourth row of the order is an even sample of them. */
static km_status arrange(void *argument, size_t first, size_t last, size_t worker)
{
    const chart_family *family = argument;
    const km_chart *chart = family->chart;
    const size_t node = family->first_child + first, depth = km_chart_depth(node), d = chart->coordinates.columns;
    const km_chart_run run = km_chart_node(chart, node);
    const size_t count = run.last - run.first, half = km_chart_node(chart, 2 * node + 1).last - run.first;
    km_keyed *items = family->items + run.first;
    chart_family children = {chart, family->items, 2 * node + 1};
    (void)last;
    if (count > 1) {
        const size_t axis = widest_axis(chart, items, count);
        for (size_t i = 0; i < count; i++)
            items[i].key = chart->coordinates.values[items[i].item * d + axis];
        km_select(items, count, half);
        if (depth < chart->depth) {
            chart->axes[node] = (uint32_t)axis;
            chart->cuts[node] = place_cut(items, count, half);
            KM_TRY(km_parallel(km_gram_context(chart->on.gram), 2, 1, arrange, &children));
        } else {
            KM_TRY(arrange(&children, 0, 1, worker));
            KM_TRY(arrange(&children, 1, 2, worker));
        }
    }
    if (depth <= chart->depth)
        enclose(family, node);
    return KM_OK;
}

km_status km_chart_create(km_arena *arena, km_subset on, km_chart *chart)
{
    KM_SCRATCH(scratch);
    const km_points *points = km_gram_points(on.gram, KM_LEFT);
    const size_t features = points->numbers.columns;
    const bool by_features = features && features <= MOST_AXES && !points->object_count && !points->serials;
    *chart = (km_chart){on, by_features ? 0 : km_min(ANCHORS, on.count)};
    while (on.count > (size_t)KM_CHART_LEAF << chart->depth)
        chart->depth++;
    KM_TRY(km_chart_points(on.gram, (km_selection){on.count, (uint32_t *)on.rows}, chart->anchors, on.rows, on.count,
                           arena, &chart->coordinates));
    const size_t d = chart->coordinates.columns, leaves = (size_t)1 << chart->depth;
    km_keyed *items = km_alloc_raw(&scratch, on.count, sizeof *items);
    chart->weights = km_alloc_raw(arena, d, sizeof *chart->weights);
    chart->order = km_alloc_raw(arena, on.count, sizeof *chart->order);
    chart->axes = km_alloc(arena, leaves, sizeof *chart->axes);
    chart->cuts = km_alloc(arena, leaves, sizeof *chart->cuts);
    chart->boxes = km_alloc_raw(arena, 2 * leaves, 2 * d * sizeof *chart->boxes);
    if (scratch.failed || arena->failed)
        return km_out_of_memory(km_gram_context(on.gram));
    for (size_t k = 0; k < d; k++)
        chart->weights[k] = 1;
    if (by_features && d > 1)
        KM_TRY(weigh_features(chart));
    for (uint32_t i = 0; i < on.count; i++)
        items[i].item = i;
    KM_TRY(arrange(&(chart_family){chart, items, 0}, 0, 1, 0));
    for (size_t i = 0; i < on.count; i++)
        chart->order[i] = items[i].item;
    return KM_OK;
}

typedef struct {
    const km_chart *chart;
    size_t node, most, count;
    size_t *nodes; /* from the nearest */
    double distances[KM_MOST_NEAREST_NODES];
} node_search;

/* Squared, from the middle of the searching node's box to the other's box. */
static double box_distance(const node_search *search, size_t other)
{
    const size_t d = search->chart->coordinates.columns;
    const double *own = search->chart->boxes + search->node * 2 * d, *box = search->chart->boxes + other * 2 * d;
    double squares = 0;
    for (size_t k = 0; k < d; k++) {
        const double middle = (own[2 * k] + own[2 * k + 1]) / 2,
                     gap = fmax(fmax(box[2 * k] - middle, middle - box[2 * k + 1]), 0);
        squares += gap * gap;
    }
    return squares;
}

static void search_under(node_search *search, size_t root, double distance)
{
    if (root == search->node || (search->count == search->most && distance >= search->distances[search->most - 1]))
        return;
    if (km_chart_depth(root) < km_chart_depth(search->node)) {
        const double distances[] = {box_distance(search, 2 * root + 1), box_distance(search, 2 * root + 2)};
        const size_t nearer = distances[1] < distances[0];
        search_under(search, 2 * root + 1 + nearer, distances[nearer]);
        search_under(search, 2 * root + 2 - nearer, distances[!nearer]);
        return;
    }
    size_t at = search->count < search->most ? search->count++ : search->most - 1;
    for (; at && search->distances[at - 1] > distance; at--) {
        search->distances[at] = search->distances[at - 1];
        search->nodes[at] = search->nodes[at - 1];
    }
    search->distances[at] = distance;
    search->nodes[at] = root;
}

size_t km_nearest_nodes(const km_chart *chart, size_t node, size_t root, size_t most, size_t *nodes)
{
    node_search search = {chart, node, most};
    search.nodes = nodes;
    search_under(&search, root, box_distance(&search, root));
    return search.count;
}
