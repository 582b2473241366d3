#include "select/validate.h"

#include "base/parallel.h"
#include "data/folds.h"
#include "model/decide.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    const km_method *method;
    const km_task *task;
    size_t folds, together, width;
    bool ranks;
    const uint32_t *fold_of;
    km_buckets held_out;
    km_fitted *summaries; /* for each fold */
    uint32_t *classes;    /* the predictions, in the order of `held_out` */
    double *values;
    atomic_size_t done;
} validation;

static km_status predict_fold(const validation *run, size_t fold, const km_machine *machine)
{
    KM_SCRATCH(scratch);
    const size_t start = run->held_out.starts[fold], count = run->held_out.starts[fold + 1] - start;
    const uint32_t *rows = run->held_out.rows + start;
    const bool probable = machine->rule == KM_RULE_PAIRS && machine->calibration;
    if (machine->rule == KM_RULE_VALUES)
        return km_machine_evaluate(machine, run->task->gram, rows, count, run->values + start * run->width);
    if (!probable && !run->ranks)
        return km_machine_classify(machine, run->task->gram, rows, count, run->classes + start);
    double *outputs = km_alloc(&scratch, count, machine->outputs * sizeof *outputs), probabilities[KM_MAX_CLASSES];
    double *work = km_alloc(&scratch, km_probability_work(machine), sizeof *work);
    KM_TRY(km_arena_check(run->task->ctx, &scratch));
    KM_TRY(km_machine_evaluate(machine, run->task->gram, rows, count, outputs));
    for (size_t j = 0; j < count; j++, outputs += machine->outputs) {
        run->classes[start + j] =
            probable ? km_probabilities(machine, outputs, work, probabilities) : km_decide(machine, outputs);
        run->values[start + j] = outputs[0];
    }
    return KM_OK;
}

static km_status run_folds(void *argument, size_t first, size_t last, size_t worker)
{
    validation *run = argument;
    (void)worker;
    for (size_t fold = first; fold < last; fold++) {
        KM_SCRATCH(scratch);
        km_task part = *run->task;
        uint32_t *rows = km_alloc_raw(&scratch, part.count, sizeof *rows);
        KM_TRY(km_arena_check(part.ctx, &scratch));
        part.rows = rows;
        part.count = 0;
        part.budget /= run->together;
        part.stage = NULL;
        for (uint32_t row = 0; row < run->task->count; row++)
            if (run->fold_of[row] != fold)
                rows[part.count++] = row;
        KM_TRY(km_learn(run->method, &part, &scratch, &run->summaries[fold]));
        KM_TRY(predict_fold(run, fold, &run->summaries[fold].machine));
        KM_TRY(km_progress(part.ctx, "folds", (double)++run->done / (double)run->folds));
    }
    return KM_OK;
}

static void tally(const validation *run, km_score *score)
{
    const km_targets *targets = run->task->targets;
    for (size_t k = 0; k < run->task->count; k++) {
        const uint32_t row = run->held_out.rows[k];
        if (!score->classes) {
            km_score_values(score, targets->values + row * run->width, run->values + k * run->width);
            continue;
        }
        const uint32_t actual = km_actual_class(targets, row);
        km_score_class(score, actual, run->classes[k]);
        if (run->ranks && actual != KM_NONE)
            km_score_rank(score, actual, run->values[k]);
    }
}

km_status km_validate(const km_method *method, const km_task *task, size_t folds, bool ranks, km_score *score,
                      km_fitted *summary)
{
    enum { SMALL = 2000 }; /* rows; larger fits keep every thread busy by themselves */
    KM_SCRATCH(scratch);
    const size_t n = task->count, width = km_max(task->targets->columns, 1);
    const bool together = n <= SMALL && task->budget / task->ctx->threads >= n * n * sizeof(double);
    km_random random = km_random_start(task->settings->seed, 0);
    validation run = {method,
                      task,
                      folds,
                      together ? task->ctx->threads : 1,
                      width,
                      ranks,
                      km_assign_folds(&scratch, &random, n, task->targets->classes, task->targets->class_count, folds),
                      .summaries = km_alloc(&scratch, folds, sizeof(km_fitted)),
                      .classes = km_alloc(&scratch, n, sizeof(uint32_t)),
                      .values = km_alloc(&scratch, n, width * sizeof(double))};
    KM_TRY(km_arena_check(task->ctx, &scratch));
    run.held_out = km_sort_by_key(&scratch, task->rows, n, run.fold_of, folds);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_parallel(task->ctx, folds, together ? 1 : folds, run_folds, &run));
    *summary = (km_fitted){.machine.rule = run.summaries[0].machine.rule};
    for (size_t fold = 0; fold < folds; fold++) {
        km_join_endings(&summary->ending, run.summaries[fold].ending);
        summary->uncalibrated = km_max(summary->uncalibrated, run.summaries[fold].uncalibrated);
    }
    tally(&run, score);
    return km_arena_check(task->ctx, score->arena);
}
