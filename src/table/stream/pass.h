/* One pass over a large file, shared among ranks. Pieces are dealt out round-robin. Each is parsed and summarised by
 * its owner alone, and every rank merges all the summaries in the file's order. So whatever is merged, sums included,
 * has the same bits on any number of ranks.
 *
 * Every rank still reads all of the text once, since only the lines before a piece tell where it starts. It
 * must also parse the others' pieces in the first pass over ARFF or FASTA, and in the last if a piece may be empty. */
#ifndef KM_TABLE_STREAM_PASS_H
#define KM_TABLE_STREAM_PASS_H

#include "base/ranks.h"
#include "table/stream/row_cache.h"

typedef struct {
    const km_ranks *ranks; /* NULL to parse every piece */
    const km_heading *heading;
    km_reader *reader;   /* it may have read its first piece; NULL to take this rank's pieces from the cache */
    km_row_cache *cache; /* with the limits of its pieces */
    km_piece_limits limits;
    /* The scratch arena lasts until the piece's summary has been merged. */
    km_status (*summarise)(void *job, km_arena *scratch, const km_data *piece, km_buffer *summary);
    km_status (*merge)(void *job, km_span summary, bool own);
    void *job;
} km_pass;

/* Of the ranks that fail, the lowest has the error that comes first in the file. */
km_status km_pass_run(km_context *ctx, const km_pass *pass);

#endif
