/* Proves positive semi-definiteness by recursion over the closure rules. Each claim is about sign * node, with sign 1
 * or -1, so that minus signs can cancel wherever they stand in a product or a sum. */
#include "kernel/proof/prove.h"

#include "kernel/named.h"
#include "kernel/proof/theorems.h"

#include <string.h>

/* Flags for the kinds of term in an exponent, which decide the reason that is given for exp(). */
enum { KERNELS = 1, NEGATIVE_TYPE = 2 };

#define ILL_ROUNDED "is a constant that loses its digits to rounding"

typedef struct {
    km_arena *arena;
    km_proof *proof;
    km_deduction *deduction;
    unsigned *terms; /* of the nearest exp() */
} prover;

typedef bool claim(const prover *p, const km_node *node, double sign);

static const char *sentence_about(const prover *p, const char *text, const char *verb, const char *rest)
{
    enum { LONGEST = 200 };
    size_t length = text ? strnlen(text, LONGEST) : 0;
    while (length && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return km_print(p->arena, "%.*s%s %s%s", (int)length, text ? text : "", length && text[length] ? "..." : "", verb,
                    rest);
}

static const char *sentence(const prover *p, const km_node *node, double sign, const char *verb, const char *rest)
{
    KM_SCRATCH(scratch);
    km_node copy = *node, *child = &copy;
    const km_node negated = {KM_NODE_NEGATE, .count = 1, .children = &child};
    return sentence_about(p, km_node_print(&scratch, sign < 0 ? &negated : node), verb, rest);
}

/* Adds a step to the proof, unless it is there already. Always true, so that it can end a chain of conditions. */
static bool record(const prover *p, const char *step)
{
    km_proof *proof = p->proof;
    if (!step)
        return true;
    for (size_t i = 0; i < proof->count; i++)
        if (!strcmp(proof->steps[i], step))
            return true;
    if (KM_RESERVE(p->arena, proof->steps, proof->count + 1))
        proof->steps[proof->count++] = step;
    return true;
}

static bool conclude(const prover *p, const km_node *node, double sign, const char *reason)
{
    return record(p, sentence(p, node, sign, "is a kernel: ", reason));
}

static bool give_up(const prover *p, const km_node *node, const char *predicate)
{
    p->proof->obstacle = sentence(p, node, 1, predicate, "");
    return false;
}

static const km_exact *literal(const prover *p, double value)
{
    return km_literal(&p->deduction->algebra, value);
}

/* Unknown unless the node is a constant. */
static const km_exact *constant(const prover *p, const km_node *node)
{
    return node->constant ? km_exact_constant(&p->deduction->algebra.arithmetic, node) : literal(p, NAN);
}

/* If the node is c * rest for a known constant c, sets *sign to that of c and returns rest. Otherwise NULL. */
static const km_node *split_multiple(const prover *p, const km_node *node, double *sign)
{
    *sign = -1;
    if (node->kind == KM_NODE_NEGATE)
        return node->children[0];
    const bool product = km_is_operation(node, KM_OP_MULTIPLY);
    if (!product && !km_is_operation(node, KM_OP_DIVIDE))
        return NULL;
    const size_t factor = product && node->children[0]->constant ? 0 : 1;
    *sign = constant(p, node->children[factor])->sign;
    return isnan(*sign) || (!product && *sign == 0) ? NULL : node->children[1 - factor];
}

/* The power, if the node is a positive multiple of a power of dist. */
static const km_exact *power_of_distance(const prover *p, const km_node *node)
{
    if (km_is_operation(node, KM_OP_POWER))
        return km_times(power_of_distance(p, node->children[0]), constant(p, node->children[1]));
    double factor = 0;
    const km_node *rest = split_multiple(p, node, &factor);
    if (rest)
        return factor > 0 ? power_of_distance(p, rest) : literal(p, NAN);
    if (km_is_operation(node, KM_OP_SQRT))
        return km_exact_with(KM_OP_DIVIDE, power_of_distance(p, node->children[0]), 2);
    if (km_is_operation(node, KM_OP_MULTIPLY))
        return km_plus(power_of_distance(p, node->children[0]), power_of_distance(p, node->children[1]));
    return literal(p, km_node_is(node, "dist") ? 1 : NAN);
}

static bool is_sum(const km_node *node)
{
    return km_is_operation(node, KM_OP_ADD) || km_is_operation(node, KM_OP_SUBTRACT);
}

static bool both_terms(const prover *p, claim *holds, const km_node *sum, double sign)
{
    return holds(p, sum->children[0], sign) && holds(p, sum->children[1], sum->op == KM_OP_ADD ? sign : -sign);
}

static bool is_kernel(const prover *p, const km_node *node, double sign);

/* Whether exp(sign * node) is a kernel. */
static bool is_exponent(const prover *p, const km_node *node, double sign)
{
    double factor = 0;
    const km_node *rest = split_multiple(p, node, &factor);
    if (node->constant)
        return km_is_known(constant(p, node)) || give_up(p, node, ILL_ROUNDED);
    if (rest && factor == 0)
        return true;
    if (rest)
        return is_exponent(p, rest, factor < 0 ? -sign : sign);
    if (is_sum(node))
        return both_terms(p, is_exponent, node, sign);
    if (km_changes_scope(node))
        return is_exponent(p, node->children[0], sign);
    const km_exact *power = km_node_is(node, "l1") ? literal(p, 1) : power_of_distance(p, node);
    if (!km_is_known(power) && sign < 0)
        return give_up(p, node,
                       "has a negative factor in an exponent, which the rules allow only for l1 and for dist^p with "
                       "0 < p <= 2");
    *p->terms |= sign > 0 ? KERNELS : NEGATIVE_TYPE;
    if (sign > 0)
        return is_kernel(p, node, 1);
    if (!(power->sign > 0 && power->coarse <= 2))
        return give_up(p, node, "is not of negative type: exp(-c*dist^p) is a kernel only for 0 < p <= 2");
    return record(p, sentence(p, node, 1, "is of negative type: ",
                              km_node_is(node, "l1") ? "a sum of distances on the line"
                                                     : "a power p of the Euclidean distance, with 0 < p <= 2"));
}

static const char *exponential_rule(const prover *p, const km_node *exponent)
{
    static const char *const reasons[] = {
        "a positive constant",
        [KERNELS] = "the exponential of a kernel, by its power series",
        [NEGATIVE_TYPE] = "exp(-c*N) for c >= 0 and N of negative type (Schoenberg)",
        [KERNELS | NEGATIVE_TYPE] = "exp(K)*exp(-c*N) for a kernel K, c >= 0 and N of negative type (Schoenberg)",
    };
    unsigned terms = 0;
    return is_exponent(&(prover){p->arena, p->proof, p->deduction, &terms}, exponent, 1) ? reasons[terms] : NULL;
}

/* Proves a named kernel from its formula. The formula's own steps are discarded, so the proof shows one step. */
static const char *formula_rule(const prover *p, const km_node *node)
{
    const bool holds = is_kernel(&(prover){p->arena, &(km_proof){0}, p->deduction}, node->body, 1);
    const char *words = km_print(p->arena,
                                 holds ? "it is %s, and the closure rules hold for these parameters"
                                       : "is %s, which no closure rule gives",
                                 node->definition->formula);
    if (!holds && words)
        give_up(p, node, words);
    return holds ? words : NULL;
}

/* The rule that makes the node a kernel, once its operands are proved. NULL, with the obstacle set, if none does. */
static const char *closure_rule(const prover *p, const km_node *node)
{
    const km_node *first = node->count ? node->children[0] : NULL;
    if (node->kind == KM_NODE_NAMED && node->definition->axiom)
        return node->definition->axiom;
    if (node->kind == KM_NODE_MAP)
        return "the inner product of a feature map";
    if (node->body)
        return formula_rule(p, node);
    if (first && node->kind == KM_NODE_NORMALIZE)
        return is_kernel(p, first, 1) ? "f(x) K(x,z) f(z) for a kernel K, with f(x) = 1/sqrt(K(x,x))" : NULL;
    if (first && node->kind == KM_NODE_RESCALE)
        return is_kernel(p, first, 1) ? "f(x) K(x,z) f(z) for a kernel K" : NULL;
    if (first && node->kind == KM_NODE_ON)
        return is_kernel(p, first, 1) ? "a kernel on some columns" : NULL;
    if (first && node->kind == KM_NODE_EMBED)
        return is_kernel(p, first, 1) ? "K(g(x), g(z)) for a kernel K and any map g" : NULL;
    if (first && node->kind == KM_NODE_CHORDAL)
        return is_kernel(p, first, 1) ? "a kernel in space, on the points of a sphere" : NULL;
    if (first && km_is_operation(node, KM_OP_EXP))
        return exponential_rule(p, first);
    if (first && km_is_operation(node, KM_OP_POWER)) {
        const km_exact *power = constant(p, node->children[1]);
        if (power->sign >= 0 && km_is_whole(power))
            return power->sign == 0 || is_kernel(p, first, 1) ? "a whole power of a kernel" : NULL;
        give_up(p, node, "is not a whole power (0, 1, 2, ...), and other powers of a kernel need not be kernels");
        return NULL;
    }
    give_up(p, node,
            km_node_is(node, "precomputed") ? "has its values from the data"
                                            : "follows from no closure rule or theorem");
    return NULL;
}

static bool follows_by_closure(const prover *p, const km_node *node, double sign)
{
    double factor = 0;
    const km_node *rest = split_multiple(p, node, &factor);
    if (node->constant && !km_is_known(constant(p, node)))
        return give_up(p, node, ILL_ROUNDED);
    if (node->constant && sign * constant(p, node)->sign >= 0)
        return conclude(p, node, sign, "a non-negative constant");
    if (node->constant && sign > 0)
        return give_up(p, node, "is a negative constant");
    if (rest)
        return (factor == 0 || is_kernel(p, rest, factor < 0 ? -sign : sign)) &&
               conclude(p, node, sign, "a non-negative multiple of a kernel");
    if (is_sum(node))
        return both_terms(p, is_kernel, node, sign) && conclude(p, node, sign, "a sum of kernels");
    if (sign < 0)
        return give_up(p, node,
                       "is subtracted or has a negative factor, and the rules give only non-negative combinations");
    if (km_is_operation(node, KM_OP_MULTIPLY))
        return is_kernel(p, node->children[0], 1) && is_kernel(p, node->children[1], 1) &&
               conclude(p, node, 1, "a product of kernels (Schur)");
    const char *reason = closure_rule(p, node);
    return reason && conclude(p, node, 1, reason);
}

/* If the theorems prove the node, their steps take the place of all but the first `kept`. */
static bool follows_by_theorems(const prover *p, const km_node *node, double sign, size_t kept)
{
    KM_SCRATCH(scratch);
    km_deduction *deduction = p->deduction;
    km_algebra *algebra = &deduction->algebra;
    const km_formula *form = km_form_scale(algebra, literal(p, sign), km_form_of(algebra, node));
    km_buffer text = {.arena = &scratch};
    deduction->count = 0;
    if (!km_deduce_kernel(deduction, form))
        return false;
    p->proof->count = kept;
    p->proof->by_theorems = true;
    for (const km_inference *step = deduction->inferences; step < deduction->inferences + deduction->count; step++) {
        text.length = 0;
        km_form_spell(algebra, step->form, &text);
        record(p, sentence_about(p, text.text,
                                 step->of_negative_type ? "is of negative type: " : "is a kernel: ", step->reason));
    }
    const char *typed = km_node_print(&scratch, node);
    text.length = 0;
    km_append(&text, "its normal form is ");
    const size_t start = text.length;
    km_form_spell(algebra, form, &text);
    p->arena->failed |= scratch.failed;
    return scratch.failed || !strcmp(typed, text.text + start) || conclude(p, node, sign, text.text);
}

static bool is_kernel(const prover *p, const km_node *node, double sign)
{
    const size_t kept = p->proof->count;
    return follows_by_closure(p, node, sign) || follows_by_theorems(p, node, sign, kept);
}

static bool may_be_undefined(const km_node *node)
{
    const km_op op = node->op;
    return node->kind == KM_NODE_NORMALIZE || (node->kind == KM_NODE_OPERATION && !node->constant &&
                                               (op == KM_OP_DIVIDE || op == KM_OP_POWER || op == KM_OP_SQRT ||
                                                op == KM_OP_LOG || op == KM_OP_ASIN || op == KM_OP_ACOS));
}

/* Some rules ask nothing of a part, as of f in map(f) or in 0*f. Yet NaN there would spoil the whole. */
static bool has_finite_constants(const prover *p, const km_node *node)
{
    for (size_t k = 0; k < node->count; k++)
        if (!has_finite_constants(p, node->children[k]))
            return false;
    return !node->constant || isfinite(node->value) || give_up(p, node, "is not finite");
}

static bool holds_in_some_dimensions(const km_node *node)
{
    return km_node_is(node, "wendland") && !node->scope->features && !node->scope->embedding;
}

static void attempt(km_arena *arena, const km_node *root, km_premises premises, km_proof *proof)
{
    KM_SCRATCH(scratch);
    km_deduction deduction = {0};
    const prover p = {arena, proof, &deduction};
    km_algebra_start(&deduction.algebra, &scratch, premises, root->scope ? root->scope->first : 0);
    *proof = (km_proof){.needs = premises};
    proof->needs.dimension |= km_node_any(root, holds_in_some_dimensions);
    if (km_node_any(root, may_be_undefined))
        km_form_of(&deduction.algebra, root);
    proof->where_defined = deduction.algebra.partial;
    proof->proved = has_finite_constants(&p, root) && is_kernel(&p, root, 1);
    arena->failed |= scratch.failed;
}

km_status km_prove(km_context *ctx, km_arena *arena, const km_expression *expression, km_premises given,
                   km_proof *proof)
{
    *proof = (km_proof){0};
    for (int dimension = 0; dimension <= given.dimension; dimension++)
        for (int domain = 0; domain <= given.domain; domain++) {
            km_proof attempted;
            attempt(arena, expression->root, (km_premises){dimension, domain, given.low, given.high}, &attempted);
            if (attempted.proved || !dimension) /* a failure is told for any dimension */
                *proof = attempted;
            if (attempted.proved)
                return km_arena_check(ctx, arena);
        }
    return km_arena_check(ctx, arena);
}
