/* A run of a caller's cells of one type, laid out as in Arrow's columnar format; and each cell as a number or as text.
 */
#ifndef KM_TABLE_READ_TYPED_CHUNK_H
#define KM_TABLE_READ_TYPED_CHUNK_H

#include "base/text.h"

#include <kernmach/arrow.h>

typedef enum {
    KM_CELLS_NULL,
    KM_CELLS_SIGNED,
    KM_CELLS_UNSIGNED,
    KM_CELLS_FLOAT,
    KM_CELLS_DURATION, /* the last of the kinds that are numbers; it is one in seconds */
    KM_CELLS_BOOLEAN,  /* bits */
    KM_CELLS_DECIMAL,
    KM_CELLS_DATE,      /* days since 1970 began */
    KM_CELLS_TIMESTAMP, /* ticks since then, in UTC */
    KM_CELLS_TIME,      /* ticks since midnight */
    KM_CELLS_STRING,    /* the first of the kinds that are strings; its values are offsets into one buffer */
    KM_CELLS_STRING_VIEW,
    KM_CELLS_STRING_POINTER, /* terminated, or NULL */
} km_typed_kind;

typedef struct {
    km_typed_kind kind;
    size_t size;           /* of a value, in bytes */
    int64_t ticks;         /* in a second */
    int scale;             /* of a decimal: the digits after its point */
    const char *zone;      /* of a timestamp: NULL if it has none, or else its name or offset */
    km_zone_offset *zones; /* for a zone that has a name */
    int offset;            /* for any other: the seconds by which it is ahead of UTC */
} km_cell_type;

/* Bit `first + i` says whether cell i is present. With no bits, all are. */
typedef struct {
    const uint8_t *bits;
    size_t first;
} km_validity;

typedef struct km_chunk {
    km_cell_type type;
    size_t rows, first, stride; /* cell i has the value at (first + i) * stride bytes, or the bit first + i */
    const char *values;
    const void *const *text;           /* the buffers that strings lie in */
    km_validity own, parent;           /* the second is of the struct that holds the column */
    const struct km_chunk *dictionary; /* NULL, or the cells that the values are positions among */
} km_chunk;

/* The chunk that says what the cells are. */
static inline const km_chunk *km_chunk_meaning(const km_chunk *chunk)
{
    return chunk->dictionary ? chunk->dictionary : chunk;
}

/* Whether it is of doubles, with no bitmap of gaps. */
static inline bool km_chunk_is_plain(const km_chunk *chunk)
{
    return chunk->type.kind == KM_CELLS_FLOAT && chunk->type.size == sizeof(double) && !chunk->own.bits &&
           !chunk->parent.bits;
}

/* Whether every position is within any dictionary. The calls below need that. */
bool km_chunk_is_sound(const km_chunk *chunk);
/* Whether each cell is a number that a double holds, and prints digit for digit. */
bool km_chunk_holds_doubles(const km_chunk *chunk);
/* Of such a chunk, `count` cells from `first` on, to every `stride`th double. A gap is NaN. */
void km_chunk_numbers(const km_chunk *chunk, size_t first, size_t count, double *numbers, size_t stride);
/* Integers or floats in the machine's byte order, `stride` bytes apart, as they are. */
void km_decode_numbers(const km_cell_type *type, const char *values, size_t stride, size_t count, double *numbers);
/* Appends a cell as a CSV file would have it, where a gap is empty. Returns NULL, or what is wrong with the cell. */
const char *km_chunk_spell(const km_chunk *chunk, size_t row, km_buffer *text);

#endif
