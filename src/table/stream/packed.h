/* Parsed rows and other values as bytes, for a temporary file or another rank. Nothing is converted, so only this
 * build can read them back, in the order that they were packed. */
#ifndef KM_TABLE_STREAM_PACKED_H
#define KM_TABLE_STREAM_PACKED_H

#include "io/input.h"
#include "table/schema/infer.h"

static inline void km_pack(km_buffer *bytes, const void *items, size_t size)
{
    km_append_bytes(bytes, items, size);
}

/* Takes `size` bytes off the front. */
static inline void km_unpack(km_span *bytes, void *items, size_t size)
{
    if (size)
        memcpy(items, bytes->text, size);
    *bytes = (km_span){bytes->text + size, bytes->length - size};
}

/* Packs a row that has no fault, with its line and its number in the file. A cell that is a number keeps its text only
 * if `keeps_text` is NULL or true for its column. */
void km_pack_row(km_buffer *bytes, const km_data *data, size_t row, const bool *keeps_text);
/* Appends the row to a table with the same columns. A cell that lost its text has an empty one. */
km_status km_unpack_row(km_context *ctx, km_span *bytes, const bool *keeps_text, km_data *data);

/* The same for the selected rows, with all their text. */
void km_pack_rows(km_buffer *bytes, const km_data *data, km_selection selection);
/* `data` starts as {0}, and borrows the heading. */
km_status km_unpack_rows(km_context *ctx, km_span *bytes, const km_heading *heading, km_data *data);

#endif
