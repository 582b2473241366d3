#include "fit/cells.h"

#include "base/parallel.h"
#include "base/random.h"
#include "solve/eigen/dense.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double overlap = 1.5; /* a leaf is fitted to this many times the rows that it holds */

typedef struct {
    /* How far it is outside the node, in quantiles of the split that it crosses most; below 0 if inside. */
    double outside;
    uint32_t row;
} placed_row;

typedef struct {
    const km_task *task;
    size_t cells;
    km_arena *arenas; /* of each node */
    km_scorer *nodes;
    km_selection *leaves; /* the rows that each is fitted to */
} tree;

static size_t leaves_under(size_t cells, size_t node)
{
    return node >= cells - 1 ? 1 : leaves_under(cells, 2 * node + 1) + leaves_under(cells, 2 * node + 2);
}

static km_arena *leaf_arena(const tree *all, size_t leaf)
{
    return &all->arenas[all->cells - 1 + leaf];
}

static size_t rows_inside(const tree *all, size_t node)
{
    return km_pieces(all->task->count * leaves_under(all->cells, node), all->cells);
}

/* Ties fall at random, so that a file's order does not decide which rows a leaf gets. */
static int inside_first(const void *a, const void *b)
{
    const placed_row *x = a, *y = b;
    const int order = km_compare_doubles(&x->outside, &y->outside);
    return order ? order : (km_mix(x->row) > km_mix(y->row)) - (km_mix(x->row) < km_mix(y->row));
}

/* The leading eigenvector of the centred matrix of some landmarks, spread evenly over the first `inside` rows. */
static km_status find_component(km_arena *arena, const km_task *task, const uint32_t *rows, size_t inside,
                                km_scorer *split)
{
    enum { LANDMARKS = 128 };
    KM_SCRATCH(scratch);
    km_context *ctx = task->ctx;
    const size_t m = km_min(LANDMARKS, inside);
    double *block = km_alloc(&scratch, m, m * sizeof *block), means[LANDMARKS] = {0}, mean = 0;
    *split = (km_scorer){.outputs = 1, .count = m};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_scorer_allocate(ctx, arena, split, m));
    for (size_t k = 0; k < m; k++) {
        split->support[k] = rows[k * inside / m];
        split->weights.starts[k + 1] = k + 1;
    }
    KM_TRY(km_gram_block(task->gram, split->support, m, split->support, m, block, m));
    for (size_t k = 0; k < m * m; k++) {
        means[k / m] += block[k] / (double)m;
        mean += block[k] / (double)(m * m);
    }
    for (size_t k = 0; k < m * m; k++)
        block[k] = means[k / m] + means[k % m] - mean - block[k];
    return km_lowest_eigenvector(ctx, block, m, split->weights.values);
}

static km_status keep_leaf(const tree *all, size_t node, const placed_row *members, size_t count)
{
    km_selection *leaf = &all->leaves[node - (all->cells - 1)];
    *leaf = (km_selection){count, km_alloc_raw(&all->arenas[node], count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(all->task->ctx, &all->arenas[node]));
    for (size_t i = 0; i < count; i++)
        leaf->rows[i] = members[i].row;
    qsort(leaf->rows, count, sizeof *leaf->rows, km_compare_indices);
    return KM_OK;
}

/* Scales the split so that it is 0 at the cut, and from -1 to 1 across a band of rows that both sides are fitted to. */
static void place_border(const placed_row *by_score, size_t count, size_t cut, km_scorer *split)
{
    const size_t reach = count / 25;
    const double middle = (by_score[cut - 1].outside + by_score[cut].outside) / 2,
                 band = fmin(middle - by_score[cut - 1 - km_min(reach, cut - 1)].outside,
                             by_score[km_min(cut + reach, count - 1)].outside - middle),
                 scale = 1 / fmax(band, 1e-9);
    split->bias[0] = -middle * scale;
    cblas_dscal((int)split->count, scale, split->weights.values, 1);
}

static km_status grow(const tree *all, size_t node, const placed_row *members, size_t count);

typedef struct {
    const tree *all;
    size_t node, count, cut;
    const placed_row *members, *by_score;
} split_node;

static km_status grow_child(void *argument, size_t side, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const split_node *parent = argument;
    const size_t child = 2 * parent->node + 1 + side, count = parent->count;
    placed_row *chosen = km_alloc_raw(&scratch, count, sizeof *chosen);
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(parent->all->task->ctx, &scratch));
    for (size_t place = 0; place < count; place++) {
        const placed_row *own = &parent->members[parent->by_score[place].row];
        const double beyond = (side ? -1 : 1) * ((double)place + 0.5 - (double)parent->cut) / (double)count;
        chosen[place] = (placed_row){fmax(own->outside, beyond), own->row};
    }
    qsort(chosen, count, sizeof *chosen, inside_first);
    return grow(parent->all, child, chosen, km_min((size_t)(overlap * (double)rows_inside(parent->all, child)), count));
}

/* The members come in order, from the most inside. */
static km_status grow(const tree *all, size_t node, const placed_row *members, size_t count)
{
    KM_SCRATCH(scratch);
    if (node >= all->cells - 1)
        return keep_leaf(all, node, members, count);
    const size_t inside = km_min(rows_inside(all, node), count),
                 left = km_min(rows_inside(all, 2 * node + 1), inside - 1);
    km_scorer *split = &all->nodes[node];
    placed_row *by_score = km_alloc(&scratch, count, sizeof *by_score);
    uint32_t *rows = km_alloc(&scratch, count, sizeof *rows);
    double *scores = km_alloc(&scratch, count, sizeof *scores);
    KM_TRY(km_arena_check(all->task->ctx, &scratch));
    for (size_t i = 0; i < count; i++)
        rows[i] = members[i].row;
    KM_TRY(find_component(&all->arenas[node], all->task, rows, inside, split));
    KM_TRY(km_scorer_sum(split, all->task->gram, KM_DOUBLE, rows, count, scores));
    for (uint32_t i = 0; i < count; i++)
        by_score[i] = (placed_row){scores[i], i};
    qsort(by_score, count, sizeof *by_score, inside_first);
    size_t cut = 0;
    for (size_t passed = 0; passed < left; cut++)
        passed += by_score[cut].row < inside;
    place_border(by_score, count, cut, split);
    return km_parallel(all->task->ctx, 2, 1, grow_child, &(split_node){all, node, count, cut, members, by_score});
}

/* Lays the nodes' points end to end, in one scorer. */
static km_status join_nodes(const tree *all, km_arena *arena, km_scorer *whole)
{
    const size_t nodes = 2 * all->cells - 1;
    const km_scorer *leaf = &all->nodes[nodes - 1];
    size_t terms = 0;
    *whole = (km_scorer){.outputs = leaf->outputs,
                         .form = &km_cells_form,
                         .cells = all->cells,
                         .border = 1,
                         .node_starts = km_alloc(arena, nodes + 1, sizeof(size_t)),
                         .node_biases = km_alloc(arena, nodes, leaf->outputs * sizeof(double))};
    for (const km_scorer *node = all->nodes; node < all->nodes + nodes; node++) {
        whole->count += node->count;
        terms += node->weights.starts[node->count];
    }
    KM_TRY(km_scorer_allocate(all->task->ctx, arena, whole, terms));
    for (size_t v = 0; v < nodes; v++) {
        const km_scorer *node = &all->nodes[v];
        const size_t first = whole->node_starts[v], start = whole->weights.starts[first],
                     count = node->weights.starts[node->count];
        whole->node_starts[v + 1] = first + node->count;
        memcpy(whole->node_biases + v * whole->outputs, node->bias, node->outputs * sizeof *node->bias);
        memcpy(whole->support + first, node->support, node->count * sizeof *node->support);
        memcpy(whole->weights.outputs + start, node->weights.outputs, count * sizeof *node->weights.outputs);
        memcpy(whole->weights.values + start, node->weights.values, count * sizeof *node->weights.values);
        for (size_t i = 1; i <= node->count; i++)
            whole->weights.starts[first + i] = start + node->weights.starts[i];
    }
    return KM_OK;
}

/* Gives every rank the leaf that one has fitted. */
static km_status share_leaf(const km_task *task, size_t leaf, km_arena *arena, km_fitted *fitted)
{
    km_scorer *scorer = &fitted->scorer;
    const bool mine = km_is_mine(task->ranks, leaf);
    struct {
        size_t count, outputs, terms;
        km_solver_status solver_status;
    } head = {scorer->count, scorer->outputs, mine ? scorer->weights.starts[scorer->count] : 0, fitted->solver_status};
    KM_TRY(km_broadcast(task->ranks, leaf, &head, sizeof head));
    if (!mine) {
        *fitted =
            (km_fitted){.scorer = {.outputs = head.outputs, .count = head.count}, .solver_status = head.solver_status};
        KM_TRY(km_scorer_allocate(task->ctx, arena, scorer, head.terms));
    }
    KM_TRY(km_broadcast(task->ranks, leaf, scorer->support, head.count * sizeof *scorer->support));
    KM_TRY(km_broadcast(task->ranks, leaf, scorer->weights.starts, (head.count + 1) * sizeof(size_t)));
    KM_TRY(km_broadcast(task->ranks, leaf, scorer->weights.outputs, head.terms * sizeof(uint32_t)));
    KM_TRY(km_broadcast(task->ranks, leaf, scorer->weights.values, head.terms * sizeof(double)));
    return km_broadcast(task->ranks, leaf, scorer->bias, head.outputs * sizeof *scorer->bias);
}

typedef struct {
    const km_method *method;
    const tree *all;
    size_t memory; /* for each fit */
    km_fitted *fits;
    atomic_size_t done;
} leaf_fitting;

static km_status fit_some_leaves(void *argument, size_t first, size_t last, size_t worker)
{
    leaf_fitting *job = argument;
    const km_task *task = job->all->task;
    km_fit_parameters parameters = *task->parameters;
    parameters.in_cells = parameters.probability = false;
    (void)worker;
    for (size_t leaf = first; leaf < last; leaf++) {
        km_task part = km_subtask(task, job->all->leaves[leaf]);
        part.parameters = &parameters;
        part.memory = job->memory;
        part.needs_rows = true;
        if (km_is_mine(task->ranks, leaf))
            KM_TRY(km_learn(job->method, &part, leaf_arena(job->all, leaf), &job->fits[leaf]));
        if (task->stage)
            KM_TRY(km_progress(task->ctx, "cells", (double)++job->done / (double)job->all->cells));
    }
    return KM_OK;
}

/* The leaves are dealt among the ranks, and among the threads if there is memory for a matrix each. */
static km_status fit_leaves(const km_method *method, const tree *all, km_fitted *whole)
{
    KM_SCRATCH(scratch);
    const km_task *task = all->task;
    const size_t threads = task->ctx->threads, rows = all->leaves->count;
    const bool together = all->cells >= threads && task->memory >= 2 * threads * rows * rows * sizeof(double);
    leaf_fitting job = {method, all, task->memory / (together ? km_max(threads, 1) : 1),
                        km_alloc(&scratch, all->cells, sizeof(km_fitted))};
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_parallel(task->ctx, all->cells, together ? 1 : all->cells, fit_some_leaves, &job));
    for (size_t leaf = 0; leaf < all->cells; leaf++) {
        KM_TRY(share_leaf(task, leaf, leaf_arena(all, leaf), &job.fits[leaf]));
        all->nodes[all->cells - 1 + leaf] = job.fits[leaf].scorer;
        km_join_fit(whole, &job.fits[leaf]);
    }
    return KM_OK;
}

km_status km_learn_in_cells(const km_method *method, const km_task *task, size_t cells, km_arena *arena,
                            km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const size_t nodes = 2 * cells - 1;
    const tree all = {task, cells, km_alloc(&scratch, nodes, sizeof(km_arena)),
                      km_alloc(&scratch, nodes, sizeof(km_scorer)), km_alloc(&scratch, cells, sizeof(km_selection))};
    placed_row *members = km_alloc(&scratch, task->count, sizeof *members);
    for (size_t node = 0; node < nodes && all.arenas; node++)
        km_arena_nest(&scratch, &all.arenas[node]);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < task->count; i++)
        members[i] = (placed_row){-1, task->rows[i]};
    qsort(members, task->count, sizeof *members, inside_first);
    KM_TRY(grow(&all, 0, members, task->count));
    KM_TRY(fit_leaves(method, &all, fitted));
    km_record_fact(fitted, "cells", (double)cells);
    return join_nodes(&all, arena, &fitted->scorer);
}

/* A dense solver takes n^3/3 operations and n^2 numbers. */
size_t km_count_cells(const km_method *method, const km_task *task)
{
    const double least_in_cell = 300, n = (double)task->count, usual = (double)method->profile->cell_rows;
    const double in_memory = method->profile->sparse ? (double)INFINITY : sqrt((double)task->memory / sizeof(double)),
                 operations = km_budget_operations(km_budget_share(task->budget, KM_SHARE_FOR_CELLS), task->ctx);
    if (!task->parameters->in_cells || method->form || method->tune || km_approximates(task->parameters) ||
        km_fits_head(method, task) || n <= 2 * least_in_cell ||
        n <= fmin(fmin(3 * usual, in_memory), cbrt(3 * operations)))
        return 1;
    const double fitted = fmax(fmin(fmin(usual, in_memory), sqrt(3 * operations / (overlap * n))), least_in_cell);
    return km_max((size_t)ceil(overlap * n / fitted), 2);
}

km_scorer km_cell_node(const km_scorer *whole, size_t v)
{
    const size_t first = whole->node_starts[v];
    return (km_scorer){.outputs = v < whole->cells - 1 ? 1 : whole->outputs,
                       .count = whole->node_starts[v + 1] - first,
                       .support = whole->support + first,
                       .weights = {whole->weights.starts + first, whole->weights.outputs, whole->weights.values},
                       .bias = whole->node_biases + v * whole->outputs};
}

/* A point that has come to a node, and the share of its outputs that is to be found there. */
typedef struct {
    uint32_t place; /* among the ids */
    double share;
} arrival;

/* Sends the points down from a node, and adds to their outputs. */
static km_status descend(const km_scorer *whole, size_t v, const km_gram *gram, const uint32_t *ids,
                         const arrival *arrivals, size_t count, double *outputs)
{
    KM_SCRATCH(scratch);
    const km_scorer node = km_cell_node(whole, v);
    const size_t width = whole->outputs;
    if (!count)
        return KM_OK;
    uint32_t *own = km_alloc_raw(&scratch, count, sizeof *own);
    double *sums = km_alloc_raw(&scratch, count, node.outputs * sizeof *sums);
    arrival *onward = km_alloc_raw(&scratch, count, sizeof *onward);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    for (size_t j = 0; j < count; j++)
        own[j] = ids[arrivals[j].place];
    KM_TRY(km_scorer_sum(&node, gram, km_gram_precision(gram), own, count, sums));
    if (v >= whole->cells - 1) {
        for (size_t k = 0; k < count * width; k++)
            outputs[arrivals[k / width].place * width + k % width] +=
                arrivals[k / width].share * (sums[k] + whole->bias[k % width]);
        return KM_OK;
    }
    for (size_t side = 0; side < 2; side++) {
        size_t going = 0;
        for (size_t j = 0; j < count; j++) {
            const double second = fabs(sums[j]) < whole->border ? (1 + sums[j] / whole->border) / 2 : sums[j] > 0;
            onward[going] = (arrival){arrivals[j].place, arrivals[j].share * (side ? second : 1 - second)};
            going += onward[going].share > 0;
        }
        KM_TRY(descend(whole, 2 * v + 1 + side, gram, ids, onward, going, outputs));
    }
    return KM_OK;
}

static km_status evaluate(const km_scorer *whole, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_SCRATCH(scratch);
    arrival *arrivals = km_alloc_raw(&scratch, count, sizeof *arrivals);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    for (uint32_t j = 0; j < count; j++)
        arrivals[j] = (arrival){j, 1};
    memset(outputs, 0, count * whole->outputs * sizeof *outputs);
    return descend(whole, 0, gram, ids, arrivals, count, outputs);
}

static bool is_sound(const km_schema *schema, const km_scorer *whole, const km_decoder *decoder)
{
    const size_t nodes = 2 * whole->cells - 1, *starts = whole->node_starts;
    bool sound = whole->cells > 1 && !starts[0] && starts[nodes] == whole->count && !whole->point_weights;
    (void)schema;
    (void)decoder;
    for (size_t v = 0; v < nodes && sound; v++)
        sound = starts[v] <= starts[v + 1];
    for (size_t i = 0; sound && i <= starts[whole->cells - 1];
         i++) /* one coefficient for each point of an inner node */
        sound = whole->weights.starts[i] == i;
    return sound && km_all_finite(whole->node_biases, nodes * whole->outputs);
}

const km_form km_cells_form = {.name = "cells", .evaluate = evaluate, .is_sound = is_sound};
