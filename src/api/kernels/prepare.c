#include "api/kernels/prepare.h"

km_status km_prepare(km_context *ctx, km_arena *arena, const km_data *data, const km_options *options, km_needs needs,
                     km_prepared *prepared)
{
    km_encoded *table = &prepared->table;
    KM_TRY(km_encode_table(ctx, arena, arena, data, &options->read, km_given_kernel(&options->kernel), needs, table));
    KM_TRY(
        km_choose_kernel(ctx, arena, arena, &options->kernel, &table->schema, &table->points, NULL, &prepared->kernel));
    km_check_scales(ctx, &table->schema, &table->points, &prepared->kernel.program);
    return KM_OK;
}
