/* Unrolls a bound tree into steps, then sorts the steps by which points they depend on. */
#include "kernel/steps.h"

enum { MOST_VISITS = 4000000 };

typedef struct {
    km_steps list;
    size_t visits;
    bool listed_features;
} compiler;

/* Which points stand for x and z, and which feature a sum has reached. */
typedef struct {
    km_side_name x, z;
    size_t element;
} viewpoint;

static uint32_t unroll(compiler *c, const km_node *node, viewpoint view);

static uint32_t of_one_point(compiler *c, const km_node *node, km_side_name side)
{
    return unroll(c, node, (viewpoint){.x = side, .z = side});
}

/* f(x) f(z) */
static uint32_t of_both_points(compiler *c, const km_node *f, viewpoint view)
{
    return km_step_binary(&c->list, KM_OP_MULTIPLY, of_one_point(c, f, view.x), of_one_point(c, f, view.z));
}

static uint32_t unroll_features(compiler *c, const km_node *node, viewpoint view)
{
    km_steps *list = &c->list;
    uint32_t total = km_step_constant(list, node->kind == KM_NODE_PRODUCT);
    c->listed_features |= !node->scope->features;
    for (view.element = 0; view.element < node->scope->count && c->visits < MOST_VISITS; view.element++) {
        uint32_t term = unroll(c, node->children[0], view);
        if (node->kind == KM_NODE_NORM)
            term = km_step_binary(list, KM_OP_MULTIPLY, term, term);
        total = km_step_binary(list, node->kind == KM_NODE_PRODUCT ? KM_OP_MULTIPLY : KM_OP_ADD, total, term);
    }
    return node->kind == KM_NODE_NORM ? km_step_unary(list, KM_OP_SQRT, total) : total;
}

static uint32_t unroll_operation(compiler *c, const km_node *node, viewpoint view)
{
    km_steps *list = &c->list;
    const bool outside = list->as_written;
    list->as_written |= node->op == KM_OP_EQUAL;
    uint32_t result = unroll(c, node->children[0], view);
    for (size_t k = 1; k < node->count; k++)
        result = km_step_binary(list, node->op, result, unroll(c, node->children[k], view));
    list->as_written = outside;
    return node->count == 1 ? km_step_unary(list, node->op, result) : result;
}

static uint32_t unroll_normalize(compiler *c, const km_node *kernel, viewpoint view)
{
    km_steps *list = &c->list;
    const uint32_t value = unroll(c, kernel, view);
    const uint32_t x = km_step_unary(list, KM_OP_SQRT, view.x == view.z ? value : of_one_point(c, kernel, view.x));
    const uint32_t z = km_step_unary(list, KM_OP_SQRT, view.x == view.z ? value : of_one_point(c, kernel, view.z));
    return km_step_binary(list, KM_OP_COSINE, value, km_step_binary(list, KM_OP_MULTIPLY, x, z));
}

static uint32_t unroll(compiler *c, const km_node *node, viewpoint view)
{
    km_steps *list = &c->list;
    if (++c->visits >= MOST_VISITS || node->constant)
        return km_step_constant(list, node->value);
    uint32_t result = 0;
    switch (node->kind) {
    case KM_NODE_LIST: return unroll(c, node->children[view.element], view);
    case KM_NODE_X:
    case KM_NODE_Z:
        return km_step_feature(list, node->kind == KM_NODE_X ? view.x : view.z,
                               node->feature != KM_NONE ? node->feature : km_scope_feature(node->scope, view.element));
    case KM_NODE_NEGATE: return km_step_affine(list, -1, unroll(c, node->children[0], view), 0);
    case KM_NODE_OPERATION: return unroll_operation(c, node, view);
    case KM_NODE_MAP:
        result = km_step_constant(list, 0);
        for (size_t k = 0; k < node->count; k++)
            result = km_step_binary(list, KM_OP_ADD, result, of_both_points(c, node->children[k], view));
        return result;
    case KM_NODE_NORMALIZE: return unroll_normalize(c, node->children[0], view);
    case KM_NODE_RESCALE:
        result = unroll(c, node->children[0], view);
        return km_step_binary(list, KM_OP_MULTIPLY, result, of_both_points(c, node->children[1], view));
    case KM_NODE_ON: return unroll(c, node->children[0], view);
    case KM_NODE_NAMED:
        c->listed_features |= node->scope->weights && !node->scope->features;
        return node->body ? unroll(c, node->body, view) : km_step_measure(list, node, view.x, view.z);
    default: return unroll_features(c, node, view);
    }
}

typedef struct {
    km_arena *arena, *scratch;
    const km_steps *list;
    km_program *program;
    uint32_t *exported[KM_SIDES], *measures; /* a step's export and a measure's place, plus one; 0 for none */
} scheduler;

static uint32_t export_step(scheduler *s, km_side_name side, uint32_t step)
{
    if (!s->exported[side][step])
        s->exported[side][step] = (uint32_t)++s->program->point[side].exports;
    return s->exported[side][step] - 1;
}

static km_instruction translate(scheduler *s, uint32_t number, uint32_t depends, const uint32_t *slots)
{
    const km_step *step = &s->list->steps[number];
    km_instruction made = {(km_action)step->action, (km_op)step->op, slots[step->a], slots[step->b], step->source,
                           .exported = KM_NONE,     step->scale,     step->offset};
    if (step->depends && step->depends != depends) {
        const km_side_name side = step->depends == KM_OF_LEFT ? KM_LEFT : KM_RIGHT;
        made.action = side == KM_LEFT ? KM_DO_LEFT : KM_DO_RIGHT;
        made.source = export_step(s, side, number);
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
        made.exported = wanted[i] - 1;
        if (last_use[i] == i + 1)
            spare[spares++] = made.slot;
        routine->instructions[routine->count++] = made;
    }
}

/* `formulas`, if given, gets the left export of each of the root's children. */
static km_status compile(km_context *ctx, km_arena *arena, const km_node *root, km_program *program, uint32_t *formulas)
{
    KM_SCRATCH(scratch);
    compiler c = {.list.arena = &scratch};
    const uint32_t result = unroll(&c, root, (viewpoint){.x = KM_LEFT, .z = KM_RIGHT});
    const uint32_t diagonals[] = {of_one_point(&c, root, KM_LEFT), of_one_point(&c, root, KM_RIGHT)};
    for (size_t k = 0; formulas && k < root->count; k++)
        formulas[k] = of_one_point(&c, root->children[k], KM_LEFT);
    if (c.visits >= MOST_VISITS)
        return km_fail(ctx, KM_EOPTION,
                       "written out over all features, the kernel passes the limit of %d operations; "
                       "dot, dist and l1 have no such limit",
                       MOST_VISITS);

    const size_t count = c.list.keys.count;
    *program = (km_program){.measures = km_alloc(arena, c.list.measure_count, sizeof(km_measure)),
                            .listed_features = c.listed_features};
    uint32_t *wanted = km_alloc(&scratch, count, sizeof *wanted);
    scheduler s = {arena,
                   &scratch,
                   &c.list,
                   program,
                   {km_alloc(&scratch, count, sizeof(uint32_t)), km_alloc(&scratch, count, sizeof(uint32_t))},
                   km_alloc(&scratch, c.list.measure_count, sizeof(uint32_t))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    export_step(&s, KM_LEFT, diagonals[KM_LEFT]);
    export_step(&s, KM_RIGHT, diagonals[KM_RIGHT]);
    for (size_t k = 0; formulas && k < root->count; k++)
        formulas[k] = export_step(&s, KM_LEFT, formulas[k]);
    wanted[result] = 1;
    schedule(&s, KM_OF_BOTH, wanted, &program->pair);
    schedule(&s, KM_OF_LEFT, s.exported[KM_LEFT], &program->point[KM_LEFT]);
    schedule(&s, KM_OF_RIGHT, s.exported[KM_RIGHT], &program->point[KM_RIGHT]);
    return arena->failed || scratch.failed ? km_out_of_memory(ctx) : KM_OK;
}

km_status km_compile(km_context *ctx, km_arena *arena, const km_expression *expression, km_program *program)
{
    return compile(ctx, arena, expression->root, program, NULL);
}

km_status km_compile_map(km_context *ctx, km_arena *arena, const km_node *map, km_program *program, uint32_t *exports)
{
    return compile(ctx, arena, map, program, exports);
}
