#include "auto/screen.h"

#include "auto/goal.h"

#include <math.h>
#include <stdlib.h>

enum { SKETCHED_TARGETS = 16 }; /* more columns than this are folded onto one another, with alternating signs */

typedef struct {
    double score; /* less is better */
    uint32_t feature;
    double sum, squares, products[SKETCHED_TARGETS];
} feature_sums;

static int by_feature(const void *a, const void *b)
{
    return km_compare_indices(&((const feature_sums *)a)->feature, &((const feature_sums *)b)->feature);
}

km_status km_screen_features(km_context *ctx, const km_examples *examples, km_selection rows, uint32_t *features)
{
    KM_SCRATCH(scratch);
    const km_goal goal = km_goal_on(&scratch, &examples->targets, rows);
    const km_matrix *points = &examples->points->numbers;
    const bool sparse = km_is_sparse(points);
    const km_used_columns used =
        sparse ? km_matrix_used_columns(&scratch, points) : (km_used_columns){.count = points->columns};
    const km_row_buffer buffer = km_row_buffer_for(&scratch, points);
    feature_sums *all = km_alloc(&scratch, used.count, sizeof *all);
    const size_t width = km_min(goal.width, SKETCHED_TARGETS);
    double means[SKETCHED_TARGETS] = {0};
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < rows.count; i++) {
        const km_row row = km_matrix_read(points, rows.rows[i], buffer);
        double y[SKETCHED_TARGETS] = {0};
        for (size_t c = 0; c < goal.width; c++)
            y[c % width] += (c / width % 2 ? -1 : 1) * km_goal_value(&goal, rows.rows[i], c);
        for (size_t c = 0; c < width; c++)
            means[c] += y[c] / (double)rows.count;
        for (size_t k = 0; k < row.count; k++) {
            feature_sums *own = &all[sparse ? km_used_position(&used, km_row_index(row, k)) : k];
            own->sum += row.values[k];
            own->squares += row.values[k] * row.values[k];
            for (size_t c = 0; c < width; c++)
                own->products[c] += row.values[k] * y[c];
        }
    }
    for (uint32_t k = 0; k < used.count; k++) {
        const double variation = all[k].squares - all[k].sum * all[k].sum / (double)rows.count;
        all[k].feature = sparse ? used.columns[k] : k;
        for (size_t c = 0; c < width && variation > 1e-12 * all[k].squares; c++)
            all[k].score -= pow((all[k].products[c] - means[c] * all[k].sum) / sqrt(variation), 2);
    }
    qsort(all, used.count, sizeof *all, km_compare_doubles);
    qsort(all, KM_MOST_LEARNED_FEATURES, sizeof *all, by_feature);
    for (size_t k = 0; k < KM_MOST_LEARNED_FEATURES; k++)
        features[k] = all[k].feature;
    return KM_OK;
}
