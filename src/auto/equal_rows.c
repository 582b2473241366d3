/* The kernel is 1 for equal points, and else all but 0. So its matrix on distinct points is the identity, and the
 * coefficients are the moves themselves. */
#include "auto/equal_rows.h"

#include "auto/auto.h"
#include "base/text.h"
#include "fit/response.h"
#include "model/evaluator.h"

/* A value moves to its target. A class or a label becomes far likelier. */
static km_status find_moves(const km_task *task, const km_points *points, const km_model *model, double *moves)
{
    KM_SCRATCH(scratch);
    const double log_odds = 3;
    const km_decoder *decoder = &model->decoder;
    const bool discrete = km_are_discrete(task->targets);
    km_model summed = *model;
    km_evaluator evaluator;
    summed.decoder = (km_decoder){KM_RULE_VALUES, .outputs = decoder->outputs};
    if (!discrete) {
        KM_TRY(km_evaluator_start(task->ctx, &scratch, &summed, KM_DOUBLE, &evaluator));
        KM_TRY(km_evaluate(&evaluator, points, (km_predictions){.outputs = moves}));
    }
    for (size_t at = 0; at < task->count * decoder->outputs; at++) {
        const size_t o = at % decoder->outputs;
        const double target = km_response_value(task->targets, task->rows[at / decoder->outputs], o);
        const double wanted = decoder->rule == KM_RULE_LARGEST ? target > 0 : target;
        const double *affine = decoder->affine ? decoder->affine + 2 * o : (double[]){1, 0};
        moves[at] = discrete ? wanted * log_odds / affine[0] : (target - affine[1]) / affine[0] - moves[at];
    }
    return KM_OK;
}

/* The first row of each group, unless another group has the same point. Marks the arena if memory runs out. */
static km_selection list_undisputed(km_arena *arena, const km_examples *examples)
{
    const size_t n = examples->points->count;
    const km_row_buffer buffer = km_row_buffer_for(arena, &examples->points->numbers);
    km_selection firsts = {0, km_iota(arena, n)}; /* for each distinct point; KM_NONE if it is disputed */
    km_dictionary points = {0};
    for (uint32_t i = 0; i < n && !arena->failed; i++) {
        const uint64_t print = km_point_fingerprint(examples->points, i, buffer);
        const uint32_t point = km_dictionary_add(arena, &points, &print, sizeof print);
        if (point == firsts.count)
            firsts.rows[firsts.count++] = i;
        else if (point != KM_NONE && firsts.rows[point] != KM_NONE &&
                 examples->groups[firsts.rows[point]] != examples->groups[i])
            firsts.rows[point] = KM_NONE;
    }
    km_selection kept = {0, firsts.rows};
    for (size_t k = 0; k < firsts.count; k++)
        if (firsts.rows[k] != KM_NONE)
            kept.rows[kept.count++] = firsts.rows[k];
    return kept;
}

km_status km_remember_equal_rows(const km_problem *problem, const km_choice *choice, km_model *model)
{
    enum { ROWS_PER_COPY = 50, MOST_ROWS = 20000 }; /* with more, predicting would wait for this member */
    KM_SCRATCH(scratch);
    const km_task *task = &problem->task;
    const km_examples *examples = choice->examples;
    const size_t n = examples->points->count, distinct = examples->group_count, width = model->decoder.outputs;
    if (!choice->learned || !km_wants_committee(problem) || !examples->groups_are_copies ||
        (n - distinct) * ROWS_PER_COPY < n || distinct > MOST_ROWS || model->schema.objects || model->schema.sparse ||
        km_has_directions(examples->schema))
        return KM_OK;
    const km_selection firsts = list_undisputed(&scratch, examples);
    double *moves = km_alloc(&scratch, distinct, width * sizeof *moves);
    km_points points;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    const km_task of_firsts = km_subtask(task, firsts);
    KM_TRY(km_points_subset(task->ctx, &scratch, examples->points, firsts.rows, firsts.count, &points));
    KM_TRY(find_moves(&of_firsts, &points, model, moves));
    km_member *member = km_add_member(model);
    if (!member)
        return km_out_of_memory(task->ctx);
    *member =
        (km_member){model->members->method, km_print(&model->arena, "exp(50*(matches - %zu))", model->schema.features),
                    .scorer = {.outputs = width}, .weight = 1, .name = "copies"};
    KM_TRY(km_keep_support(&of_firsts, &model->arena, moves, &member->scorer));
    KM_TRY(km_points_subset(task->ctx, &model->arena, examples->points, member->scorer.support, member->scorer.count,
                            &member->points));
    member->points.whence = KM_STORED_POINTS;
    member->scorer.support = km_iota(&model->arena, member->scorer.count);
    return km_arena_check(task->ctx, &model->arena);
}
