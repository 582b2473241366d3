#include "fit/cells.h"

#include "base/random.h"
#include "solve/eigen/dense.h"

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
    km_arena *arena;
    km_scorer *nodes;
    km_selection *leaves; /* the rows that each is fitted to */
} tree;

static size_t leaves_under(size_t cells, size_t node)
{
    return node >= cells - 1 ? 1 : leaves_under(cells, 2 * node + 1) + leaves_under(cells, 2 * node + 2);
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

km_status km_sort_along_component(const km_task *task, uint32_t *rows, size_t count)
{
    KM_SCRATCH(scratch);
    km_scorer component;
    placed_row *order = km_alloc(&scratch, count, sizeof *order);
    double *scores = km_alloc(&scratch, count, sizeof *scores);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(find_component(&scratch, task, rows, count, &component));
    KM_TRY(km_scorer_sum(&component, task->gram, KM_DOUBLE, rows, count, scores));
    for (size_t i = 0; i < count; i++)
        order[i] = (placed_row){scores[i], rows[i]};
    qsort(order, count, sizeof *order, inside_first);
    for (size_t i = 0; i < count; i++)
        rows[i] = order[i].row;
    return KM_OK;
}

static km_status keep_leaf(tree *all, size_t node, const placed_row *members, size_t count)
{
    km_selection *leaf = &all->leaves[node - (all->cells - 1)];
    *leaf = (km_selection){count, km_alloc_raw(all->arena, count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(all->task->ctx, all->arena));
    for (size_t i = 0; i < count; i++)
        leaf->rows[i] = members[i].row;
    qsort(leaf->rows, count, sizeof *leaf->rows, km_compare_indices);
    return KM_OK;
}

/* The members come in order, from the most inside. */
static km_status grow(tree *all, size_t node, const placed_row *members, size_t count)
{
    KM_SCRATCH(scratch);
    if (node >= all->cells - 1)
        return keep_leaf(all, node, members, count);
    const size_t inside = km_min(rows_inside(all, node), count),
                 left = km_min(rows_inside(all, 2 * node + 1), inside - 1);
    km_scorer *split = &all->nodes[node];
    placed_row *by_score = km_alloc(&scratch, count, sizeof *by_score),
               *chosen = km_alloc(&scratch, count, sizeof *chosen);
    uint32_t *rows = km_alloc(&scratch, count, sizeof *rows);
    double *scores = km_alloc(&scratch, count, sizeof *scores);
    KM_TRY(km_arena_check(all->task->ctx, &scratch));
    for (size_t i = 0; i < count; i++)
        rows[i] = members[i].row;
    KM_TRY(find_component(all->arena, all->task, rows, inside, split));
    KM_TRY(km_scorer_sum(split, all->task->gram, KM_DOUBLE, rows, count, scores));
    for (uint32_t i = 0; i < count; i++)
        by_score[i] = (placed_row){scores[i], i};
    qsort(by_score, count, sizeof *by_score, inside_first);
    size_t cut = 0;
    for (size_t passed = 0; passed < left; cut++)
        passed += by_score[cut].row < inside;
    split->bias[0] = -(by_score[cut - 1].outside + by_score[cut].outside) / 2;
    for (size_t side = 0; side < 2; side++) {
        const size_t child = 2 * node + 1 + side;
        for (size_t place = 0; place < count; place++) {
            const placed_row *own = &members[by_score[place].row];
            const double beyond = (side ? -1 : 1) * ((double)place + 0.5 - (double)cut) / (double)count;
            chosen[place] = (placed_row){fmax(own->outside, beyond), own->row};
        }
        qsort(chosen, count, sizeof *chosen, inside_first);
        KM_TRY(grow(all, child, chosen, km_min((size_t)(overlap * (double)rows_inside(all, child)), count)));
    }
    return KM_OK;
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

/* The leaves are dealt among the ranks. */
static km_status fit_leaves(const km_method *method, const tree *all, km_fitted *whole)
{
    const km_task *task = all->task;
    km_fitted *fits = km_alloc(all->arena, all->cells, sizeof *fits);
    km_fit_parameters parameters = *task->parameters;
    parameters.in_cells = parameters.probability = false;
    KM_TRY(km_arena_check(task->ctx, all->arena));
    for (size_t leaf = 0; leaf < all->cells; leaf++) {
        km_task part = km_subtask(task, all->leaves[leaf]);
        part.parameters = &parameters;
        if (task->stage)
            KM_TRY(km_progress(task->ctx, "cells", (double)leaf / (double)all->cells));
        if (km_is_mine(task->ranks, leaf))
            KM_TRY(km_learn(method, &part, all->arena, &fits[leaf]));
    }
    for (size_t leaf = 0; leaf < all->cells; leaf++) {
        KM_TRY(share_leaf(task, leaf, all->arena, &fits[leaf]));
        all->nodes[all->cells - 1 + leaf] = fits[leaf].scorer;
        km_join_fit(whole, &fits[leaf]);
    }
    return KM_OK;
}

km_status km_learn_in_cells(const km_method *method, const km_task *task, size_t cells, km_arena *arena,
                            km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    tree all = {task, cells, &scratch, km_alloc(&scratch, 2 * cells - 1, sizeof(km_scorer)),
                km_alloc(&scratch, cells, sizeof(km_selection))};
    placed_row *members = km_alloc(&scratch, task->count, sizeof *members);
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
        n <= 2 * least_in_cell || n <= fmin(fmin(2 * usual, in_memory), cbrt(3 * operations)))
        return 1;
    const double fitted = fmax(fmin(fmin(usual, in_memory), sqrt(3 * operations / (overlap * n))), least_in_cell);
    return km_max((size_t)ceil(overlap * n / fitted), 2);
}

static km_scorer node_of(const km_scorer *whole, size_t v)
{
    const size_t first = whole->node_starts[v];
    return (km_scorer){.outputs = v < whole->cells - 1 ? 1 : whole->outputs,
                       .count = whole->node_starts[v + 1] - first,
                       .support = whole->support + first,
                       .weights = {whole->weights.starts + first, whole->weights.outputs, whole->weights.values},
                       .bias = whole->node_biases + v * whole->outputs};
}

/* Sends the points ids[places[j]] down from a node, and writes their outputs. Reorders `places`. */
static km_status descend(const km_scorer *whole, size_t v, const km_gram *gram, const uint32_t *ids, uint32_t *places,
                         size_t count, double *outputs)
{
    KM_SCRATCH(scratch);
    const km_scorer node = node_of(whole, v);
    const size_t width = whole->outputs;
    if (!count)
        return KM_OK;
    uint32_t *own = km_alloc_raw(&scratch, count, sizeof *own);
    double *sums = km_alloc_raw(&scratch, count, node.outputs * sizeof *sums);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    for (size_t j = 0; j < count; j++)
        own[j] = ids[places[j]];
    KM_TRY(km_scorer_sum(&node, gram, KM_DOUBLE, own, count, sums));
    if (v >= whole->cells - 1) {
        for (size_t k = 0; k < count * width; k++)
            outputs[places[k / width] * width + k % width] = sums[k] + whole->bias[k % width];
        return KM_OK;
    }
    size_t left = 0, right = 0;
    for (size_t j = 0; j < count; j++)
        *(sums[j] > 0 ? &own[right++] : &places[left++]) = places[j];
    memcpy(places + left, own, right * sizeof *places);
    KM_TRY(descend(whole, 2 * v + 1, gram, ids, places, left, outputs));
    return descend(whole, 2 * v + 2, gram, ids, places + left, right, outputs);
}

static km_status evaluate(const km_scorer *whole, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_SCRATCH(scratch);
    uint32_t *places = km_iota(&scratch, count);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    return descend(whole, 0, gram, ids, places, count, outputs);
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
