/* A running error analysis over intervals: one pass of the kernel's instructions for each right point, with the left
 * point ranging over all. A sum of n terms is charged sqrt(n) roundings, since their signs are random. */
#include "gram/cpu/rounding.h"

#include <float.h>
#include <math.h>

#define UNIT (0.5 * (double)FLT_EPSILON)

static const double largest_value = 1e30;       /* safely within the range of a float */
static const double underflow_error = 1e-36;    /* charged to every operation */
static const double most_relative_error = 0.05; /* of a column, past which single precision is not offered */

typedef struct {
    double low, high, error;
} estimate;

bool km_single_possible(const km_program *program)
{
    bool possible = true;
    for (size_t i = 0; i < program->pair.count; i++) {
        const km_instruction *step = &program->pair.instructions[i];
        const km_op op = step->op;
        if (step->action == KM_DO_MAP)
            possible &= op == KM_OP_AFFINE || op == KM_OP_EXP || op == KM_OP_TANH || op == KM_OP_ADD ||
                        op == KM_OP_SUBTRACT || op == KM_OP_MULTIPLY || op == KM_OP_DIVIDE;
        else if (step->action == KM_DO_MEASURE)
            possible &= !program->measures[step->source].node->definition->object;
        else
            possible &= step->action == KM_DO_CONSTANT;
    }
    return possible;
}

static double magnitude(estimate a)
{
    return fmax(fabs(a.low), fabs(a.high));
}

static estimate between(double a, double b, double error)
{
    return (estimate){fmin(a, b), fmax(a, b), error};
}

static estimate product(estimate a, estimate b)
{
    const estimate first = between(a.low * b.low, a.low * b.high, 0),
                   second = between(a.high * b.low, a.high * b.high, 0);
    return (estimate){fmin(first.low, second.low), fmax(first.high, second.high),
                      magnitude(a) * b.error + magnitude(b) * a.error};
}

static estimate reciprocal(estimate a)
{
    const double least = fmin(fabs(a.low), fabs(a.high));
    return between(1 / a.low, 1 / a.high, a.low * a.high > 0 ? a.error / (least * least) : (double)INFINITY);
}

static estimate propagate(const km_instruction *step, estimate a, estimate b)
{
    const double scale = step->scale;
    switch (step->op) {
    case KM_OP_AFFINE:
        return between(scale * a.low + step->offset, scale * a.high + step->offset,
                       isnormal((float)scale) ? fabs(scale) * (a.error + UNIT * magnitude(a)) : (double)INFINITY);
    case KM_OP_EXP: return (estimate){exp(a.low), exp(a.high), exp(a.high) * expm1(a.error)};
    case KM_OP_TANH: return (estimate){tanh(a.low), tanh(a.high), a.error};
    case KM_OP_ADD: return (estimate){a.low + b.low, a.high + b.high, a.error + b.error};
    case KM_OP_SUBTRACT: return (estimate){a.low - b.high, a.high - b.low, a.error + b.error};
    case KM_OP_MULTIPLY: return product(a, b);
    default: return product(a, reciprocal(b));
    }
}

/* The largest on the left. */
typedef struct {
    double norm, rounding;
} extremes;

/* Their sums are exact, and the entries are rounded to a step. An entry 2^(-d^2 / 2) moves with each point's rounding
 * along the line between the two, by half of it at the most. That is random, and is charged six deviations. */
static estimate of_integers(const km_vectors *right, size_t j, extremes left)
{
    const double norm = fabs(km_load_real(KM_SINGLE, right->norms[KM_SINGLE], j));
    const double error =
        KM_ENTRY_STEP / 2 + UNIT * (4 + 8 * (norm + 1)) + 3 * hypot(right->roundings[j], left.rounding);
    return (estimate){0, 1, left.norm < largest_value ? error : (double)INFINITY};
}

static estimate of_measure(const km_space *space, const km_vectors *right, size_t j, extremes left)
{
    if (space->lattice.storage != KM_AS_REALS)
        return of_integers(right, j, left);
    const double widest = left.norm;
    const double terms = (double)(space->sparse ? right->starts[j + 1] - right->starts[j] : space->feature_count);
    const double norm = fabs(km_load_real(KM_SINGLE, right->norms[KM_SINGLE], j)), slack = UNIT * (2 + sqrt(terms));
    const double bound = sqrt(norm * widest), reach = norm + 2 * bound + widest;
    switch (km_space_metric(space, KM_SINGLE)) {
    case KM_METRIC_DOT: return (estimate){-bound, bound, slack * bound};
    case KM_METRIC_SQUARED: return (estimate){0, reach, slack * reach};
    case KM_METRIC_L1: return (estimate){0, norm + widest, slack * (norm + widest)};
    case KM_METRIC_MATCHES: return (estimate){0, norm, norm}; /* rounding can make two values one */
    default: break;
    }
    /* The entry is tiny unless the left point is near, and then their norms are alike. Differences lose only what the
     * rounding of the coordinates did. */
    const double lost = space->by_differences ? 2 * UNIT * sqrt(2 * norm) : 2 * slack * norm;
    return (estimate){0, 1, widest < largest_value ? 4 * UNIT + slack + lost : (double)INFINITY};
}

static estimate of_column(const km_computed *gram, size_t j, const extremes *widest, estimate *slots)
{
    const km_routine *routine = &gram->program->pair;
    estimate result = {0};
    for (const km_instruction *step = routine->instructions; step < routine->instructions + routine->count; step++) {
        if (step->action == KM_DO_MEASURE)
            result = of_measure(&gram->spaces[step->source], &gram->sides[KM_RIGHT].vectors[step->source], j,
                                widest[step->source]);
        else
            result = step->action == KM_DO_MAP ? propagate(step, slots[step->a], slots[step->b])
                                               : (estimate){step->offset, step->offset, 0};
        result.error +=
            magnitude(result) < largest_value ? 2 * UNIT * magnitude(result) + underflow_error : (double)INFINITY;
        slots[step->slot] = result;
    }
    return result;
}

km_status km_estimate_errors(km_arena *arena, km_computed *gram)
{
    KM_SCRATCH(scratch);
    const km_side *left = &gram->sides[KM_LEFT];
    const size_t count = gram->sides[KM_RIGHT].points->count;
    float *errors = km_alloc(arena, count, sizeof *errors);
    extremes *widest = km_alloc(&scratch, gram->program->measure_count, sizeof *widest);
    estimate *slots = km_alloc(&scratch, gram->program->pair.slots, sizeof *slots);
    if (!errors || scratch.failed)
        return km_out_of_memory(gram->ctx);
    for (size_t m = 0; m < gram->program->measure_count; m++)
        for (size_t i = 0; i < left->points->count; i++) { /* with fmax, this loop crashes GCC 12 for Arm */
            const double norm = fabs(km_load_real(KM_SINGLE, left->vectors[m].norms[KM_SINGLE], i));
            const double rounding = left->vectors[m].roundings ? left->vectors[m].roundings[i] : 0;
            widest[m].norm = norm > widest[m].norm ? norm : widest[m].norm;
            widest[m].rounding = rounding > widest[m].rounding ? rounding : widest[m].rounding;
        }
    bool useful = true;
    for (size_t j = 0; j < count && useful; j++) {
        const estimate entry = of_column(gram, j, widest, slots);
        useful = entry.error < most_relative_error * magnitude(entry);
        errors[j] = useful ? (float)entry.error : 0;
    }
    gram->errors = useful ? errors : NULL;
    return KM_OK;
}
