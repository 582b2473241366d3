/* The rows that this rank has parsed, in a temporary file, so that later passes need not parse them again. Most numbers
 * are kept without their text. It only saves time: where it cannot be written it is closed, which is no error. */
#ifndef KM_TABLE_STREAM_ROW_CACHE_H
#define KM_TABLE_STREAM_ROW_CACHE_H

#include "table/read/reader.h"

#include <stdio.h>

typedef struct {
    km_arena arena;
    FILE *file;             /* NULL if it is closed */
    const bool *keeps_text; /* for each column, whether its numbers keep their text */
    size_t rows, unread;
    char *record;  /* the row being read */
    bool discards; /* it frees the disk that it has read, and so cannot be rewound */
} km_row_cache;

/* `keeps_text` must outlive the cache. */
km_status km_row_cache_open(km_context *ctx, const bool *keeps_text, km_row_cache *cache);
void km_row_cache_close(km_row_cache *cache);
/* Appends a piece of a text file, which must have no fault. */
km_status km_row_cache_add(km_context *ctx, km_row_cache *cache, const km_data *piece);
km_status km_row_cache_rewind(km_context *ctx, km_row_cache *cache);
/* Replaces the rows of `piece` with the next ones, of which there are none at the end. The piece ends where a reader
 * with these limits would end it. */
km_status km_row_cache_read(km_context *ctx, km_row_cache *cache, km_piece_limits limits, km_data *piece);

#endif
