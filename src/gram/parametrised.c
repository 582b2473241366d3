#include "gram/parametrised.h"

#include "gram/backend.h"
#include "gram/policy.h"
#include "kernel/words.h"

#include <string.h>

typedef struct {
    km_supplier supplier;
    size_t count;
    double *values; /* count x count */
} kept_measure;

static void fetch_pairs(const km_supplier *self, const uint32_t *rows, size_t count, const uint32_t *ids, size_t width,
                        double *out)
{
    const kept_measure *matrix = (const kept_measure *)self;
    for (size_t r = 0; r < count; r++)
        for (size_t j = 0; j < width; j++)
            out[r * width + j] = matrix->values[rows[r] * matrix->count + ids[j]];
}

static double fetch_diagonal(const km_supplier *self, size_t id)
{
    const kept_measure *matrix = (const kept_measure *)self;
    return matrix->values[id * matrix->count + id];
}

static bool same_scope(const km_scope *a, const km_scope *b)
{
    bool same = a->count == b->count && a->embedding == b->embedding;
    for (size_t k = 0; same && k < a->count; k++)
        same = km_scope_feature(a, k) == km_scope_feature(b, k) && km_scope_weight(a, k) == km_scope_weight(b, k);
    return same;
}

/* For measures from two bindings, which share no node. */
static bool same_values(const km_node *a, const km_node *b)
{
    bool same = !strcmp(a->definition->name, b->definition->name) && same_scope(a->scope, b->scope) &&
                (!a->object || a->object->position == b->object->position);
    for (size_t k = 0; same && k < a->count; k++)
        same = km_argument(a, k) == km_argument(b, k);
    return same;
}

static const km_supplier *find_stored(km_stored_measures stored, const km_node *node)
{
    for (size_t m = 0; m < stored.count; m++)
        if (same_values(stored.measures[m].node, node))
            return stored.measures[m].supplier;
    return NULL;
}

static void use_stored(km_stored_measures stored, km_program *program)
{
    for (size_t m = 0; m < program->measure_count; m++)
        program->measures[m].supplier = find_stored(stored, program->measures[m].node);
}

static km_status compile(km_arena *arena, const km_parametrised_kernel *parametrised, km_kernel_instance *instance)
{
    KM_TRY(km_expression_parse(parametrised->ctx, arena, parametrised->source, &instance->kernel));
    KM_TRY(km_expression_bind(parametrised->ctx, arena, &instance->kernel, &parametrised->layout,
                              &parametrised->overrides));
    KM_TRY(km_learn_frequencies(parametrised->ctx, arena, instance->kernel.root, parametrised->points, NULL));
    return km_compile(parametrised->ctx, arena, &instance->kernel, &instance->program);
}

km_status km_instantiate_kernel(km_arena *arena, const km_parametrised_kernel *parametrised, km_precision least,
                                km_kernel_instance *instance)
{
    KM_TRY(compile(arena, parametrised, instance));
    use_stored(parametrised->stored, &instance->program);
    instance->program.coarse = parametrised->coarse;
    return km_gram_create(parametrised->ctx, arena, &instance->program, parametrised->points,
                          parametrised->stored.count ? KM_DOUBLE : least, &instance->gram);
}

/* *values stays NULL where the measure is cheap, or there is no room. */
static km_status compute_measure(km_arena *arena, const km_parametrised_kernel *parametrised, const km_node *node,
                                 double **values)
{
    enum { BAND = 192 };
    KM_SCRATCH(scratch);
    const size_t n = parametrised->points->count;
    const uint32_t *rows = km_iota(&scratch, n);
    km_instruction pair = {KM_DO_MEASURE, .point_term = KM_NONE}, diagonal = {KM_DO_CONSTANT};
    const km_routine point = {1, 1, 1, &diagonal};
    const km_program program = {1, &(km_measure){node}, {1, 1, 0, &pair}, {point, point}, .root = node};
    const km_gram *gram = NULL;
    KM_TRY(km_arena_check(parametrised->ctx, &scratch));
    KM_TRY(km_computed_create(parametrised->ctx, &scratch, &program, parametrised->points, KM_DOUBLE, true, &gram));
    if (km_worth_storing(gram, KM_DOUBLE, KM_READ_ROWS, n))
        *values = km_alloc_spare(arena, n, n * sizeof **values);
    if (!*values)
        return KM_OK;
    for (size_t first = 0; first < n; first += BAND) {
        const size_t last = km_min(first + BAND, n);
        KM_TRY(km_gram_block(gram, rows, last, rows + first, last - first, *values + first, n));
        for (size_t j = 0; j < first; j++)
            for (size_t i = first; i < last; i++)
                (*values)[i * n + j] = (*values)[j * n + i];
    }
    return KM_OK;
}

km_status km_store_measures(km_arena *arena, km_parametrised_kernel *parametrised, size_t *budget)
{
    const size_t n = parametrised->points->count, bytes = n * n * sizeof(double);
    km_stored_measures *stored = &parametrised->stored;
    km_kernel_instance instance;
    KM_TRY(compile(arena, parametrised, &instance));
    *stored = (km_stored_measures){0, km_alloc(arena, instance.program.measure_count, sizeof(km_measure))};
    KM_TRY(km_arena_check(parametrised->ctx, arena));
    for (size_t m = 0; m < instance.program.measure_count; m++) {
        const km_node *node = instance.program.measures[m].node;
        const bool changes =
            km_has_hyperparameter(node) || (node->scope->widths && km_has_hyperparameter(node->scope->widths));
        double *values = NULL;
        if (changes || bytes > *budget || node->definition->object == &km_precomputed || find_stored(*stored, node))
            continue;
        const km_status status = compute_measure(arena, parametrised, node, &values);
        if (status == KM_ENUMERIC) /* the kernel may yet be finite, and if not, it gives its own error */
            continue;
        KM_TRY(status);
        if (values) {
            const kept_measure *matrix =
                km_clone(arena, &(kept_measure){{fetch_pairs, fetch_diagonal}, n, values}, 1, sizeof *matrix);
            KM_TRY(km_arena_check(parametrised->ctx, arena));
            stored->measures[stored->count++] = (km_measure){node, .supplier = &matrix->supplier};
            *budget -= bytes;
        }
    }
    return KM_OK;
}

km_status km_kernel_gradient_create(km_arena *arena, const km_parametrised_kernel *parametrised,
                                    const km_kernel_instance *instance, km_kernel_gradient *gradient)
{
    km_program *program = &gradient->compiled.program;
    gradient->count = parametrised->overrides.hyperparameters->names.count;
    KM_TRY(km_compile_gradient(parametrised->ctx, arena, &instance->kernel, gradient->count, &gradient->compiled));
    use_stored(parametrised->stored, program);
    return km_computed_create(parametrised->ctx, arena, program, parametrised->points, KM_DOUBLE, true,
                              &gradient->gram);
}
