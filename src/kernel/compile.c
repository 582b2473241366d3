/* Sorts a kernel's steps by which points they depend on, and gives them slots. */
#include "kernel/unroll.h"

typedef struct {
    km_arena *arena, *scratch;
    const km_steps *list;
    km_program *program;
    uint32_t *point_term[KM_SIDES], *measures; /* a step's per-point term and a measure's place, plus one; 0 for none */
} scheduler;

static uint32_t point_term_step(scheduler *s, km_side_name side, uint32_t step)
{
    if (!s->point_term[side][step])
        s->point_term[side][step] = (uint32_t)++s->program->point[side].point_terms;
    return s->point_term[side][step] - 1;
}

static km_instruction translate(scheduler *s, uint32_t number, uint32_t depends, const uint32_t *slots)
{
    const km_step *step = &s->list->steps[number];
    km_instruction made = {(km_action)step->action, (km_op)step->op, slots[step->a], slots[step->b], step->source,
                           .point_term = KM_NONE,   step->scale,     step->offset};
    if (step->depends && step->depends != depends) {
        const km_side_name side = step->depends == KM_OF_LEFT ? KM_LEFT : KM_RIGHT;
        made.action = side == KM_LEFT ? KM_DO_LEFT : KM_DO_RIGHT;
        made.source = point_term_step(s, side, number);
    } else if (made.action == KM_DO_MEASURE || made.action == KM_DO_SELF) {
        if (!s->measures[step->source]) {
            s->program->measures[s->program->measure_count++] = s->list->measures[step->source];
            s->measures[step->source] = (uint32_t)s->program->measure_count;
        }
        made.source = s->measures[step->source] - 1;
    }
    return made;
}

/* Lists the steps that lead to those `wanted`, giving each a slot that is free again after its last use. */
static void schedule(scheduler *s, uint32_t depends, const uint32_t *wanted, km_routine *routine)
{
    const uint32_t count = (uint32_t)s->list->keys.count;
    uint32_t *last_use = km_alloc(s->scratch, count, sizeof *last_use); /* plus one */
    uint32_t *slots = km_alloc(s->scratch, count, sizeof *slots), *spare = km_alloc(s->scratch, count, sizeof *spare);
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
    for (uint32_t i = 0, spares = 0; i < count; i++) {
        const km_step *step = &s->list->steps[i];
        if (!last_use[i] || !KM_RESERVE(s->arena, routine->instructions, routine->count + 1))
            continue;
        km_instruction made = translate(s, i, depends, slots);
        if (made.action == KM_DO_MAP && last_use[step->a] == i + 1)
            spare[spares++] = made.a;
        if (made.action == KM_DO_MAP && last_use[step->b] == i + 1 && step->b != step->a)
            spare[spares++] = made.b;
        made.slot = slots[i] = spares ? spare[--spares] : (uint32_t)routine->slots++;
        made.point_term = wanted[i] - 1;
        if (last_use[i] == i + 1)
            spare[spares++] = made.slot;
        routine->instructions[routine->count++] = made;
    }
}

static uint32_t unroll(km_unroller *c, const km_node *node, km_side_name x, km_side_name z, size_t hyperparameter)
{
    const km_viewpoint view = {x, z, 0};
    return hyperparameter == KM_NONE ? km_unroll(c, node, view) : km_unroll_derivative(c, node, view, hyperparameter);
}

/* The kernel, or its derivative unless `hyperparameter` is KM_NONE. `formulas`, if given, gets the left per-point term
 * of each of the root's children. */
static km_status compile(km_context *ctx, km_arena *arena, const km_node *root, size_t hyperparameter,
                         km_program *program, uint32_t *formulas)
{
    KM_SCRATCH(scratch);
    km_unroller c = {.list.arena = &scratch};
    const uint32_t result = unroll(&c, root, KM_LEFT, KM_RIGHT, hyperparameter);
    const uint32_t diagonals[] = {unroll(&c, root, KM_LEFT, KM_LEFT, hyperparameter),
                                  unroll(&c, root, KM_RIGHT, KM_RIGHT, hyperparameter)};
    for (size_t k = 0; formulas && k < root->count; k++)
        formulas[k] = unroll(&c, root->children[k], KM_LEFT, KM_LEFT, hyperparameter);
    if (c.visits >= KM_MOST_VISITS)
        return km_fail(ctx, KM_EOPTION,
                       "written out over all features, the kernel passes the limit of %d operations; "
                       "dot, dist and l1 have no such limit",
                       KM_MOST_VISITS);

    const size_t count = c.list.keys.count;
    *program = (km_program){.measures = km_alloc(arena, c.list.measure_count, sizeof(km_measure)),
                            .listed_features = c.listed_features,
                            root};
    uint32_t *wanted = km_alloc(&scratch, count, sizeof *wanted);
    scheduler s = {arena,
                   &scratch,
                   &c.list,
                   program,
                   {km_alloc(&scratch, count, sizeof(uint32_t)), km_alloc(&scratch, count, sizeof(uint32_t))},
                   km_alloc(&scratch, c.list.measure_count, sizeof(uint32_t))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    point_term_step(&s, KM_LEFT, diagonals[KM_LEFT]);
    point_term_step(&s, KM_RIGHT, diagonals[KM_RIGHT]);
    for (size_t k = 0; formulas && k < root->count; k++)
        formulas[k] = point_term_step(&s, KM_LEFT, formulas[k]);
    wanted[result] = 1;
    schedule(&s, KM_OF_BOTH, wanted, &program->pair);
    schedule(&s, KM_OF_LEFT, s.point_term[KM_LEFT], &program->point[KM_LEFT]);
    schedule(&s, KM_OF_RIGHT, s.point_term[KM_RIGHT], &program->point[KM_RIGHT]);
    return arena->failed || scratch.failed ? km_out_of_memory(ctx) : KM_OK;
}

km_status km_compile(km_context *ctx, km_arena *arena, const km_expression *expression, km_program *program)
{
    return compile(ctx, arena, expression->root, KM_NONE, program, NULL);
}

km_status km_compile_text(km_context *ctx, km_arena *arena, const char *source, const km_schema *schema,
                          km_program *program)
{
    km_expression expression;
    KM_TRY(km_expression_parse(ctx, arena, source, &expression));
    KM_TRY(km_expression_bind(ctx, arena, &expression, schema, NULL));
    return km_compile(ctx, arena, &expression, program);
}

km_status km_compile_derivative(km_context *ctx, km_arena *arena, const km_expression *expression,
                                size_t hyperparameter, km_program *program)
{
    return compile(ctx, arena, expression->root, hyperparameter, program, NULL);
}

km_status km_compile_map(km_context *ctx, km_arena *arena, const km_node *map, km_program *program,
                         uint32_t *point_terms)
{
    return compile(ctx, arena, map, KM_NONE, program, point_terms);
}
