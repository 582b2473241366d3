#include "explain/importance.h"

#include "base/parallel.h"
#include "base/random.h"
#include "validate/score.h"

#include <stdlib.h>
#include <string.h>

/* Room for what the criterion needs of so many points. */
static km_predictions make_room(km_arena *arena, const km_importance_task *task, size_t count)
{
    const km_criterion_traits *traits = &km_criteria[task->criterion];
    const size_t width = task->evaluator->model->decoder.outputs;
    if (task->targets->multilabel)
        return (km_predictions){.outputs = km_alloc(arena, count, width * sizeof(double))};
    return (km_predictions){
        .classes = traits->of_classes ? km_alloc(arena, count, sizeof(uint32_t)) : NULL,
        .outputs = !traits->of_classes || traits->ranks ? km_alloc(arena, count, width * sizeof(double)) : NULL,
        .probabilities =
            task->criterion == KM_LOG_LOSS
                ? km_alloc(arena, count, km_predicted_classes(&task->evaluator->model->decoder) * sizeof(double))
                : NULL};
}

static void add_to_score(const km_importance_task *task, size_t row, km_predictions found, size_t at, km_score *score)
{
    if (score->multilabel) {
        km_score_label_outputs(score, task->targets, row, &task->evaluator->model->decoder,
                               found.outputs + at * score->columns);
        return;
    }
    if (!found.classes) {
        km_score_values(score, task->targets->values + row * score->columns, found.outputs + at * score->columns);
        return;
    }
    const uint32_t actual = km_actual_class(task->targets, row);
    km_score_class(score, actual, found.classes[at]);
    if (found.outputs && actual != KM_NONE)
        km_score_rank(score, actual, found.outputs[at * score->columns]);
    if (found.probabilities && actual != KM_NONE)
        km_score_probability(score, found.probabilities[at * score->classes + actual]);
}

/* The shuffles of a group of columns, which are predicted together. */
typedef struct {
    const km_importance_task *task;
    km_predictions unshuffled, found;
    km_swap *swaps;
    size_t *starts; /* of each shuffle's swaps, whose rows rise */
    double *scores; /* of each shuffle */
} shuffling;

/* The score with the swaps from `next` up to `end` made. Other rows keep their predictions. */
static km_status score_swaps(const shuffling *job, size_t next, size_t end, double *result)
{
    KM_SCRATCH(scratch);
    const km_importance_task *task = job->task;
    const km_decoder *decoder = &task->evaluator->model->decoder;
    km_score score = decoder->rule == KM_RULE_LABELS
                         ? km_label_score_start(&scratch, decoder->outputs)
                         : km_score_start(&scratch, km_predicted_classes(decoder), decoder->outputs);
    KM_TRY(km_arena_check(task->evaluator->ctx, &scratch));
    score.positive = task->positive;
    for (size_t row = 0; row < task->points->count; row++)
        if (next < end && job->swaps[next].row == row)
            add_to_score(task, row, job->found, next++, &score);
        else
            add_to_score(task, row, job->unshuffled, row, &score);
    *result = km_score_metric(&score, task->criterion);
    return km_arena_check(task->evaluator->ctx, &scratch);
}

static km_status score_shuffle(void *argument, size_t n, size_t last, size_t worker)
{
    const shuffling *job = argument;
    (void)last;
    (void)worker;
    return score_swaps(job, job->starts[n], job->starts[n + 1], &job->scores[n]);
}

/* Only rows that get a new value are swapped, which for a sparse column are few. Marks the arena if memory runs out. */
static void add_shuffle(km_arena *arena, shuffling *job, const uint32_t *column, size_t n)
{
    KM_SCRATCH(scratch);
    const km_points *points = job->task->points;
    km_random random = km_random_start(job->task->seed, (uint64_t)*column * KM_SHUFFLES + n % KM_SHUFFLES);
    uint32_t *donors = km_iota(&scratch, points->count);
    size_t count = job->starts[n];
    arena->failed |= scratch.failed;
    if (arena->failed || !KM_RESERVE(arena, job->swaps, count + points->count))
        return;
    km_shuffle(&random, donors, points->count);
    for (uint32_t row = 0; row < points->count; row++) {
        job->swaps[count] = (km_swap){row, donors[row], 1, column};
        count += km_swap_changes(&job->task->evaluator->model->schema, points, points, job->swaps[count]);
    }
    job->starts[n + 1] = count;
}

/* Scores the shuffles of the first few columns, and says how many in *taken. The more columns share a row's measures
 * the better, so far as memory allows. */
static km_status score_group(shuffling job, const km_column_importance *columns, size_t count, size_t *taken)
{
    enum { MOST_COLUMNS = 128, MOST_NUMBERS = 1 << 21, NUMBERS_IN_A_SWAP = 4 };
    KM_SCRATCH(scratch);
    const km_importance_task *task = job.task;
    km_context *ctx = task->evaluator->ctx;
    const size_t most_swaps = MOST_NUMBERS / (NUMBERS_IN_A_SWAP + task->evaluator->model->decoder.outputs);
    uint32_t listed[MOST_COLUMNS];
    size_t starts[MOST_COLUMNS * KM_SHUFFLES + 1] = {0}, shuffles = 0;
    job.starts = starts;
    count = km_min(km_min(count, MOST_COLUMNS), task->updater->most_columns);
    for (*taken = 0; *taken < count && starts[shuffles] <= most_swaps; ++*taken) {
        listed[*taken] = columns[*taken].column;
        for (size_t r = 0; r < KM_SHUFFLES; r++)
            add_shuffle(&scratch, &job, &listed[*taken], shuffles++);
    }
    job.found = make_room(&scratch, task, starts[shuffles]);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_update_swaps(task->updater, task->points, (km_selection){*taken, listed}, job.swaps, starts[shuffles],
                           job.found));
    return km_parallel(ctx, shuffles, 1, score_shuffle, &job);
}

static int compare_importances(const void *a, const void *b)
{
    const km_column_importance *x = a, *y = b;
    return x->mean != y->mean ? (x->mean < y->mean) - (x->mean > y->mean) : km_compare_indices(&x->column, &y->column);
}

km_status km_rank_columns(const km_importance_task *task, km_column_importance *columns, size_t count, double *score)
{
    KM_SCRATCH(scratch);
    km_context *ctx = task->evaluator->ctx;
    const km_criterion_traits *traits = &km_criteria[task->criterion];
    shuffling job = {task, make_room(&scratch, task, task->points->count)};
    double *scores = km_alloc(&scratch, count, KM_SHUFFLES * sizeof *scores);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_evaluate(task->evaluator, task->points, job.unshuffled));
    KM_TRY(score_swaps(&job, 0, 0, score));
    if (!isfinite(*score))
        return km_fail(ctx, KM_EDATA, "the %s of these rows is not defined; is their target all one value?",
                       traits->name);
    for (size_t done = 0, taken = 0; done < count; done += taken) {
        job.scores = scores + done * KM_SHUFFLES;
        KM_TRY(score_group(job, columns + done, count - done, &taken));
        KM_TRY(km_progress(ctx, "shuffling columns", (double)(done + taken) / (double)count));
    }
    for (size_t c = 0; c < count; c++) {
        double added[KM_SHUFFLES], sum = 0, squares = 0;
        for (size_t r = 0; r < KM_SHUFFLES; r++)
            sum += added[r] = (traits->is_loss ? 1 : -1) * (scores[c * KM_SHUFFLES + r] - *score);
        columns[c].mean = sum / KM_SHUFFLES;
        for (size_t r = 0; r < KM_SHUFFLES; r++)
            squares += (added[r] - columns[c].mean) * (added[r] - columns[c].mean);
        columns[c].standard_error = sqrt(squares / (KM_SHUFFLES * (KM_SHUFFLES - 1)));
    }
    qsort(columns, count, sizeof *columns, compare_importances);
    return KM_OK;
}
