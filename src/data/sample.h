/* Stands in for a file that is too large to hold: a random sample of its rows, with any others that bear on its schema,
 * and a census of all. The schema that follows from the two is that of the whole file. */
#ifndef KM_DATA_SAMPLE_H
#define KM_DATA_SAMPLE_H

#include "data/scaling.h"
#include "data/selection.h"

typedef struct km_census {
    km_dropped targetless, incomplete;
    km_measurements measured;
} km_census;

/* Set the first three fields, and zero the rest. The table's heading is the caller's to give. */
typedef struct {
    km_data *table;
    double seed;
    size_t wanted; /* rows of least km_row_priority, about */
    km_arena arena;
    size_t seen;
    km_dictionary kept; /* the numbers of the rows that stay whatever their priority */
    struct km_column_sights *sights;
    bool zero_based;
} km_sampler;

/* Offers a piece's rows. The first cell of each kind in a column keeps its row, and with `last` so does the last. */
km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *piece, bool last);
/* Adds the selected rows that have a class, a category or a symbol which the schema lacks, and adds that to it. */
km_status km_sampler_add_surprises(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                                   km_selection selection, km_schema *schema);
/* Leaves the table with the rows that it is due, in the file's order. */
km_status km_sampler_settle(km_context *ctx, km_sampler *sampler);

#endif
