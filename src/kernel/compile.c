/* Splits a kernel's steps into three routines, by whether they depend on the left point, the right point or both, and
 * allocates slots (registers) for their results. A step of one point is then computed once per point, not per pair. */
#include "kernel/unroll.h"

typedef struct {
    km_arena *arena, *scratch;
    const km_steps *list;
    km_program *program;
    uint32_t *point_term[KM_SIDES]; /* for each step, the index of its per-point term plus one; or 0 */
    uint32_t *measures;             /* for each measure, its index in the program plus one; or 0 */
} scheduler;

/* The index of the per-point term that holds a step's value, assigned on first use. */
static uint32_t point_term_step(scheduler *s, km_side_name side, uint32_t step)
{
    if (!s->point_term[side][step])
        s->point_term[side][step] = (uint32_t)++s->program->point[side].point_terms;
    return s->point_term[side][step] - 1;
}

/* The instruction for a step. In the pair routine, a step of one point becomes a load of its per-point term. */
static km_instruction translate(scheduler *s, uint32_t number, uint32_t depends, const uint32_t *slots)
{
    const km_step *step = &s->list->steps[number];
    km_instruction instruction = {
        (km_action)step->action, (km_op)step->op, slots[step->a], slots[step->b], step->source,
        .point_term = KM_NONE,   step->scale,     step->offset};
    if (step->depends && step->depends != depends) {
        const km_side_name side = step->depends == KM_OF_LEFT ? KM_LEFT : KM_RIGHT;
        instruction.action = side == KM_LEFT ? KM_DO_LEFT : KM_DO_RIGHT;
        instruction.source = point_term_step(s, side, number);
    } else if (instruction.action == KM_DO_MEASURE || instruction.action == KM_DO_SELF) {
        if (!s->measures[step->source]) {
            s->program->measures[s->program->measure_count++] = s->list->measures[step->source];
            s->measures[step->source] = (uint32_t)s->program->measure_count;
        }
        instruction.source = s->measures[step->source] - 1;
    }
    return instruction;
}

/* Emits the steps that the `wanted` ones need. A backward pass finds each step's last use; a forward pass allocates
 * slots by linear scan, freeing each after its last use. */
static void schedule(scheduler *s, uint32_t depends, const uint32_t *wanted, km_routine *routine)
{
    const uint32_t count = (uint32_t)s->list->keys.count;
    uint32_t *last_use = km_alloc(s->scratch, count, sizeof *last_use); /* plus one */
    uint32_t *slots = km_alloc(s->scratch, count, sizeof *slots),
             *free_slots = km_alloc(s->scratch, count, sizeof *free_slots);
    if (s->scratch->failed)
        return;
    for (uint32_t i = count; i--;) {
        const km_step *step = &s->list->steps[i];
        last_use[i] = wanted[i] && !last_use[i] ? i + 1 : last_use[i];
        if (last_use[i] && step->action == KM_DO_MAP && step->depends == depends) {
            last_use[step->a] = last_use[step->a] ? last_use[step->a] : i + 1;
            last_use[step->b] = last_use[step->b] ? last_use[step->b] : i + 1;
        }
    }
    for (uint32_t i = 0, free_count = 0; i < count; i++) {
        const km_step *step = &s->list->steps[i];
        if (!last_use[i] || !KM_RESERVE(s->arena, routine->instructions, routine->count + 1))
            continue;
        km_instruction instruction = translate(s, i, depends, slots);
        if (instruction.action == KM_DO_MAP && last_use[step->a] == i + 1)
            free_slots[free_count++] = instruction.a;
        if (instruction.action == KM_DO_MAP && last_use[step->b] == i + 1 && step->b != step->a)
            free_slots[free_count++] = instruction.b;
        instruction.slot = slots[i] = free_count ? free_slots[--free_count] : (uint32_t)routine->slots++;
        instruction.point_term = wanted[i] - 1;
        if (last_use[i] == i + 1)
            free_slots[free_count++] = instruction.slot;
        routine->instructions[routine->count++] = instruction;
    }
}

static uint32_t unroll(km_unroller *unroller, const km_node *node, km_side_name x, km_side_name z,
                       const km_variable *by)
{
    const km_viewpoint view = {x, z, 0};
    return by ? km_unroll_derivative(unroller, node, view, *by) : km_unroll(unroller, node, view);
}

/* Compiles the kernel, or its derivative if `by` is not NULL. If `formulas` is not NULL, formulas[k]
 * receives the index of the left per-point term that holds the root's child k. */
static km_status compile(km_context *ctx, km_arena *arena, const km_node *root, const km_variable *by,
                         km_program *program, uint32_t *formulas)
{
    KM_SCRATCH(scratch);
    km_unroller unroller = {.list.arena = &scratch};
    const size_t formula_count = formulas ? root->count : 0;
    const uint32_t result = unroll(&unroller, root, KM_LEFT, KM_RIGHT, by);
    const uint32_t diagonals[] = {unroll(&unroller, root, KM_LEFT, KM_LEFT, by),
                                  unroll(&unroller, root, KM_RIGHT, KM_RIGHT, by)};
    for (size_t k = 0; k < formula_count; k++)
        formulas[k] = unroll(&unroller, root->children[k], KM_LEFT, KM_LEFT, by);
    if (unroller.visits >= KM_MOST_VISITS)
        return km_fail(ctx, KM_EOPTION,
                       "written out over all features, the kernel passes the limit of %d operations; "
                       "dot, dist and l1 have no such limit",
                       KM_MOST_VISITS);

    const size_t count = unroller.list.keys.count;
    *program = (km_program){.measures = km_alloc(arena, unroller.list.measure_count, sizeof(km_measure)),
                            .listed_features = unroller.listed_features,
                            root,
                            by != NULL};
    uint32_t *wanted = km_alloc(&scratch, count, sizeof *wanted);
    scheduler s = {arena,
                   &scratch,
                   &unroller.list,
                   program,
                   {km_alloc(&scratch, count, sizeof(uint32_t)), km_alloc(&scratch, count, sizeof(uint32_t))},
                   km_alloc(&scratch, unroller.list.measure_count, sizeof(uint32_t))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    point_term_step(&s, KM_LEFT, diagonals[KM_LEFT]);
    point_term_step(&s, KM_RIGHT, diagonals[KM_RIGHT]);
    for (size_t k = 0; k < formula_count; k++)
        formulas[k] = point_term_step(&s, KM_LEFT, formulas[k]);
    wanted[result] = 1;
    schedule(&s, KM_OF_BOTH, wanted, &program->pair);
    schedule(&s, KM_OF_LEFT, s.point_term[KM_LEFT], &program->point[KM_LEFT]);
    schedule(&s, KM_OF_RIGHT, s.point_term[KM_RIGHT], &program->point[KM_RIGHT]);
    return arena->failed || scratch.failed ? km_out_of_memory(ctx) : KM_OK;
}

km_status km_compile(km_context *ctx, km_arena *arena, const km_expression *expression, km_program *program)
{
    return compile(ctx, arena, expression->root, NULL, program, NULL);
}

km_status km_compile_text(km_context *ctx, km_arena *arena, const char *source, const km_feature_layout *layout,
                          km_program *program)
{
    km_expression expression;
    KM_TRY(km_expression_parse(ctx, arena, source, &expression));
    KM_TRY(km_expression_bind(ctx, arena, &expression, layout, NULL));
    return km_compile(ctx, arena, &expression, program);
}

km_status km_compile_derivative(km_context *ctx, km_arena *arena, const km_expression *expression,
                                size_t hyperparameter, km_program *program)
{
    return compile(ctx, arena, expression->root, &(km_variable){.hyperparameter = hyperparameter}, program, NULL);
}

km_status km_compile_partial(km_context *ctx, km_arena *arena, const km_expression *expression, const km_node *measure,
                             bool with_itself, km_program *program)
{
    return compile(ctx, arena, expression->root, &(km_variable){KM_NONE, measure, with_itself}, program, NULL);
}

km_status km_compile_map(km_context *ctx, km_arena *arena, const km_node *map, km_program *program,
                         uint32_t *point_terms)
{
    return compile(ctx, arena, map, NULL, program, point_terms);
}
