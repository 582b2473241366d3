#include "mercer/search.h"

#include "base/random.h"
#include "mercer/no_data.h"

#include <string.h>

typedef enum { GAUSSIAN, ORTHANT, LATTICE, SPHERE, MIXED_SCALES, LAYOUTS } layout;

enum { FAINT_ORDER = 1000, PASSED_ORDER = 1000000 }; /* offsets in verdict_order, past the rows of any witness */
static const double faint_ratio = 1e-6;              /* a failure is faint below this |least eigenvalue| / |K|_2 */

/* Draws point `nth` of a layout, at about unit scale. A lattice is the smallest cubic grid, with spacing 1/2, that
 * holds all the points. */
static void draw(km_random *random, layout shape, size_t nth, const km_matrix *points, double *x)
{
    const size_t side = (size_t)ceil(pow((double)points->rows, 1 / (double)points->columns) - 1e-9);
    const double stretch = shape == MIXED_SCALES ? pow(10, 4 * km_random_unit(random) - 2) : 1;
    double length = 0;
    for (size_t k = 0; k < points->columns; k++, nth /= side) {
        x[k] = shape == LATTICE   ? (double)(nth % side) / 2
               : shape == ORTHANT ? km_random_unit(random)
                                  : stretch * km_random_normal(random);
        length = hypot(length, x[k]);
    }
    if (shape != SPHERE)
        return;
    for (size_t k = 0; k < points->columns; k++)
        x[k] /= length;
}

/* Folds a coordinate into [low, high] by reflection. Unlike clamping, that preserves most small distances. */
static double reflect(double x, double low, double high)
{
    if (isinf(low) || isinf(high))
        return isfinite(low) ? low + fabs(x) : isfinite(high) ? high - fabs(x) : x;
    return high > low ? low + fabs(remainder(x, 2 * (high - low))) : low;
}

/* Fills in the points. Coordinates are rounded to three digits where they can be, so that a witness is easy to read. */
static void lay_out(km_random *random, const km_witness_space *space, layout shape, double scale,
                    const km_matrix *points)
{
    for (size_t i = 0; i < points->rows; i++) {
        double *x = points->values + i * points->columns;
        draw(random, shape, i, points, x);
        for (size_t k = 0; k < points->columns; k++) {
            const double inside = reflect(km_as_printed(scale * x[k], 3), space->low, space->high),
                         short_form = km_as_printed(inside, 3);
            x[k] = fmin(fmax(fabs(short_form - inside) < scale / 100 ? short_form : inside, space->low), space->high);
        }
    }
}

/* Orders verdicts as evidence, lowest first: asymmetry; witnesses by their number of rows, with faint ones after all
 * the others; and last the matrices that pass, by their least eigenvalue relative to the spectral radius. */
static double verdict_order(const km_verdict *verdict)
{
    const double least = verdict->eigenvalues[0], size = fmax(-least, verdict->eigenvalues[verdict->count - 1]);
    if (!km_verdict_failed(verdict))
        return PASSED_ORDER + (size > 0 ? least / size : 0);
    return verdict->symmetric ? (double)verdict->witness.count + (-least < faint_ratio * size ? FAINT_ORDER : 0) : 0;
}

static km_status try_points(km_context *ctx, km_arena *arena, const km_node *kernel, const km_program *program,
                            const km_matrix *numbers, km_findings *findings)
{
    KM_SCRATCH(scratch);
    const km_points points = {numbers->rows, *numbers, .whence = "", .origins = km_iota(&scratch, numbers->rows)};
    const km_gram *gram = NULL;
    km_candidate_matrix matrix;
    km_verdict verdict;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_gram_create(ctx, &scratch, program, &points, KM_DOUBLE, &gram));
    KM_TRY(km_candidate_from_kernel(&scratch, gram, kernel, points.origins, points.count, &matrix));
    KM_TRY(km_test_matrix(&scratch, &matrix, &verdict));
    findings->conditional &= verdict.conditional;
    if (findings->verdict.count && verdict_order(&findings->verdict) <= verdict_order(&verdict))
        return KM_OK;
    verdict.eigenvalues = km_clone(arena, verdict.eigenvalues, verdict.count, sizeof(double));
    verdict.witness.rows = km_clone(arena, verdict.witness.rows, verdict.witness.count, sizeof(uint32_t));
    verdict.witness.c = km_clone(arena, verdict.witness.c, verdict.witness.count, sizeof(double));
    findings->verdict = verdict;
    findings->points = km_matrix_subset(arena, numbers, points.origins, points.count);
    return km_arena_check(ctx, arena);
}

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const km_witness_space *space;
    const km_node *kernel;
    const km_program *program;
    km_random random;
    km_findings *findings;
} witness_search;

static km_status try_layout(witness_search *search, layout shape, double scale, size_t count, size_t dimension)
{
    KM_SCRATCH(scratch);
    if (search->space->proved && search->findings->verdict.count)
        return KM_OK;
    const km_matrix points = km_matrix_dense(&scratch, count, dimension);
    KM_TRY(km_arena_check(search->ctx, &scratch));
    lay_out(&search->random, search->space, shape, scale, &points);
    const km_status status =
        try_points(search->ctx, search->arena, search->kernel, search->program, &points, search->findings);
    search->findings->sets++;
    search->findings->undefined += status == KM_ENUMERIC;
    return status == KM_ENUMERIC ? KM_OK : status;
}

/* Tries every layout at scales that move outwards from 1. If none fails, tries large lattices at spacings a third of an
 * octave apart: where a kernel's Fourier transform is only slightly negative, as that of max(0, 1 - dist) is in the
 * plane, only a large lattice of nearly the right spacing shows it. */
static km_status search_dimension(witness_search *search, size_t dimension)
{
    enum { WIDE_LATTICE = 144, SPACINGS = 24, MOST_LATTICE_DIMENSIONS = 2 };
    static const double scales[] = {1, 0.3, 3, 0.1, 10, 0.03, 30, 0.01, 100, 1e-3, 1e3, 1e-4, 1e4, 1e-6, 1e6};
    for (size_t set = 0; set < KM_COUNT(scales) * LAYOUTS; set++)
        KM_TRY(try_layout(search, (layout)(set % LAYOUTS), scales[set / LAYOUTS], km_min(24 + 12 * dimension, 300),
                          dimension));
    if (dimension > MOST_LATTICE_DIMENSIONS)
        return KM_OK;
    for (int k = 0; k < SPACINGS; k++)
        if (!search->findings->verdict.count || !km_verdict_failed(&search->findings->verdict))
            KM_TRY(try_layout(search, LATTICE, exp2(k / 3.0 - 4), WIDE_LATTICE, dimension));
    return KM_OK;
}

km_status km_search_witness(km_context *ctx, km_arena *arena, const char *source, const km_witness_space *space,
                            km_findings *findings)
{
    *findings = (km_findings){.conditional = true};
    for (size_t dimension = space->least_dimension; dimension <= space->most_dimension; dimension++) {
        KM_SCRATCH(scratch);
        km_expression kernel;
        km_program program;
        KM_TRY(km_progress(ctx, "dimensions", (double)(dimension - 1) / (double)space->most_dimension));
        const km_status status = km_bind_without_data(ctx, &scratch, source, dimension, &kernel, NULL);
        if (status == KM_EOPTION)
            continue;
        KM_TRY(status);
        KM_TRY(km_compile(ctx, &scratch, &kernel, &program));
        witness_search search = {ctx,     arena, space, kernel.root, &program, km_random_start(space->seed, dimension),
                                 findings};
        KM_TRY(search_dimension(&search, dimension));
        if (!findings->conditional && verdict_order(&findings->verdict) < FAINT_ORDER)
            break;
    }
    return findings->verdict.count ? KM_OK
                                   : km_fail(ctx, KM_ENUMERIC,
                                             "the kernel is NaN or overflows on every set of points tried; "
                                             "give --domain LO:HI, or DATA");
}
