#include "solve/qp/working_set.h"

#include "base/parallel.h"
#include "solve/qp/polish.h"

#include <math.h>
#include <string.h>

/* Each segment is padded to whole vectors, with variables that cannot move. */
enum { LEAST_CAPACITY = 96, MOST_CAPACITY = 720, MOST_PLACES = MOST_CAPACITY + 2 * KM_MAX_LANES };

/* A larger set takes fewer passes over the points, but its block costs the square of its size. */
static size_t choose_capacity(const km_dual *problem)
{
    const size_t variables = problem->points * problem->copies;
    const size_t capacity = km_round_up((size_t)(2.5 * sqrt((double)variables)), 48);
    return variables <= 2 * (size_t)LEAST_CAPACITY ? variables
                                                   : km_min(km_max(capacity, LEAST_CAPACITY), MOST_CAPACITY);
}

km_status km_working_set_start(km_arena *arena, km_active *active, km_working_set *set)
{
    const km_dual *problem = active->problem;
    const size_t capacity = choose_capacity(problem), places = capacity + (size_t)2 * KM_MAX_LANES;
    *set = (km_working_set){active, capacity, .variables = km_alloc(arena, capacity, sizeof(uint32_t)),
                            .member = km_alloc(arena, problem->points * problem->copies, sizeof(bool)),
                            .block = km_alloc_raw(arena, places * (places + KM_MAX_LANES), sizeof(double))};
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        set->candidates[index_set] = km_alloc_raw(arena, 2 * capacity, sizeof(km_violator));
    return km_arena_check(problem->gram->ctx, arena);
}

/* The best of each of 2 * capacity interleaved groups stand in for the best of all. They are nearly the same points. */
void km_working_set_scan(km_working_set *set)
{
    const km_active *active = set->active;
    const size_t groups = set->candidate_count = km_min(2 * set->capacity, active->count);
    double best[2 * MOST_CAPACITY];
    size_t where[2 * MOST_CAPACITY];
    set->gap = -INFINITY;
    for (size_t index_set = 0; index_set < active->index_sets; index_set++) {
        active->problem->gram->loops[KM_DOUBLE]->group_maxima(active->base[index_set], km_index_set_sign(index_set),
                                                              active->f, active->count, groups, best, where);
        double top = -INFINITY;
        for (size_t g = 0; g < groups; g++) {
            set->candidates[index_set][g] = (km_violator){best[g], (uint32_t)where[g]};
            top = best[g] > top ? best[g] : top;
        }
        set->tops[index_set] = top;
        if (index_set % 2)
            set->gap = fmax(set->gap, top + set->tops[index_set - 1]);
    }
}

/* Orders those that violate from best to worst, to within one of 256 steps and with the very best first. */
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
    const size_t most_kept = 3 * set->capacity / 5;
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

/* The set as the inner solver takes it. */
typedef struct {
    km_subproblem problem;
    uint32_t variables[MOST_PLACES], points[MOST_PLACES]; /* KM_NONE, and any point, in the padding */
    double gradient[MOST_PLACES], lower[MOST_PLACES], upper[MOST_PLACES], beta[MOST_PLACES];
    void *rows[MOST_PLACES];
} arrangement;

static void arrange(const km_working_set *set, arrangement *out)
{
    const km_active *active = set->active;
    const km_dual *problem = active->problem;
    size_t at = 0;
    out->problem = (km_subproblem){
        .kernel = (const void *const *)out->rows, out->gradient, out->lower, out->upper, out->beta, .gap = set->gap};
    for (size_t segment = 0; segment < 2; segment++) {
        const double centre =
            2 * segment < active->index_sets ? (set->tops[2 * segment] - set->tops[2 * segment + 1]) / 2 : 0;
        out->problem.centres[segment] = isfinite(centre) ? centre : 0;
        for (size_t k = 0; k < set->count; k++) {
            const uint32_t v = set->variables[k], point = v % (uint32_t)problem->points;
            if ((problem->segments ? problem->segments[v] : 0) != segment)
                continue;
            out->variables[at] = v;
            out->points[at] = point;
            out->gradient[at] = problem->linear[v] - active->f[active->slots[point]];
            out->lower[at] = problem->lower[v];
            out->upper[at] = problem->upper[v];
            out->beta[at++] = problem->beta[v];
        }
        for (; at % KM_MAX_LANES; at++) {
            out->variables[at] = KM_NONE;
            out->points[at] = out->points[at - 1];
            out->gradient[at] = out->problem.centres[segment];
            out->lower[at] = out->upper[at] = out->beta[at] = 0;
        }
        out->problem.ends[segment] = at;
    }
}

typedef struct {
    const km_cache *cache;
    const arrangement *set;
    bool found[MOST_PLACES];
} gathering;

static km_status gather_rows(void *argument, size_t first, size_t last, size_t worker)
{
    gathering *job = argument;
    const arrangement *a = job->set;
    (void)worker;
    for (size_t k = first; k < last; k++)
        job->found[k] = km_cache_gather(job->cache, a->points[k], a->points, a->problem.ends[1], a->rows[k]);
    return KM_OK;
}

static km_status fill_block(const km_working_set *set, arrangement *a)
{
    enum { MORE_EXPENSIVE_THAN_A_CACHE_MISS = 200 };
    KM_SCRATCH(scratch);
    const km_active *active = set->active;
    const km_gram *gram = active->problem->gram;
    const size_t size = a->problem.ends[1], stride = (size | KM_MAX_LANES) * gram->loops[active->precision]->size;
    gathering kept = {active->cache, a, {false}};
    uint32_t ids[MOST_PLACES], wanted_ids[MOST_PLACES];
    void *wanted_rows[MOST_PLACES];
    size_t wanted = 0;
    for (size_t k = 0; k < size; k++)
        a->rows[k] = (char *)set->block + k * stride;
    if (active->cache && gram->cost > MORE_EXPENSIVE_THAN_A_CACHE_MISS)
        KM_TRY(km_parallel(gram->ctx, size, 32, gather_rows, &kept));
    for (size_t k = 0; k < size; k++) {
        ids[k] = wanted_ids[wanted] = active->problem->rows[a->points[k]];
        wanted_rows[wanted] = a->rows[k];
        wanted += !kept.found[k];
    }
    km_columns columns;
    if (!wanted)
        return KM_OK;
    KM_TRY(km_gram_pack(&scratch, gram, active->precision, ids, size, &columns));
    return km_gram_block(&columns, wanted_ids, wanted, wanted_rows);
}

km_status km_working_set_improve(km_working_set *set, double aim, size_t most_steps, size_t *steps, bool *moved)
{
    km_active *active = set->active;
    const km_dual *problem = active->problem;
    const bool whole = set->capacity == problem->points * problem->copies;
    arrangement a;
    for (set->count = whole ? 0 : set->count; whole && set->count < set->capacity; set->count++)
        set->variables[set->count] = (uint32_t)set->count;
    if (!whole)
        choose(set);
    arrange(set, &a);
    KM_TRY(fill_block(set, &a));
    a.problem.tolerance = fmax(0.7 * aim, (whole ? 1e-4 : 0.1) * set->gap);
    a.problem.max_steps = km_min(most_steps, (whole ? 10 : 3) * km_max(set->capacity, 32));
    double start[MOST_PLACES];
    memcpy(start, a.beta, a.problem.ends[1] * sizeof *start);
    const size_t taken = problem->gram->loops[active->precision]->solve(&a.problem);
    *steps += taken;
    if (taken == a.problem.max_steps && taken < most_steps && !problem->segments) {
        set->credit += (double)(taken * a.problem.ends[1] + active->count * set->capacity);
        KM_TRY(km_polish(problem->gram->ctx, &a.problem, active->precision, start, &set->credit));
    }

    size_t changed = 0;
    for (size_t k = 0; k < a.problem.ends[1]; k++) {
        const uint32_t v = a.variables[k];
        if (v == KM_NONE || a.beta[k] == problem->beta[v])
            continue;
        a.gradient[changed] = a.beta[k] - problem->beta[v];
        problem->beta[v] = a.beta[k];
        km_active_rescore(active, a.points[changed++] = a.points[k]);
    }
    *moved = changed > 0;
    return km_active_update(active, a.points, a.gradient, changed);
}
