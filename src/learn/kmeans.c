/* Kernel k-means. A centre m = sum_i a_i phi(x_i) is its cluster's weighted mean, and a point goes to the largest
 * 2 <m, phi(z)> - |m|^2. Several k-means++ starts run as columns of one product with K, and the tightest result is
 * kept. */
#include "base/random.h"
#include "gram/symmetric.h"
#include "learn/method.h"

#include <string.h>

/* The starts share one product with K of about START_COLUMNS columns. */
enum { MOST_STARTS = 10, START_COLUMNS = 96, MOST_STEPS = 500 };

typedef struct {
    const km_task *task;
    km_symmetric matrix;
    size_t k, starts, width;   /* width = k starts */
    uint32_t *homes;           /* for each start, each point's cluster */
    double *shares, *products; /* a, and K a: `width` for each point */
    double *norms, *gaps;      /* |m|^2 for each column; and a weighted squared distance for each point */
} clustering;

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
static km_status seed_clusters(const clustering *run, const km_columns *all, size_t start)
{
    const km_task *task = run->task;
    km_random random = km_random_start(task->parameters->seed, start);
    for (size_t i = 0; i < task->count; i++)
        run->gaps[i] = task->weights[task->rows[i]];
    for (uint32_t c = 0; c < run->k; c++) {
        const size_t seed = draw(&random, run->gaps, task->count);
        if (seed == task->count)
            return km_fail(task->ctx, KM_EOPTION,
                           "--clusters %zu is more than the %u points that this kernel tells apart", run->k, c);
        KM_TRY(km_columns_block(all, task->rows + seed, 1, run->products, task->count));
        for (size_t i = 0; i < task->count; i++) {
            const double norms = with_itself(task, i) + with_itself(task, seed),
                         distance = norms - 2 * run->products[i];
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

static km_status move_centres(const clustering *run)
{
    const km_task *task = run->task;
    const size_t n = task->count;
    double *totals = memset(run->norms, 0, run->width * sizeof *totals);
    memset(run->shares, 0, n * run->width * sizeof *run->shares);
    for (size_t at = 0; at < run->starts * n; at++) {
        const size_t column = at / n * run->k + run->homes[at];
        totals[column] += run->shares[at % n * run->width + column] = task->weights[task->rows[at % n]];
    }
    for (size_t at = 0; at < n * run->width; at++)
        run->shares[at] /= totals[at % run->width];
    KM_TRY(km_symmetric_multiply(&run->matrix, run->shares, run->width, run->products));
    memset(run->norms, 0, run->width * sizeof *run->norms);
    for (size_t at = 0; at < n * run->width; at++)
        run->norms[at % run->width] += run->shares[at] * run->products[at];
    return KM_OK;
}

static double nearness(const clustering *run, size_t start, size_t i, size_t cluster)
{
    return 2 * run->products[i * run->width + start * run->k + cluster] - run->norms[start * run->k + cluster];
}

/* Returns how many points moved. The last point of a cluster stays in it. */
static size_t move_points(const clustering *run, size_t start)
{
    uint32_t *homes = run->homes + start * run->task->count;
    size_t sizes[KM_MAX_CLASSES] = {0}, moved = 0;
    for (size_t i = 0; i < run->task->count; i++)
        sizes[homes[i]]++;
    for (size_t i = 0; i < run->task->count; i++) {
        uint32_t best = homes[i];
        for (uint32_t c = 0; c < run->k && sizes[homes[i]] > 1; c++)
            best = nearness(run, start, i, c) > nearness(run, start, i, best) ? c : best;
        moved += best != homes[i];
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

/* Clusters are numbered as they first appear. */
static km_status keep(const clustering *run, size_t start, km_arena *arena, km_expansion *expansion)
{
    const size_t n = run->task->count, k = run->k;
    size_t numbers[KM_MAX_CLASSES] = {0}, seen = 0; /* each cluster's new number, plus one */
    double *coefs = memset(run->products, 0, n * k * sizeof *coefs);
    for (size_t i = 0; i < n; i++) {
        const size_t home = run->homes[start * n + i];
        numbers[home] = numbers[home] ? numbers[home] : ++seen;
        coefs[i * k + numbers[home] - 1] = 2 * run->shares[i * run->width + start * k + home];
    }
    expansion->classes = expansion->outputs = k;
    KM_TRY(km_keep_support(run->task, arena, coefs, expansion));
    for (size_t c = 0; c < k; c++)
        expansion->bias[numbers[c] - 1] = -run->norms[start * k + c];
    return KM_OK;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_limits limits = km_task_limits(task, 0);
    const size_t n = task->count, k = task->parameters->clusters,
                 starts = km_min(km_max(START_COLUMNS / k, 1), MOST_STARTS), width = k * starts;
    clustering run = {.task = task,
                      .k = k,
                      .starts = starts,
                      .width = width,
                      .homes = km_alloc(&scratch, starts, n * sizeof(uint32_t)),
                      .shares = km_alloc(&scratch, n, width * sizeof(double)),
                      .products = km_alloc(&scratch, n, width * sizeof(double)),
                      .norms = km_alloc(&scratch, width, sizeof(double)),
                      .gaps = km_alloc(&scratch, n, sizeof(double))};
    km_solver_status *solver_status = &fitted->solver_status;
    const km_columns *all = NULL;
    KM_TRY(km_columns_prepare(&scratch, task->gram, KM_DOUBLE, task->rows, n, &all));
    for (size_t start = 0; start < starts; start++)
        KM_TRY(seed_clusters(&run, all, start));
    KM_TRY(km_symmetric_create(&scratch, km_task_subset(task), KM_READ_MANY_PASSES, task->budget, &run.matrix));
    for (size_t moved = 1; moved; solver_status->steps++) {
        KM_TRY(task->stage ? km_progress(task->ctx, task->stage, 0) : KM_OK);
        KM_TRY(move_centres(&run));
        solver_status->outcome =
            km_limit_reached(&limits, isnan(limits.steps) ? MOST_STEPS : limits.steps, solver_status->steps);
        moved = 0;
        for (size_t start = 0; start < starts && solver_status->outcome == KM_CONVERGED; start++)
            moved += move_points(&run, start);
    }
    size_t best = 0;
    for (size_t start = 1; start < starts; start++)
        best = inertia(&run, start) < inertia(&run, best) ? start : best;
    km_record_fact(fitted, "clusters", (double)k);
    km_record_fact(fitted, "objective", inertia(&run, best));
    return keep(&run, best, arena, &fitted->expansion);
}

const km_method km_kmeans = {
    .name = "kmeans",
    .target = KM_TARGET_NONE,
    .rule = KM_RULE_CLUSTERS,
    .options = "clusters max-iterations weight",
    .fit = fit,
};
