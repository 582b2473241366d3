/* Prepares the two sides of an operator. */
#include "gram/cpu/computed.h"

#include "base/parallel.h"
#include "base/watch.h"
#include "gram/cpu/bits.h"
#include "gram/cpu/rounding.h"

#include <string.h>

enum { CHUNK = 64 };

typedef struct {
    const km_computed *gram;
    const km_routine *routine;
    km_side *side;
} term_job;

static km_status with_itself(const term_job *job, size_t measure, size_t i, double *value)
{
    const km_space *space = &job->gram->spaces[measure];
    const km_node *node = space->measure.node;
    const km_points *points = job->side->points;
    if (space->measure.supplier) {
        *value = space->measure.supplier->with_itself(space->measure.supplier, i);
        return KM_OK;
    }
    if (!space->pairwise) {
        *value = ((const double *)job->side->vectors[measure].norms[KM_DOUBLE])[i];
        return KM_OK;
    }
    KM_SCRATCH(scratch);
    KM_TRY(km_proceed(job->gram->ctx));
    *value = node->definition->object->entry(node, points, i, points, i, &scratch);
    return km_arena_check(job->gram->ctx, &scratch);
}

/* features[k][i] = feature k of point first + i */
static void transpose_points(const km_matrix *numbers, size_t first, size_t count, km_row_buffer buffer,
                             double (*features)[CHUNK])
{
    if (km_is_sparse(numbers))
        memset(features, 0, numbers->columns * sizeof *features);
    for (size_t i = 0; i < count; i++) {
        const km_row row = km_matrix_read(numbers, first + i, buffer);
        for (size_t k = 0; k < row.count; k++)
            features[km_row_index(row, k)][i] = row.values[k];
    }
}

static km_status compute_point_terms(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const term_job *job = argument;
    const km_points *points = job->side->points;
    const km_simd *simd = job->gram->loops[KM_DOUBLE];
    double(*slots)[CHUNK] = km_alloc(&scratch, job->routine->slots, sizeof *slots);
    /* A routine that is long enough to read every feature gets them in one pass over the rows. */
    const size_t transposed = job->routine->count > points->numbers.columns ? points->numbers.columns : 0;
    double(*features)[CHUNK] = km_alloc(&scratch, transposed, sizeof *features);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    (void)worker;
    KM_TRY(km_arena_check(job->gram->ctx, &scratch));
    for (size_t start = first; start < last; start += CHUNK) {
        const size_t count = km_min(CHUNK, last - start);
        if (transposed)
            transpose_points(&points->numbers, start, count, buffer, features);
        for (size_t s = 0; s < job->routine->count; s++) {
            const km_instruction *step = &job->routine->instructions[s];
            double *out = slots[step->slot];
            if (step->action == KM_DO_MAP)
                simd->map(step->op, step->scale, step->offset, slots[step->a], slots[step->b], out, CHUNK);
            else if (step->action == KM_DO_FEATURE && step->source < transposed)
                memcpy(out, features[step->source], sizeof *features);
            else
                for (size_t i = 0; i < count; i++)
                    if (step->action == KM_DO_SELF)
                        KM_TRY(with_itself(job, step->source, start + i, &out[i]));
                    else if (step->action == KM_DO_FEATURE)
                        out[i] = km_matrix_at(&points->numbers, start + i, step->source);
                    else
                        out[i] = step->offset;
            if (step->point_term != KM_NONE)
                memcpy(job->side->point_terms + step->point_term * points->count + start, out, count * sizeof *out);
        }
    }
    return KM_OK;
}

static km_status run_point_routine(km_arena *arena, km_computed *gram, km_side_name name)
{
    km_side *side = &gram->sides[name];
    const km_routine *routine = &gram->program->point[name];
    side->point_terms = km_alloc_raw(arena, routine->point_terms, side->points->count * sizeof *side->point_terms);
    KM_TRY(km_arena_check(gram->ctx, arena));
    return km_parallel(gram->ctx, side->points->count, (size_t)CHUNK * 256, compute_point_terms,
                       &(term_job){gram, routine, side});
}

static km_status prepare(km_arena *arena, km_computed *gram, km_side_name name, bool single)
{
    for (size_t m = 0; m < gram->program->measure_count; m++) {
        KM_TRY(km_space_prepare(gram->ctx, arena, &gram->spaces[m], KM_DOUBLE, &gram->sides[name].vectors[m]));
        if (single && name == KM_LEFT)
            KM_TRY(km_space_prepare_single(gram->ctx, arena, &gram->spaces[m], gram->program->coarse && !gram->rough,
                                           &gram->sides[name].vectors[m]));
        else if (single)
            KM_TRY(km_space_prepare(gram->ctx, arena, &gram->spaces[m], KM_SINGLE, &gram->sides[name].vectors[m]));
    }
    if (!km_single_possible(gram->program)) /* else it has quick paths already */
        for (size_t m = 0; m < gram->program->measure_count; m++)
            KM_TRY(km_prepare_bits(gram->ctx, arena, &gram->spaces[m], &gram->sides[KM_LEFT].vectors[m],
                                   &gram->sides[name].vectors[m]));
    return run_point_routine(arena, gram, name);
}

static km_status prepare_left(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                              bool single, bool rough, km_computed *gram)
{
    *gram = (km_computed){
        .ctx = ctx,
        .program = program,
        .spaces = km_alloc(arena, program->measure_count, sizeof(km_space)),
        .sides[KM_LEFT] = {points, .vectors = km_alloc(arena, program->measure_count, sizeof(km_vectors))},
        .loops = {km_simd_choose(KM_DOUBLE), km_simd_choose(KM_SINGLE)},
        .rough = rough,
        .cost = 4 * (double)program->pair.count};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t m = 0; m < program->measure_count; m++) {
        KM_TRY(km_space_create(ctx, arena, program->measures[m], points, rough, &gram->spaces[m],
                               &gram->sides[KM_LEFT].vectors[m]));
        gram->cost += gram->spaces[m].cost;
    }
    return prepare(arena, gram, KM_LEFT, single);
}

/* Gives a finished operator its handle. */
static km_status publish(km_arena *arena, const km_computed *computed, const km_gram **gram)
{
    const km_gram handle = {
        .backend = &km_computed_backend,
        .state = km_clone(arena, computed, 1, sizeof *computed),
        .ctx = computed->ctx,
        .program = computed->program,
        .points = {computed->sides[KM_LEFT].points, computed->sides[KM_RIGHT].points},
        .diagonals = {computed->sides[KM_LEFT].point_terms, computed->sides[KM_RIGHT].point_terms},
        .errors = computed->errors,
        .costs = {computed->cost, km_computed_cost(computed, KM_SINGLE)},
        .short_entries = km_has_short_entries(computed),
        .rough = computed->rough,
        .two_sided = km_fuses(computed) && !computed->spaces[0].sparse,
        .mirrors = computed->program->pair.count == 1 && computed->program->measure_count &&
                   computed->spaces[0].measure.gamma != 0 && !computed->spaces[0].sparse &&
                   !computed->spaces[0].pairwise && computed->spaces[0].lattice.storage == KM_AS_REALS,
    };
    *gram = km_clone(arena, &handle, 1, sizeof handle);
    return km_arena_check(computed->ctx, arena);
}

km_status km_computed_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                             km_precision least, bool both_sides, const km_gram **gram)
{
    km_computed computed;
    KM_TRY(
        prepare_left(ctx, arena, program, points, least == KM_SINGLE && km_single_possible(program), false, &computed));
    if (both_sides) {
        computed.sides[KM_RIGHT] = computed.sides[KM_LEFT];
        if (program->point[KM_RIGHT].point_terms > 1) /* else there is only K(x,x), which the sides share */
            KM_TRY(run_point_routine(arena, &computed, KM_RIGHT));
        if (km_computed_has_single(&computed))
            KM_TRY(km_estimate_errors(arena, &computed));
    }
    return publish(arena, &computed, gram);
}

km_status km_gram_create_rough(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                               const km_gram **gram)
{
    km_computed computed;
    KM_TRY(prepare_left(ctx, arena, program, points, true, true, &computed));
    computed.sides[KM_RIGHT] = computed.sides[KM_LEFT];
    return publish(arena, &computed, gram);
}

bool km_can_be_rough(const km_program *program)
{
    bool can = program->measure_count && !km_has_table(program);
    for (size_t m = 0; m < program->measure_count; m++) {
        const km_node *measure = program->measures[m].node;
        can &= !measure->definition->object && measure->scope->embedding && !km_scope_is_globe(measure->scope);
    }
    for (size_t s = 0; s < program->pair.count; s++)
        can &=
            program->pair.instructions[s].action != KM_DO_LEFT && program->pair.instructions[s].action != KM_DO_RIGHT;
    return can;
}

km_status km_computed_join(km_arena *arena, const km_gram *base, const km_points *points, const km_gram **gram)
{
    km_computed computed = *(const km_computed *)base->state;
    km_side *right = &computed.sides[KM_RIGHT];
    computed.errors = NULL;
    *right = (km_side){points, .vectors = km_alloc(arena, computed.program->measure_count, sizeof(km_vectors))};
    KM_TRY(km_arena_check(computed.ctx, arena));
    for (size_t m = 0; m < computed.program->measure_count; m++)
        KM_TRY(km_space_project(computed.ctx, arena, &computed.spaces[m], points, &right->vectors[m]));
    KM_TRY(prepare(arena, &computed, KM_RIGHT, km_computed_has_single(&computed)));
    if (km_computed_has_single(&computed) && !computed.rough)
        KM_TRY(km_estimate_errors(arena, &computed));
    return publish(arena, &computed, gram);
}

km_status km_gram_join_given(km_arena *arena, const km_gram *base, const km_points *points, const km_given *given,
                             const km_gram **gram)
{
    km_computed computed = *(const km_computed *)km_gram_source(base)->state;
    const size_t measures = computed.program->measure_count;
    km_vectors *right = km_alloc(arena, measures, sizeof *right);
    computed.errors = NULL;
    computed.rough = false;
    computed.sides[KM_RIGHT] = (km_side){points, right};
    computed.spaces = km_clone(arena, computed.spaces, measures, sizeof *computed.spaces);
    KM_TRY(km_arena_check(computed.ctx, arena));
    for (size_t m = 0; m < measures; m++) {
        km_space *space = &computed.spaces[m];
        if (given[m].supplier) {
            computed.cost += KM_COST_OF_A_FETCH - space->cost;
            *space = (km_space){{space->measure.node, space->measure.gamma, given[m].supplier}, .pairwise = true};
        } else if (given[m].vectors) {
            right[m].source = *given[m].vectors;
        } else {
            KM_TRY(km_space_project(computed.ctx, arena, space, points, &right[m]));
        }
    }
    KM_TRY(prepare(arena, &computed, KM_RIGHT, false));
    return publish(arena, &computed, gram);
}

const km_matrix *km_computed_vectors(const km_gram *gram, km_side_name side, const km_node *measure,
                                     const km_dictionary **vocabulary)
{
    const km_computed *computed = km_gram_source(gram)->state;
    for (size_t m = 0; m < computed->program->measure_count; m++)
        if (!computed->spaces[m].pairwise && km_same_measure(computed->spaces[m].measure, (km_measure){measure, 0})) {
            if (vocabulary)
                *vocabulary = &computed->spaces[m].vocabulary;
            return &computed->sides[side].vectors[m].source;
        }
    return NULL;
}

km_status km_gram_measure(km_arena *arena, const km_gram *gram, size_t m, const km_gram **measure)
{
    km_instruction *only = km_clone(arena, &(km_instruction){KM_DO_MEASURE}, 1, sizeof *only);
    km_computed computed = *(const km_computed *)km_gram_source(gram)->state;
    km_space *space = computed.spaces = km_clone(arena, computed.spaces + m, 1, sizeof *space);
    km_program *program = km_alloc(arena, 1, sizeof *program);
    KM_TRY(km_arena_check(computed.ctx, arena));
    space->measure.gamma = 0;
    *program = (km_program){1, &space->measure, {1, 1, 0, only}, .root = space->measure.node};
    computed.program = program;
    computed.rough = false;
    computed.errors = NULL;
    for (km_side *side = computed.sides; side < computed.sides + KM_SIDES; side++) {
        side->vectors += m;
        side->point_terms = side->vectors->norms[KM_DOUBLE];
    }
    return publish(arena, &computed, measure);
}

km_status km_gram_distances(km_arena *arena, const km_gram *gram, const km_gram **distances)
{
    const km_program *program = gram->program;
    *distances = NULL;
    if (program->pair.count != 1 || program->measure_count != 1 || !(program->measures->gamma > 0))
        return KM_OK;
    return km_gram_measure(arena, gram, 0, distances);
}

km_status km_point_terms(km_context *ctx, const km_program *program, const km_points *points, const uint32_t *terms,
                         size_t count, double *out)
{
    KM_SCRATCH(scratch);
    km_computed computed;
    KM_TRY(prepare_left(ctx, &scratch, program, points, false, false, &computed));
    for (size_t k = 0; k < points->count * count; k++)
        out[k] = computed.sides[KM_LEFT].point_terms[terms[k % count] * points->count + k / count];
    return KM_OK;
}
