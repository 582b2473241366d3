/* Training rows that may be more than memory holds. Such a file takes three passes or more: for a sample, for
 * statistics that check the sample's schema against every row, and to put its points in a spool. The first parses it,
 * and the others take its rows from a cache where they can. */
#ifndef KM_TABLE_STREAM_SOURCE_H
#define KM_TABLE_STREAM_SOURCE_H

#include "base/temporary.h"
#include "io/input.h"
#include "table/encode/examples.h"
#include "table/stream/pass.h"
#include "table/stream/sample.h"

#include <kernmach/model.h>

struct km_source {
    km_arena arena;
    const km_options *options;
    km_data *data; /* every row, or a sample if it has `statistics` */
    km_file file;
    km_reopenable copy;         /* of a pipe */
    km_read_parameters reading; /* for reading it again */
    km_row_cache *cache;
    km_sampler sampler;
    km_file_statistics statistics;
};

km_piece_limits km_source_piece_limits(const km_context *ctx);
km_status km_source_refuse_change(km_context *ctx, const km_source *source);

/* sampling.c. The reader has its first piece, and the source's `data` is {0}. */
km_status km_source_sample(km_context *ctx, km_source *source, km_reader *reader, km_target_use target);

/* A later pass. It is a km_pass that sees only the `count` rows of each piece that take part, if there are any. */
typedef struct {
    const char *stage;
    const km_ranks *ranks;
    km_status (*summarise)(void *job, km_arena *scratch, const km_data *piece, km_selection selection,
                           km_buffer *summary);
    km_status (*merge)(void *job, km_span summary, size_t count, bool own);
    void *job;
} km_revisit;

/* revisiting.c. `counts` starts as {0}. */
km_status km_source_revisit(km_context *ctx, const km_source *source, const km_schema *schema,
                            const km_revisit *revisit, km_row_counts *counts);

/* spooling.c. Gives the examples of the source's sample all of its rows, in `spool`. */
km_status km_source_spool(km_context *ctx, km_arena *arena, const km_source *source, const km_method *method,
                          km_spool *spool, km_examples *examples);

#endif
