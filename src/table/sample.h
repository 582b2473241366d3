/* Stands in for a file that is too large to hold: a random sample of its rows, with any others that bear on its schema,
 * and a file statistics of all. The schema that follows from the two is that of the whole file. */
#ifndef KM_TABLE_SAMPLE_H
#define KM_TABLE_SAMPLE_H

#include "table/scaling.h"
#include "table/selection.h"
#include "table/sketch.h"

typedef struct km_file_statistics {
    const km_column_sketch *sketches; /* for each column */
    uint64_t digest;                  /* of every row */
    size_t rows;                      /* that take part; this and the rest are 0 until the sample has a schema */
    km_dropped targetless, incomplete;
    km_measurements measured;
} km_file_statistics;

/* Set the first three fields, and zero the rest. The table's heading is the caller's to give. */
typedef struct {
    km_data *table;
    uint64_t seed;
    size_t wanted; /* rows of least km_row_priority, about */
    km_arena arena;
    size_t seen, eligible; /* rows of the file, and those that the sample is drawn from */
    double filled_to;      /* the priority below which the table has every such row */
    km_dictionary kept;    /* the numbers of the rows that stay whatever their priority */
    km_column_sketch *sketches;
    uint64_t digest; /* of sparse features */
    bool zero_based;
} km_sampler;

/* Offers a piece, of which the selected rows are eligible. The first cell of each kind in a column keeps its row, and
 * with `last` so does the last. */
km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *piece, km_selection selection,
                           bool last);
/* In a later pass, adds the selected rows that are due since `eligible` was lowered; and those that have a class, a
 * category or a symbol which the schema lacks, and adds that to it. */
km_status km_sampler_review(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                            km_selection selection, km_schema *schema);
/* Leaves the table with the rows that it is due, in the file's order. */
km_status km_sampler_settle(km_context *ctx, km_sampler *sampler);

#endif
