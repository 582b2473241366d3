#include "explain/sensitivity.h"

#include "explain/swap.h"

#include <math.h>
#include <stdlib.h>

static int largest_first(const void *a, const void *b)
{
    const km_sensitivity *x = a, *y = b;
    const int order = km_compare_doubles(&y->share, &x->share);
    return order ? order : km_compare_indices(&x->column, &y->column);
}

/* Jansen's estimator: the mean square of the change when a row takes the column from the next row. */
km_status km_rank_sensitivities(const km_evaluator *evaluator, const km_points *points, km_sensitivity *columns,
                                size_t count)
{
    KM_SCRATCH(scratch);
    const size_t n = points->count, width = evaluator->model->decoder.outputs;
    double *before = km_alloc(&scratch, n, width * sizeof *before),
           *after = km_alloc(&scratch, n, width * sizeof *after);
    double *units = km_alloc(&scratch, width, sizeof *units), total = 0;
    km_swap *swaps = km_alloc(&scratch, n, sizeof *swaps);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    KM_TRY(km_evaluate(evaluator, points, (km_predictions){.outputs = before}));
    for (size_t k = 0; k < n * width; k++) /* several targets may differ in scale */
        units[k % width] = hypot(units[k % width], before[k] - before[(k + width) % (n * width)]);
    for (km_sensitivity *own = columns; own < columns + count; total += own++->share) {
        size_t changed = 0;
        for (uint32_t row = 0; row < n; row++) {
            swaps[changed] = (km_swap){row, (uint32_t)((row + 1) % n), 1, &own->column};
            changed += km_swap_changes(&evaluator->model->schema, points, points, swaps[changed]);
        }
        KM_TRY(km_evaluate_swaps(evaluator, points, points, swaps, changed, (km_predictions){.outputs = after}));
        own->share = 0;
        for (size_t k = 0; k < changed * width; k++)
            if (units[k % width] > 0)
                own->share += pow((after[k] - before[swaps[k / width].row * width + k % width]) / units[k % width], 2);
    }
    for (size_t c = 0; c < count && total > 0; c++)
        columns[c].share /= total;
    qsort(columns, count, sizeof *columns, largest_first);
    return KM_OK;
}
