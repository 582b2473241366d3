#include "solve/qp/audit.h"

#include <float.h>
#include <math.h>

km_status km_audit_start(km_arena *arena, const km_dual *problem, km_audit *audit)
{
    *audit = (km_audit){km_alloc(arena, problem->points, sizeof(double)),
                        km_alloc(arena, problem->points, sizeof(double)), .safety_factor = 1};
    return km_arena_check(km_gram_context(problem->gram), arena);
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
static size_t list_uncertain(const km_audit *audit, const km_working_set *set, size_t sample_every, uint32_t *points)
{
    const km_active *active = set->active;
    double edges[KM_MAX_INDEX_SETS];
    size_t count = 0;
    for (size_t index_set = 0; index_set < active->index_sets; index_set++)
        edges[index_set] = (set->tops[index_set] - set->tops[index_set ^ 1] + active->problem->limits.tolerance) / 2;
    for (uint32_t point = 0; point < active->count; point++) {
        bool uncertain = sample_every && point % sample_every == 0;
        for (size_t index_set = 0; index_set < active->index_sets; index_set++)
            uncertain |=
                km_active_score(active, index_set, point) + audit->safety_factor * audit->error_estimates[point] >
                edges[index_set];
        points[count] = point;
        count += uncertain && audit->error_estimates[point] > 0;
    }
    return count;
}

km_status km_audit_gradients(km_audit *audit, km_working_set *set)
{
    enum { SAMPLE = 24 };
    KM_SCRATCH(scratch);
    km_active *active = set->active;
    const km_dual *problem = active->problem;
    uint32_t *points = km_alloc_raw(&scratch, problem->points, sizeof *points);
    KM_TRY(km_arena_check(km_gram_context(problem->gram), &scratch));
    add_error_estimates(audit, active);
    size_t count =
        list_uncertain(audit, set, active->precision == KM_SINGLE ? km_pieces(problem->points, SAMPLE) : 0, points);
    while (count) {
        KM_TRY(km_dual_recompute(problem, KM_DOUBLE, points, count));
        for (size_t k = 0; k < count; k++) {
            const uint32_t point = points[k];
            audit->safety_factor = fmax(audit->safety_factor,
                                        2 * fabs(problem->f[point] - active->f[point]) / audit->error_estimates[point]);
            active->f[point] = problem->f[point];
            audit->error_estimates[point] = 0;
        }
        km_working_set_scan(set);
        count = set->gap < problem->limits.tolerance ? list_uncertain(audit, set, 0, points) : 0;
    }
    return KM_OK;
}
