/* Stands in for a file that is too large to hold: a random sample of its rows, any other rows that affect its schema,
 * and statistics of all its rows. Together they give the schema that the whole file would. */
#ifndef KM_TABLE_SAMPLE_H
#define KM_TABLE_SAMPLE_H

#include "table/scaling.h"
#include "table/selection.h"
#include "table/sketch.h"

typedef struct km_file_statistics {
    const km_column_sketch *sketches; /* for each column */
    uint64_t digest;                  /* a hash of every row */
    size_t rows;                      /* in the fit; this and the fields below are 0 until there is a schema */
    km_dropped targetless, incomplete;
    km_measurements measured;
} km_file_statistics;

/* Keeps the rows whose km_row_priority is below wanted / eligible, so the sample does not depend on how the file is cut
 * into pieces. Set the first three fields and the table's heading, and zero the rest. */
typedef struct {
    km_data *table;
    uint64_t seed;
    size_t wanted; /* the expected size of the random sample */
    km_arena arena;
    size_t seen, eligible; /* rows of the file, and those that the sample is drawn from */
    double filled_to;      /* the table has every eligible row of lower priority than this */
    km_dictionary kept;    /* the numbers of the rows that stay whatever their priority */
    km_column_sketch *sketches;
    uint64_t digest; /* a hash of the sparse features */
    bool zero_based;
} km_sampler;

/* Samples the selected rows of the file's next piece. Some rows are kept whatever their priority: the first, any that
 * km_column_sketch_add finds new, any that widens the range of sparse indices, and with `last` the final one. */
km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *piece, km_selection selection,
                           bool last);
/* For later passes over the file. Adds the selected rows that enter the sample now that `eligible` is lower. Also adds
 * any row with a class, category or symbol that the schema lacks, and extends the schema with it. */
km_status km_sampler_review(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                            km_selection selection, km_schema *schema);
/* Drops duplicates and the rows that have fallen out of the sample, and sorts the rest into the file's order. */
km_status km_sampler_settle(km_context *ctx, km_sampler *sampler);

#endif
