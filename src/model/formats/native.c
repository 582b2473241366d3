/* The model file of kernmach-model(5): a version line, a line of JSON, the arrays, and a CRC-32 of all that. */
#include "fit/method.h"
#include "io/report.h"
#include "model/formats/arrays.h"
#include "model/formats/label_order.h"
#include "model/formats/schema_json.h"
#include "model/formats/uncertainty_json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define PLAIN_FORM "sum"
enum { FORMAT = 4, FIRST_FORMAT_WITH_MEMBERS = 4, FIRST_LINE_SIZE = sizeof KM_MODEL_MAGIC + 16 };

static const char *const rule_names[] = {"values", "labels", "pairs", "largest", "inlier", "components", "clusters"};
static const char *const link_names[] = {"none", "log", "square", "logit", "shares", "softplus"};

/* Returns its length. */
static size_t first_line(unsigned format, char line[FIRST_LINE_SIZE])
{
    return (size_t)snprintf(line, FIRST_LINE_SIZE, KM_MODEL_MAGIC "%u\n", format);
}

/* Takes both references. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (!json_object_set_new(object, key, value))
        return object;
    json_decref(object);
    return NULL;
}

static json_t *embedding_to_json(const km_embedding *embedding)
{
    json_t *layers = json_array();
    for (size_t l = 0; l < embedding->depth; l++)
        layers = km_json_push(layers, json_pack("{sI sb}", "width", (json_int_t)embedding->layers[l].width, "rectified",
                                                embedding->layers[l].bias != NULL));
    return json_pack("{ss sI so}", "name", embedding->name, "features", (json_int_t)embedding->count, "layers", layers);
}

static json_t *patches_to_json(const km_patches *patches)
{
    return json_pack("{sI sI sI sI sf}", "count", (json_int_t)patches->count, "size", (json_int_t)patches->size,
                     "landmarks", (json_int_t)patches->landmarks, "anchors", (json_int_t)patches->anchors, "nugget",
                     patches->nugget);
}

static json_t *member_to_json(const km_member *member)
{
    const km_scorer *scorer = &member->scorer;
    json_t *embeddings = json_array();
    for (size_t e = 0; e < member->embedding_count; e++)
        embeddings = km_json_push(embeddings, embedding_to_json(&member->embeddings[e]));
    json_t *json = json_pack("{ss ss ss* sf sb ss sI sI sf sI sI sb sb so}", "method", member->method, "kernel",
                             member->kernel, "name", member->name, "weight", member->weight, "approximate",
                             member->approximate, "form", scorer->form ? scorer->form->name : PLAIN_FORM, "neighbours",
                             (json_int_t)scorer->neighbours, "cells", (json_int_t)scorer->cells, "border",
                             scorer->border, "feature_weights", (json_int_t)scorer->feature_count, "points",
                             (json_int_t)scorer->count, "sparse_points", member->points.numbers.starts != NULL,
                             "weighted", scorer->point_weights != NULL, "embeddings", embeddings);
    if (member->rough)
        json = with(json, "rough", json_true());
    if (scorer->patches.count)
        json = with(json, "patches", patches_to_json(&scorer->patches));
    if (scorer->precision_factor)
        json = with(json, "posterior", json_true());
    if (scorer->separate)
        json = with(json, "separate", json_true());
    if (scorer->known_errors)
        json =
            with(json, "errors",
                 json_pack("{sf sf}", "noise", scorer->known_errors->noise, "typical", scorer->known_errors->typical));
    return member->basis ? with(json, "basis", json_string(member->basis)) : json;
}

static json_t *sparse_row_to_json(km_row row)
{
    json_t *pairs = json_array();
    for (size_t k = 0; k < row.count; k++)
        pairs = km_json_push(pairs, json_pack("[If]", (json_int_t)row.indices[k], row.values[k]));
    return pairs;
}

static json_t *decoder_to_json(const km_decoder *decoder)
{
    json_t *json =
        json_pack("{ss sI ss sf sb sb sb}", "rule", rule_names[decoder->rule], "outputs", (json_int_t)decoder->outputs,
                  "link", link_names[decoder->link], "knee", decoder->knee, "affine", decoder->affine != NULL,
                  "calibrated", decoder->calibration != NULL, "offset", decoder->offsets != NULL);
    if (decoder->keeps_boundary)
        json = with(json, "keeps_boundary", json_true());
    if (decoder->positive < decoder->classes)
        json = with(json, "positive", km_json_count(decoder->positive));
    if (decoder->floors)
        json = with(json, "floored", json_true());
    return decoder->label_places ? with(json, "label_places", km_label_places_to_json(decoder)) : json;
}

km_status km_write_native(km_context *ctx, const km_model *model, km_output *output)
{
    km_exchange io = {.shapes = json_array()};
    json_t *members = json_array();
    char line[FIRST_LINE_SIZE];
    km_pass_arrays(&io, (km_model *)model);
    for (size_t m = 0; m < model->member_count; m++)
        members = km_json_push(members, member_to_json(&model->members[m]));
    json_auto_t *header = with(json_object(), "members", members);
    header = with(header, "decoder", decoder_to_json(&model->decoder));
    header = with(with(header, "fit", json_incref(model->fit)), "schema", km_schema_to_json(&model->schema));
    if (model->uncertainty.residuals.count || model->uncertainty.extent.count)
        header = with(header, "uncertainty", km_uncertainty_to_json(model));
    if (model->fingerprint.limit)
        header = with(header, "fingerprint", km_fingerprint_to_json(&model->fingerprint));
    if (model->common_means.rows)
        header = with(header, "common_means", sparse_row_to_json(km_matrix_row(&model->common_means, 0)));
    if (model->feature_means)
        header = with(header, "feature_means", km_json_numbers(model->feature_means, model->schema.features));
    header = with(header, "arrays", io.shapes);
    char *text = io.failed || !header ? NULL : km_json_text(header, JSON_COMPACT);
    if (!text)
        return km_out_of_memory(ctx);
    io = (km_exchange){io.shapes, km_output_stream(output)};
    km_emit(&io, line, first_line(FORMAT, line));
    km_emit(&io, text, strlen(text));
    km_emit(&io, "\n", 1);
    free(text);
    km_pass_arrays(&io, (km_model *)model);
    km_emit(&io, &(uint32_t){(uint32_t)io.crc}, sizeof(uint32_t));
    return km_output_flush(ctx, output);
}

/* Formats 1 to 3 have "matrix" for a single square layer. */
static bool embedding_from_json(km_arena *arena, json_t *json, km_embedding *embedding)
{
    const char *name = NULL;
    json_int_t count = 0, width = 0;
    json_t *layers = NULL;
    int square = 0, rectified = 0;
    if (json_unpack(json, "{ss sI s?b s?o}", "name", &name, "features", &count, "matrix", &square, "layers", &layers) ||
        count < 1)
        return false;
    const size_t depth = square ? 1 : json_array_size(layers);
    *embedding = (km_embedding){km_copy_text(arena, name), (size_t)count, .depth = depth,
                                km_alloc(arena, depth, sizeof(km_layer))};
    for (size_t l = 0; l < depth && embedding->layers; l++) {
        if (!square && json_unpack(json_array_get(layers, l), "{sI sb}", "width", &width, "rectified", &rectified))
            return false;
        embedding->layers[l] = (km_layer){(size_t)(square ? count : width), .bias = rectified ? KM_EXPECTED : NULL};
    }
    return !arena->failed;
}

static bool embeddings_from_json(km_arena *arena, const json_t *list, km_member *member)
{
    member->embeddings = km_alloc(arena, json_array_size(list), sizeof(km_embedding));
    for (size_t e = 0; e < json_array_size(list) && member->embeddings; e++)
        if (!embedding_from_json(arena, json_array_get(list, e), &member->embeddings[member->embedding_count++]))
            return false;
    return true;
}

static bool errors_from_json(km_arena *arena, json_t *json, km_scorer *scorer)
{
    if (!json)
        return true;
    km_known_errors *known = scorer->known_errors = km_alloc(arena, 1, sizeof *known);
    return known && !json_unpack(json, "{sF sF}", "noise", &known->noise, "typical", &known->typical) &&
           known->noise >= 0 && km_is_error(known->typical);
}

static bool patches_from_json(json_t *json, km_patches *patches)
{
    json_int_t count = 0, size = 0, landmarks = 0, anchors = 0;
    if (json && json_unpack(json, "{sI sI sI sI sF}", "count", &count, "size", &size, "landmarks", &landmarks,
                            "anchors", &anchors, "nugget", &patches->nugget))
        return false;
    *patches = (km_patches){(size_t)count, (size_t)size, (size_t)landmarks, (size_t)anchors, patches->nugget};
    return true;
}

static bool member_from_json(json_t *json, km_model *model)
{
    km_arena *arena = &model->arena;
    const km_schema *schema = &model->schema;
    km_member *member = km_add_member(model);
    const char *method = NULL, *kernel = NULL, *basis = NULL, *name = NULL, *form = PLAIN_FORM;
    json_int_t count = 0, neighbours = 0, cells = 0, features = 0;
    double border = 0;
    int sparse = 0, weighted = 0, approximate = 0;
    json_t *embeddings = NULL;
    if (!member ||
        json_unpack(json, "{s?s s?F s?I ss ss s?s s?F s?b s?s s?I s?I sI sb s?b s?o}", "name", &name, "border", &border,
                    "feature_weights", &features, "method", &method, "kernel", &kernel, "basis", &basis, "weight",
                    &member->weight, "approximate", &approximate, "form", &form, "neighbours", &neighbours, "cells",
                    &cells, "points", &count, "sparse_points", &sparse, "weighted", &weighted, "embeddings",
                    &embeddings) ||
        count < 0 || cells < 0 || cells > KM_MAX_ROWS || (!km_form_named(form) && strcmp(form, PLAIN_FORM) != 0))
        return false;
    member->method = km_copy_text(arena, method);
    member->name = km_copy_text(arena, name);
    member->kernel = km_copy_text(arena, kernel);
    member->basis = km_copy_text(arena, basis);
    member->approximate = approximate;
    member->rough = json_is_true(json_object_get(json, "rough"));
    member->scorer =
        (km_scorer){.outputs = model->decoder.outputs,
                    .count = (size_t)count,
                    .form = km_form_named(form),
                    .neighbours = (size_t)neighbours,
                    .point_weights = weighted ? KM_EXPECTED : NULL,
                    .cells = (size_t)cells,
                    .border = border,
                    .feature_count = (size_t)features,
                    .precision_factor = json_is_true(json_object_get(json, "posterior")) ? KM_EXPECTED : NULL};
    member->scorer.separate = json_is_true(json_object_get(json, "separate"));
    member->points = (km_points){
        (size_t)count,
        {(size_t)count, .columns = schema->features + schema->sparse, .starts = sparse ? KM_EXPECTED : NULL},
        schema->objects,
        km_alloc(arena, schema->objects, sizeof(km_sequences)),
        .whence = KM_STORED_POINTS};
    if (schema->precomputed)
        member->points.numbers = km_matrix_dense(arena, member->points.count, 0);
    return errors_from_json(arena, json_object_get(json, "errors"), &member->scorer) &&
           patches_from_json(json_object_get(json, "patches"), &member->scorer.patches) &&
           embeddings_from_json(arena, embeddings, member);
}

static bool decoder_from_json(json_t *json, km_model *model)
{
    km_decoder *decoder = &model->decoder;
    const char *rule = NULL, *link = link_names[0];
    json_int_t outputs = 0, positive = model->schema.classes.count == 2 ? 1 : KM_NONE;
    int affine = 0, calibrated = 0, offset = 0;
    if (json_unpack(json, "{ss sI s?s s?F s?b sb s?b s?I}", "rule", &rule, "outputs", &outputs, "link", &link, "knee",
                    &decoder->knee, "affine", &affine, "calibrated", &calibrated, "offset", &offset, "positive",
                    &positive))
        return false;
    decoder->rule = (km_rule)km_find_word(rule_names, KM_COUNT(rule_names), rule);
    decoder->link = (km_link)km_find_word(link_names, KM_COUNT(link_names), link);
    decoder->classes = model->schema.classes.count;
    decoder->outputs = (size_t)outputs;
    decoder->positive =
        (size_t)positive < decoder->classes && decoder->rule != KM_RULE_CLUSTERS ? (uint32_t)positive : KM_NONE;
    decoder->affine = affine ? KM_EXPECTED : NULL;
    decoder->calibration = calibrated ? KM_EXPECTED : NULL;
    decoder->keeps_boundary = json_is_true(json_object_get(json, "keeps_boundary"));
    decoder->floors = json_is_true(json_object_get(json, "floored")) ? KM_EXPECTED : NULL;
    decoder->offsets = offset ? KM_EXPECTED : NULL;
    return decoder->rule < KM_COUNT(rule_names) && decoder->link < KM_COUNT(link_names) &&
           km_label_places_from_json(&model->arena, json_object_get(json, "label_places"), decoder);
}

/* Formats 1 to 3 have one member. Its keys and the decoder's stand in the header itself, and two are among those of
 * the fit. */
static bool migrate(json_t *header, km_model *model)
{
    const char *positive = json_string_value(json_object_get(model->fit, "positive"));
    if (!member_from_json(header, model))
        return false;
    if (model->schema.multilabel && model->decoder.rule == KM_RULE_VALUES)
        model->decoder.rule = KM_RULE_LABELS;
    if (positive)
        model->decoder.positive = km_levels_find(&model->schema.classes, positive, km_parse_number(positive));
    model->members->approximate = json_object_get(model->fit, "approximation_error");
    return true;
}

static bool common_means_from_json(const json_t *pairs, km_model *model)
{
    if (!pairs)
        return true;
    km_matrix *means = &model->common_means;
    *means = km_matrix_sparse(&model->arena, 1, model->schema.features + 1, json_array_size(pairs));
    if (model->arena.failed)
        return false;
    json_int_t last = -1;
    for (size_t k = 0; k < json_array_size(pairs); k++) {
        json_int_t index = 0;
        double mean = 0;
        if (json_unpack(json_array_get(pairs, k), "[IF!]", &index, &mean) || index <= last ||
            (size_t)index >= means->columns)
            return false;
        km_matrix_push(means, (size_t)(last = index), mean);
    }
    km_matrix_end_row(means);
    return true;
}

static bool feature_means_from_json(const json_t *list, km_model *model)
{
    if (!list)
        return true;
    bool sound = !model->schema.sparse && json_array_size(list) == model->schema.features;
    model->feature_means = km_alloc(&model->arena, json_array_size(list), sizeof(double));
    for (size_t f = 0; f < json_array_size(list) && model->feature_means; f++) {
        sound &= json_is_number(json_array_get(list, f));
        model->feature_means[f] = json_number_value(json_array_get(list, f));
    }
    return sound && model->feature_means;
}

static bool unpack(json_t *header, long format, km_exchange *io, km_model *model)
{
    json_t *fit = json_object_get(header, "fit"), *members = json_object_get(header, "members");
    if (!json_is_object(fit) || !km_schema_from_json(&model->arena, json_object_get(header, "schema"), &model->schema))
        return false;
    model->fit = json_incref(fit);
    model->schema.training_rows = (size_t)json_integer_value(json_object_get(fit, "rows"));
    if (!km_fingerprint_from_json(json_object_get(header, "fingerprint"), &model->fingerprint) ||
        !common_means_from_json(json_object_get(header, "common_means"), model) ||
        !feature_means_from_json(json_object_get(header, "feature_means"), model))
        return false;
    json_t *decoder = format < FIRST_FORMAT_WITH_MEMBERS ? header : json_object_get(header, "decoder");
    if (!decoder_from_json(decoder, model) || (format < FIRST_FORMAT_WITH_MEMBERS && !migrate(header, model)) ||
        !km_uncertainty_from_json(json_object_get(header, "uncertainty"), model))
        return false;
    for (size_t m = 0; m < json_array_size(members); m++)
        if (!member_from_json(json_array_get(members, m), model))
            return false;
    if (!model->member_count || model->arena.failed)
        return false;
    km_pass_arrays(io, model);
    for (size_t k = 0; k < json_array_size(io->shapes); k++)
        io->failed |= io->stored[k].items != NULL;
    if (io->failed)
        return false;
    for (km_member *member = model->members; member < model->members + model->member_count; member++)
        member->scorer.support = km_iota(&model->arena, member->scorer.count);
    return km_error_sizes_from_json(json_object_get(decoder, "residuals"), model);
}

static km_status refuse_altered(km_context *ctx, const km_input *input)
{
    return km_fail(ctx, KM_EDATA, "%s: the model is cut short or altered (its checksum is wrong); copy or fit it again",
                   km_input_name(input));
}

/* Takes the first two lines. `header` is NULL if the second is not JSON. */
static km_status read_header(km_context *ctx, km_input *input, long *version, json_t **header, unsigned long *crc)
{
    char line[FIRST_LINE_SIZE];
    km_span bytes;
    KM_TRY(km_input_peek(ctx, input, sizeof line, &bytes));
    *version = strtol(bytes.text + strlen(KM_MODEL_MAGIC), NULL, 10);
    if (*version > FORMAT)
        return km_fail(ctx, KM_EDATA, "%s is a model of format %ld, which needs a later kernmach, or it was altered",
                       km_input_name(input), *version);
    const size_t start = first_line(*version > 1 ? (unsigned)*version : 1, line);
    if (strncmp(bytes.text, line, start) != 0)
        return refuse_altered(ctx, input);
    const char *end = NULL;
    for (size_t searched = start; !end; searched = bytes.length) {
        KM_TRY(km_input_peek(ctx, input, searched + 1, &bytes));
        if (bytes.length == searched)
            return refuse_altered(ctx, input);
        end = memchr(bytes.text + searched, '\n', bytes.length - searched);
    }
    const size_t length = (size_t)(end + 1 - bytes.text);
    errno = 0; /* Jansson reports a failed allocation as bad syntax */
    *header = json_loadb(bytes.text + start, length - start, JSON_REJECT_DUPLICATES, NULL);
    *crc = crc32_z(0, (const Bytef *)bytes.text, length);
    km_input_skip(input, length);
    return !*header && errno == ENOMEM ? km_out_of_memory(ctx) : KM_OK;
}

km_status km_read_native(km_context *ctx, km_input *input, km_model *model)
{
    KM_SCRATCH(scratch);
    json_auto_t *header = NULL;
    km_exchange io = {.arena = &model->arena};
    km_span checksum;
    long version = 0;
    KM_TRY(read_header(ctx, input, &version, &header, &io.crc));
    io.shapes = json_object_get(header, "arrays");
    KM_TRY(km_read_arrays(ctx, &scratch, input, &io));
    KM_TRY(km_input_peek(ctx, input, sizeof(uint32_t), &checksum));
    if (checksum.length != sizeof(uint32_t) ||
        memcmp(checksum.text, &(uint32_t){(uint32_t)io.crc}, checksum.length) != 0)
        return refuse_altered(ctx, input);
    errno = 0;
    const bool unpacked = !io.failed && unpack(header, version, &io, model);
    KM_TRY(km_arena_check(ctx, &model->arena));
    if (!unpacked && errno == ENOMEM)
        return km_out_of_memory(ctx);
    return unpacked
               ? KM_OK
               : km_fail(ctx, KM_EDATA, "%s: the model's header does not describe its contents", km_input_name(input));
}
