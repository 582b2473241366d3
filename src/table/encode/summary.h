/* One summary of each column's numbers, for its scaling and for its stray cells. Those of a file's pieces merge into
 * that of the whole. */
#ifndef KM_TABLE_ENCODE_SUMMARY_H
#define KM_TABLE_ENCODE_SUMMARY_H

#include "table/encode/quantiles.h"
#include "table/schema/infer.h"

/* The first pass finds the range and the mean, and the second the variance. So that no finite data overflows, values
 * are halved before they are subtracted, and deviations are divided by the range before they are squared:
 *
 *     half_mean = mean / 2,    squares = sum_i ((x_i - mean) / (high - low))^2 */
typedef struct {
    double low, high, half_mean, squares;
    size_t count;
} km_column_moments;

static inline double km_half_range(const km_column_moments *m)
{
    return m->high / 2 - m->low / 2;
}

double km_standard_deviation(const km_column_moments *m, size_t rows);
/* The moments of each column, or with `used` of each used column. NaN is skipped; an absent sparse entry is 0. */
km_column_moments *km_measure_moments(km_arena *arena, const km_matrix *matrix, const km_used_columns *used,
                                      bool with_squares);

enum { KM_TAIL_SIZE = 32 };

/* The least distinct values, rising, and how many cells have each. */
typedef struct {
    size_t count;
    km_weighted_value *items;
} km_tail;

typedef enum { KM_GAP_BLANK, KM_GAP_INFINITE, KM_GAP_MINUS_INFINITE, KM_GAP_KINDS } km_gap_kind;

typedef struct {
    km_column_moments moments;
    size_t stored; /* cells with a number, which leaves out absent sparse entries */
    bool has_gap[KM_GAP_KINDS];
    km_value_sample sample; /* for the robust and rank scalings */
    km_tail low, high;      /* of a target, or as the schema's `needs_tails` says; `high` is of the negated values */
} km_column_summary;

/* Those of each column, or of each index that sparse rows use. It starts as {0}. */
typedef struct {
    size_t rows;
    km_dictionary indices;
    km_column_summary *items;
} km_summaries;

/* Packs what the schema needs, over the selected rows of one piece of a file. Wild cells are left out. */
km_status km_pack_summaries(km_context *ctx, const km_data *data, km_selection selection, const km_schema *schema,
                            km_buffer *bytes);
/* Unpacks that, and adds it to that of the earlier pieces. */
km_status km_merge_summaries(km_context *ctx, km_arena *arena, km_span *bytes, km_summaries *summaries);
/* Both at once, for a table that is one piece. */
km_status km_summarise(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                       const km_schema *schema, km_summaries *summaries);
/* That of a column, or of an index that was used. For sparse data its moments count every row. */
km_column_summary km_summary_of(const km_summaries *summaries, uint32_t index, bool sparse);

#endif
