#include "explain/gradient.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

/* dK/dm for one measure. */
typedef struct km_partial {
    const km_member *member;
    const km_node *measure;
    bool with_itself; /* m is <z,z>, which normalize() brings in */
    km_program program;
    const km_gram *gram; /* its left side only */
    km_matrix embedded;  /* the stored points, if the measure's scope is an embedding */
} partial;

static bool has_gradient(const km_node *measure)
{
    const km_embedding *embedding = measure->scope->embedding;
    return !measure->definition->object &&
           (!embedding || !embedding->depth ||
            (embedding->depth == 1 && !embedding->layers->bias && embedding->layers->width == embedding->count));
}

bool km_has_analytic_gradient(const km_evaluator *evaluator)
{
    const km_program *program = &evaluator->members->program;
    bool analytic = true;
    for (size_t m = 0; m < program->measure_count; m++)
        analytic &= has_gradient(program->measures[m].node);
    for (size_t s = 0; s < program->point[KM_RIGHT].count; s++)
        analytic &= program->point[KM_RIGHT].instructions[s].action != KM_DO_FEATURE;
    return analytic;
}

static km_status add_partial(km_arena *arena, km_gradient *gradient, const km_compiled_member *of,
                             const km_node *measure, bool with_itself)
{
    const km_evaluator *evaluator = gradient->evaluator;
    const km_points *stored = &of->member->points;
    partial *next = &gradient->partials[gradient->count];
    *next = (partial){of->member, .measure = measure, .with_itself = with_itself};
    KM_TRY(km_compile_partial(evaluator->ctx, arena, &of->kernel, measure, with_itself, &next->program));
    const km_instruction *result = &next->program.pair.instructions[next->program.pair.count - 1];
    if (result->action == KM_DO_CONSTANT && result->offset == 0)
        return KM_OK;
    gradient->count++;
    if (measure->scope->embedding)
        KM_TRY(km_embed(evaluator->ctx, arena, measure->scope->embedding, &stored->numbers, &next->embedded));
    return km_gram_create_left(evaluator->ctx, arena, &next->program, stored, KM_DOUBLE, &next->gram);
}

km_status km_gradient_start(km_arena *arena, const km_evaluator *evaluator, km_gradient *gradient)
{
    const km_compiled_member *of = evaluator->members;
    const km_program *program = &of->program;
    *gradient = (km_gradient){evaluator, .partials = km_alloc(arena, 2 * program->measure_count, sizeof(partial))};
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    for (size_t m = 0; m < program->measure_count; m++) {
        const km_node *measure = program->measures[m].node;
        bool repeated = false; /* as dist^2 is, by Gaussians of several widths */
        for (size_t earlier = 0; earlier < m; earlier++)
            repeated |= program->measures[earlier].node->definition == measure->definition &&
                        program->measures[earlier].node->scope == measure->scope;
        if (!repeated)
            KM_TRY(add_partial(arena, gradient, of, measure, false));
        if (!repeated && measure->definition->metric == KM_METRIC_DOT)
            KM_TRY(add_partial(arena, gradient, of, measure, true));
    }
    return KM_OK;
}

/* The stored points that count, and their coefficients. */
typedef struct {
    size_t count;
    uint32_t *rows;
    double *coefs;
} terms;

/* The path in a measure's own coordinates u. The matrices have a row for each coordinate. */
typedef struct {
    size_t count, steps;
    uint32_t *features, *places; /* the feature behind each, and its place in the path or KM_NONE */
    double *weights;
    double *moves;         /* of the weighted or warped feature over each step, before any matrix */
    double *middles;       /* u in the middle of each step */
    double *inverse_radii; /* 2 / |the move of u| */
    double *slopes;        /* dg/du */
} frame;

/* An embedding has all its coordinates. Any other scope needs only those that move. */
static void choose_coordinates(const km_scope *scope, const km_path *path, frame *in)
{
    const km_embedding *embedding = scope->embedding;
    for (size_t f = 0, k = 0; embedding && f < embedding->count; f++, in->count++) {
        while (k < path->count && path->features[k] < embedding->features[f])
            k++;
        in->features[f] = embedding->features[f];
        in->places[f] = k < path->count && path->features[k] == in->features[f] ? (uint32_t)k : KM_NONE;
    }
    for (size_t k = 0; !embedding && k < path->count; k++) {
        size_t nth = scope->features ? 0 : (size_t)path->features[k] - scope->first;
        while (scope->features && nth < scope->count && scope->features[nth] != path->features[k])
            nth++;
        if (path->from[k] == path->to[k] || (nth >= scope->count && !km_scope_is_whole(scope)))
            continue;
        in->features[in->count] = path->features[k];
        in->places[in->count] = (uint32_t)k;
        in->weights[in->count++] = scope->weights ? scope->weights[nth] : 1;
    }
}

static double coordinate(const km_scope *scope, const frame *in, size_t c, const km_points *points, size_t j)
{
    const double value = km_matrix_at(&points->numbers, j, in->features[c]);
    return scope->embedding ? km_warp(scope->embedding, c, value) : in->weights[c] * value;
}

/* A rows or, if `back`, A' rows, where A takes warped features to coordinates. Without an A they are `rows` itself. */
static double *through_matrix(km_arena *arena, const km_scope *scope, const frame *in, bool back, double *rows)
{
    if (!scope->embedding || !scope->embedding->depth)
        return rows;
    const int d = (int)in->count, steps = (int)in->steps;
    double *product = km_alloc_raw(arena, in->count, in->steps * sizeof *product);
    if (product)
        cblas_dgemm(CblasRowMajor, back ? CblasNoTrans : CblasTrans, CblasNoTrans, d, steps, d, 1,
                    scope->embedding->layers->matrix, d, rows, steps, 0, product, steps);
    return product;
}

/* A warp may be nearly a step, so a move is the change of the warped feature, and not a slope times a length. */
static km_status make_frame(km_context *ctx, km_arena *arena, const km_node *measure, const km_path *path, frame *in)
{
    const km_scope *scope = measure->scope;
    const bool by_secant = measure->definition->metric == KM_METRIC_L1;
    const size_t most = scope->embedding ? scope->embedding->count : path->count, steps = path->steps;
    *in = (frame){.steps = steps,
                  .features = km_alloc(arena, most, sizeof(uint32_t)),
                  .places = km_alloc(arena, most, sizeof(uint32_t)),
                  .weights = km_alloc(arena, most, sizeof(double)),
                  .moves = km_alloc(arena, most, steps * sizeof(double)),
                  .middles = km_alloc(arena, most, steps * sizeof(double)),
                  .inverse_radii = km_alloc(arena, most, steps * sizeof(double)),
                  .slopes = km_alloc(arena, most, steps * sizeof(double))};
    KM_TRY(km_arena_check(ctx, arena));
    choose_coordinates(scope, path, in);
    for (size_t c = 0; c < in->count; c++)
        for (size_t s = 0; s < steps; s++) {
            const double start = coordinate(scope, in, c, &path->nodes, s);
            const double move = in->moves[c * steps + s] = coordinate(scope, in, c, &path->nodes, s + 1) - start;
            in->middles[c * steps + s] = by_secant ? start + move / 2 : coordinate(scope, in, c, &path->middles, s);
        }
    in->middles = through_matrix(arena, scope, in, false, in->middles);
    const double *moves = through_matrix(arena, scope, in, false, in->moves);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t at = 0; at < in->count * steps; at++)
        in->inverse_radii[at] = 2 / fmax(fabs(moves[at]), sqrt(DBL_MIN));
    return KM_OK;
}

/* x[r * in->count + c] = coordinate c of the stored point rows[r]. */
static void gather(const partial *by, const km_matrix *stored, const frame *in, const uint32_t *rows, size_t count,
                   double *x)
{
    const bool embedded = by->measure->scope->embedding != NULL;
    for (size_t r = 0; r < count; r++) {
        const km_row row = km_matrix_row(embedded ? &by->embedded : stored, rows[r]);
        for (size_t c = 0, at = 0; c < in->count; c++)
            *x++ = embedded ? row.values[c] : in->weights[c] * km_row_seek(row, in->features[c], &at);
    }
}

/* The slope of |u - x| jumps at x, so a step takes its secant: the sign of u - x, but less where the step passes x.
 * This adds the terms of each x that the path passes, and puts 0 in its place. Any other x has one sign all the way,
 * which takes its place. */
static void add_crossings(const frame *in, const double *w, double *x, size_t count)
{
    const double margin = 1e-9; /* of a step: rounding must not move an x at the end of the path inside it */
    const size_t steps = in->steps;
    for (size_t c = 0; c < in->count; c++) {
        const double *middles = in->middles + c * steps, *inverse_radii = in->inverse_radii + c * steps;
        double *slopes = in->slopes + c * steps, low = INFINITY, high = -INFINITY;
        for (size_t s = 0; s < steps; s++) {
            low = fmin(low, middles[s] - (1 - margin) / inverse_radii[s]);
            high = fmax(high, middles[s] + (1 - margin) / inverse_radii[s]);
        }
        for (size_t r = 0; r < count; r++) {
            const double own = x[r * in->count + c], *weights = w + r * steps;
            const int sign = (own <= low) - (own >= high);
            x[r * in->count + c] = sign;
            if (sign)
                continue;
#pragma omp simd
            for (size_t s = 0; s < steps; s++) {
                const double secant = (middles[s] - own) * inverse_radii[s], size = fabs(secant);
                slopes[s] += weights[s] * copysign(size < 1 ? size : 1, secant);
            }
        }
    }
}

/* Adds sum_r w(r, s) grad m(x_r, u_s) to the slopes. grad m is x for <x,u>, 2 (u - x) for dist^2, 2 u for <u,u>, and
 * sign(u - x) for l1. It overwrites x. */
static void add_slopes(const partial *by, const frame *in, const double *w, double *x, size_t count, double *sums)
{
    const km_metric metric = by->measure->definition->metric;
    const size_t steps = in->steps;
    if (metric == KM_METRIC_L1)
        add_crossings(in, w, x, count);
    if (!by->with_itself)
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)in->count, (int)steps, (int)count,
                    metric == KM_METRIC_SQUARED ? -2 : 1, x, (int)in->count, w, (int)steps, 1, in->slopes, (int)steps);
    if (!by->with_itself && metric != KM_METRIC_SQUARED)
        return;
    for (size_t s = 0; s < steps; s++)
        sums[s] = 0;
    for (size_t r = 0; r < count; r++)
        for (size_t s = 0; s < steps; s++)
            sums[s] += w[r * steps + s];
    for (size_t c = 0; c < in->count; c++)
        for (size_t s = 0; s < steps; s++)
            in->slopes[c * steps + s] += 2 * sums[s] * in->middles[c * steps + s];
}

static km_status integrate_partial(const km_evaluator *evaluator, const partial *by, const km_path *path, terms sum,
                                   double *integrals)
{
    enum { ROWS_PER_BLOCK = 256 }; /* whose weights and coordinates stay in the cache */
    KM_SCRATCH(scratch);
    const size_t steps = path->steps;
    const km_gram *gram = NULL;
    const km_columns *columns = NULL;
    frame in;
    KM_TRY(make_frame(evaluator->ctx, &scratch, by->measure, path, &in));
    if (!in.count)
        return KM_OK;
    double *w = km_alloc_raw(&scratch, ROWS_PER_BLOCK, steps * sizeof *w);
    double *x = km_alloc_raw(&scratch, ROWS_PER_BLOCK, in.count * sizeof *x);
    double *sums = km_alloc_raw(&scratch, steps, sizeof *sums);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    KM_TRY(km_gram_join(&scratch, by->gram, &path->middles, &gram));
    KM_TRY(km_columns_prepare(&scratch, gram, KM_DOUBLE, NULL, steps, &columns));
    for (size_t first = 0; first < sum.count; first += ROWS_PER_BLOCK) {
        const size_t count = km_min(ROWS_PER_BLOCK, sum.count - first);
        KM_TRY(km_columns_block(columns, sum.rows + first, count, w, steps));
        for (size_t r = 0; r < count; r++)
            for (size_t s = 0; s < steps; s++)
                w[r * steps + s] *= sum.coefs[first + r];
        gather(by, &by->member->points.numbers, &in, sum.rows + first, count, x);
        add_slopes(by, &in, w, x, count, sums);
    }
    const double *slopes = through_matrix(&scratch, by->measure->scope, &in, true, in.slopes);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t c = 0; c < in.count; c++)
        for (size_t s = 0; s < steps && in.places[c] != KM_NONE; s++)
            integrals[in.places[c]] += slopes[c * steps + s] * in.moves[c * steps + s];
    return KM_OK;
}

/* Marks the arena if memory runs out. */
static terms terms_along(km_arena *arena, const km_member *member, const double *direction)
{
    const km_scorer *scorer = &member->scorer;
    const km_weights *weights = &scorer->weights;
    terms sum = {0, km_alloc_raw(arena, scorer->count, sizeof(uint32_t)),
                 km_alloc_raw(arena, scorer->count, sizeof(double))};
    for (size_t i = 0; i < scorer->count && !arena->failed; i++) {
        double coef = 0;
        for (size_t k = weights->starts[i]; k < weights->starts[i + 1]; k++)
            coef += direction[weights->outputs[k]] * weights->values[k];
        sum.rows[sum.count] = scorer->support[i];
        sum.coefs[sum.count] = member->weight * coef;
        sum.count += coef != 0;
    }
    return sum;
}

km_status km_integrate_gradient(const km_gradient *gradient, const km_path *path, const double *direction,
                                double *integrals)
{
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = gradient->evaluator;
    const terms sum = terms_along(&scratch, evaluator->model->members, direction);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t k = 0; k < gradient->count; k++)
        KM_TRY(integrate_partial(evaluator, &gradient->partials[k], path, sum, integrals));
    return KM_OK;
}
