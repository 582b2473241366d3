/* SMO on a working set whose kernel block stays in the processor's cache. Part of loops.c.
 *
 * Each step raises the variable i with the largest gradient, and lowers the j that gains most,
 * (g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij)        (second-order selection: Fan, Chen and Lin 2005).
 * Gradients are held centred and in units of the first gap, so `real` resolves them however small the gap is. */
#ifndef KM_GRAM_CPU_SIMD_SUBPROBLEM_H
#define KM_GRAM_CPU_SIMD_SUBPROBLEM_H

#include "gram/cpu/simd/vector.h"

#include <string.h>

#define BARRED ((real)-1e30)

typedef struct {
    real gradient[KM_MAX_PADDED_SET], diagonal[KM_MAX_PADDED_SET];
    real rise[KM_MAX_PADDED_SET], fall[KM_MAX_PADDED_SET]; /* 0 if the variable can move that way, else BARRED */
} __attribute__((aligned(64))) local_state;

/* A value carries its index in its lowest bits, so that one max finds both. */
INLINE vec tag(vec value, mask index)
{
    return (vec)(((mask)value & -KM_MAX_PADDED_SET) | index);
}

INLINE size_t tagged_index(real value)
{
    integer bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (size_t)(bits & (KM_MAX_PADDED_SET - 1));
}

INLINE mask lane_indices(size_t first)
{
    mask index = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        index[lane] = (integer)lane;
    return index + (integer)first;
}

INLINE void mark_bounds(const km_padded_subproblem *problem, local_state *state, size_t i)
{
    state->rise[i] = problem->beta[i] < problem->upper[i] ? 0 : BARRED;
    state->fall[i] = problem->beta[i] > problem->lower[i] ? 0 : BARRED;
}

/* Applies the last step to the gradients in [first, last), and returns the largest that can rise, tagged. */
INLINE real update_and_top(local_state *state, const real *raised, const real *lowered, real step, size_t first,
                           size_t last)
{
    vec top = splat(BARRED);
    mask index = lane_indices(first);
    for (size_t s = first; s < last; s += LANES, index += LANES) {
        const vec g = load(state->gradient + s) - step * (load(raised + s) - load(lowered + s));
        store(state->gradient + s, g);
        top = vec_max(top, tag(g + load(state->rise + s), index));
    }
    return largest_lane(top);
}

/* Finds i's best partner in [first, last). False if none violates by `least`. */
INLINE bool find_partner(const local_state *state, const real *row, size_t i, size_t first, size_t last, real least,
                         size_t *partner)
{
    const real top = state->gradient[i], k_ii = state->diagonal[i];
    const vec flattest =
        splat((real)(BY_PRECISION(FLT_EPSILON, DBL_EPSILON) * real_abs(k_ii) + BY_PRECISION(1e-20, 1e-100)));
    vec best = splat(0), widest = splat(0);
    mask index = lane_indices(first);
    for (size_t s = first; s < last; s += LANES, index += LANES) {
        const vec slope = vec_max(top - load(state->gradient + s) + load(state->fall + s), splat(0));
        const vec curvature = vec_max(k_ii + load(state->diagonal + s) - 2 * load(row + s), flattest);
        widest = vec_max(widest, slope);
        best = vec_max(best, tag(rough_quotient(slope * slope, curvature), index));
    }
    *partner = tagged_index(largest_lane(best));
    return largest_lane(widest) >= least && state->fall[*partner] == 0;
}

/* Moves i up and j down to their optimum, or to a bound where the curvature is not positive. Returns the distance. */
INLINE double take_step(const km_padded_subproblem *problem, local_state *state, size_t i, size_t j)
{
    double *beta = problem->beta;
    const double room_i = problem->upper[i] - beta[i], room_j = beta[j] - problem->lower[j];
    const double slope = (double)(state->gradient[i] - state->gradient[j]) * problem->gap;
    const double curvature =
        (double)state->diagonal[i] + (double)state->diagonal[j] - 2 * (double)((const real *)problem->kernel[i])[j];
    double move = room_i < room_j ? room_i : room_j;
    if (slope < move * curvature)
        move = slope > 0 ? slope / curvature : 0;
    beta[i] = move < room_i ? beta[i] + move : problem->upper[i];
    beta[j] = move < room_j ? beta[j] - move : problem->lower[j];
    mark_bounds(problem, state, i);
    mark_bounds(problem, state, j);
    return move;
}

static size_t solve(const km_padded_subproblem *problem)
{
    local_state state;
    const size_t edges[] = {0, problem->ends[0], problem->ends[1]}, segments = edges[2] > edges[1] ? 2 : 1;
    const double unit = 1 / problem->gap;
    for (size_t s = 0; s < edges[2]; s++) {
        state.gradient[s] = (real)((problem->gradient[s] - problem->centres[s >= edges[1]]) * unit);
        state.diagonal[s] = ((const real *)problem->kernel[s])[s];
        mark_bounds(problem, &state, s);
    }
    const real least = (real)(problem->tolerance * unit);
    real step = 0;
    size_t steps = 0;
    for (size_t i = 0, j = 0; steps < problem->max_steps; steps++) {
        real tops[2] = {BARRED, BARRED};
        for (size_t s = 0; s < segments; s++)
            tops[s] = update_and_top(&state, problem->kernel[i], problem->kernel[j], step, edges[s], edges[s + 1]);
        bool found = false;
        for (size_t turn = 0; turn < segments && !found; turn++) {
            const size_t s = (steps + turn) & (segments - 1);
            i = tagged_index(tops[s]);
            found =
                tops[s] > BARRED / 2 && find_partner(&state, problem->kernel[i], i, edges[s], edges[s + 1], least, &j);
        }
        if (!found)
            break;
        step = (real)(take_step(problem, &state, i, j) * unit);
    }
    return steps;
}

static void group_maxima(const double *restrict base, double sign, const double *restrict f, size_t count,
                         size_t groups, double *restrict best, size_t *restrict where)
{
    for (size_t g = 0; g < groups; g++) {
        best[g] = -INFINITY;
        where[g] = 0;
    }
    for (size_t first = 0; first < count; first += groups) {
        const size_t run = count - first < groups ? count - first : groups;
        for (size_t g = 0; g < run; g++) {
            const double score = base[first + g] + sign * f[first + g];
            where[g] = score > best[g] ? first + g : where[g];
            best[g] = score > best[g] ? score : best[g];
        }
    }
}

#endif
