/* Tells the formats apart, and checks what was read. */
#include "model/formats/formats.h"

enum { TELLING_BYTES = 1024 };

static bool is_native(km_span start)
{
    return !strncmp(start.text, KM_MODEL_MAGIC, strlen(KM_MODEL_MAGIC));
}

km_status km_starts_as_model(km_context *ctx, km_file file, bool *is_model)
{
    KM_INPUT(input);
    km_span start;
    file.is_model = true;
    KM_TRY(km_input_open(ctx, file, NULL, &input));
    KM_TRY(km_input_peek(ctx, input, TELLING_BYTES, &start));
    *is_model = is_native(start) || km_is_libsvm_model(start);
    return KM_OK;
}

km_status km_read_model(km_context *ctx, km_file file, km_model *model)
{
    KM_SCRATCH(scratch);
    KM_INPUT(input);
    km_span bytes;
    km_expression kernel;
    file.is_model = true;
    KM_TRY(km_input_open(ctx, file, NULL, &input));
    KM_TRY(km_input_peek(ctx, input, TELLING_BYTES, &bytes));
    model->access = km_input_access(input);
    const char *name = km_input_name(input);
    const bool native = is_native(bytes);
    if (!native && !km_is_libsvm_model(bytes))
        return km_fail(ctx, KM_EDATA,
                       !bytes.length ? "%s is empty, and not a model"
                                     : "%s is not a model, or its start is cut or altered; where both are given, DATA "
                                       "comes first, then MODEL",
                       name);
    if (!native)
        KM_TRY(km_input_peek(ctx, input, SIZE_MAX, &bytes)); /* a gzip stream is checked at its end */
    KM_TRY((native ? km_read_native : km_read_libsvm)(ctx, input, model));
    const char *fault = km_model_fault(model);
    if (fault)
        return km_fail(ctx, KM_EDATA, "%s: the model is damaged: %s", name, fault);
    for (const km_member *member = model->members; member < model->members + model->member_count; member++) {
        const bool bound = km_member_kernel(ctx, &scratch, model, member, &kernel) == KM_OK;
        KM_TRY(km_arena_check(ctx, &scratch));
        if (!bound)
            return km_fail(ctx, KM_EDATA,
                           "%s: the model is damaged, or its kernel %.200s was defined by a program of its own", name,
                           member->kernel);
    }
    return KM_OK;
}
