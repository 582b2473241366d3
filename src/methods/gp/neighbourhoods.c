#include "methods/gp/neighbourhoods.h"

#include "model/patches.h"

typedef struct {
    const km_chart *chart;
    km_selection own, candidates;
    km_keyed *ranked; /* the candidates, as by km_rank_by_correlation */
} neighbour_choice;

/* Enough to have thrice the rows that are wanted. */
static size_t nodes_to_search(const km_chart *chart, size_t wanted)
{
    return km_min(3 * wanted / km_max(chart->on.count >> chart->depth, 1) + 4, KM_MOST_NEAREST_NODES);
}

static km_status start_choice(km_arena *arena, const km_chart *chart, size_t nodes, neighbour_choice *job)
{
    const size_t most = 2 * (size_t)KM_CHART_LEAF; /* that a node gives */
    *job = (neighbour_choice){chart,
                              {0, km_alloc_raw(arena, most, sizeof(uint32_t))},
                              {0, km_alloc_raw(arena, nodes, most * sizeof(uint32_t))},
                              km_alloc_raw(arena, nodes, most * sizeof(km_keyed))};
    return km_arena_check(km_gram_context(chart->on.gram), arena);
}

/* Adds the node's rows at multiples of `spacing` in the order, but for those at multiples of any `skipped`. */
static void add_rows(const km_chart *chart, size_t node, size_t spacing, size_t skipped, km_selection *list)
{
    const km_chart_run run = km_chart_node(chart, node);
    for (size_t at = km_round_up(run.first, spacing); at < run.last; at += spacing)
        if (!skipped || at % skipped)
            list->rows[list->count++] = chart->order[at];
}

static km_status rank_candidates(const neighbour_choice *job)
{
    KM_SCRATCH(scratch);
    const km_subset *on = &job->chart->on;
    km_selection own = job->own, candidates = job->candidates;
    own.rows = km_gather(&scratch, on->rows, sizeof *on->rows, own.rows, own.count);
    candidates.rows = km_gather(&scratch, on->rows, sizeof *on->rows, candidates.rows, candidates.count);
    KM_TRY(km_arena_check(km_gram_context(on->gram), &scratch));
    return km_rank_by_correlation(on->gram, candidates, own, job->ranked);
}

static km_status take_best(km_arena *arena, const neighbour_choice *job, size_t wanted, km_neighbourhood *found)
{
    const size_t given = km_min(wanted, job->candidates.count), count = given + job->own.count;
    *found = (km_neighbourhood){{count, km_alloc_raw(arena, count, sizeof(uint32_t))}, given};
    KM_TRY(km_arena_check(km_gram_context(job->chart->on.gram), arena));
    km_select(job->ranked, job->candidates.count, given);
    for (size_t k = 0; k < count; k++)
        found->rows.rows[k] = k < given ? job->candidates.rows[job->ranked[k].item] : job->own.rows[k - given];
    return KM_OK;
}

km_status km_block_neighbourhood(km_arena *arena, const km_chart *chart, size_t scale, size_t block, size_t wanted,
                                 km_neighbourhood *found)
{
    KM_SCRATCH(scratch);
    const size_t node = km_blocks_at_scale(chart, scale) - 1 + block, spacing = (size_t)1 << 2 * scale;
    const size_t coarser = scale + 1 < km_scale_count(chart) ? 4 * spacing : 0;
    size_t nodes[KM_MOST_NEAREST_NODES];
    const size_t count = km_nearest_nodes(chart, node, 0, nodes_to_search(chart, wanted), nodes);
    neighbour_choice job;
    KM_TRY(start_choice(&scratch, chart, count + 1, &job));
    add_rows(chart, node, spacing, coarser, &job.own);
    if (coarser)
        add_rows(chart, node, coarser, 0, &job.candidates);
    for (size_t k = 0; k < count; k++)
        add_rows(chart, nodes[k], nodes[k] < node ? spacing : coarser, 0, &job.candidates);
    KM_TRY(rank_candidates(&job));
    return take_best(arena, &job, wanted, found);
}

/* The nearest leaf across each of the cuts that bound this one. */
static size_t find_facing_leaves(const km_chart *chart, size_t leaf, size_t *nodes)
{
    size_t count = 0;
    uint64_t bounded[2] = {0}; /* the axes, on each side */
    for (size_t v = leaf; v; v = (v - 1) / 2) {
        const uint64_t axis = (uint64_t)1 << chart->axes[(v - 1) / 2];
        if (!(bounded[v % 2] & axis))
            count += km_nearest_nodes(chart, leaf, v % 2 ? v + 1 : v - 1, 1, nodes + count);
        bounded[v % 2] |= axis;
    }
    return count;
}

/* A quarter of the neighbours are from the facing leaves, however far off, so that a point in a gap sees both sides. */
km_status km_leaf_neighbourhood(km_arena *arena, const km_chart *chart, size_t leaf, size_t size,
                                km_neighbourhood *found)
{
    enum { DEEPEST = 32 };
    KM_SCRATCH(scratch);
    const size_t node = km_blocks_at_scale(chart, 0) - 1 + leaf;
    size_t facing[DEEPEST], starts[DEEPEST + 1] = {0}, nearest[KM_MOST_NEAREST_NODES];
    const size_t faces = find_facing_leaves(chart, node, facing),
                 count = km_nearest_nodes(chart, node, 0, nodes_to_search(chart, size), nearest);
    neighbour_choice job;
    KM_TRY(start_choice(&scratch, chart, faces + count, &job));
    add_rows(chart, node, 1, 0, &job.own);
    for (size_t f = 0; f < faces; f++) {
        add_rows(chart, facing[f], 1, 0, &job.candidates);
        starts[f + 1] = job.candidates.count;
    }
    for (size_t k = 0; k < count; k++) {
        bool is_new = true;
        for (size_t f = 0; f < faces; f++)
            is_new &= facing[f] != nearest[k];
        if (is_new)
            add_rows(chart, nearest[k], 1, 0, &job.candidates);
    }
    KM_TRY(rank_candidates(&job));
    const size_t wanted = size - job.own.count;
    for (size_t f = 0; f < faces; f++) {
        const size_t all = starts[f + 1] - starts[f], kept = km_min(wanted / 4 / faces, all);
        km_select(job.ranked + starts[f], all, kept);
        for (size_t k = 0; k < kept; k++)
            job.ranked[starts[f] + k].key = -INFINITY;
    }
    return take_best(arena, &job, wanted, found);
}

km_status km_sample_scales(km_arena *arena, const km_chart *chart, km_random *random, size_t count, uint32_t **sample)
{
    enum { DEEPEST = 16 };
    KM_SCRATCH(scratch);
    const size_t n = chart->on.count, scales = km_max(km_scale_count(chart), 3) - 2;
    bool *taken = km_alloc(&scratch, n, sizeof *taken);
    size_t next[DEEPEST];
    *sample = km_alloc_raw(arena, count, sizeof **sample);
    if (!taken || !*sample)
        return km_out_of_memory(km_gram_context(chart->on.gram));
    for (size_t scale = 0; scale < scales; scale++)
        next[scale] = km_random_below(random, n);
    for (size_t turn = 0, found = 0; found < count; turn++) {
        const size_t scale = turn / 2 % scales;
        const size_t at = turn % 2 ? (next[scale] += (size_t)1 << 2 * scale) % n : km_random_below(random, n);
        if (!taken[at])
            (*sample)[found++] = chart->order[at];
        taken[at] = true;
    }
    return KM_OK;
}
