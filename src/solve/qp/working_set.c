#include "solve/qp/working_set.h"

#include "solve/qp/polish.h"

#include <math.h>
#include <string.h>

enum { LEAST_CAPACITY = 96, MOST_CAPACITY = KM_MAX_WORKING_SET };

static const double capacity_per_root = 2.5; /* times the square root of the number of variables */
enum { CAPACITY_UNIT = 48 };                 /* so that the block needs little padding */
/* A subproblem is solved until its violation is this share of the whole problem's, or this share of the aim. */
static const double gap_share = 0.1, gap_share_if_whole = 1e-4, aim_share = 0.7;

/* Newton steps normally get a small share of the work. Once pairs zigzag, they get this many times as much. */
static const double zigzag_credit = 16;

/* A larger set takes fewer passes over the points, but its block costs the square of its size. */
static size_t choose_capacity(const km_dual *problem)
{
    const size_t variables = problem->points * problem->copies;
    const size_t capacity = km_round_up((size_t)(capacity_per_root * sqrt((double)variables)), CAPACITY_UNIT);
    return variables <= 2 * (size_t)LEAST_CAPACITY ? variables
                                                   : km_min(km_max(capacity, LEAST_CAPACITY), MOST_CAPACITY);
}

km_status km_working_set_start(km_arena *arena, km_active *active, bool widest, km_working_set *set)
{
    const km_dual *problem = active->problem;
    const size_t capacity =
        widest ? km_min(problem->points * problem->copies, MOST_CAPACITY) : choose_capacity(problem);
    *set = (km_working_set){.active = active,
                            .capacity = capacity,
                            .widest = widest,
                            .variables = km_alloc(arena, capacity, sizeof(uint32_t)),
                            .member = km_alloc(arena, problem->points * problem->copies, sizeof(bool))};
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        set->candidates[index_set] = km_alloc_raw(arena, 2 * capacity, sizeof(km_violator));
    return km_working_block_create(arena, problem->gram, capacity, &set->block);
}

/* The candidates are the best point of each of 2 * capacity interleaved groups, which approximates a partial sort. */
km_status km_working_set_scan(km_working_set *set)
{
    const km_active *active = set->active;
    const size_t groups = set->candidate_count = km_min(2 * set->capacity, active->count);
    double all_best[KM_MAX_INDEX_SETS * 2 * MOST_CAPACITY];
    size_t all_where[KM_MAX_INDEX_SETS * 2 * MOST_CAPACITY];
    set->gap = -INFINITY;
    if (active->mirror)
        KM_TRY(km_mirror_maxima(active->mirror, groups, all_best, all_where));
    for (size_t index_set = 0; index_set < active->index_sets; index_set++) {
        double *best = all_best + (active->mirror ? index_set * groups : 0);
        size_t *where = all_where + (active->mirror ? index_set * groups : 0);
        if (!active->mirror)
            km_group_maxima(set->block, active->base[index_set], km_index_set_sign(index_set), active->f, active->count,
                            groups, best, where);
        double top = -INFINITY;
        for (size_t g = 0; g < groups; g++) {
            set->candidates[index_set][g] = (km_violator){best[g], (uint32_t)where[g]};
            top = best[g] > top ? best[g] : top;
        }
        set->tops[index_set] = top;
        if (index_set % 2)
            set->gap = fmax(set->gap, top + set->tops[index_set - 1]);
    }
    return KM_OK;
}

/* A bucket sort of the violating candidates by falling score. The maximal violator has a bucket of its own. */
static size_t rank_violators(km_violator *candidates, size_t count, double top, double least)
{
    enum { STEPS = 256 };
    km_violator violators[2 * MOST_CAPACITY];
    uint16_t ranks[2 * MOST_CAPACITY], starts[STEPS + 2] = {0};
    const double per_unit = (STEPS - 1) / (top - least);
    size_t found = 0;
    for (size_t k = 0; k < count; k++)
        if (candidates[k].score > least)
            violators[found++] = candidates[k];
    for (size_t k = 0; k < found; k++) {
        const double behind = (top - violators[k].score) * per_unit;
        ranks[k] = (uint16_t)(behind > 0 ? (behind < STEPS - 1 ? 1 + (int)behind : STEPS) : 0);
        starts[ranks[k] + 1]++;
    }
    for (size_t rank = 1; rank <= STEPS; rank++)
        starts[rank] = (uint16_t)(starts[rank] + starts[rank - 1]);
    for (size_t k = 0; k < found; k++)
        candidates[starts[ranks[k]]++] = violators[k];
    return found;
}

/* The free variables of the last set, and the worst violators of each index set in turn. */
static void choose(km_working_set *set)
{
    const km_active *active = set->active;
    const km_dual *problem = active->problem;
    uint32_t kept[MOST_CAPACITY];
    size_t keeping = 0, found[KM_MAX_INDEX_SETS] = {0}, next[KM_MAX_INDEX_SETS] = {0};
    const size_t most_kept = set->widest ? 9 * set->capacity / 10 : 3 * set->capacity / 5;
    for (size_t k = 0; k < set->count; k++) {
        const uint32_t v = set->variables[k];
        set->member[v] = keeping < most_kept && problem->beta[v] > problem->lower[v] &&
                         problem->beta[v] < problem->upper[v] && active->slots[v % problem->points] != KM_NONE;
        kept[keeping] = v;
        keeping += set->member[v];
    }
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        found[index_set] = rank_violators(set->candidates[index_set], set->candidate_count, set->tops[index_set],
                                          -set->tops[index_set ^ 1]);
    set->count = 0;
    for (bool more = true; more;) {
        more = false;
        for (size_t index_set = 0; index_set < active->index_sets && set->count + keeping < set->capacity; index_set++)
            while (next[index_set] < found[index_set]) {
                const uint32_t v = km_index_set_variable(
                    problem, index_set, active->order[set->candidates[index_set][next[index_set]++].slot]);
                if (!set->member[v]) {
                    set->member[set->variables[set->count++] = v] = more = true;
                    break;
                }
            }
    }
    memcpy(set->variables + set->count, kept, keeping * sizeof *kept);
    set->count += keeping;
}

/* States the set's problem, with its variables sorted by segment. */
static void state_subproblem(const km_working_set *set, km_subproblem *out, uint32_t *variables)
{
    const km_active *active = set->active;
    const km_dual *problem = active->problem;
    size_t at = 0;
    out->gap = set->gap;
    for (size_t segment = 0; segment < 2; out->ends[segment++] = at) {
        const double centre =
            2 * segment < active->index_sets ? (set->tops[2 * segment] - set->tops[2 * segment + 1]) / 2 : 0;
        out->centres[segment] = isfinite(centre) ? centre : 0;
        for (size_t k = 0; k < set->count; k++) {
            const uint32_t v = set->variables[k], point = v % (uint32_t)problem->points;
            if ((problem->segments ? problem->segments[v] : 0) != segment)
                continue;
            variables[at] = v;
            out->points[at] = point;
            out->ids[at] = problem->rows[point];
            out->gradient[at] = problem->linear[v] - active->f[active->slots[point]];
            out->lower[at] = problem->lower[v];
            out->upper[at] = problem->upper[v];
            out->beta[at++] = problem->beta[v];
        }
    }
}

km_status km_working_set_improve(km_working_set *set, double aim, size_t most_steps, size_t *steps, bool *moved)
{
    km_active *active = set->active;
    const km_dual *problem = active->problem;
    const bool whole = set->capacity == problem->points * problem->copies;
    km_subproblem sub;
    uint32_t variables[MOST_CAPACITY];
    double start[MOST_CAPACITY], changes[MOST_CAPACITY];
    size_t taken = 0, changed = 0;
    if (whole)
        for (set->count = 0; set->count < set->capacity; set->count++)
            set->variables[set->count] = (uint32_t)set->count;
    if (!whole)
        choose(set);
    KM_TRY(km_active_refresh(active, set->variables, set->count));
    state_subproblem(set, &sub, variables);
    const size_t count = sub.ends[1];
    sub.tolerance = fmax(aim_share * aim, (whole ? gap_share_if_whole : gap_share) * set->gap);
    sub.max_steps = km_min(most_steps, (whole || set->widest ? 10 : 3) * km_max(set->capacity, 32));
    memcpy(start, sub.beta, count * sizeof *start);
    KM_TRY(km_working_block_solve(set->block, active->precision, active->cache, &sub, &taken));
    *steps += taken;
    if (taken == sub.max_steps && taken < most_steps && !problem->segments) {
        set->credit += (set->widest ? zigzag_credit : 1) * (double)(taken * set->count + active->count * set->capacity);
        KM_TRY(km_polish(km_gram_context(problem->gram), set->block, &sub, active->precision, start, &set->credit));
    }
    for (size_t k = 0; k < count; k++) {
        if (sub.beta[k] == start[k])
            continue;
        changes[changed] = sub.beta[k] - start[k];
        problem->beta[variables[k]] = sub.beta[k];
        km_active_rescore(active, sub.points[changed++] = sub.points[k]);
    }
    *moved = changed > 0;
    return km_active_update(active, sub.points, changes, changed);
}
