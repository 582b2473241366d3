/* Adam (Kingma and Ba 2015) on batches of rows. Random batches show the function's large shapes, and batches of near
 * neighbours show it at the density of the whole data, so the two take turns. The more rows, the more it matters to see
 * them closely. */
#include "auto/learned/neighbourhoods.h"
#include "auto/learned/objective.h"
#include "base/serial_blas.h"

#include <cblas.h>
#include <math.h>

enum { BATCH = KM_MOST_BATCH, LEAST_BATCH = 8, LEAST_ROWS = 4 };

typedef struct {
    km_learned_kernel *kernel;
    km_schedule schedule;
    km_selection pool; /* shuffled as it is drawn from */
    size_t batch_size;
    uint32_t *batch;
    km_metric_vector gradient, rates, precisions; /* the last are of Gaussian priors at 0 */
    km_row_map *map;
} descent;

static void fill(float *values, size_t count, float value)
{
    for (size_t k = 0; k < count; k++)
        values[k] = value;
}

/* A parameter that would only repeat another gets a rate of 0: a feature's scale if it is its column's only one, and a
 * piece's if it is its feature's. The priors are firm on pieces and on the matrix, where overfitting is easiest. */
static void set_rates_and_priors(const descent *run)
{
    const km_knots *knots = &run->kernel->knots;
    const size_t d = knots->count;
    fill(run->rates.all, run->rates.count, 1);
    fill(run->rates.blends, KM_EMBEDDED_TERMS, 4);
    fill(run->precisions.amplitudes, KM_TERMS, 0.3F);
    fill(run->precisions.pieces, knots->starts[d], 2);
    for (size_t m = 0; m < KM_EMBEDDED_TERMS; m++) {
        fill(run->precisions.columns[m], knots->column_count, 0.5F);
        fill(run->precisions.features[m], d, 0.5F);
        fill(run->precisions.codes[m], knots->coded_count, 0.5F);
        for (size_t k = 0; k < d; k++)
            run->rates.features[m][k] = (float)((k && knots->columns[k - 1] == knots->columns[k]) ||
                                                (k + 1 < d && knots->columns[k + 1] == knots->columns[k]));
    }
    for (size_t k = 0; k < d; k++)
        run->rates.pieces[knots->starts[k]] = (float)(knots->starts[k + 1] - knots->starts[k] > 2);
    if (run->rates.matrix) {
        fill(run->rates.matrix, d * d, 0.3F / sqrtf((float)d));
        fill(run->precisions.matrix, d * d, (float)d);
    }
    if (run->schedule.round)
        fill(run->rates.columns[0], run->rates.count - (size_t)(run->rates.columns[0] - run->rates.all), 0);
}

/* With groups, a batch takes one row of each as long as it can: a row must not be predicted from its own group. */
static km_status take_batch(descent *run, size_t count, uint32_t (*next)(descent *run, size_t nth))
{
    KM_SCRATCH(scratch);
    const km_examples *examples = run->kernel->examples;
    const bool by_group = examples->groups && examples->group_count >= (size_t)2 * LEAST_BATCH;
    bool *seen = km_alloc(&scratch, by_group ? examples->group_count : 0, sizeof *seen);
    uint32_t repeats[BATCH] = {0};
    size_t taken = 0, repeated = 0;
    KM_TRY(km_arena_check(run->kernel->ctx, &scratch));
    for (size_t nth = 0; nth < count && taken < run->batch_size; nth++) {
        const uint32_t row = next(run, nth);
        if (!by_group || !seen[examples->groups[row]])
            run->batch[taken++] = row;
        else if (repeated < BATCH)
            repeats[repeated++] = row;
        if (by_group)
            seen[examples->groups[row]] = true;
    }
    while (taken < run->batch_size && repeated)
        run->batch[taken++] = repeats[--repeated];
    return KM_OK;
}

static uint32_t next_at_random(descent *run, size_t nth)
{
    uint32_t *rows = run->pool.rows;
    const size_t other = nth + km_random_below(&run->kernel->random, run->pool.count - nth);
    const uint32_t row = rows[other];
    rows[other] = rows[nth];
    return rows[nth] = row;
}

static uint32_t next_nearest(descent *run, size_t nth)
{
    return km_nearest_row(run->map, nth);
}

static km_status take_local_batch(descent *run, size_t step)
{
    size_t count = 0;
    KM_TRY(km_choose_neighbourhood(run->map, step, run->batch_size, &count));
    return take_batch(run, count, next_nearest);
}

/* `scale` makes the batch's gradient stand for that of all the rows, against which the priors are weighed. */
static void take_adam_step(const descent *run, float scale, float rate)
{
    km_learned_kernel *kernel = run->kernel;
#pragma omp simd
    for (size_t k = 0; k < kernel->theta.count; k++)
        run->gradient.all[k] = scale * run->gradient.all[k] + run->precisions.all[k] * kernel->theta.all[k];
    km_adam_step(&kernel->adam, rate, run->rates.all, run->gradient.all, kernel->theta.all);
}

static km_status descend(descent *run)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    km_context *ctx = run->kernel->ctx;
    const km_schedule *schedule = &run->schedule;
    const double start = km_now();
    const size_t cycle = km_min(km_max(run->pool.count / 2000, 2), 8); /* steps, of which one takes a random batch */
    km_objective *objective = NULL;
    KM_TRY(km_objective_create(&scratch, run->kernel, run->batch_size, &objective));
    for (size_t step = 0; !*schedule->stopped; step++) {
        const double done =
            fmax((double)step / (double)schedule->steps,
                 (km_now() - start) / fmax(schedule->deadline - start, 1e-9) * !isnan(schedule->deadline));
        km_batch_result result = {0};
        if (done >= 1)
            break;
        /* Neighbours mean little until the metric has taken shape. */
        const bool local = step % cycle && 5 * done >= 1 && run->pool.count > run->batch_size;
        if (local)
            KM_TRY(take_local_batch(run, step));
        else
            KM_TRY(take_batch(run, run->pool.count, next_at_random));
        KM_TRY(km_objective_evaluate(objective, run->batch, &result, run->gradient));
        /* A batch's own mean would make much of the tiny errors where the target is flat. */
        run->kernel->mean_square +=
            (run->kernel->mean_square > 0 ? 0.1 : 1) * (result.mean_square - run->kernel->mean_square);
        if (isfinite(cblas_sasum((int)run->gradient.count, run->gradient.all, 1)))
            take_adam_step(run, (float)run->pool.count / (float)run->batch_size,
                           (float)(schedule->rate * fmin(1, 2 * (1 - done))));
        if (km_progress(ctx, "learning the kernel", done) == KM_ECANCELLED)
            *schedule->stopped = true;
    }
    return KM_OK;
}

static size_t count_groups(km_arena *arena, const km_examples *examples, km_selection rows)
{
    bool *seen = km_alloc(arena, examples->group_count, sizeof *seen);
    size_t count = 0;
    for (size_t i = 0; seen && i < rows.count; i++) {
        count += !seen[examples->groups[rows.rows[i]]];
        seen[examples->groups[rows.rows[i]]] = true;
    }
    return count;
}

km_status km_metric_learn(km_learned_kernel *kernel, km_selection rows, km_schedule schedule)
{
    KM_SCRATCH(scratch);
    const km_examples *examples = kernel->examples;
    if (rows.count < LEAST_ROWS)
        return KM_OK;
    /* Half of few rows, so that batches differ, which keeps the kernel from fitting each row. */
    descent run = {.kernel = kernel,
                   .schedule = schedule,
                   .pool = {rows.count, km_clone(&scratch, rows.rows, rows.count, sizeof(uint32_t))},
                   .batch_size =
                       km_min(km_min(schedule.batch, rows.count), km_max(examples->points->count / 2, LEAST_BATCH)),
                   .batch = km_alloc(&scratch, BATCH, sizeof(uint32_t)),
                   .gradient = km_metric_vector_for(&scratch, &kernel->knots),
                   .rates = km_metric_vector_for(&scratch, &kernel->knots),
                   .precisions = km_metric_vector_for(&scratch, &kernel->knots)};
    if (examples->groups && examples->group_count >= (size_t)2 * LEAST_BATCH)
        run.batch_size = km_min(run.batch_size, km_max(count_groups(&scratch, examples, rows), LEAST_ROWS));
    KM_TRY(km_arena_check(kernel->ctx, &scratch));
    km_shuffle(&kernel->random, run.pool.rows, rows.count);
    KM_TRY(km_map_rows(&scratch, kernel, run.pool, &run.map));
    set_rates_and_priors(&run);
    const km_status status = descend(&run);
    if (status == KM_ECANCELLED)
        *schedule.stopped = true;
    return status == KM_ECANCELLED ? KM_OK : status;
}

/* The classes' columns are 1 and -1, so their variances sum to eight times the Brier score of their shares. */
double km_metric_unexplained(const km_learned_kernel *kernel)
{
    if (!kernel->examples->targets.class_count)
        return kernel->mean_square;
    return 8 * kernel->mean_square / ((double)kernel->width * pow(kernel->deviations[0], 2));
}

km_learned_kernel km_metric_copy(km_arena *arena, const km_learned_kernel *kernel)
{
    km_learned_kernel copy = *kernel;
    copy.theta = km_metric_vector_for(arena, &kernel->knots);
    copy.adam = km_adam_for(arena, copy.theta.count);
    if (copy.theta.all)
        cblas_scopy((int)copy.theta.count, kernel->theta.all, 1, copy.theta.all, 1);
    return copy;
}

void km_metric_average(km_learned_kernel *kernel, const km_learned_kernel *all, size_t count)
{
    for (size_t k = 0; k < kernel->theta.count; k++) {
        float sum = 0;
        for (size_t other = 0; other < count; other++)
            sum += all[other].theta.all[k];
        kernel->theta.all[k] = sum / (float)count;
    }
}

km_status km_metric_broadcast(const km_ranks *ranks, size_t job, km_learned_kernel *kernel)
{
    float *const vectors[] = {kernel->theta.all, kernel->adam.momentum, kernel->adam.second_moment};
    for (size_t v = 0; v < KM_COUNT(vectors); v++)
        KM_TRY(km_broadcast(ranks, job, vectors[v], kernel->theta.count * sizeof(float)));
    KM_TRY(km_broadcast(ranks, job, &kernel->mean_square, sizeof kernel->mean_square));
    KM_TRY(km_broadcast(ranks, job, &kernel->adam.steps, sizeof kernel->adam.steps));
    return km_broadcast(ranks, job, &kernel->random, sizeof kernel->random);
}
