/* The arrays of a model file. One walk over a model serves to list them, to write them and to read them. */
#ifndef KM_MODEL_FORMATS_ARRAYS_H
#define KM_MODEL_FORMATS_ARRAYS_H

#include "model/formats/formats.h"

typedef struct {
    const char *name, *type;
    json_int_t count;
    void *items; /* with floats widened; NULL once the model has taken them */
} km_stored_array;

/* To list them, set `shapes`; to write those, `stream` too; and to read them, `shapes` and `arena`. */
typedef struct {
    json_t *shapes; /* the name, the type and the length of each */
    FILE *stream;
    size_t written;
    unsigned long crc;
    km_arena *arena;
    km_stored_array *stored;
    bool failed;
} km_exchange;

/* An array that a model may lack is passed if its pointer is not NULL. Before reading, this stands in that place. */
#define KM_EXPECTED ((void *)"")

void km_emit(km_exchange *io, const void *bytes, size_t size);
/* Reads up to the checksum, for km_pass_arrays. Sets `failed` unless the bytes are just what the shapes describe. */
km_status km_read_arrays(km_context *ctx, km_arena *scratch, km_input *input, km_exchange *io);
void km_pass_arrays(km_exchange *io, km_model *model);

#endif
