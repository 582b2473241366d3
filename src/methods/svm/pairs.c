/* One-vs-one classification. The pairs of classes are shared among the threads and the ranks. Where kernel rows are
 * worth keeping, a class's block with itself serves all its pairs. */
#include "methods/svm/svm.h"

#include "base/parallel.h"
#include "fit/approximation.h"
#include "gram/policy.h"
#include "points/folds.h"
#include "solve/qp/coordinate.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t classes[2], output, size;
    km_dual_solution solution;
    double bias, sigmoid[2];
    bool calibrated;
    size_t count;   /* of support vectors, or of an approximation's features */
    km_arena arena; /* this and the fields below are not broadcast */
    uint32_t *support;
    double *coefs;
} pair;

typedef struct {
    km_svm pattern;
    km_buckets classes;
    km_group **groups; /* for each class; NULL if rows are recomputed */
    size_t count;
    pair *pairs;
    const km_ranks *ranks;               /* that take whole pairs */
    atomic_size_t done, points, support; /* the last two of the pairs that are done */
} one_vs_one;

static size_t class_size(const one_vs_one *all, size_t c)
{
    return all->classes.starts[c + 1] - all->classes.starts[c];
}

static km_status make_room(km_context *ctx, pair *own)
{
    own->support = km_iota(&own->arena, own->count);
    own->coefs = km_alloc_raw(&own->arena, own->count, sizeof *own->coefs);
    return km_arena_check(ctx, &own->arena);
}

static km_status keep_support(const km_svm *svm, pair *own)
{
    own->solution = svm->solution;
    own->bias = svm->bias;
    own->count = svm->w ? svm->task->approximation->basis.size : 0;
    for (size_t i = 0; i < own->size && !svm->w; i++)
        own->count += svm->dual.beta[i] != 0;
    KM_TRY(make_room(svm->task->ctx, own));
    if (svm->w)
        memcpy(own->coefs, svm->w, own->count * sizeof *own->coefs);
    for (size_t i = 0, k = 0; i < own->size && !svm->w; i++)
        if (svm->dual.beta[i] != 0) {
            own->support[k] = svm->dual.rows[i];
            own->coefs[k++] = svm->scale * svm->dual.beta[i];
        }
    return KM_OK;
}

/* The first class's rows, then the second's. Those of consecutive classes need no copy. */
static const uint32_t *rows_of_pair(km_arena *arena, const one_vs_one *all, const pair *own)
{
    const uint32_t *first = all->classes.rows + all->classes.starts[own->classes[0]],
                   *second = all->classes.rows + all->classes.starts[own->classes[1]];
    const size_t split = class_size(all, own->classes[0]);
    if (first + split == second)
        return first;
    uint32_t *rows = km_alloc_raw(arena, own->size, sizeof *rows);
    if (rows) {
        memcpy(rows, first, split * sizeof *rows);
        memcpy(rows + split, second, (own->size - split) * sizeof *rows);
    }
    return rows;
}

static km_status fit_pair(one_vs_one *all, pair *own)
{
    KM_SCRATCH(scratch);
    KM_CACHE(cache);
    km_svm svm = all->pattern;
    const size_t first = class_size(all, own->classes[0]), second = own->size - first;
    if (!first || !second) { /* as in a fold that holds all of a rare class */
        own->bias = first ? -1 : 1;
        own->sigmoid[0] = 100;
        own->calibrated = true;
        return KM_OK;
    }
    const uint32_t *rows = rows_of_pair(&scratch, all, own);
    KM_TRY(km_arena_check(svm.task->ctx, &scratch));
    KM_TRY(km_svm_allocate(&scratch, &svm, rows, own->size));
    if (all->groups) {
        KM_TRY(km_cache_start(&scratch, all->groups[own->classes[0]], all->groups[own->classes[1]], svm.dual.budget,
                              &cache));
        svm.dual.cache = &cache;
        if (5 * all->support > 2 * all->points && km_gram_mirrors(svm.task->gram))
            KM_TRY(km_cache_fill(&cache));
    }
    if (svm.task->parameters->probability)
        KM_TRY(km_calibrate_pair(&svm, own->output, own->sigmoid, &own->calibrated));
    svm.memory = km_svm_memory_of(&svm, own->output);
    KM_TRY(km_svm_solve(&svm));
    KM_TRY(keep_support(&svm, own));
    all->support += own->count;
    all->points += own->size;
    return KM_OK;
}

static km_status fit_some(void *argument, size_t first, size_t last, size_t worker)
{
    one_vs_one *all = argument;
    const km_task *task = all->pattern.task;
    (void)worker;
    for (size_t p = first; p < last; p++) {
        KM_TRY(km_is_mine(all->ranks, p) ? fit_pair(all, &all->pairs[p]) : KM_OK);
        if (task->stage && all->count > 1)
            KM_TRY(km_progress(task->ctx, "pairs of classes", (double)++all->done / (double)all->count));
    }
    return KM_OK;
}

static km_status exchange_results(const one_vs_one *all)
{
    for (size_t p = 0; p < all->count && all->ranks; p++) {
        pair *own = &all->pairs[p];
        KM_TRY(km_broadcast(all->ranks, p, own, offsetof(pair, arena)));
        KM_TRY(own->support ? KM_OK : make_room(all->pattern.task->ctx, own));
        KM_TRY(km_broadcast(all->ranks, p, own->support, own->count * sizeof *own->support));
        KM_TRY(km_broadcast(all->ranks, p, own->coefs, own->count * sizeof *own->coefs));
    }
    return KM_OK;
}

static int larger_first(const void *a, const void *b)
{
    const pair *x = a, *y = b;
    return x->size != y->size ? (x->size < y->size) - (x->size > y->size)
                              : (x->output > y->output) - (x->output < y->output);
}

static int by_output(const void *a, const void *b)
{
    return (((const pair *)a)->output > ((const pair *)b)->output) -
           (((const pair *)a)->output < ((const pair *)b)->output);
}

/* With several pairs, the classes' own blocks get half the budget, and the threads share the rest. */
static km_status share_rows(km_arena *arena, one_vs_one *all)
{
    km_svm *pattern = &all->pattern;
    const km_task *task = pattern->task;
    const size_t classes = task->targets->class_count, shared = all->count > 1 ? pattern->dual.budget / 2 : 0;
    const km_precision precision = km_dual_precision(task->gram, all->pairs[0].size, pattern->cost, pattern->tolerance);
    pattern->dual.budget = (pattern->dual.budget - shared) / km_max(km_min(task->ctx->threads, all->count), 1);
    km_dual smallest = pattern->dual;
    smallest.rows = all->classes.rows;
    smallest.points = all->pairs[all->count - 1].size;
    if (km_suits_coordinate_descent(&smallest, pattern->kind->two_segments ? INFINITY : pattern->cost) ||
        !km_worth_caching(task->gram, precision, all->pairs[0].size, pattern->dual.budget))
        return KM_OK;
    all->groups = km_alloc(arena, classes, sizeof(km_group *));
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t c = 0; c < classes; c++)
        KM_TRY(km_group_create(arena, task->gram, precision, all->classes.rows + all->classes.starts[c],
                               class_size(all, c), shared / classes, &all->groups[c]));
    return KM_OK;
}

/* Turns the pairs' lists of points into the points' lists of pairs. */
static km_status assemble(const one_vs_one *all, km_arena *arena, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const km_task *task = all->pattern.task;
    size_t *next = km_alloc(&scratch, task->point_count, sizeof *next), terms = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (const pair *own = all->pairs; own < all->pairs + all->count; terms += own++->count)
        for (size_t k = 0; k < own->count; k++)
            scorer->count += !next[own->support[k]]++;
    KM_TRY(km_scorer_allocate(task->ctx, arena, scorer, terms));
    size_t *starts = scorer->weights.starts, found = 0;
    /* Points of one class add to the same few outputs, which then stay in cache. */
    const uint32_t *rows = all->count > 1 ? all->classes.rows : task->rows;
    for (const uint32_t *row = rows; row < rows + task->count; row++)
        if (next[*row]) {
            starts[found + 1] = starts[found] + next[*row];
            next[*row] = starts[found];
            scorer->support[found++] = *row;
        }
    for (const pair *own = all->pairs; own < all->pairs + all->count; own++)
        for (size_t k = 0; k < own->count; k++) {
            const size_t at = next[own->support[k]]++;
            scorer->weights.outputs[at] = (uint32_t)own->output;
            scorer->weights.values[at] = own->coefs[k];
        }
    return KM_OK;
}

static km_status assemble_features(const one_vs_one *all, km_arena *arena, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const km_task *task = all->pattern.task;
    double *weights = km_alloc(&scratch, task->approximation->basis.size, all->count * sizeof *weights);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (const pair *own = all->pairs; own < all->pairs + all->count; own++)
        for (size_t k = 0; k < own->count; k++)
            weights[k * all->count + own->output] = own->coefs[k];
    return km_keep_support(task, arena, weights, scorer);
}

static km_status conclude(const one_vs_one *all, km_arena *arena, km_fitted *fitted)
{
    km_scorer *scorer = &fitted->scorer;
    double objective = 0, violation = 0;
    km_decoder *decoder = &fitted->decoder;
    if (all->pattern.task->parameters->probability)
        decoder->calibration = km_alloc(arena, km_calibration_size(decoder), sizeof(double));
    fitted->pair_steps = km_alloc(arena, all->count, sizeof(size_t));
    qsort(all->pairs, all->count, sizeof(pair), by_output);
    KM_TRY((all->pattern.task->approximation ? assemble_features : assemble)(all, arena, scorer));
    for (const pair *own = all->pairs; own < all->pairs + all->count; own++) {
        scorer->bias[own->output] = own->bias;
        fitted->pair_steps[own->output] = own->solution.solver_status.steps;
        objective += own->solution.objective;
        violation = fmax(violation, own->solution.violation);
        km_join_solver_statuses(&fitted->solver_status, own->solution.solver_status);
        if (decoder->calibration) {
            memcpy(decoder->calibration + 2 * own->output, own->sigmoid, sizeof own->sigmoid);
            fitted->uncalibrated += !own->calibrated;
        }
    }
    km_record_fact(fitted, "tolerance", all->pattern.tolerance);
    km_record_fact(fitted, "objective", objective);
    km_record_fact(fitted, "violation", violation);
    return KM_OK;
}

/* Between them, small pairs would compute nearly every entry several times over, in panels that are mostly padding. */
static km_status store_for_small_pairs(km_arena *arena, one_vs_one *all)
{
    enum { LARGEST_PAIR = 160, FEWEST_PAIRS = 10 };
    km_svm *pattern = &all->pattern;
    if (all->count < FEWEST_PAIRS || all->pairs[0].size > LARGEST_PAIR || pattern->task->approximation || all->ranks)
        return KM_OK;
    km_task *task = km_clone(arena, pattern->task, 1, sizeof *task);
    KM_TRY(km_arena_check(pattern->task->ctx, arena));
    KM_TRY(km_gram_store(arena, &task->gram, KM_DOUBLE, KM_READ_SUBSETS, all->classes.rows, task->count,
                         &pattern->dual.budget));
    pattern->task = task;
    pattern->dual.gram = task->gram;
    return KM_OK;
}

km_status km_fit_pairs(const km_svm *pattern, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_task *task = pattern->task;
    const size_t classes = task->targets->class_count, count = km_pair_count(classes);
    one_vs_one all = {*pattern, km_sort_by_key(&scratch, task->rows, task->count, task->targets->classes, classes),
                      .count = count, .pairs = km_alloc(&scratch, count, sizeof(pair))};
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0, p = 0; i < classes; i++)
        for (size_t j = i + 1; j < classes; j++, p++)
            all.pairs[p] = (pair){.classes = {i, j}, .output = p, .size = class_size(&all, i) + class_size(&all, j)};
    qsort(all.pairs, count, sizeof(pair), larger_first);
    if (count > 1)
        all.pattern.dual.limits.stage = NULL;
    const bool by_smo = km_has_operator(task);
    if (count > 1 && by_smo) {
        all.ranks = task->ranks;
        all.pattern.dual.limits.ranks = NULL;
    }
    KM_TRY(km_reserve_warm_starts(task, count));
    KM_TRY(store_for_small_pairs(&scratch, &all));
    KM_TRY(by_smo ? share_rows(&scratch, &all) : KM_OK);
    km_status status = km_parallel(task->ctx, count, by_smo ? 1 : count, fit_some, &all);
    if (status == KM_OK)
        status = exchange_results(&all);
    if (status == KM_OK)
        status = conclude(&all, arena, fitted);
    for (size_t p = 0; p < count; p++)
        km_arena_free(&all.pairs[p].arena);
    return status;
}

/* Each of a tiny pair's few blocks and products packs a panel, which is mostly padding. Expensive kernels have their
 * rows cached instead, and a factored one needs no entries. */
bool km_has_tiny_pairs(const km_task *task)
{
    enum { MOST_PER_CLASS = 16, MOST_POINTS = 2048 }; /* on average; and so that the matrix mostly stays in cache */
    const size_t classes = task->targets ? task->targets->class_count : 0;
    return classes > 2 && task->count <= km_min(MOST_PER_CLASS * classes, MOST_POINTS) && !km_gram_factor(task->gram) &&
           !km_worth_storing(task->gram, KM_DOUBLE, KM_READ_ROWS, task->count);
}

/* A pair's record and its own allocations; and each coefficient, once there and once in the expansion. */
size_t km_pairs_workspace(const km_task *task)
{
    enum { OVERHEAD = 400, COEFFICIENT = 2 * (sizeof(uint32_t) + sizeof(double)) };
    const size_t classes = km_max(task->targets->class_count, 1);
    return km_pair_count(classes) * (sizeof(pair) + OVERHEAD) + task->count * (classes - 1) * COEFFICIENT;
}
