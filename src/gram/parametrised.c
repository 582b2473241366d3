#include "gram/parametrised.h"

#include "kernel/words.h"

km_status km_instantiate_kernel(km_arena *arena, const km_parametrised_kernel *parametrised, km_precision least,
                                km_kernel_instance *instance)
{
    KM_TRY(km_expression_parse(parametrised->ctx, arena, parametrised->source, &instance->kernel));
    KM_TRY(km_expression_bind(parametrised->ctx, arena, &instance->kernel, &parametrised->layout,
                              &parametrised->overrides));
    KM_TRY(km_learn_frequencies(parametrised->ctx, arena, instance->kernel.root, parametrised->points, NULL));
    KM_TRY(km_compile(parametrised->ctx, arena, &instance->kernel, &instance->program));
    return km_gram_create(parametrised->ctx, arena, &instance->program, parametrised->points, least, &instance->gram);
}
