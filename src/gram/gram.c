/* Prepares the two sides of an operator. */
#include "gram/gram.h"

#include "base/parallel.h"
#include "gram/cpu/rounding.h"

#include <string.h>

enum { CHUNK = 64 };

typedef struct {
    const km_gram *gram;
    const km_routine *routine;
    km_side *side;
} term_job;

static double with_itself(const km_space *space, const km_vectors *vectors, const km_points *points, size_t i,
                          bool *failed)
{
    if (!space->pairwise)
        return ((const double *)vectors->norms[KM_DOUBLE])[i];
    KM_SCRATCH(scratch);
    const km_node *node = space->measure.node;
    const double value = node->definition->object->entry(node, points, i, points, i, &scratch);
    *failed |= scratch.failed;
    return value;
}

static km_status compute_point_terms(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const term_job *job = argument;
    const km_points *points = job->side->points;
    const km_simd *simd = job->gram->loops[KM_DOUBLE];
    double(*slots)[CHUNK] = km_alloc(&scratch, job->routine->slots, sizeof *slots);
    (void)worker;
    for (size_t start = first; start < last && !scratch.failed; start += CHUNK)
        for (size_t s = 0, count = km_min(CHUNK, last - start); s < job->routine->count; s++) {
            const km_instruction *step = &job->routine->instructions[s];
            double *out = slots[step->slot];
            if (step->action == KM_DO_MAP)
                simd->map(step->op, step->scale, step->offset, slots[step->a], slots[step->b], out, CHUNK);
            for (size_t i = 0; i < count && step->action != KM_DO_MAP; i++)
                if (step->action == KM_DO_SELF)
                    out[i] = with_itself(&job->gram->spaces[step->source], &job->side->vectors[step->source], points,
                                         start + i, &scratch.failed);
                else if (step->action == KM_DO_FEATURE)
                    out[i] = km_row_at(km_matrix_row(&points->numbers, start + i), step->source);
                else
                    out[i] = step->offset;
            if (step->point_term != KM_NONE)
                memcpy(job->side->point_terms + step->point_term * points->count + start, out, count * sizeof *out);
        }
    return km_arena_check(job->gram->ctx, &scratch);
}

static km_status run_point_routine(km_arena *arena, km_gram *gram, km_side_name name)
{
    km_side *side = &gram->sides[name];
    const km_routine *routine = &gram->program->point[name];
    side->point_terms = km_alloc_raw(arena, routine->point_terms, side->points->count * sizeof *side->point_terms);
    KM_TRY(km_arena_check(gram->ctx, arena));
    return km_parallel(gram->ctx, side->points->count, (size_t)CHUNK * 256, compute_point_terms,
                       &(term_job){gram, routine, side});
}

static km_status prepare(km_arena *arena, km_gram *gram, km_side_name name, bool single)
{
    for (size_t m = 0; m < gram->program->measure_count; m++) {
        KM_TRY(km_space_prepare(gram->ctx, arena, &gram->spaces[m], KM_DOUBLE, &gram->sides[name].vectors[m]));
        if (single)
            KM_TRY(km_space_prepare(gram->ctx, arena, &gram->spaces[m], KM_SINGLE, &gram->sides[name].vectors[m]));
    }
    return run_point_routine(arena, gram, name);
}

static bool has_single(const km_gram *gram)
{
    return gram->program->measure_count && gram->sides[KM_LEFT].vectors[0].norms[KM_SINGLE];
}

km_status km_gram_create_left(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                              km_precision least, km_gram *gram)
{
    *gram =
        (km_gram){ctx,
                  program,
                  km_alloc(arena, program->measure_count, sizeof(km_space)),
                  .sides[KM_LEFT] = {points, .vectors = km_alloc(arena, program->measure_count, sizeof(km_vectors))},
                  .loops = {km_simd_choose(KM_DOUBLE), km_simd_choose(KM_SINGLE)},
                  .cost = 4 * (double)program->pair.count};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t m = 0; m < program->measure_count; m++) {
        KM_TRY(km_space_create(ctx, arena, program->measures[m], points, &gram->spaces[m],
                               &gram->sides[KM_LEFT].vectors[m]));
        gram->cost += gram->spaces[m].cost;
    }
    return prepare(arena, gram, KM_LEFT, least == KM_SINGLE && km_single_possible(program));
}

km_status km_gram_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                         km_precision least, km_gram *gram)
{
    KM_TRY(km_gram_create_left(ctx, arena, program, points, least, gram));
    gram->sides[KM_RIGHT] = gram->sides[KM_LEFT];
    KM_TRY(run_point_routine(arena, gram, KM_RIGHT));
    return has_single(gram) ? km_estimate_errors(arena, gram) : KM_OK;
}

km_status km_gram_join(km_arena *arena, const km_gram *base, const km_points *points, km_gram *gram)
{
    *gram = *base;
    gram->errors = NULL;
    km_side *right = &gram->sides[KM_RIGHT];
    *right = (km_side){points, .vectors = km_alloc(arena, gram->program->measure_count, sizeof(km_vectors))};
    KM_TRY(km_arena_check(gram->ctx, arena));
    for (size_t m = 0; m < gram->program->measure_count; m++)
        KM_TRY(km_space_project(gram->ctx, arena, &gram->spaces[m], points, &right->vectors[m]));
    KM_TRY(prepare(arena, gram, KM_RIGHT, has_single(gram)));
    return has_single(gram) ? km_estimate_errors(arena, gram) : KM_OK;
}

km_status km_gram_store(km_arena *arena, km_gram *gram, km_precision least, const uint32_t *rows, size_t count,
                        size_t *budget)
{
    enum { COST_OF_A_FETCH = 48 };
    KM_SCRATCH(scratch);
    const km_precision precision = gram->errors ? least : KM_DOUBLE;
    const size_t row_bytes = count * gram->loops[precision]->size;
    km_columns columns;
    if (gram->cost < 2 * COST_OF_A_FETCH || *budget / 2 / row_bytes < count)
        return KM_OK;
    void *entries = km_alloc_raw(arena, count, row_bytes);
    uint32_t *places = km_alloc(arena, gram->sides[KM_LEFT].points->count, sizeof *places);
    KM_TRY(km_arena_check(gram->ctx, arena));
    KM_TRY(km_gram_pack(&scratch, gram, precision, rows, count, &columns));
    KM_TRY(km_gram_matrix(&columns, rows, count, entries, count));
    for (uint32_t i = 0; i < count; i++)
        places[rows[i]] = i;
    gram->stored[precision] = entries;
    gram->places = places;
    gram->stored_count = count;
    gram->cost = COST_OF_A_FETCH;
    *budget -= count * row_bytes;
    return KM_OK;
}
