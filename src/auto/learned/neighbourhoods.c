#include "auto/learned/neighbourhoods.h"

#include "auto/learned/objective.h"
#include "base/parallel.h"
#include "base/select.h"

#include <math.h>
#include <stdlib.h>

struct km_row_map {
    km_learned_kernel *kernel;
    km_selection rows;
    km_located located;
    size_t next_refresh; /* a step */
    float *rises, *heights, *warped, *embedded;
    size_t centre;
    km_keyed *neighbours;    /* distances and rows */
    size_t sorted, on_offer; /* of those, from the front */
};

km_status km_map_rows(km_arena *arena, km_learned_kernel *kernel, km_selection rows, km_row_map **map)
{
    enum { MOST_NUMBERS = 1 << 21, FEWEST_ROWS = 4 * KM_MOST_BATCH };
    const size_t d = kernel->knots.count, knots = kernel->knots.starts[d];
    const size_t n = km_min(rows.count, km_max(MOST_NUMBERS / (d + 8), FEWEST_ROWS));
    const km_row_map made = {kernel,
                             {n, km_clone(arena, rows.rows, n, sizeof(uint32_t))},
                             .rises = km_alloc(arena, knots, sizeof(float)),
                             .heights = km_alloc(arena, knots + 1, sizeof(float)),
                             .warped = km_alloc_raw(arena, n, d * sizeof(float)),
                             .embedded = km_alloc_raw(arena, n, d * sizeof(float)),
                             .neighbours = km_alloc_raw(arena, n, sizeof(km_keyed))};
    *map = km_clone(arena, &made, 1, sizeof made);
    KM_TRY(km_arena_check(kernel->ctx, arena));
    return km_metric_locate(arena, kernel, made.rows, &(*map)->located);
}

static km_status measure_distances(void *argument, size_t first, size_t last, size_t worker)
{
    const km_row_map *map = argument;
    const km_learned_kernel *kernel = map->kernel;
    const size_t d = kernel->knots.count, coded = kernel->knots.coded_count;
    const float *centre = map->embedded + map->centre * d;
    (void)worker;
    for (size_t i = first; i < last; i++) {
        const float *row = map->embedded + i * d;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t k = 0; k < d; k++)
            sum += (row[k] - centre[k]) * (row[k] - centre[k]);
        map->neighbours[i] = (km_keyed){sum, map->rows.rows[i]};
    }
    for (size_t c = 0; c < coded; c++) {
        const uint32_t *codes = map->located.codes + c;
        const float distance = km_code_distance(kernel, KM_METRIC_TERM, c) + km_code_distance(kernel, KM_WARP_TERM, c);
        for (size_t i = first; i < last; i++)
            map->neighbours[i].key += distance * (float)(codes[i * coded] != codes[map->centre * coded]);
    }
    return KM_OK;
}

static int nearer_first(const void *a, const void *b)
{
    const int order = km_compare_doubles(a, b);
    return order ? order : km_compare_indices(&((const km_keyed *)a)->item, &((const km_keyed *)b)->item);
}

/* Moves those within the radius to the front, and counts them. */
static size_t bring_forward(km_keyed *neighbours, size_t count, double radius)
{
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        if (!(neighbours[i].key > radius)) {
            const km_keyed found = neighbours[i];
            neighbours[i] = neighbours[near];
            neighbours[near++] = found;
        }
    return near;
}

static bool has_large_groups(const km_examples *examples)
{
    return examples->groups && 3 * examples->group_count < 2 * examples->points->count;
}

km_status km_choose_neighbourhood(km_row_map *map, size_t step, size_t batch, size_t *count)
{
    enum { STEPS_PER_REFRESH = 10, ROWS_PER_JOB = 4096, SAMPLE = 256, SPARE = 2 };
    km_learned_kernel *kernel = map->kernel;
    const size_t n = map->rows.count, sample = km_min(n, SAMPLE), place = SPARE * (batch * sample / n + 4);
    if (step >= map->next_refresh) {
        km_term_warps(kernel, KM_METRIC_TERM, map->rises, map->heights);
        KM_TRY(km_embed_located(kernel, KM_METRIC_TERM, map->heights, &map->located, map->warped, map->embedded));
        map->next_refresh = step + STEPS_PER_REFRESH;
    }
    map->centre = km_random_below(&kernel->random, n);
    KM_TRY(km_parallel(kernel->ctx, n, ROWS_PER_JOB, measure_distances, map));
    size_t near = n;
    /* The rows are in random order, so the first few give a radius that takes in enough. */
    if (place < sample && !has_large_groups(kernel->examples)) {
        km_select(map->neighbours, sample, place);
        near = bring_forward(map->neighbours, n, map->neighbours[place].key);
    }
    map->sorted = 0;
    *count = map->on_offer = near < batch ? n : near;
    return KM_OK;
}

/* A batch seldom needs all that are on offer, so they are sorted in stretches of doubling length. */
uint32_t km_nearest_row(km_row_map *map, size_t nth)
{
    if (nth == map->sorted) {
        km_keyed *rest = map->neighbours + nth;
        const size_t left = map->on_offer - nth, rank = km_min(km_max(nth, KM_MOST_BATCH), left - 1);
        km_select(rest, left, rank);
        const size_t stretch = bring_forward(rest, left, rest[rank].key);
        qsort(rest, stretch, sizeof *rest, nearer_first);
        map->sorted += stretch;
    }
    return map->neighbours[nth].item;
}
