/* Kernel k-means. A centre m = sum_i a_i phi(x_i) is its cluster's weighted mean, and a point goes to the largest
 * 2 <m, phi(z)> - |m|^2. Several k-means++ starts run as columns of one product with K, and the tightest result is
 * kept. After the first product, only the points that change cluster have their rows of K computed, or with
 * a short feature map their features summed. */
#include "base/random.h"
#include "fit/method.h"
#include "gram/symmetric.h"

#include <string.h>

/* As many starts as memory allows share one product with K, of about START_COLUMNS columns at most. Each column takes
 * VECTORS numbers for each point. */
enum { MOST_STARTS = 10, START_COLUMNS = 96, VECTORS = 5, MOST_STEPS = 500 };
enum { MOST_STORED_IF_FACTORED = 4096 }; /* points; with more, the steps in features cost less than K does */

typedef struct {
    const km_task *task;
    const km_columns *all;
    size_t k, starts, width;     /* width = k starts */
    size_t numbers[MOST_STARTS]; /* of the starts that still run */
    uint32_t *homes;             /* for each start, each point's cluster */
    uint32_t *counted;           /* the same, as `sums` has it */
    double *sums;                /* sum w_j K(x_i, x_j) over each cluster: `width` for each point */
    double *inverses, *norms;    /* of each cluster's total weight; and its |m|^2 */
    double *gaps;                /* a weighted squared distance for each point */
} clustering;

/* The tightest result so far. */
typedef struct {
    size_t number; /* of its start */
    double inertia;
    uint32_t *homes;
    double *inverses, *norms;
} partition;

static double with_itself(const km_task *task, size_t i)
{
    return km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]];
}

/* In proportion to the weights; `count` if they are all 0. */
static size_t draw(km_random *random, const double *weights, size_t count)
{
    double total = 0;
    size_t chosen = count;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    double mark = total * km_random_unit(random);
    for (size_t i = 0; i < count && mark >= 0; i++) {
        chosen = weights[i] > 0 ? i : chosen;
        mark -= weights[i];
    }
    return chosen;
}

/* Each next seed is drawn in proportion to its squared distance from the nearest so far. */
static km_status seed_clusters(const clustering *run, size_t start)
{
    const km_task *task = run->task;
    km_random random = km_random_start(task->parameters->seed, run->numbers[start]);
    for (size_t i = 0; i < task->count; i++)
        run->gaps[i] = task->weights[task->rows[i]];
    for (uint32_t c = 0; c < run->k; c++) {
        const size_t seed = draw(&random, run->gaps, task->count);
        if (seed == task->count)
            return km_fail(task->ctx, KM_EOPTION,
                           "--clusters %zu is more than the %u points that this kernel tells apart", run->k, c);
        KM_TRY(km_columns_block(run->all, task->rows + seed, 1, run->sums, task->count));
        for (size_t i = 0; i < task->count; i++) {
            const double norms = with_itself(task, i) + with_itself(task, seed), distance = norms - 2 * run->sums[i];
            const double gap =
                i != seed && distance > 1e-14 * fabs(norms) ? task->weights[task->rows[i]] * distance : 0;
            if (!c || gap < run->gaps[i] || i == seed) {
                run->gaps[i] = gap;
                run->homes[start * task->count + i] = c;
            }
        }
    }
    return KM_OK;
}

static km_status sum_all(const clustering *run)
{
    KM_SCRATCH(scratch);
    const km_task *task = run->task;
    const size_t n = task->count;
    double *members = km_alloc(&scratch, n, run->width * sizeof *members);
    km_symmetric matrix;
    KM_TRY(km_symmetric_create(&scratch, km_task_subset(task), KM_READ_ONCE, 0, &matrix));
    for (size_t at = 0; at < run->starts * n; at++)
        members[at % n * run->width + at / n * run->k + run->homes[at]] = task->weights[task->rows[at % n]];
    return km_symmetric_multiply(&matrix, KM_DOUBLE, members, run->width, run->sums);
}

/* Takes each point that has moved from its old cluster's sums, and adds it to its new one's. */
static km_status sum_moves(const clustering *run, size_t moves)
{
    KM_SCRATCH(scratch);
    const km_task *task = run->task;
    const size_t n = task->count;
    uint32_t *movers = km_alloc_raw(&scratch, moves, sizeof *movers);
    const km_weights changes = {km_alloc(&scratch, moves + 1, sizeof(size_t)),
                                km_alloc_raw(&scratch, moves, 2 * sizeof(uint32_t)),
                                km_alloc_raw(&scratch, moves, 2 * sizeof(double))};
    size_t count = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0, end = 0; i < n; i++) {
        for (size_t start = 0; start < run->starts; start++) {
            const uint32_t from = run->counted[start * n + i], to = run->homes[start * n + i];
            for (size_t side = 0; side < 2 && from != to; side++, end++) { /* in rising order of cluster */
                const uint32_t cluster = (from < to) == side ? to : from;
                changes.outputs[end] = (uint32_t)(start * run->k) + cluster;
                changes.values[end] = (cluster == to ? 1 : -1) * task->weights[task->rows[i]];
            }
        }
        if (end > changes.starts[count]) {
            movers[count] = task->rows[i];
            changes.starts[++count] = end;
        }
    }
    return km_columns_sparse_product(run->all, movers, &changes, count, run->width, run->sums);
}

static void find_centres(const clustering *run, size_t start)
{
    const km_task *task = run->task;
    const size_t n = task->count, first = start * run->k;
    double *totals = memset(run->inverses + first, 0, run->k * sizeof *totals),
           *norms = memset(run->norms + first, 0, run->k * sizeof *norms);
    for (size_t i = 0; i < n; i++) {
        const uint32_t home = run->counted[start * n + i] = run->homes[start * n + i];
        totals[home] += task->weights[task->rows[i]];
        norms[home] += task->weights[task->rows[i]] * run->sums[i * run->width + first + home];
    }
    for (size_t c = 0; c < run->k; c++) {
        totals[c] = 1 / totals[c];
        norms[c] *= totals[c] * totals[c];
    }
}

static double nearness(const clustering *run, size_t start, size_t i, size_t cluster)
{
    const size_t column = start * run->k + cluster;
    return 2 * run->sums[i * run->width + column] * run->inverses[column] - run->norms[column];
}

/* A tie leaves the point where it is, or else gives it the first. */
static uint32_t nearest_cluster(const clustering *run, size_t start, size_t i, uint32_t home)
{
    const size_t first = start * run->k;
    const double *sums = run->sums + i * run->width + first, *inverses = run->inverses + first,
                 *norms = run->norms + first;
    const double present = nearness(run, start, i, home);
    double gains = 0;
#pragma omp simd reduction(+ : gains)
    for (size_t c = 0; c < run->k; c++) /* most points stay, which this finds without a branch */
        gains += 2 * sums[c] * inverses[c] - norms[c] > present ? 1 : 0;
    for (uint32_t c = 0; c < run->k && gains > 0; c++)
        home = nearness(run, start, i, c) > nearness(run, start, i, home) ? c : home;
    return home;
}

/* Returns how many points moved. The last point of a cluster stays in it. */
static size_t move_points(const clustering *run, size_t start)
{
    uint32_t *homes = run->homes + start * run->task->count;
    size_t sizes[KM_MAX_CLASSES] = {0}, moved = 0;
    for (size_t i = 0; i < run->task->count; i++)
        sizes[homes[i]]++;
    for (size_t i = 0; i < run->task->count; i++) {
        const uint32_t best = nearest_cluster(run, start, i, homes[i]);
        if (best == homes[i] || sizes[homes[i]] == 1)
            continue;
        moved++;
        sizes[homes[i]]--;
        sizes[homes[i] = best]++;
    }
    return moved;
}

static double inertia(const clustering *run, size_t start)
{
    const km_task *task = run->task;
    double sum = 0;
    for (size_t i = 0; i < task->count; i++)
        sum += task->weights[task->rows[i]] *
               (with_itself(task, i) - nearness(run, start, i, run->homes[start * task->count + i]));
    return sum;
}

/* Takes a start that has settled out of the run, so that later steps cost less. The last one takes its place. */
static void retire(clustering *run, size_t start, partition *best)
{
    const size_t n = run->task->count, k = run->k, last = run->starts - 1, narrower = run->width - k;
    const double found = inertia(run, start);
    if (best->number == SIZE_MAX || found < best->inertia ||
        (found == best->inertia && run->numbers[start] < best->number)) {
        best->number = run->numbers[start];
        best->inertia = found;
        memcpy(best->homes, run->homes + start * n, n * sizeof *best->homes);
        memcpy(best->inverses, run->inverses + start * k, k * sizeof *best->inverses);
        memcpy(best->norms, run->norms + start * k, k * sizeof *best->norms);
    }
    run->numbers[start] = run->numbers[last];
    memmove(run->homes + start * n, run->homes + last * n, n * sizeof *run->homes);
    memmove(run->counted + start * n, run->counted + last * n, n * sizeof *run->counted);
    for (size_t i = 0; i < n; i++) {
        double *sums = run->sums + i * run->width;
        memmove(sums + start * k, sums + last * k, k * sizeof *sums);
        memmove(run->sums + i * narrower, sums, narrower * sizeof *sums);
    }
    run->starts = last;
    run->width = narrower;
}

/* Lloyd's steps, until no start has a point to move. */
static km_status iterate(clustering *run, partition *best, km_solver_status *status)
{
    const km_limits limits = km_task_limits(run->task, 0);
    for (; run->starts; status->steps++) {
        KM_TRY(limits.stage ? km_progress(run->task->ctx, limits.stage, 0) : KM_OK);
        status->outcome = km_limit_reached(&limits, isnan(limits.steps) ? MOST_STEPS : limits.steps, status->steps);
        size_t moves = 0;
        for (size_t start = run->starts; start--;) {
            find_centres(run, start);
            const size_t moved = status->outcome == KM_CONVERGED ? move_points(run, start) : 0;
            if (!moved)
                retire(run, start, best);
            moves += moved;
        }
        if (moves)
            KM_TRY(sum_moves(run, moves));
    }
    return KM_OK;
}

/* Clusters are numbered as they first appear. */
static km_status keep(const km_task *task, const partition *best, km_arena *arena, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, k = task->parameters->clusters;
    size_t numbers[KM_MAX_CLASSES] = {0}, seen = 0; /* each cluster's new number, plus one */
    double *coefs = km_alloc(&scratch, n, k * sizeof *coefs);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        const size_t home = best->homes[i];
        numbers[home] = numbers[home] ? numbers[home] : ++seen;
        coefs[i * k + numbers[home] - 1] = 2 * task->weights[task->rows[i]] * best->inverses[home];
    }
    scorer->outputs = k;
    KM_TRY(km_keep_support(task, arena, coefs, scorer));
    for (size_t c = 0; c < k; c++)
        scorer->bias[numbers[c] - 1] = -best->norms[c];
    return KM_OK;
}

/* Runs some starts together, from the one numbered `first`. */
static km_status try_starts(clustering run, size_t first, partition *best, km_solver_status *whole)
{
    KM_SCRATCH(scratch);
    const size_t n = run.task->count;
    km_solver_status status = {0};
    run.width = run.k * run.starts;
    run.homes = km_alloc(&scratch, run.starts, n * sizeof *run.homes);
    run.counted = km_alloc(&scratch, run.starts, n * sizeof *run.counted);
    run.sums = km_alloc(&scratch, n, run.width * sizeof *run.sums);
    run.inverses = km_alloc(&scratch, run.width, sizeof *run.inverses);
    run.norms = km_alloc(&scratch, run.width, sizeof *run.norms);
    run.gaps = km_alloc(&scratch, n, sizeof *run.gaps);
    KM_TRY(km_arena_check(run.task->ctx, &scratch));
    for (size_t start = 0; start < run.starts; start++) {
        run.numbers[start] = first + start;
        KM_TRY(seed_clusters(&run, start));
    }
    KM_TRY(sum_all(&run));
    KM_TRY(iterate(&run, best, &status));
    status.steps -= km_min(status.steps, whole->steps); /* the longest start's are reported */
    km_join_solver_statuses(whole, status);
    return KM_OK;
}

/* That of one start. */
static size_t workspace(const km_task *task)
{
    return VECTORS * task->count * task->parameters->clusters * sizeof(double);
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const size_t k = task->parameters->clusters, starts = km_min(km_max(START_COLUMNS / k, 1), MOST_STARTS);
    km_task own = *task;
    clustering run = {&own, .k = k};
    partition best = {SIZE_MAX, .homes = km_alloc(&scratch, task->count, sizeof(uint32_t)),
                      km_alloc(&scratch, k, sizeof(double)), km_alloc(&scratch, k, sizeof(double))};
    if (!km_gram_factor(own.gram) || own.count <= MOST_STORED_IF_FACTORED)
        KM_TRY(km_gram_store(&scratch, &own.gram, KM_DOUBLE, KM_READ_SUBSETS, own.rows, own.count, &own.memory));
    KM_TRY(km_columns_prepare(&scratch, own.gram, KM_DOUBLE, own.rows, own.count, &run.all));
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t first = 0; first < starts && fitted->solver_status.outcome != KM_OUT_OF_TIME; first += run.starts) {
        run.starts = km_min(1 + own.memory / workspace(task), starts - first);
        KM_TRY(try_starts(run, first, &best, &fitted->solver_status));
    }
    km_record_fact(fitted, "clusters", (double)k);
    km_record_fact(fitted, "objective", best.inertia);
    return keep(task, &best, arena, &fitted->scorer);
}

const km_method km_kmeans = {
    .name = "kmeans",
    .target = KM_TARGET_NONE,
    .rule = KM_RULE_CLUSTERS,
    .options = "clusters max-iterations weight",
    .fit = fit,
    .workspace = workspace,
    .profile = &km_dense_profile,
};
