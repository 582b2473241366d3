/* Splits a kernel's steps into three routines, by whether they depend on the left point, the right point or both, and
 * allocates slots (registers) for their results. A step of one point is then computed once per point, not per pair. */
#include "kernel/matern.h"
#include "kernel/unroll.h"

#include <math.h>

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

/* Instructions of one order share a table. */
static const km_matern_table *table_for(const scheduler *s, double nu)
{
    const km_routine *pair = &s->program->pair;
    for (size_t i = 0; i < pair->count; i++)
        if (pair->instructions[i].table && pair->instructions[i].offset == nu)
            return pair->instructions[i].table;
    return km_tabulate_matern(s->arena, nu);
}

bool km_has_table(const km_program *program)
{
    bool has = false;
    for (size_t i = 0; i < program->pair.count; i++)
        has |= program->pair.instructions[i].table != NULL;
    return has;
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
    } else if (instruction.op == KM_OP_LOG_MATERN) {
        instruction.table = table_for(s, step->offset);
    }
    return instruction;
}

/* Emits the steps that the `wanted` ones need. A backward pass finds each step's last use; a forward pass allocates
 * slots by linear scan, freeing each after its last use. */
static void schedule(scheduler *s, uint32_t depends, const uint32_t *wanted, uint32_t *slots, km_routine *routine)
{
    const uint32_t count = (uint32_t)s->list->keys.count;
    uint32_t *last_use = km_alloc(s->scratch, count, sizeof *last_use); /* plus one */
    uint32_t *free_slots = km_alloc(s->scratch, count, sizeof *free_slots);
    if (s->scratch->failed)
        return;
    for (uint32_t i = count; i--;) {
        const km_step *step = &s->list->steps[i];
        if (wanted[i] && depends == KM_OF_BOTH) /* a result of the pair routine stays in its slot */
            last_use[i] = count + 1;
        else if (wanted[i] && !last_use[i])
            last_use[i] = i + 1;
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

static km_status check_size(km_context *ctx, const km_unroller *unroller)
{
    if (unroller->visits >= KM_MOST_VISITS)
        return km_fail(ctx, KM_EOPTION,
                       "written out over all features, the kernel passes the limit of %d operations; "
                       "dot, dist and l1 have no such limit",
                       KM_MOST_VISITS);
    return km_arena_check(ctx, unroller->list.arena);
}

/* The steps that a program must give. */
typedef struct {
    size_t result_count, formula_count;
    uint32_t *results;  /* of pairs; each but KM_NONE is replaced by its slot */
    uint32_t *formulas; /* of the left point; each is replaced by the index of its per-point term */
    uint32_t diagonals[KM_SIDES];
} outputs;

static km_status make_routines(km_context *ctx, km_arena *arena, const km_unroller *unroller, outputs out,
                               km_program *program)
{
    KM_SCRATCH(scratch);
    const size_t count = unroller->list.keys.count;
    program->measures = km_alloc(arena, unroller->list.measure_count, sizeof(km_measure));
    program->listed_features = unroller->listed_features;
    uint32_t *wanted = km_alloc(&scratch, count, sizeof *wanted), *slots = km_alloc(&scratch, count, sizeof *slots);
    scheduler s = {arena,
                   &scratch,
                   &unroller->list,
                   program,
                   {km_alloc(&scratch, count, sizeof(uint32_t)), km_alloc(&scratch, count, sizeof(uint32_t))},
                   km_alloc(&scratch, unroller->list.measure_count, sizeof(uint32_t))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    point_term_step(&s, KM_LEFT, out.diagonals[KM_LEFT]);
    point_term_step(&s, KM_RIGHT, out.diagonals[KM_RIGHT]);
    for (size_t k = 0; k < out.formula_count; k++)
        out.formulas[k] = point_term_step(&s, KM_LEFT, out.formulas[k]);
    for (size_t k = 0; k < out.result_count; k++)
        if (out.results[k] != KM_NONE)
            wanted[out.results[k]] = 1;
    schedule(&s, KM_OF_BOTH, wanted, slots, &program->pair);
    for (size_t k = 0; k < out.result_count; k++)
        if (out.results[k] != KM_NONE)
            out.results[k] = slots[out.results[k]];
    schedule(&s, KM_OF_LEFT, s.point_term[KM_LEFT], slots, &program->point[KM_LEFT]);
    schedule(&s, KM_OF_RIGHT, s.point_term[KM_RIGHT], slots, &program->point[KM_RIGHT]);
    return arena->failed || scratch.failed ? km_out_of_memory(ctx) : KM_OK;
}

/* If `formulas` is not NULL, formulas[k] receives the index of the left per-point term that holds the root's child k.
 */
static km_status compile(km_context *ctx, km_arena *arena, const km_node *root, km_program *program, uint32_t *formulas)
{
    KM_SCRATCH(scratch);
    km_unroller unroller = {.list.arena = &scratch};
    uint32_t result = unroll(&unroller, root, KM_LEFT, KM_RIGHT, NULL);
    outputs out = {1, formulas ? root->count : 0, &result, formulas};
    for (km_side_name side = KM_LEFT; side < KM_SIDES; side++)
        out.diagonals[side] = unroll(&unroller, root, side, side, NULL);
    for (size_t k = 0; k < out.formula_count; k++)
        formulas[k] = unroll(&unroller, root->children[k], KM_LEFT, KM_LEFT, NULL);
    KM_TRY(check_size(ctx, &unroller));
    *program = (km_program){.root = root};
    return make_routines(ctx, arena, &unroller, out, program);
}

km_status km_compile(km_context *ctx, km_arena *arena, const km_expression *expression, km_program *program)
{
    return compile(ctx, arena, expression->root, program, NULL);
}

km_status km_compile_text(km_context *ctx, km_arena *arena, const char *source, const km_feature_layout *layout,
                          km_program *program)
{
    km_expression expression;
    KM_TRY(km_expression_parse(ctx, arena, source, &expression));
    KM_TRY(km_expression_bind(ctx, arena, &expression, layout, NULL));
    return km_compile(ctx, arena, &expression, program);
}

/* Replaces each of the steps by its slot, or by KM_NONE if it is 0. Nothing reads the diagonal of a derivative. */
static km_status finish_derivatives(km_context *ctx, km_arena *arena, km_unroller *unroller, const km_node *root,
                                    uint32_t *steps, size_t count, km_program *program)
{
    const uint32_t zero = km_step_constant(&unroller->list, 0);
    KM_TRY(check_size(ctx, unroller));
    for (size_t k = 0; k < count; k++)
        if (km_step_is_zero(&unroller->list, steps[k]))
            steps[k] = KM_NONE;
    *program = (km_program){.root = root, true};
    return make_routines(ctx, arena, unroller, (outputs){count, .results = steps, .diagonals = {zero, zero}}, program);
}

typedef struct {
    km_arena *arena;
    km_unroller unroller;
    km_gradient_program *gradient; /* until it is scheduled, a term's `slot` is its step */
} differentiation;

static void add_term(differentiation *job, km_gradient_term term)
{
    km_gradient_program *gradient = job->gradient;
    if (term.factor != 0 && !km_step_is_zero(&job->unroller.list, term.slot) &&
        KM_RESERVE(job->arena, gradient->terms, gradient->term_count + 1))
        gradient->terms[gradient->term_count++] = term;
}

/* Adds `term` times the derivative of `width`, for each hyperparameter in `part` of it. Those of this width that are
 * already done begin at `first`. */
static void add_width_terms(differentiation *job, const km_node *width, const km_node *part, size_t first,
                            km_gradient_term term)
{
    for (size_t k = 0; k < part->count; k++)
        add_width_terms(job, width, part->children[k], first, term);
    if (part->body)
        add_width_terms(job, width, part->body, first, term);
    if (!part->hyperparameter)
        return;
    term.hyperparameter = part->hyperparameter - 1;
    for (size_t t = first; t < job->gradient->term_count; t++)
        if (job->gradient->terms[t].hyperparameter == term.hyperparameter)
            return;
    const uint32_t change = unroll(&job->unroller, width, KM_LEFT, KM_RIGHT, &(km_variable){term.hyperparameter});
    if (job->unroller.list.arena->failed)
        return;
    term.factor *= job->unroller.list.steps[change].offset;
    add_term(job, term);
}

/* The chain rule through l1 = sum_k w_k |x_k - z_k|, or dist^2 = sum_k w_k^2 (x_k - z_k)^2. The weights are w_k =
 * width_k^power, so dw_k = power w_k / width_k dwidth_k. All widths share the kernel's derivative by the distance. */
static void add_distance_terms(differentiation *job, const km_node *root, const km_node *distance)
{
    const km_scope *scope = distance->scope;
    const uint32_t slope = unroll(&job->unroller, root, KM_LEFT, KM_RIGHT, &(km_variable){KM_NONE, distance}),
                   gap_power = km_node_is(distance, "dist") ? 2 : 1;
    for (size_t k = 0; k < scope->count; k++) {
        const km_node *width = scope->widths->children[k];
        const double factor = gap_power * scope->power / width->value * pow(scope->weights[k], gap_power);
        add_width_terms(job, width, width, job->gradient->term_count,
                        (km_gradient_term){.slot = slope, km_scope_feature(scope, k), gap_power, factor});
    }
}

static bool is_weighted_distance(km_measure measure)
{
    return measure.gamma == 0 && (km_node_is(measure.node, "dist") || km_node_is(measure.node, "l1")) &&
           measure.node->scope->widths;
}

km_status km_compile_gradient(km_context *ctx, km_arena *arena, const km_expression *expression, size_t count,
                              km_gradient_program *gradient)
{
    KM_SCRATCH(scratch);
    const km_node *root = expression->root;
    differentiation job = {arena, {.list.arena = &scratch}, gradient};
    const km_steps *list = &job.unroller.list;
    *gradient = (km_gradient_program){0};
    unroll(&job.unroller, root, KM_LEFT, KM_RIGHT, NULL); /* lists the measures */
    for (size_t k = 0, measures = list->measure_count; k < count + measures; k++) {
        job.unroller.visits = 0;
        if (k < count) {
            const uint32_t slope = unroll(&job.unroller, root, KM_LEFT, KM_RIGHT, &(km_variable){k});
            add_term(&job, (km_gradient_term){(uint32_t)k, slope, .factor = 1});
        } else if (is_weighted_distance(list->measures[k - count])) {
            add_distance_terms(&job, root, list->measures[k - count].node);
        }
        KM_TRY(check_size(ctx, &job.unroller));
    }
    uint32_t *steps = km_alloc(&scratch, gradient->term_count, sizeof *steps);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t t = 0; t < gradient->term_count; t++)
        steps[t] = gradient->terms[t].slot;
    KM_TRY(finish_derivatives(ctx, arena, &job.unroller, root, steps, gradient->term_count, &gradient->program));
    for (size_t t = 0; t < gradient->term_count; t++)
        gradient->terms[t].slot = steps[t];
    return KM_OK;
}

km_status km_compile_partials(km_context *ctx, km_arena *arena, const km_expression *expression,
                              const km_variable *variables, size_t count, km_program *program, uint32_t *slots)
{
    KM_SCRATCH(scratch);
    km_unroller unroller = {.list.arena = &scratch};
    for (size_t k = 0; k < count; k++)
        slots[k] = unroll(&unroller, expression->root, KM_LEFT, KM_RIGHT, &variables[k]);
    return finish_derivatives(ctx, arena, &unroller, expression->root, slots, count, program);
}

km_status km_compile_map(km_context *ctx, km_arena *arena, const km_node *map, km_program *program,
                         uint32_t *point_terms)
{
    return compile(ctx, arena, map, program, point_terms);
}
