#include "explain/importance.h"

#include "base/parallel.h"
#include "base/random.h"
#include "explain/swap.h"
#include "validate/score.h"

#include <stdlib.h>
#include <string.h>

/* Room for what the criterion needs of each point. */
static km_predictions make_room(km_arena *arena, const km_importance_task *task)
{
    const km_criterion_traits *traits = &km_criteria[task->criterion];
    const size_t count = task->points->count, width = task->evaluator->model->decoder.outputs;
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

typedef struct {
    const km_importance_task *task;
    km_predictions unshuffled;
    const km_column_importance *columns;
    size_t count;
    double *scores; /* count x KM_SHUFFLES */
} shuffling;

/* The score with these swaps made, whose rows rise. Other rows keep their predictions. */
static km_status score_swaps(const shuffling *job, const km_swap *swaps, size_t count, double *result)
{
    KM_SCRATCH(scratch);
    const km_importance_task *task = job->task;
    const km_decoder *decoder = &task->evaluator->model->decoder;
    const km_predictions found = make_room(&scratch, task);
    km_score score = decoder->rule == KM_RULE_LABELS
                         ? km_label_score_start(&scratch, decoder->outputs)
                         : km_score_start(&scratch, km_predicted_classes(decoder), decoder->outputs);
    KM_TRY(km_arena_check(task->evaluator->ctx, &scratch));
    score.positive = task->positive;
    KM_TRY(km_evaluate_swaps(task->evaluator, task->points, task->points, swaps, count, found));
    for (size_t row = 0, next = 0; row < task->points->count; row++)
        if (next < count && swaps[next].row == row)
            add_to_score(task, row, found, next++, &score);
        else
            add_to_score(task, row, job->unshuffled, row, &score);
    *result = km_score_metric(&score, task->criterion);
    return km_arena_check(task->evaluator->ctx, &scratch);
}

/* Only rows that get a new value are predicted again, which for a sparse column are few. */
static km_status score_shuffles(void *argument, size_t first, size_t last, size_t worker)
{
    const shuffling *job = argument;
    const km_evaluator *evaluator = job->task->evaluator;
    const km_points *points = job->task->points;
    (void)worker;
    for (size_t n = first; n < last; n++) {
        KM_SCRATCH(scratch);
        const uint32_t column = job->columns[n / KM_SHUFFLES].column;
        km_random random = km_random_start(job->task->seed, (uint64_t)column * KM_SHUFFLES + n % KM_SHUFFLES);
        uint32_t *donors = km_iota(&scratch, points->count);
        km_swap *swaps = km_alloc_raw(&scratch, points->count, sizeof *swaps);
        size_t count = 0;
        KM_TRY(km_arena_check(evaluator->ctx, &scratch));
        km_shuffle(&random, donors, points->count);
        for (uint32_t row = 0; row < points->count; row++) {
            swaps[count] = (km_swap){row, donors[row], 1, &column};
            count += km_swap_changes(&evaluator->model->schema, points, points, swaps[count]);
        }
        KM_TRY(score_swaps(job, swaps, count, &job->scores[n]));
    }
    return km_progress(evaluator->ctx, "shuffling columns", (double)last / (double)(job->count * KM_SHUFFLES));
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
    shuffling job = {task, make_room(&scratch, task), columns, count,
                     km_alloc(&scratch, count, KM_SHUFFLES * sizeof(double))};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_evaluate(task->evaluator, task->points, job.unshuffled));
    KM_TRY(score_swaps(&job, NULL, 0, score));
    if (!isfinite(*score))
        return km_fail(ctx, KM_EDATA, "the %s of these rows is not defined; is their target all one value?",
                       traits->name);
    KM_TRY(km_parallel(ctx, count * KM_SHUFFLES, 1, score_shuffles, &job));
    for (size_t c = 0; c < count; c++) {
        double added[KM_SHUFFLES], sum = 0, squares = 0;
        for (size_t r = 0; r < KM_SHUFFLES; r++)
            sum += added[r] = (traits->is_loss ? 1 : -1) * (job.scores[c * KM_SHUFFLES + r] - *score);
        columns[c].mean = sum / KM_SHUFFLES;
        for (size_t r = 0; r < KM_SHUFFLES; r++)
            squares += (added[r] - columns[c].mean) * (added[r] - columns[c].mean);
        columns[c].standard_error = sqrt(squares / (KM_SHUFFLES * (KM_SHUFFLES - 1)));
    }
    qsort(columns, count, sizeof *columns, compare_importances);
    return KM_OK;
}
