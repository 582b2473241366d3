#include "model/formats/arrays.h"

#include "points/words.h"

#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "arrays are stored as they lie in memory");

void km_emit(km_exchange *io, const void *bytes, size_t size)
{
    enum { RUN = 1 << 19 }; /* which is still in the cache when it is written */
    for (size_t done = 0; done < size; done += RUN) {
        const Bytef *run = (const Bytef *)bytes + done;
        io->crc = crc32_z(io->crc, run, km_min(RUN, size - done));
        fwrite(run, 1, km_min(RUN, size - done), io->stream);
    }
}

/* Of a type such as "u32"; false if that overflows. */
static bool count_bytes(const char *type, size_t count, size_t *bytes)
{
    return !__builtin_mul_overflow(count, !strcmp(type, "u8") ? 1U : !strcmp(type + 1, "32") ? 4U : 8U, bytes);
}

/* Takes up to `most` bytes, in whole items of `size`, but none of the checksum at the end of the file. */
static km_status take_bytes(km_context *ctx, km_input *input, km_exchange *io, size_t most, size_t size, km_span *bytes)
{
    KM_TRY(km_input_peek(ctx, input, size + sizeof(uint32_t), bytes));
    bytes->length = km_min(most, bytes->length - km_min(bytes->length, sizeof(uint32_t))) / size * size;
    io->crc = crc32_z(io->crc, (const Bytef *)bytes->text, bytes->length);
    km_input_skip(input, bytes->length);
    return KM_OK;
}

/* The header may overstate an array, so no more is reserved than the file could hold. */
static km_status read_array(km_context *ctx, km_input *input, km_exchange *io, size_t length, km_stored_array *array)
{
    const bool widens = !strcmp(array->type, "f32");
    const size_t size = widens ? sizeof(float) : 1, wide_size = widens ? sizeof(double) : 1;
    if (!km_reserve(io->arena, &array->items, km_min(length, km_input_size(input)) / size, wide_size))
        return km_out_of_memory(ctx);
    for (size_t done = 0; done < length && !io->failed;) {
        km_span bytes;
        KM_TRY(take_bytes(ctx, input, io, length - done, size, &bytes));
        if (!km_reserve(io->arena, &array->items, (done + bytes.length) / size, wide_size))
            return km_out_of_memory(ctx);
        if (widens)
            km_convert_reals(KM_SINGLE, bytes.text, sizeof(float), bytes.length / size,
                             (double *)array->items + done / size);
        else
            memcpy((char *)array->items + done, bytes.text, bytes.length);
        done += bytes.length;
        io->failed = !bytes.length;
    }
    return KM_OK;
}

km_status km_read_arrays(km_context *ctx, km_arena *scratch, km_input *input, km_exchange *io)
{
    io->stored = km_alloc(scratch, json_array_size(io->shapes), sizeof *io->stored);
    KM_TRY(km_arena_check(ctx, scratch));
    for (size_t k = 0; k < json_array_size(io->shapes) && !io->failed; k++) {
        km_stored_array *array = &io->stored[k];
        size_t length = 0;
        io->failed = json_unpack(json_array_get(io->shapes, k), "[ssI!]", &array->name, &array->type, &array->count) ||
                     !*array->type || !count_bytes(array->type, (size_t)array->count, &length);
        if (!io->failed)
            KM_TRY(read_array(ctx, input, io, length, array));
    }
    for (km_span rest = {.length = 1}; rest.length; io->failed |= rest.length > 0)
        KM_TRY(take_bytes(ctx, input, io, SIZE_MAX, 1, &rest));
    return KM_OK;
}

static bool are_floats(const double *values, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if ((float)values[k] != values[k])
            return false;
    return count;
}

static void emit_as_floats(km_exchange *io, const double *values, size_t count)
{
    enum { RUN = 16384 };
    float run[RUN];
    for (size_t first = 0; first < count; first += RUN) {
        const size_t size = km_min(RUN, count - first);
        for (size_t k = 0; k < size; k++)
            run[k] = (float)values[first + k];
        km_emit(io, run, size * sizeof *run);
    }
}

/* Takes the first unread array of that name, which must have that count, and that type or "f32" for "f64". NULL if it
 * has not. */
static void *take(km_exchange *io, const char *name, const char *type, size_t count)
{
    for (km_stored_array *array = io->stored; array < io->stored + json_array_size(io->shapes); array++) {
        if (!array->items || strcmp(array->name, name) != 0)
            continue;
        const bool narrow = !strcmp(array->type, "f32") && !strcmp(type, "f64");
        if ((!narrow && strcmp(array->type, type) != 0) || (size_t)array->count != count)
            return NULL;
        void *items = array->items;
        array->items = NULL;
        return items;
    }
    return NULL;
}

/* `address` is that of the array's pointer. Returns false once anything has failed. */
static bool pass(km_exchange *io, const char *name, const char *type, void *address, size_t rows, size_t width)
{
    void *items = NULL;
    size_t count = 0, bytes = 0;
    io->failed |= __builtin_mul_overflow(rows, width, &count) || !count_bytes(type, count, &bytes);
    if (io->failed)
        return false;
    if (io->arena) {
        items = take(io, name, type, count);
        memcpy(address, &items, sizeof items);
        io->failed = !items;
        return items;
    }
    memcpy(&items, address, sizeof items);
    if (!io->stream) {
        const bool narrow = !strcmp(type, "f64") && are_floats(items, count);
        io->failed =
            json_array_append_new(io->shapes, json_pack("[ssI]", name, narrow ? "f32" : type, (json_int_t)count));
        return !io->failed;
    }
    if (!strcmp(json_string_value(json_array_get(json_array_get(io->shapes, io->written++), 1)), "f32"))
        emit_as_floats(io, items, count);
    else
        km_emit(io, items, bytes);
    return !io->failed;
}

static void pass_points(km_exchange *io, km_points *points, bool precomputed)
{
    km_matrix *numbers = &points->numbers;
    pass(io, "rows", "u32", &points->origins, points->count, 1);
    if (precomputed) {
        pass(io, "serials", "u32", &points->serials, points->count, 1);
    } else if (!numbers->starts) {
        pass(io, "point_values", "f64", &numbers->values, points->count, numbers->columns);
    } else if (pass(io, "point_starts", "u64", &numbers->starts, points->count + 1, 1)) {
        pass(io, "point_indices", "u32", &numbers->indices, km_matrix_size(numbers), 1);
        pass(io, "point_values", "f64", &numbers->values, km_matrix_size(numbers), 1);
    }
    for (size_t k = 0; k < points->object_count; k++) {
        km_sequences *objects = &points->objects[k];
        if (pass(io, "object_starts", "u64", &objects->starts, points->count + 1, 1))
            pass(io, "object_items", "u32", &objects->items, objects->starts[points->count], 1);
    }
}

static void pass_embedding(km_exchange *io, km_embedding *embedding)
{
    const size_t d = embedding->count;
    pass(io, "embedding_features", "u32", &embedding->features, d, 1);
    if (pass(io, "embedding_starts", "u64", &embedding->starts, d + 1, 1)) {
        pass(io, "embedding_knots", "f64", &embedding->knots, embedding->starts[d], 1);
        pass(io, "embedding_heights", "f64", &embedding->heights, embedding->starts[d], 1);
    }
    for (size_t l = 0; l < embedding->depth; l++) {
        km_layer *layer = &embedding->layers[l];
        pass(io, "embedding_matrix", "f64", &layer->matrix, km_width_at(embedding, l), layer->width);
        if (layer->bias)
            pass(io, "embedding_bias", "f64", &layer->bias, layer->width, 1);
    }
}

static void pass_ranks(km_exchange *io, km_rank_tables *ranks, size_t count)
{
    if (pass(io, "rank_starts", "u64", &ranks->starts, count + 1, 1)) {
        pass(io, "rank_knots", "f64", &ranks->knots, ranks->starts[count], 1);
        pass(io, "rank_heights", "f64", &ranks->heights, ranks->starts[count], 1);
    }
}

static void pass_frequencies(km_exchange *io, km_frequencies *frequencies)
{
    pass(io, "term_counts", "u32", &frequencies->counts, frequencies->count, 1);
    if (pass(io, "term_text", "u8", &frequencies->text, frequencies->length, 1) && io->arena)
        io->failed = !km_index_terms(io->arena, frequencies);
}

static void pass_patches(km_exchange *io, km_patches *patches, size_t outputs)
{
    pass(io, "patch_axes", "u32", &patches->axes, patches->count - 1, 1);
    pass(io, "patch_cuts", "f64", &patches->cuts, patches->count - 1, 1);
    if (pass(io, "patch_lists", "u32", &patches->lists, patches->count, patches->size))
        pass(io, "patch_coefs", "f64", &patches->coefs, patches->count * patches->size, outputs);
}

static void pass_member(km_exchange *io, km_member *member, bool precomputed)
{
    km_scorer *scorer = &member->scorer;
    pass(io, "bias", "f64", &scorer->bias, scorer->outputs, 1);
    if (pass(io, "coef_starts", "u64", &scorer->weights.starts, scorer->count + 1, 1)) {
        pass(io, "coef_outputs", "u32", &scorer->weights.outputs, scorer->weights.starts[scorer->count], 1);
        pass(io, "coef_values", "f64", &scorer->weights.values, scorer->weights.starts[scorer->count], 1);
    }
    if (scorer->point_weights)
        pass(io, "point_weights", "f64", &scorer->point_weights, scorer->count, 1);
    if (km_keeps_rows(scorer))
        pass(io, "diagonal", "f64", &scorer->diagonal, scorer->count, 1);
    if (scorer->cells) {
        pass(io, "node_starts", "u64", &scorer->node_starts, 2 * scorer->cells, 1);
        pass(io, "node_biases", "f64", &scorer->node_biases, 2 * scorer->cells - 1, scorer->outputs);
    }
    if (scorer->feature_count)
        pass(io, "feature_weights", "f64", &scorer->feature_weights, scorer->feature_count, scorer->outputs);
    if (scorer->patches.count)
        pass_patches(io, &scorer->patches, scorer->outputs);
    if (scorer->precision_factor) {
        pass(io, "precision_factor", "f64", &scorer->precision_factor, km_precision_order(scorer),
             km_precision_order(scorer));
        pass(io, "noise_and_scales", "f64", &scorer->noise_and_scales, 1 + scorer->outputs, 1);
    }
    pass_points(io, &member->points, precomputed);
    for (size_t e = 0; e < member->embedding_count; e++)
        pass_embedding(io, &member->embeddings[e]);
}

static void pass_uncertainty(km_exchange *io, km_uncertainty *known, size_t targets, size_t columns)
{
    km_extent *extent = &known->extent;
    if (known->residuals.count)
        pass(io, "residuals", "f64", &known->residuals.values, targets, known->residuals.count);
    if (known->later.count)
        pass(io, "later_residuals", "f64", &known->later.values, targets, known->later.count);
    for (km_spread *spread = known->spreads; spread && spread < known->spreads + targets; spread++) {
        if (!spread->centres.rows)
            continue;
        for (size_t m = 0; m < KM_SPREAD_MAPS; m++)
            if (spread->maps[m].count)
                pass_embedding(io, &spread->maps[m]);
        pass(io, "spread_centres", "f64", &spread->centres.values, spread->centres.rows, spread->centres.columns);
        pass(io, "spread_coefs", "f64", &spread->coefs, spread->centres.rows, 1);
    }
    if (extent->count) {
        pass(io, "extent_features", "u32", &extent->features, extent->count, 1);
        pass(io, "extent_ends", "f64", &extent->ends, extent->count, KM_ENDS);
    }
    if (known->drifts) {
        pass(io, "drifts", "f64", &known->drifts, extent->count, KM_ENDS * targets * 2);
        pass(io, "novelties", "f64", &known->novelties, columns, KM_NOVELTIES * targets);
    }
}

void km_pass_arrays(km_exchange *io, km_model *model)
{
    km_schema *schema = &model->schema;
    km_decoder *decoder = &model->decoder;
    pass(io, "scaled_indices", "u32", &schema->scaled_indices, schema->scaled_count, 1);
    pass(io, "scalings", "f64", &schema->scalings, schema->scaled_count, 2);
    if (schema->scale == KM_SCALE_RANK)
        pass_ranks(io, &schema->ranks, km_rank_table_count(schema));
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].frequencies)
            pass_frequencies(io, schema->columns[c].frequencies);
    pass(io, "class_places", "u32", &decoder->places, decoder->classes, 1);
    if (decoder->affine)
        pass(io, "affine", "f64", &decoder->affine, decoder->outputs, 2);
    if (decoder->floors)
        pass(io, "floors", "f64", &decoder->floors, decoder->outputs, 1);
    if (decoder->calibration)
        pass(io, "calibration", "f64", &decoder->calibration, km_calibration_size(decoder), 1);
    if (decoder->offsets)
        pass(io, "decision_offsets", "f64", &decoder->offsets, decoder->outputs, 1);
    for (size_t m = 0; m < model->member_count; m++)
        pass_member(io, &model->members[m], schema->precomputed);
    pass_uncertainty(io, &model->uncertainty, km_uncertain_targets(model), schema->column_count);
}
