/* The public calls that open data and model files. */
#include "io/output.h"
#include "model/model.h"
#include "options/options.h"
#include "table/encode/encode.h"
#include "table/read/reader.h"

#include <kernmach/model.h>

static km_status read_whole(km_context *ctx, km_file file, const km_options *options, const km_schema *expected,
                            bool needs_rows, km_data **data)
{
    KM_READER(reader);
    const km_data *rows = NULL;
    *data = NULL;
    KM_TRY(km_reader_start(ctx, file, &options->read, expected, false, &reader));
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

static km_status interpret_for(km_context *ctx, const km_options *options, const km_schema *schema, km_data *data)
{
    KM_SCRATCH(scratch);
    km_encoder encoder;
    const km_data *view = data;
    if (!km_schema_interprets(schema))
        return KM_OK;
    KM_TRY(km_data_make_editable(ctx, data));
    KM_TRY(km_encoder_start(ctx, &scratch, schema, data, &options->read, &encoder));
    KM_TRY(km_encoder_view(ctx, &scratch, &encoder, &view));
    memcpy(data->numbers, view->numbers, data->rows * data->heading.columns * sizeof *data->numbers);
    return KM_OK;
}

km_status km_data_read_for(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                           km_data **data)
{
    KM_TRY(read_whole(ctx, (km_file){path}, options, &model->schema, true, data));
    const km_status status = interpret_for(ctx, options, &model->schema, *data);
    if (status != KM_OK) {
        km_data_free(*data);
        *data = NULL;
    }
    return status;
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
        km_reader_start(ctx, (km_file){path}, &options->read, model ? &model->schema : NULL, true, reader);
    if (status != KM_OK) {
        km_reader_free(*reader);
        *reader = NULL;
    } else if (model) {
        (*reader)->limits.rows = km_min(KM_PIECE_ROWS, km_max(PIECE_OUTPUTS / (model->decoder.outputs + 1), 48));
    }
    return status;
}

km_status km_model_save(km_context *ctx, const km_model *model, const km_options *options, km_output *output)
{
    km_output_make_durable(output);
    km_output_narrow_mode(ctx, output);
    return (options->output.model_format == KM_LIBSVM_MODEL ? km_write_libsvm : km_write_native)(ctx, model, output);
}

km_status km_is_model(km_context *ctx, const char *path, bool *is_model)
{
    return km_starts_as_model(ctx, (km_file){path}, is_model);
}

static km_status make_model(km_context *ctx, km_file file, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(km_read_model(ctx, file, *model), model);
}

km_status km_model_load(km_context *ctx, const char *path, km_model **model)
{
    return make_model(ctx, (km_file){path}, model);
}

km_status km_model_from_bytes(km_context *ctx, const void *bytes, size_t size, km_model **model)
{
    return make_model(ctx, (km_file){.bytes = bytes, size}, model);
}
