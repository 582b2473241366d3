/* Stands in for a file that is too large to hold: a random sample of its rows, any other rows that affect its schema,
 * and statistics of all its rows. Together they give the schema that the whole file would. */
#ifndef KM_TABLE_STREAM_SAMPLE_H
#define KM_TABLE_STREAM_SAMPLE_H

#include "base/ranks.h"
#include "table/encode/scaling.h"
#include "table/schema/selection.h"
#include "table/schema/survey.h"

typedef struct {
    size_t read, selected; /* rows, and those that take part in the fit */
    size_t empty_pieces;   /* with no selected row */
    km_dropped targetless, incomplete;
} km_row_counts;

typedef struct km_file_statistics {
    const km_column_sketch *sketches; /* for each column */
    uint64_t digest;                  /* km_input_checksum of the whole file */
    km_summaries stated;              /* `measured`, from before any cell was taken for a stray; 0 until then */
    km_row_counts rows;               /* this and `measured` are 0 until there is a schema */
    km_summaries measured;
} km_file_statistics;

/* The sparse indices seen so far, and whether any row had a weight. */
typedef struct {
    size_t columns;
    bool zero_based, weighted;
} km_index_range;

/* Keeps the rows whose km_row_priority is below wanted / eligible, so the sample does not depend on how the file is cut
 * into pieces. The rank that owns a piece screens it for candidates, which are all the rows that could enter the sample
 * whatever the pieces before it hold. Every rank is then offered those, in the file's order. */
typedef struct {
    km_data *table;
    uint64_t seed;
    size_t wanted; /* the expected size of the random sample */
    km_arena arena;
    size_t seen, eligible;      /* rows of the file, and those that the sample is drawn from */
    double filled_to;           /* the table has every eligible row of lower priority than this */
    km_dictionary kept;         /* the numbers of the rows that stay whatever their priority */
    km_column_sketch *sketches; /* of the screened rows, until they are merged with the other ranks' */
    km_column_sketch *offered;  /* of the candidates */
    km_index_range indices;
} km_sampler;

typedef struct {
    size_t rows, eligible;
    bool last;
} km_piece_counts;

/* The table has its heading, and no rows. */
km_status km_sampler_start(km_context *ctx, km_data *table, uint64_t seed, size_t wanted, km_sampler *sampler);
/* Sketches the eligible rows of a piece, and finds its candidates. */
km_status km_sampler_screen(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                            km_selection eligible, bool last, km_selection *candidates);
/* Samples the candidates of the file's next piece. Some rows are kept whatever their priority: the first, any that
 * km_column_sketch_add finds new, any that widens the range of sparse indices, the first with a weight, and the final
 * one of a `last` piece. */
km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *candidates, km_selection eligible,
                           km_piece_counts piece);
/* After the first pass, gives every rank the sketches of the whole file. */
km_status km_sampler_merge_sketches(km_context *ctx, const km_ranks *ranks, km_sampler *sampler);

/* For later passes over the file. Narrows a selection to the rows that km_sampler_review could add. */
km_status km_sampler_screen_again(km_context *ctx, km_arena *scratch, const km_sampler *sampler, const km_data *piece,
                                  km_schema *schema, km_selection *selection);
/* Adds the candidates that enter the sample now that `eligible` is lower. Also adds any with a class, category or
 * symbol that the schema lacks, and extends the schema with it. */
km_status km_sampler_review(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *candidates,
                            km_schema *schema);
/* Drops duplicates and the rows that have fallen out of the sample, and sorts the rest into the file's order. */
km_status km_sampler_settle(km_context *ctx, km_sampler *sampler);

#endif
