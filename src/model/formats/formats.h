/* A model's files, as kernmach-model(5) describes them. */
#ifndef KM_MODEL_FORMATS_FORMATS_H
#define KM_MODEL_FORMATS_FORMATS_H

#include "io/input.h"
#include "model/model.h"

#define KM_MODEL_MAGIC "kernmach model "

/* Reads either format, and checks the model. */
km_status km_read_model(km_context *ctx, km_file file, km_model *model);
km_status km_starts_as_model(km_context *ctx, km_file file, bool *is_model);

/* kernmach's own format. `bytes` is the whole file. */
km_status km_write_native(km_context *ctx, const km_model *model, km_output *output);
km_status km_read_native(km_context *ctx, km_input *input, km_model *model);

/* libsvm's format, which holds only some models. The check needs no more of one than its schema, and a member's method
 * and kernel. */
km_status km_check_libsvm(km_context *ctx, const km_model *model);
km_status km_write_libsvm(km_context *ctx, const km_model *model, km_output *output);
bool km_is_libsvm_model(km_span start);
km_status km_read_libsvm(km_context *ctx, km_input *input, km_model *model);

#endif
