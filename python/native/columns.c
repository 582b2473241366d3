/* Sets a table's columns in Arrow's structs, which ctypes would take longer to fill than a row takes to predict. */
#include <kernmach/arrow.h>

#include <stdlib.h>
#include <string.h>

/* Arrow's format and buffers. With no format, `values` is a stream; or if there is `text`, an array and its schema. */
typedef struct {
    const char *format;
    void *validity, *values, *text;
    const void *length; /* an int64_t */
} cells;

/* _columns.py has the same layout. */
typedef struct {
    cells own, dictionary;
} column;

/* A stream of one array, which it borrows. */
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowSchema schemas[2];
    struct ArrowArray arrays[2];
    const void *buffers[2][3];
} wrapper;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const wrapper *self = stream->private_data;
    *out = self->schemas[0];
    out->release = release_schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    wrapper *self = stream->private_data;
    *out = self->arrays[0];
    self->arrays[0].release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

static void describe(const cells *given, wrapper *self, size_t k)
{
    memcpy(self->buffers[k], (const void *[]){given->validity, given->values, given->text}, sizeof self->buffers[k]);
    self->schemas[k] = (struct ArrowSchema){given->format, .release = release_schema};
    self->arrays[k] = (struct ArrowArray){
        .null_count = given->validity ? -1 : 0, .n_buffers = given->text ? 3 : 2, .buffers = self->buffers[k]};
    memcpy(&self->arrays[k].length, given->length, sizeof(int64_t));
}

static struct ArrowArrayStream *stream_of(const column *given, wrapper *self)
{
    if (!given->own.format && !given->own.text)
        return given->own.values;
    if (given->own.format) {
        describe(&given->own, self, 0);
    } else {
        self->arrays[0] = *(const struct ArrowArray *)given->own.values;
        self->schemas[0] = *(const struct ArrowSchema *)given->own.text;
    }
    if (given->dictionary.format) {
        describe(&given->dictionary, self, 1);
        self->schemas[0].dictionary = &self->schemas[1];
        self->arrays[0].dictionary = &self->arrays[1];
    }
    self->arrays[0].release = release_array;
    self->stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return &self->stream;
}

km_status km_python_data(km_context *ctx, size_t count, const column *columns, const char *const *names,
                         km_zone_offset *zones, km_data **data)
{
    wrapper *wrappers = calloc(count, sizeof *wrappers);
    struct ArrowArrayStream **streams = calloc(count, sizeof(void *));
    km_status status = KM_EMEMORY;
    if (wrappers && streams) {
        for (size_t k = 0; k < count; k++)
            streams[k] = stream_of(&columns[k], &wrappers[k]);
        status = km_data_from_arrow_streams(ctx, count, streams, names, zones, data);
    }
    free(wrappers);
    free(streams);
    return status;
}
