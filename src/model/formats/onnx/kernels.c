#include "model/formats/onnx/kernels.h"

#include <cblas.h>

static km_metric metric_of(const km_node *measure)
{
    return measure->definition->metric;
}

/* Weights scale the coordinates, but for matches, where they scale the terms. */
static bool scales_coordinates(const km_node *measure)
{
    return measure->scope->weights && metric_of(measure) != KM_METRIC_MATCHES;
}

km_tensor km_onnx_vectors(km_onnx *g, const km_node *measure, km_onnx_points points)
{
    const km_scope *scope = measure->scope;
    km_tensor vectors = points.features, chosen = NULL;
    if (scope->embedding)
        return km_onnx_embed(g, scope->embedding, points);
    if (scope->features) {
        int64_t *columns = km_onnx_new_indices(g, scope->count, &chosen);
        for (size_t k = 0; columns && k < scope->count; k++)
            columns[k] = (int64_t)scope->features[k] - points.first_feature;
        vectors = gather(g, vectors, chosen, ACROSS);
    }
    return scales_coordinates(measure) ? times(g, vectors, km_onnx_vector(g, scope->weights, scope->count)) : vectors;
}

/* Coordinate k of a stored point, as km_onnx_vectors would give it. */
static double coordinate(const km_onnx_kernel *kernel, const km_onnx_space *space, size_t i, size_t k)
{
    const km_node *measure = space->measure.node;
    const km_scope *scope = measure->scope;
    if (scope->embedding)
        return space->embedded.values[i * scope->count + k];
    const double value = km_matrix_at(&kernel->stored->numbers, i, km_scope_feature(scope, k));
    return scales_coordinates(measure) ? value * scope->weights[k] : value;
}

/* A constant with a column for each of some stored points. Returns its numbers, or NULL. */
static double *store_vectors(const km_onnx_kernel *kernel, const km_onnx_space *space, size_t first, size_t count,
                             km_tensor *tensor)
{
    const size_t d = space->measure.node->scope->count;
    double *x = km_onnx_new_matrix(kernel->graph, d, count, tensor);
    for (size_t i = 0; x && i < count; i++)
        for (size_t k = 0; k < d; k++)
            x[k * count + i] = coordinate(kernel, space, first + i, k);
    return x;
}

/* With x and z measured from a stored point, the exponent gamma (2 <x,z> - |x|^2 - |z|^2) is off by a few roundings
 * of its terms. That is harmless unless the points lie very many widths apart, as unscaled ones may. */
static bool may_use_norms(const km_onnx_kernel *kernel, const km_onnx_space *space)
{
    const double largest_term = 1e4;
    const km_scope *scope = space->measure.node->scope;
    const km_matrix *points = &kernel->stored->numbers;
    const bool can_be_held = (double)points->rows * (double)scope->count * sizeof(double) <= KM_ONNX_MOST_BYTES;
    if (space->measure.gamma == 0 || !can_be_held)
        return false;
    for (size_t i = 1; i < points->rows; i++) {
        double norm = 0;
        for (size_t k = 0; k < scope->count; k++)
            norm += pow(coordinate(kernel, space, i, k) - coordinate(kernel, space, 0, k), 2);
        if (space->measure.gamma * norm > largest_term)
            return false;
    }
    return true;
}

static km_tensor gaussian_by_norms(const km_onnx_kernel *kernel, const km_onnx_space *space, km_tensor z, size_t first,
                                   size_t count)
{
    km_onnx *g = kernel->graph;
    const double gamma = space->measure.gamma;
    const size_t d = space->measure.node->scope->count;
    km_tensor doubled = NULL, origin = NULL, stored_terms = NULL;
    double *x = store_vectors(kernel, space, first, count, &doubled), *centre = km_onnx_new_vector(g, d, &origin),
           *terms = km_onnx_new_vector(g, count, &stored_terms);
    if (!x || !centre || !terms)
        return NULL;
    for (size_t k = 0; k < d; k++) {
        centre[k] = coordinate(kernel, space, first, k);
        for (size_t i = 0; i < count; i++) {
            const double centred = x[k * count + i] - centre[k];
            terms[i] -= gamma * centred * centred;
            x[k * count + i] = 2 * gamma * centred;
        }
    }
    const km_tensor centred = minus(g, z, origin);
    const km_tensor own_terms = affine(g, -gamma, row_sums(g, times(g, centred, centred)), 0);
    return KM_APPLY(g, "Exp", plus(g, product_plus(g, centred, doubled, stored_terms), own_terms));
}

/* Each difference has the axes: row, coordinate, stored point. */
static km_tensor count_matches(const km_onnx_kernel *kernel, const km_scope *scope, km_tensor differences)
{
    km_onnx *g = kernel->graph;
    const km_tensor same =
        indicator(g, KM_APPLY(g, "Abs", differences), "LessOrEqual", scalar(g, kernel->points.rounding));
    return sum_out(g, scope->weights ? times(g, same, km_onnx_matrix(g, scope->weights, scope->count, 1)) : same, 1);
}

static km_tensor measure_pairs(const km_onnx_kernel *kernel, const km_onnx_space *space, km_tensor rows, size_t first,
                               size_t count)
{
    km_onnx *g = kernel->graph;
    const km_tensor z = gather(g, space->vectors, rows, DOWN);
    km_tensor x = NULL;
    if (space->by_norms)
        return gaussian_by_norms(kernel, space, z, first, count);
    store_vectors(kernel, space, first, count, &x);
    const km_tensor differences = minus(g, unsqueeze(g, z, 2), x);
    switch (metric_of(space->measure.node)) {
    case KM_METRIC_DOT: return product(g, z, x);
    case KM_METRIC_L1: return sum_out(g, KM_APPLY(g, "Abs", differences), 1);
    case KM_METRIC_MATCHES: return count_matches(kernel, space->measure.node->scope, differences);
    case KM_METRIC_SQUARED:
    case KM_METRIC_GAUSSIAN: break;
    }
    const km_tensor squared = sum_out(g, times(g, differences, differences), 1);
    return space->measure.gamma == 0 ? squared : KM_APPLY(g, "Exp", affine(g, -space->measure.gamma, squared, 0));
}

static km_tensor measure_self(km_onnx *g, const km_onnx_space *space)
{
    const km_scope *scope = space->measure.node->scope;
    switch (metric_of(space->measure.node)) {
    case KM_METRIC_DOT: return row_sums(g, times(g, space->vectors, space->vectors));
    case KM_METRIC_MATCHES:
        return scalar(g, scope->weights ? cblas_dasum((int)scope->count, scope->weights, 1) : (double)scope->count);
    case KM_METRIC_L1: return row_sums(g, KM_APPLY(g, "Abs", space->vectors));
    case KM_METRIC_SQUARED:
    case KM_METRIC_GAUSSIAN: break;
    }
    return scalar(g, space->measure.gamma != 0);
}

/* The pairs that a routine runs on. A routine of one point has none. */
typedef struct {
    km_tensor rows;
    size_t first, count;
} pair_block;

static km_tensor stored_term(const km_onnx_kernel *kernel, size_t term, pair_block block)
{
    km_tensor tensor = NULL;
    double *values = km_onnx_new_vector(kernel->graph, block.count, &tensor);
    for (size_t i = 0; values && i < block.count; i++)
        values[i] = kernel->stored_terms[(block.first + i) * kernel->program->point[KM_LEFT].point_terms + term];
    return tensor;
}

static km_tensor translate(const km_onnx_kernel *kernel, const km_instruction *step, const km_tensor *slots,
                           pair_block block)
{
    km_onnx *g = kernel->graph;
    const size_t column = step->source - kernel->points.first_feature;
    switch (step->action) {
    case KM_DO_CONSTANT: return scalar(g, step->offset);
    case KM_DO_MAP: return km_onnx_operate(g, step, slots[step->a], slots[step->b]);
    case KM_DO_FEATURE:
        if (step->source < kernel->points.first_feature)
            return scalar(g, 0);
        return columns_of(g, kernel->points.features, column, column + 1);
    case KM_DO_SELF: return measure_self(g, &kernel->spaces[step->source]);
    case KM_DO_MEASURE:
        return measure_pairs(kernel, &kernel->spaces[step->source], block.rows, block.first, block.count);
    case KM_DO_LEFT: return stored_term(kernel, step->source, block);
    case KM_DO_RIGHT: return gather(g, kernel->terms[step->source], block.rows, DOWN);
    }
    return NULL;
}

/* Returns the result of the last instruction. `terms`, unless it is NULL, gets the per-point terms. */
static km_tensor run(const km_onnx_kernel *kernel, const km_routine *routine, pair_block block, km_tensor *terms)
{
    km_onnx *g = kernel->graph;
    km_tensor *slots = km_alloc(g->arena, routine->slots, sizeof(km_tensor)), result = NULL;
    for (size_t s = 0; slots && s < routine->count; s++) {
        const km_instruction *step = &routine->instructions[s];
        result = slots[step->slot] = translate(kernel, step, slots, block);
        if (terms && step->point_term != KM_NONE)
            terms[step->point_term] = expand(g, result, kernel->points.features, 1);
    }
    return result;
}

km_status km_onnx_kernel_start(km_context *ctx, km_arena *arena, km_onnx *g, const km_program *program,
                               const km_points *stored, km_onnx_points points, km_onnx_kernel *kernel)
{
    const size_t term_count = program->point[KM_LEFT].point_terms;
    const uint32_t *all_terms = km_iota(arena, term_count);
    *kernel = (km_onnx_kernel){g,
                               program,
                               stored,
                               points,
                               .spaces = km_alloc(arena, program->measure_count, sizeof(km_onnx_space)),
                               .stored_terms = km_alloc_raw(arena, stored->count, term_count * sizeof(double)),
                               .terms = km_alloc(arena, program->point[KM_RIGHT].point_terms, sizeof(km_tensor)),
                               .entry_size = program->pair.slots};
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_point_terms(ctx, program, stored, all_terms, term_count, kernel->stored_terms));
    for (size_t m = 0; m < program->measure_count; m++) {
        const km_node *measure = program->measures[m].node;
        km_onnx_space *space = &kernel->spaces[m];
        *space = (km_onnx_space){program->measures[m], km_onnx_vectors(g, measure, points)};
        if (measure->scope->embedding)
            KM_TRY(km_embed(ctx, arena, measure->scope->embedding, &stored->numbers, &space->embedded));
        space->by_norms = may_use_norms(kernel, space);
        if (!space->by_norms && metric_of(measure) != KM_METRIC_DOT)
            kernel->entry_size = km_max(kernel->entry_size, measure->scope->count);
    }
    run(kernel, &program->point[KM_RIGHT], (pair_block){0}, kernel->terms);
    return KM_OK;
}

km_tensor km_onnx_gram(const km_onnx_kernel *kernel, km_tensor rows, size_t first, size_t count)
{
    const km_routine *routine = &kernel->program->pair;
    const km_tensor entries = run(kernel, routine, (pair_block){rows, first, count}, NULL);
    for (size_t s = 0; s < routine->count; s++)
        if (routine->instructions[s].action == KM_DO_MEASURE)
            return entries;
    return expand(kernel->graph, entries, rows, count); /* a kernel with no measure may lack an axis */
}
