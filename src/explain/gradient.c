#include "explain/gradient.h"

#include "gram/pullback.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

static bool has_gradient(const km_node *measure)
{
    const km_embedding *embedding = measure->scope->embedding;
    if (km_scope_is_globe(measure->scope))
        return false;
    if (km_node_is(measure, "matches"))
        return embedding && !embedding->depth;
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

/* The first of the program's measures that is this one, whatever its gamma; or their count. */
static size_t find_measure(const km_program *program, const km_node *measure)
{
    size_t m = 0;
    while (m < program->measure_count &&
           !km_same_measure((km_measure){program->measures[m].node}, (km_measure){measure}))
        m++;
    return m;
}

km_status km_gradient_start(km_arena *arena, const km_evaluator *evaluator, km_gradient *gradient)
{
    const km_compiled_member *of = evaluator->members;
    const size_t measures = of->program.measure_count;
    size_t count = 0;
    *gradient = (km_gradient){evaluator, .variables = km_alloc(arena, 2 * measures, sizeof(km_variable)),
                              .slots = km_alloc(arena, 2 * measures, sizeof(uint32_t)),
                              .program = km_alloc(arena, 1, sizeof(km_program)),
                              .embedded = km_alloc(arena, measures, sizeof(km_matrix))};
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    for (size_t m = 0; m < measures; m++) {
        const km_node *measure = of->program.measures[m].node;
        if (find_measure(&of->program, measure) < m) /* as dist^2 is repeated, by Gaussians of several widths */
            continue;
        if (measure->scope->embedding)
            KM_TRY(km_embed(evaluator->ctx, arena, measure->scope->embedding, &of->member->points.numbers,
                            &gradient->embedded[m]));
        gradient->variables[count++] = (km_variable){KM_NONE, measure};
        if (measure->definition->metric == KM_METRIC_DOT || measure->definition->metric == KM_METRIC_L1)
            gradient->variables[count++] = (km_variable){KM_NONE, measure, true};
    }
    KM_TRY(km_compile_partials(evaluator->ctx, arena, &of->kernel, gradient->variables, count, gradient->program,
                               gradient->slots));
    for (size_t k = 0; k < count; k++) {
        gradient->variables[gradient->count] = gradient->variables[k];
        gradient->slots[gradient->count] = gradient->slots[k];
        gradient->count += gradient->slots[k] != KM_NONE;
    }
    return km_gram_create_left(evaluator->ctx, arena, gradient->program, &of->member->points, KM_DOUBLE,
                               &gradient->gram);
}

/* The stored points that count, and their coefficients. */
typedef struct {
    size_t count;
    uint32_t *rows;
    double *coefs;
} terms;

/* The path in a measure's own coordinates u. The matrices have a row for each coordinate. */
typedef struct {
    km_supplier supplier; /* of matches */
    const km_node *measure;
    const km_matrix *embedded;
    const double *times;
    size_t count, steps;
    uint32_t *features, *places; /* the feature behind each, and its place in the path or KM_NONE */
    double *weights;
    double *moves;         /* of the weighted or warped feature over each step, before any matrix */
    double *middles;       /* u in the middle of each step */
    double *inverse_radii; /* 2 / |the move of u| */
    double *slopes;        /* dg/du */
    double *ends;          /* u at both ends, for matches */
    km_matrix vectors;     /* under an embedding, a row of u for each step */
} frame;

/* An embedding has all its coordinates. Any other scope needs only those that move. */
static void choose_coordinates(const km_scope *scope, const km_path *path, frame *in)
{
    const km_embedding *embedding = scope->embedding;
    for (size_t f = 0; embedding && f < embedding->count; f++, in->count++)
        in->places[f] = km_path_place(path, embedding->features[f]);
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

/* Coordinate c at each of the path's times, before any matrix. */
static void trace_coordinate(const km_path *path, const frame *in, size_t c, double *values)
{
    const km_embedding *embedding = in->measure->scope->embedding;
    const uint32_t place = in->places[c];
    if (embedding)
        km_path_warp(path, place, embedding, c, path->times, 2 * path->steps + 1, values);
    else
        for (size_t n = 0; n <= 2 * path->steps; n++)
            values[n] = in->weights[c] * km_path_value(path, place, path->times[n]);
}

static double matches_at_end(const frame *in, const double *x, size_t end)
{
    double sum = 0;
    for (size_t c = 0; c < in->count; c++)
        sum += x[c] == in->ends[2 * c + end] ? km_scope_weight(in->measure->scope, c) : 0;
    return sum;
}

static void supply_matches(const km_supplier *self, const uint32_t *rows, size_t count, const uint32_t *ids,
                           size_t width, double *out)
{
    const frame *in = (const frame *)self;
    for (size_t r = 0; r < count; r++) {
        const double *x = km_matrix_row(in->embedded, rows[r]).values;
        const double from = matches_at_end(in, x, 0), rise = matches_at_end(in, x, 1) - from;
        for (size_t j = 0; j < width; j++)
            out[r * width + j] = from + in->times[2 * ids[j] + 1] * rise;
    }
}

static double supply_own_matches(const km_supplier *self, size_t step)
{
    const frame *in = (const frame *)self;
    double sum = 0;
    (void)step;
    for (size_t c = 0; c < in->count; c++)
        sum += km_scope_weight(in->measure->scope, c);
    return sum;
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
static km_status make_frame(km_arena *arena, const km_gradient *gradient, size_t m, const km_path *path, frame *in)
{
    km_context *ctx = gradient->evaluator->ctx;
    const km_node *measure = gradient->evaluator->members->program.measures[m].node;
    const km_scope *scope = measure->scope;
    const km_metric metric = measure->definition->metric;
    const size_t most = scope->embedding ? scope->embedding->count : path->count, steps = path->steps;
    double *values = km_alloc_raw(arena, 2 * steps + 1, sizeof *values);
    *in = (frame){{supply_matches, supply_own_matches},
                  measure,
                  &gradient->embedded[m],
                  path->times,
                  .steps = steps,
                  .features = km_alloc(arena, most, sizeof(uint32_t)),
                  .places = km_alloc(arena, most, sizeof(uint32_t)),
                  .weights = km_alloc(arena, most, sizeof(double)),
                  .moves = km_alloc(arena, most, steps * sizeof(double)),
                  .middles = km_alloc(arena, most, steps * sizeof(double)),
                  .inverse_radii = km_alloc(arena, most, steps * sizeof(double)),
                  .slopes = km_alloc(arena, most, steps * sizeof(double)),
                  .ends = km_alloc(arena, most, 2 * sizeof(double)),
                  .vectors = km_matrix_dense(arena, steps, scope->embedding ? most : 0)};
    KM_TRY(km_arena_check(ctx, arena));
    choose_coordinates(scope, path, in);
    for (size_t c = 0; c < in->count; c++) {
        trace_coordinate(path, in, c, values);
        in->ends[2 * c] = values[0];
        in->ends[2 * c + 1] = values[2 * steps];
        for (size_t s = 0; s < steps; s++) {
            const double *ends = (metric == KM_METRIC_MATCHES ? path->times : values) + 2 * s, move = ends[2] - ends[0];
            in->moves[c * steps + s] = move;
            in->middles[c * steps + s] = metric == KM_METRIC_L1 ? ends[0] + move / 2 : ends[1];
        }
    }
    in->middles = through_matrix(arena, scope, in, false, in->middles);
    const double *moves = through_matrix(arena, scope, in, false, in->moves);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t at = 0; at < in->count * steps; at++)
        in->inverse_radii[at] = 2 / (fabs(moves[at]) + sqrt(DBL_MIN));
    if (scope->embedding)
        cblas_domatcopy(CblasRowMajor, CblasTrans, (int)most, (int)steps, 1, in->middles, (int)steps,
                        in->vectors.values, (int)most);
    return KM_OK;
}

/* x[r * in->count + c] = coordinate c of the stored point rows[r]. For matches, it is the change in c's term. */
static void gather(const km_matrix *stored, const frame *in, const uint32_t *rows, size_t count, double *x)
{
    const km_scope *scope = in->measure->scope;
    for (size_t r = 0; r < count; r++, x += in->count) {
        const km_row row = km_matrix_row(scope->embedding ? in->embedded : stored, rows[r]);
        if (in->measure->definition->metric == KM_METRIC_MATCHES)
            for (size_t c = 0; c < in->count; c++)
                x[c] = km_scope_weight(scope, c) *
                       ((row.values[c] == in->ends[2 * c + 1]) - (row.values[c] == in->ends[2 * c]));
        else if (scope->embedding)
            memcpy(x, row.values, in->count * sizeof *x);
        else
            for (size_t c = 0, at = 0; c < in->count; c++)
                x[c] = in->weights[c] * km_row_seek(row, in->features[c], &at);
    }
}

/* Adds sum_r w(r, s) grad m(x_r, u_s) to the slopes. grad m is x for <x,u>, 2 (u - x) for dist^2, 2 u for <u,u>, and
 * for l1 the secant of |u - x|, whose slope jumps. It may overwrite x. */
static void add_slopes(const km_variable *by, const frame *in, const double *w, double *x, size_t count, double *sums)
{
    const km_metric metric = in->measure->definition->metric;
    const size_t steps = in->steps;
    if (metric == KM_METRIC_L1 && by->with_itself) /* |u|_1 is the distance from 0 */
        memset(x, 0, count * in->count * sizeof *x);
    if (metric == KM_METRIC_L1)
        km_l1_secants(&(km_secants){count, in->count, steps, x, w, in->middles, in->inverse_radii, in->slopes});
    else if (!by->with_itself)
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)in->count, (int)steps, (int)count,
                    metric == KM_METRIC_SQUARED ? -2 : 1, x, (int)in->count, w, (int)steps, 1, in->slopes, (int)steps);
    if (metric == KM_METRIC_L1 || (!by->with_itself && metric != KM_METRIC_SQUARED))
        return;
    for (size_t s = 0; s < steps; s++)
        sums[s] = 0;
    for (size_t r = 0; r < count; r++)
#pragma omp simd
        for (size_t s = 0; s < steps; s++)
            sums[s] += w[r * steps + s];
    for (size_t c = 0; c < in->count; c++)
        for (size_t s = 0; s < steps; s++)
            in->slopes[c * steps + s] += 2 * sums[s] * in->middles[c * steps + s];
}

/* The partial derivatives against the middles of the steps. `frames` has one for each of the kernel's measures. */
static km_status join_path(km_arena *arena, const km_gradient *gradient, const km_path *path, const frame *frames,
                           const km_columns **columns)
{
    const km_program *kernel = &gradient->evaluator->members->program, *partials = gradient->program;
    const km_gram *gram = NULL;
    km_given *given = km_alloc(arena, partials->measure_count, sizeof *given);
    KM_TRY(km_arena_check(gradient->evaluator->ctx, arena));
    for (size_t m = 0; m < partials->measure_count; m++) {
        const size_t found = find_measure(kernel, partials->measures[m].node);
        if (found == kernel->measure_count) /* it has cancelled in the kernel */
            continue;
        const frame *in = &frames[found];
        if (in->measure->definition->metric == KM_METRIC_MATCHES)
            given[m].supplier = &in->supplier;
        else if (in->measure->scope->embedding)
            given[m].vectors = &in->vectors;
    }
    KM_TRY(km_gram_join_given(arena, gradient->gram, &path->middles, given, &gram));
    return km_columns_prepare(arena, gram, KM_DOUBLE, NULL, path->steps, columns);
}

/* Fills in the frames' slopes. `widest` is the most coordinates that one has. */
static km_status find_slopes(const km_gradient *gradient, const km_path *path, const frame *frames, size_t widest,
                             terms sum)
{
    enum { ROWS_PER_BLOCK = 128 }; /* whose weights and coordinates stay in the cache */
    KM_SCRATCH(scratch);
    const km_compiled_member *of = gradient->evaluator->members;
    const size_t steps = path->steps;
    const km_columns *columns = NULL;
    double *w = km_alloc_raw(&scratch, gradient->count * ROWS_PER_BLOCK, steps * sizeof *w);
    double *x = km_alloc_raw(&scratch, ROWS_PER_BLOCK, widest * sizeof *x);
    double *sums = km_alloc_raw(&scratch, steps, sizeof *sums);
    KM_TRY(km_arena_check(gradient->evaluator->ctx, &scratch));
    KM_TRY(join_path(&scratch, gradient, path, frames, &columns));
    for (size_t first = 0; first < sum.count; first += ROWS_PER_BLOCK) {
        const size_t count = km_min(ROWS_PER_BLOCK, sum.count - first);
        KM_TRY(km_columns_results(columns, sum.rows + first, sum.coefs + first, count, gradient->slots, gradient->count,
                                  w));
        for (size_t k = 0; k < gradient->count; k++) {
            const frame *in = &frames[find_measure(&of->program, gradient->variables[k].measure)];
            if (!in->count)
                continue;
            gather(&of->member->points.numbers, in, sum.rows + first, count, x);
            add_slopes(&gradient->variables[k], in, w + k * count * steps, x, count, sums);
        }
    }
    return KM_OK;
}

static km_status integrate_frame(km_context *ctx, const frame *in, double *integrals)
{
    KM_SCRATCH(scratch);
    const double *slopes = through_matrix(&scratch, in->measure->scope, in, true, in->slopes);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t c = 0; c < in->count; c++)
        for (size_t s = 0; s < in->steps && in->places[c] != KM_NONE; s++)
            integrals[in->places[c]] += slopes[c * in->steps + s] * in->moves[c * in->steps + s];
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
    const km_program *program = &evaluator->members->program;
    frame *frames = km_alloc(&scratch, program->measure_count, sizeof *frames);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    if (!gradient->count)
        return KM_OK;
    size_t widest = 0;
    for (size_t m = 0; m < program->measure_count; m++) {
        if (find_measure(program, program->measures[m].node) == m)
            KM_TRY(make_frame(&scratch, gradient, m, path, &frames[m]));
        widest = km_max(widest, frames[m].count);
    }
    KM_TRY(find_slopes(gradient, path, frames, widest, sum));
    for (size_t m = 0; m < program->measure_count; m++)
        if (frames[m].count)
            KM_TRY(integrate_frame(evaluator->ctx, &frames[m], integrals));
    return KM_OK;
}
