/* The arrays of a model file. One walk over a model serves to list them, to write them and to read them. */
#ifndef KM_MODEL_FORMATS_ARRAYS_H
#define KM_MODEL_FORMATS_ARRAYS_H

#include "model/formats/formats.h"

/* To list them, set `shapes`; to write them, `stream`; and to read them, `shapes`, `arena` and `bytes`. */
typedef struct {
    json_t *shapes; /* the name, the type and the length of each; one that has been read becomes its size */
    FILE *stream;
    unsigned long crc;
    km_arena *arena;
    km_span bytes;
    bool failed;
} km_exchange;

/* An array that a model may lack is passed if its pointer is not NULL. Before reading, this stands in that place. */
#define KM_EXPECTED ((void *)"")

void km_emit(km_exchange *io, const void *bytes, size_t size);
void km_pass_arrays(km_exchange *io, km_model *model);

#endif
