/* The public calls that open data and model files. */
#include "model/model.h"
#include "options/options.h"
#include "table/reader.h"

#include <kernmach/model.h>

#include <stdlib.h>
#include <string.h>

static km_status read_whole(km_context *ctx, km_file file, const km_options *options, const km_schema *expected,
                            bool needs_rows, km_data **data)
{
    KM_READER(reader);
    const km_data *rows = NULL;
    *data = NULL;
    KM_TRY(km_reader_start(ctx, file, &options->settings, expected, false, &reader));
    KM_TRY(km_reader_next(ctx, reader, &rows));
    KM_TRY(km_data_check(ctx, reader->data));
    if (!rows && needs_rows)
        return km_fail(ctx, KM_EDATA, "%s has no rows", reader->data->heading.source);
    *data = reader->data;
    reader->data = NULL;
    return KM_OK;
}

km_status km_data_read_any(km_context *ctx, const char *path, const km_options *options, km_data **data)
{
    return read_whole(ctx, (km_file){path}, options, NULL, false, data);
}

km_status km_data_read(km_context *ctx, const char *path, const km_options *options, km_data **data)
{
    return read_whole(ctx, (km_file){path}, options, NULL, true, data);
}

km_status km_data_read_for(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                           km_data **data)
{
    return read_whole(ctx, (km_file){path}, options, &model->schema, true, data);
}

km_status km_data_from_bytes(km_context *ctx, const void *bytes, size_t size, const km_options *options, km_data **data)
{
    return read_whole(ctx, (km_file){.bytes = bytes, size}, options, NULL, true, data);
}

km_status km_reader_open(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                         km_reader **reader)
{
    enum { PIECE_OUTPUTS = 1 << 21 };
    const km_status status =
        km_reader_start(ctx, (km_file){path}, &options->settings, model ? &model->schema : NULL, true, reader);
    if (status != KM_OK) {
        km_reader_free(*reader);
        *reader = NULL;
    } else if (model) {
        (*reader)->piece_rows = km_min(KM_PIECE_ROWS, km_max(PIECE_OUTPUTS / (model->expansion.outputs + 1), 48));
    }
    return status;
}

km_status km_model_save(km_context *ctx, const km_model *model, const km_options *options, km_output *output)
{
    return (!strcmp(options->settings.model_format, "libsvm") ? km_write_libsvm : km_write_native)(ctx, model, output);
}

enum { TELLING_BYTES = 1024 };

static bool is_native(km_span start)
{
    return !strncmp(start.text, KM_MODEL_MAGIC, strlen(KM_MODEL_MAGIC));
}

km_status km_is_model(km_context *ctx, const char *path, bool *is_model)
{
    KM_INPUT(input);
    km_span start;
    KM_TRY(km_input_open(ctx, (km_file){path}, NULL, &input));
    KM_TRY(km_input_peek(ctx, input, TELLING_BYTES, &start));
    *is_model = is_native(start) || km_is_libsvm_model(start);
    return KM_OK;
}

static km_status load(km_context *ctx, km_file file, km_model *model)
{
    KM_SCRATCH(scratch);
    KM_INPUT(input);
    km_span bytes;
    km_expression kernel;
    KM_TRY(km_input_open(ctx, file, NULL, &input));
    KM_TRY(km_input_peek(ctx, input, TELLING_BYTES, &bytes));
    const char *name = km_input_name(input);
    const bool native = is_native(bytes);
    if (!native && !km_is_libsvm_model(bytes))
        return km_fail(ctx, KM_EDATA,
                       !bytes.length ? "%s is empty, and not a model"
                                     : "%s is not a model, or its start is cut or altered; where both are given, DATA "
                                       "comes first, then MODEL",
                       name);
    KM_TRY(km_input_peek(ctx, input, SIZE_MAX, &bytes)); /* a gzip stream is checked at its end */
    KM_TRY(native ? km_read_native(ctx, name, bytes, model) : km_read_libsvm(ctx, input, model));
    const char *fault = km_model_fault(model);
    if (fault)
        return km_fail(ctx, KM_EDATA, "%s: the model is damaged: %s", name, fault);
    const bool bound = km_model_kernel(ctx, &scratch, model, &kernel) == KM_OK;
    KM_TRY(km_arena_check(ctx, &scratch));
    return bound ? KM_OK
                 : km_fail(ctx, KM_EDATA,
                           "%s: the model is damaged, or its kernel %.200s was defined by a program of its own", name,
                           model->kernel);
}

static km_status make_model(km_context *ctx, km_file file, km_model **model)
{
    *model = calloc(1, sizeof **model);
    const km_status status = *model ? load(ctx, file, *model) : km_out_of_memory(ctx);
    if (status != KM_OK) {
        km_model_free(*model);
        *model = NULL;
    }
    return status;
}

km_status km_model_load(km_context *ctx, const char *path, km_model **model)
{
    return make_model(ctx, (km_file){path}, model);
}

km_status km_model_from_bytes(km_context *ctx, const void *bytes, size_t size, km_model **model)
{
    return make_model(ctx, (km_file){.bytes = bytes, size}, model);
}
