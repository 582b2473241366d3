/* What a scaling needs to know of each feature, gathered from a table or from each piece of a file in turn. */
#ifndef KM_TABLE_ENCODE_MEASUREMENTS_H
#define KM_TABLE_ENCODE_MEASUREMENTS_H

#include "table/encode/extremes.h"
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
                                      km_selection selection, bool with_squares);

typedef struct {
    km_column_moments moments;
    size_t stored;          /* the cells that the next two have seen, which leaves out absent sparse entries */
    km_extremes extremes;   /* for the standard and minmax scalings */
    km_value_sample sample; /* for robust and rank */
} km_measurement;

/* Those of each column, or of each index that sparse rows use. It starts as {0}. */
typedef struct {
    size_t rows;
    km_dictionary indices;
    km_measurement *items;
} km_measurements;

/* Packs what schema->scale needs, over the selected rows of one piece of a file. */
km_status km_pack_moments(km_context *ctx, const km_data *data, km_selection selection, const km_schema *schema,
                          km_buffer *bytes);
/* Unpacks that, and adds it to that of the earlier pieces. */
km_status km_merge_moments(km_context *ctx, km_arena *arena, km_span *bytes, km_measurements *measured);
/* That of a column, or of an index that was measured. For sparse data its moments and extremes count every row. */
km_measurement km_measurement_of(const km_measurements *measured, uint32_t index, bool sparse);

#endif
