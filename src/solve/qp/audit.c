#include "solve/qp/audit.h"

#include "gram/symmetric.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

km_status km_audit_start(km_arena *arena, const km_dual *problem, km_audit *audit)
{
    *audit =
        (km_audit){km_alloc(arena, problem->points, sizeof(double)), km_alloc(arena, problem->points, sizeof(double))};
    return km_arena_check(km_gram_context(problem->gram), arena);
}

/* Where most support vectors are among the points, half of the entries are mirror images. */
static bool is_quicker_mirrored(const km_dual *problem, const uint32_t *points, size_t count, size_t support)
{
    enum { EXPENSIVE = 64, FEWEST = 500 };
    size_t shared = 0;
    for (size_t k = 0; k < count; k++)
        shared += km_dual_coefficient(problem, points[k]) != 0;
    return support > FEWEST && 3 * shared > 2 * support && km_gram_cost(problem->gram, KM_DOUBLE) > EXPENSIVE &&
           km_gram_acceleration(problem->gram) == 1 && !km_gram_factor(problem->gram);
}

static km_status recompute_mirrored(const km_dual *problem, const uint32_t *points, size_t count, km_selection support,
                                    const double *weights)
{
    KM_SCRATCH(scratch);
    const uint32_t *ids = km_gather(&scratch, problem->rows, sizeof *ids, support.rows, support.count);
    uint32_t *others = km_alloc_raw(&scratch, count, sizeof *others);
    double *sums = km_alloc(&scratch, support.count, sizeof *sums);
    size_t other_count = 0;
    km_symmetric matrix;
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    KM_TRY(km_symmetric_create(&scratch, (km_subset){problem->gram, ids, support.count, problem->limits.ranks},
                               KM_READ_ONCE, problem->budget, &matrix));
    KM_TRY(km_symmetric_multiply(&matrix, KM_DOUBLE, weights, 1, sums));
    for (size_t k = 0; k < count; k++) {
        const uint32_t *found = bsearch(&points[k], support.rows, support.count, sizeof *points, km_compare_indices);
        if (found)
            problem->f[points[k]] = sums[found - support.rows];
        else
            others[other_count++] = points[k];
    }
    return km_dual_product(problem, KM_DOUBLE, support.rows, weights, support.count, others, other_count, problem->f);
}

km_status km_dual_recompute(const km_dual *problem, km_precision precision, const uint32_t *points, size_t count)
{
    KM_SCRATCH(scratch);
    uint32_t *support = km_alloc_raw(&scratch, problem->points, sizeof *support);
    double *weights = km_alloc_raw(&scratch, problem->points, sizeof *weights);
    size_t found = 0;
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    for (uint32_t point = 0; point < problem->points; point++) {
        support[found] = point;
        weights[found] = km_dual_coefficient(problem, point);
        found += weights[found] != 0;
    }
    for (size_t k = 0; k < count; k++)
        problem->f[points ? points[k] : k] = 0;
    if (precision == KM_DOUBLE && points && is_quicker_mirrored(problem, points, count, found))
        return recompute_mirrored(problem, points, count, (km_selection){found, support}, weights);
    return km_dual_product(problem, precision, support, weights, found, points, count, problem->f);
}

static void add_error_estimates(km_audit *audit, const km_active *active)
{
    const km_dual *problem = active->problem;
    const double *diagonal = km_gram_diagonal(problem->gram, KM_LEFT);
    double squares = active->path - audit->path, largest = 0;
    for (size_t point = 0; point < problem->points; point++) {
        const double now = km_dual_coefficient(problem, point);
        squares += (now - audit->audited[point]) * (now - audit->audited[point]);
        audit->audited[point] = now;
        largest = fmax(largest, fabs(diagonal[problem->rows[point]]));
    }
    audit->path = active->path;
    const double change = sqrt(squares), rounding = DBL_EPSILON * sqrt(largest);
    for (size_t point = 0; point < problem->points; point++) {
        const uint32_t row = problem->rows[point];
        audit->error_estimates[point] +=
            change * (active->precision == KM_SINGLE ? (double)km_gram_errors(problem->gram)[row]
                                                     : rounding * sqrt(fabs(diagonal[row])));
    }
}

/* A solution's scores lie in a band as wide as the tolerance. Lists the points that may lie outside it. */
static size_t list_uncertain(const km_audit *audit, const km_working_set *set, uint32_t *points)
{
    const km_active *active = set->active;
    double edges[KM_MAX_INDEX_SETS];
    size_t count = 0;
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        edges[index_set] = (set->tops[index_set] - set->tops[index_set ^ 1] + active->problem->limits.tolerance) / 2;
    for (uint32_t point = 0; point < active->count; point++) {
        bool uncertain = false;
        for (size_t index_set = 0; index_set < active->index_sets; index_set++)
            uncertain |=
                km_active_score(active, index_set, point) + audit->safety_factor * audit->error_estimates[point] >
                edges[index_set];
        points[count] = point;
        count += uncertain && audit->error_estimates[point] > 0;
    }
    return count;
}

/* Returns in `worst` the largest of their errors, over its estimate. */
static km_status correct(km_audit *audit, km_active *active, const uint32_t *points, size_t count, double *worst)
{
    const km_dual *problem = active->problem;
    KM_TRY(km_dual_recompute(problem, KM_DOUBLE, points, count));
    *worst = 0;
    for (const uint32_t *point = points; point < points + count; point++) {
        *worst = fmax(*worst, fabs(problem->f[*point] - active->f[*point]) / audit->error_estimates[*point]);
        active->f[*point] = problem->f[*point];
        audit->error_estimates[*point] = 0;
    }
    return KM_OK;
}

/* Support vectors have the largest errors, as their own entries are the largest. So half of it is of those. */
static size_t list_sample(const km_audit *audit, const km_dual *problem, uint32_t *points)
{
    enum { HALF = 12 };
    size_t sizes[2] = {0}, seen[2] = {0}, count = 0;
    for (uint32_t point = 0; point < problem->points; point++)
        sizes[audit->audited[point] != 0] += audit->error_estimates[point] > 0;
    for (uint32_t point = 0; point < problem->points; point++) {
        const size_t kind = audit->audited[point] != 0;
        if (audit->error_estimates[point] > 0 && seen[kind]++ % km_pieces(sizes[kind], HALF) == 0)
            points[count++] = point;
    }
    return count;
}

km_status km_audit_gradients(km_audit *audit, km_working_set *set)
{
    const double over_sample = 4, over_rest = 2, least_factor = 0.02;
    KM_SCRATCH(scratch);
    km_active *active = set->active;
    const km_dual *problem = active->problem;
    uint32_t *points = km_alloc_raw(&scratch, problem->points, sizeof *points);
    double worst = 0;
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    add_error_estimates(audit, active);
    if (active->precision == KM_SINGLE) {
        KM_TRY(correct(audit, active, points, list_sample(audit, problem, points), &worst));
        audit->safety_factor = fmax(fmax(audit->safety_factor, over_sample * worst), least_factor);
        KM_TRY(km_working_set_scan(set));
    } else {
        audit->safety_factor = fmax(audit->safety_factor, 1);
    }
    for (size_t count = list_uncertain(audit, set, points); count;) {
        KM_TRY(correct(audit, active, points, count, &worst));
        audit->safety_factor = fmax(audit->safety_factor, over_rest * worst);
        KM_TRY(km_working_set_scan(set));
        count = set->gap < problem->limits.tolerance ? list_uncertain(audit, set, points) : 0;
    }
    return KM_OK;
}

double km_objective_error(const km_audit *audit, const km_dual *problem)
{
    double squares = 0;
    for (size_t point = 0; point < problem->points; point++)
        squares += pow(audit->audited[point] * audit->error_estimates[point], 2);
    return audit->safety_factor * sqrt(squares) / 2;
}
