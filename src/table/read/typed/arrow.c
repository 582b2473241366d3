/* Arrow's schemas and arrays as typed columns. */
#include "table/read/typed/fill.h"

#include <errno.h>
#include <stdlib.h>

/* Those that end in a colon have parameters after it. */
static const struct {
    const char *format;
    km_cell_type type;
} known_types[] = {
    {"g", {KM_CELLS_FLOAT, 8}},
    {"l", {KM_CELLS_SIGNED, 8}},
    {"U", {KM_CELLS_STRING, 8}},
    {"u", {KM_CELLS_STRING, 4}},
    {"vu", {KM_CELLS_STRING_VIEW, 16}},
    {"c", {KM_CELLS_SIGNED, 1}},
    {"s", {KM_CELLS_SIGNED, 2}},
    {"i", {KM_CELLS_SIGNED, 4}},
    {"C", {KM_CELLS_UNSIGNED, 1}},
    {"S", {KM_CELLS_UNSIGNED, 2}},
    {"I", {KM_CELLS_UNSIGNED, 4}},
    {"L", {KM_CELLS_UNSIGNED, 8}},
    {"e", {KM_CELLS_FLOAT, 2}},
    {"f", {KM_CELLS_FLOAT, 4}},
    {"b", {KM_CELLS_BOOLEAN}},
    {"n", {KM_CELLS_NULL}},
    {"d:", {KM_CELLS_DECIMAL, 16}},
    {"tdD", {KM_CELLS_DATE, 4, 1}},
    {"tdm", {KM_CELLS_TIMESTAMP, 8, 1000}},
    {"tss:", {KM_CELLS_TIMESTAMP, 8, 1}},
    {"tsm:", {KM_CELLS_TIMESTAMP, 8, 1000}},
    {"tsu:", {KM_CELLS_TIMESTAMP, 8, 1000000}},
    {"tsn:", {KM_CELLS_TIMESTAMP, 8, 1000000000}},
    {"tts", {KM_CELLS_TIME, 4, 1}},
    {"ttm", {KM_CELLS_TIME, 4, 1000}},
    {"ttu", {KM_CELLS_TIME, 8, 1000000}},
    {"ttn", {KM_CELLS_TIME, 8, 1000000000}},
    {"tDs", {KM_CELLS_DURATION, 8, 1}},
    {"tDm", {KM_CELLS_DURATION, 8, 1000}},
    {"tDu", {KM_CELLS_DURATION, 8, 1000000}},
    {"tDn", {KM_CELLS_DURATION, 8, 1000000000}},
};

/* A schema, and the arrays that follow it. */
typedef struct {
    struct ArrowSchema schema;
    size_t count;
    struct ArrowArray *arrays;
} arrow_source;

typedef struct {
    km_context *ctx;
    km_arena *arena;
    km_zone_offset *zones;
    const char *name; /* of the column at hand */
} importer;

/* The precision, the scale, and perhaps the bits. */
static bool parse_decimal(const char *parameters, km_cell_type *type)
{
    enum { LARGEST_SCALE = 1000 }; /* far past the range of a double */
    char *end = strchr(parameters, ',');
    const long scale = end ? strtol(end + 1, &end, 10) : 0;
    const long bits = end && *end == ',' ? strtol(end + 1, &end, 10) : 128;
    type->scale = (int)scale;
    type->size = (size_t)bits / 8;
    return end && !*end && scale >= -LARGEST_SCALE && scale <= LARGEST_SCALE &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

/* A zone is a name, or an offset such as +05:30. */
static km_status parse_zone(const importer *in, const char *zone, km_cell_type *type)
{
    const char *const digits = "0123456789";
    type->zone = *zone ? zone : NULL;
    if (!*zone || !strcmp(zone, "UTC"))
        return KM_OK;
    if (strchr("+-", *zone) && strspn(zone + 1, digits) == 2 && zone[3] == ':' && strspn(zone + 4, digits) == 2) {
        const int minutes = (int)(60 * strtol(zone + 1, NULL, 10) + strtol(zone + 4, NULL, 10));
        type->offset = (*zone == '-' ? -60 : 60) * minutes;
        return KM_OK;
    }
    type->zones = in->zones;
    return in->zones ? KM_OK
                     : km_fail(in->ctx, KM_EDATA, "column \"%.60s\" has the time zone %.60s; give a km_zone_offset",
                               in->name, zone);
}

static const char *describe_format(const char *format)
{
    if (*format == '+')
        return strcmp(format, "+r") ? "nested values" : "runs of values";
    if (!strncmp(format, "ti", 2))
        return "intervals of the calendar";
    return km_listed("z Z vz", format) || *format == 'w' ? "bytes" : "values of an unknown type";
}

static km_status refuse_type(const importer *in, const char *format)
{
    return km_fail(in->ctx, KM_EDATA,
                   "column \"%.60s\" holds %s (Arrow's format \"%.20s\"); drop it, or convert it to numbers or strings",
                   in->name, describe_format(format), format);
}

static km_status parse_format(const importer *in, const char *format, km_cell_type *type)
{
    const char *colon = strchr(format, ':');
    const size_t length = strcspn(format, ":") + (colon != NULL);
    for (size_t k = 0; k < KM_COUNT(known_types); k++) {
        if (strlen(known_types[k].format) != length || memcmp(known_types[k].format, format, length) != 0)
            continue;
        *type = known_types[k].type;
        if (type->kind == KM_CELLS_DECIMAL)
            return parse_decimal(format + length, type) ? KM_OK : refuse_type(in, format);
        return colon ? parse_zone(in, colon + 1, type) : KM_OK;
    }
    return refuse_type(in, format);
}

static km_validity validity_of(const struct ArrowArray *array, size_t skipped)
{
    return (km_validity){array->null_count && array->n_buffers ? array->buffers[0] : NULL,
                         (size_t)array->offset + skipped};
}

static km_status refuse_layout(const importer *in)
{
    return km_fail(in->ctx, KM_EDATA, "column \"%.60s\" lacks the buffers or the rows that its Arrow schema calls for",
                   in->name);
}

/* `rows` cells of an array, after those that are `skipped`. */
static km_status import_cells(const importer *in, const struct ArrowSchema *schema, const struct ArrowArray *array,
                              int64_t skipped, int64_t rows, km_chunk *chunk)
{
    KM_TRY(parse_format(in, schema->format, &chunk->type));
    const km_typed_kind kind = chunk->type.kind;
    if (!array || array->offset < 0 || skipped < 0 || rows < 0 || array->length - rows < skipped)
        return refuse_layout(in);
    chunk->rows = (size_t)rows;
    if (kind != KM_CELLS_NULL) {
        if (array->n_buffers < (kind >= KM_CELLS_STRING ? 3 : 2) || (rows && !array->buffers[1]))
            return refuse_layout(in);
        chunk->own = validity_of(array, (size_t)skipped);
        chunk->first = chunk->own.first;
        chunk->stride = chunk->type.size;
        chunk->values = array->buffers[1];
        chunk->text = array->buffers + 2;
    }
    if (!schema->dictionary)
        return KM_OK;
    if ((kind != KM_CELLS_SIGNED && kind != KM_CELLS_UNSIGNED) || schema->dictionary->dictionary)
        return km_fail(in->ctx, KM_EDATA,
                       "column \"%.60s\" has a dictionary within a dictionary, or positions that are no integers",
                       in->name);
    km_chunk *dictionary = km_alloc(in->arena, 1, sizeof *dictionary);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    chunk->dictionary = dictionary;
    return import_cells(in, schema->dictionary, array->dictionary, 0, array->dictionary ? array->dictionary->length : 0,
                        dictionary);
}

static bool is_struct(const arrow_source *from)
{
    return !strcmp(from->schema.format, "+s");
}

static size_t width_of(const arrow_source *from)
{
    return is_struct(from) ? (size_t)from->schema.n_children : 1;
}

static const struct ArrowSchema *field_of(const arrow_source *from, size_t field)
{
    return is_struct(from) ? from->schema.children[field] : &from->schema;
}

static size_t rows_of(const arrow_source *from)
{
    size_t rows = 0;
    for (size_t k = 0; k < from->count; k++)
        rows += (size_t)from->arrays[k].length;
    return rows;
}

/* A struct's offset, length and gaps apply to its fields, on top of their own. */
static km_status import_column(const importer *in, const arrow_source *from, size_t field, km_typed_column *column)
{
    *column = (km_typed_column){from->count, km_alloc(in->arena, from->count, sizeof(km_chunk))};
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t k = 0; k < from->count; k++) {
        const struct ArrowArray *array = &from->arrays[k], *cells = array;
        if (is_struct(from)) {
            cells = (int64_t)field < array->n_children ? array->children[field] : NULL;
            column->chunks[k].parent = validity_of(array, 0);
        }
        KM_TRY(import_cells(in, field_of(from, field), cells, is_struct(from) ? array->offset : 0, array->length,
                            &column->chunks[k]));
    }
    return KM_OK;
}

/* Strings that recur, and that would merge as numbers, as 1.1 and 1.10 would, are codes. */
static km_status find_codes(km_context *ctx, km_data *data, size_t c)
{
    KM_SCRATCH(scratch);
    km_dictionary spellings = {0}, numbers = {0};
    for (size_t row = 0; row < data->rows; row++) {
        if (km_data_missing(data, row, c))
            continue;
        const char *cell = km_data_cell(data, row, c, NULL);
        const double number = km_data_number(data, row, c) + 0.0;
        if (isnan(number) || 2 * spellings.count > data->rows)
            return KM_OK;
        km_dictionary_add(&scratch, &spellings, cell, strlen(cell));
        km_dictionary_add(&scratch, &numbers, &number, sizeof number);
        KM_TRY(km_arena_check(ctx, &scratch));
    }
    if (numbers.count < spellings.count && 2 * spellings.count <= data->rows)
        data->heading.declared[c] = KM_DECLARED_NOMINAL;
    return KM_OK;
}

static km_status import_sources(importer *in, size_t count, const arrow_source *sources, const char *const *names,
                                km_data **data)
{
    const size_t rows = count ? rows_of(sources) : 0;
    size_t width = 0;
    KM_TRY(km_data_begin(in->ctx, rows, data));
    for (const arrow_source *from = sources; from < sources + count; from++) {
        if (rows_of(from) != rows)
            return km_fail(in->ctx, KM_EDATA, "inconsistent numbers of rows: %zu and %zu", rows, rows_of(from));
        width += width_of(from);
    }
    km_typed_column *columns = km_alloc(in->arena, width, sizeof *columns);
    const char **found = km_alloc(in->arena, width, sizeof *found);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    bool named = false;
    size_t c = 0;
    for (const arrow_source *from = sources; from < sources + count; from++)
        for (size_t field = 0; field < width_of(from); field++, c++) {
            char number[KM_NUMBER_SIZE];
            const char *name = names ? names[c] : field_of(from, field)->name;
            found[c] = name ? name : "";
            named |= *found[c] != '\0';
            in->name = *found[c] ? found[c] : km_format_number((double)c + 1, number);
            KM_TRY(import_column(in, from, field, &columns[c]));
        }
    KM_TRY(km_data_fill(in->ctx, rows, width, columns, names || !named ? names : found, *data));
    for (c = 0; c < width; c++)
        if (columns[c].chunks->type.kind >= KM_CELLS_STRING)
            KM_TRY(find_codes(in->ctx, *data, c));
    return KM_OK;
}

km_status km_data_from_arrow(km_context *ctx, const struct ArrowSchema *schema, const struct ArrowArray *array,
                             const char *const *names, km_zone_offset *zones, km_data **data)
{
    KM_SCRATCH(scratch);
    *data = NULL;
    if (!schema->release || !array->release)
        return km_fail(ctx, KM_EDATA, "the Arrow schema or array has been released");
    struct ArrowArray borrowed = *array;
    const arrow_source from = {*schema, 1, &borrowed};
    return km_data_conclude(ctx, import_sources(&(importer){ctx, &scratch, zones}, 1, &from, names, data), data);
}

static km_status check_stream(km_context *ctx, struct ArrowArrayStream *stream, int error)
{
    if (!error)
        return KM_OK;
    const char *reason = stream->get_last_error(stream);
    return km_fail(ctx, error == ENOMEM ? KM_EMEMORY : KM_EDATA, "the Arrow stream failed: %.400s",
                   reason ? reason : strerror(error));
}

/* Whatever the status, `to` holds all that must be released. */
static km_status read_stream(km_context *ctx, km_arena *arena, struct ArrowArrayStream *stream, arrow_source *to)
{
    struct ArrowSchema schema = {0};
    if (!stream->release)
        return km_fail(ctx, KM_EDATA, "the Arrow stream has been released");
    KM_TRY(check_stream(ctx, stream, stream->get_schema(stream, &schema)));
    to->schema = schema;
    while (KM_RESERVE(arena, to->arrays, to->count + 1)) {
        KM_TRY(check_stream(ctx, stream, stream->get_next(stream, &to->arrays[to->count])));
        if (!to->arrays[to->count].release)
            return KM_OK;
        to->count++;
    }
    return km_out_of_memory(ctx);
}

km_status km_data_from_arrow_streams(km_context *ctx, size_t count, struct ArrowArrayStream *const *streams,
                                     const char *const *names, km_zone_offset *zones, km_data **data)
{
    KM_SCRATCH(scratch);
    arrow_source *sources = km_alloc(&scratch, count, sizeof *sources);
    *data = NULL;
    KM_TRY(km_arena_check(ctx, &scratch));
    km_status status = KM_OK;
    for (size_t k = 0; k < count; k++)
        if (status == KM_OK)
            status = read_stream(ctx, &scratch, streams[k], &sources[k]);
    if (status == KM_OK)
        status = import_sources(&(importer){ctx, &scratch, zones}, count, sources, names, data);
    for (arrow_source *from = sources; from < sources + count; from++) {
        for (size_t k = 0; k < from->count; k++)
            from->arrays[k].release(&from->arrays[k]);
        if (from->schema.release)
            from->schema.release(&from->schema);
    }
    return km_data_conclude(ctx, status, data);
}
