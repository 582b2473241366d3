#include "explain/shapley.h"

#include "base/random.h"
#include "explain/swap.h"

#include <cblas.h>
#include <string.h>

enum { MOST_EXACT_COLUMNS = 6 }; /* whose 62 proper subsets cost no more than a sample of orders */

/* g, less its value at the reference, where each swap has put some columns back. */
static km_status find_gains(const km_game *game, const km_swap *swaps, size_t count, double *gains)
{
    KM_SCRATCH(scratch);
    const size_t width = game->evaluator->model->decoder.outputs, half = count / 2;
    double *outputs = km_alloc_raw(&scratch, count, width * sizeof *outputs);
    KM_TRY(km_arena_check(game->evaluator->ctx, &scratch));
    const km_status status = km_evaluate_swaps(game->evaluator, game->points, game->reference, swaps, count,
                                               (km_predictions){.outputs = outputs});
    if (status == KM_ENUMERIC && half) {
        KM_TRY(find_gains(game, swaps, half, gains));
        return find_gains(game, swaps + half, count - half, gains + half);
    }
    if (status != KM_ENUMERIC)
        KM_TRY(status);
    for (size_t k = 0; k < count; k++)
        gains[k] =
            status == KM_OK ? cblas_ddot((int)width, game->direction, 1, outputs + k * width, 1) - game->from : 0;
    return KM_OK;
}

/* The bits of a subset are the columns that are put back. Of all orders, the share s! (d - s - 1)! / d! changes a
 * column just before s others. */
static km_status enumerate_subsets(const km_game *game, double *values)
{
    enum { MOST_SUBSETS = 1 << MOST_EXACT_COLUMNS };
    const size_t d = game->count, all = ((size_t)1 << d) - 1;
    uint32_t columns[MOST_SUBSETS][MOST_EXACT_COLUMNS];
    km_swap swaps[MOST_SUBSETS];
    double gains[MOST_SUBSETS] = {game->to - game->from}, shares[MOST_EXACT_COLUMNS] = {1 / (double)d};
    for (size_t s = 1; s < d; s++)
        shares[s] = shares[s - 1] * (double)s / (double)(d - s);
    for (size_t subset = 0; subset <= all; subset++) {
        swaps[subset] = (km_swap){game->row, .columns = columns[subset]};
        for (size_t c = 0; c < d; c++)
            if (subset >> c & 1)
                columns[subset][swaps[subset].count++] = game->columns[c];
    }
    KM_TRY(find_gains(game, swaps + 1, all - 1, gains + 1));
    for (size_t subset = 0; subset < all; subset++)
        for (size_t c = 0; c < d; c++)
            if (!(subset >> c & 1))
                values[c] += shares[swaps[subset].count] * (gains[subset] - gains[subset | (size_t)1 << c]);
    return KM_OK;
}

/* Draws so many orders. Each gives an estimate of the values, which is added to `sums`, and its square to `squares`. */
static km_status add_orders(const km_game *game, km_random *random, size_t orders, double *sums, double *squares)
{
    KM_SCRATCH(scratch);
    const size_t d = game->count, cuts = d - 1;
    uint32_t *places = km_alloc_raw(&scratch, orders, d * sizeof *places);
    uint32_t *columns = km_alloc_raw(&scratch, orders, d * sizeof *columns);
    km_swap *swaps = km_alloc_raw(&scratch, 2 * orders, cuts * sizeof *swaps);
    double *gains = km_alloc_raw(&scratch, 2 * orders, cuts * sizeof *gains);
    KM_TRY(km_arena_check(game->evaluator->ctx, &scratch));
    for (size_t n = 0; n < orders; n++) {
        uint32_t *order = places + n * d, *listed = columns + n * d;
        for (uint32_t k = 0; k < d; k++)
            order[k] = k;
        km_shuffle(random, order, d);
        for (size_t k = 0; k < d; k++)
            listed[k] = game->columns[order[k]];
        for (size_t k = 1; k < d; k++) { /* the row keeps the columns before the cut, and then those after it */
            swaps[2 * (n * cuts + k - 1)] = (km_swap){game->row, 0, d - k, listed + k};
            swaps[2 * (n * cuts + k - 1) + 1] = (km_swap){game->row, 0, k, listed};
        }
    }
    KM_TRY(find_gains(game, swaps, 2 * orders * cuts, gains));
    for (size_t n = 0; n < orders; n++) {
        double last = game->from - game->to; /* the gain of the columns before the cut, less that of those after it */
        for (size_t k = 0; k < d; k++) {
            const size_t at = 2 * (n * cuts + k), c = places[n * d + k];
            const double next = k < cuts ? gains[at] - gains[at + 1] : game->to - game->from, value = (next - last) / 2;
            sums[c] += value;
            squares[c] += value * value;
            last = next;
        }
    }
    return KM_OK;
}

/* The orders are doubled until the standard errors are small beside the values, or their points would be too many. */
static km_status sample_orders(const km_game *game, double *values)
{
    enum { MOST_ORDERS = 16, MOST_POINTS = 1024 };
    KM_SCRATCH(scratch);
    const double tolerance = 0.05;
    const size_t d = game->count, most = km_min(MOST_ORDERS, MOST_POINTS / (2 * d));
    km_random random = km_random_start(0, 0);
    double *squares = km_alloc(&scratch, d, sizeof *squares), error = INFINITY, size = 0;
    KM_TRY(km_arena_check(game->evaluator->ctx, &scratch));
    size_t orders = 0;
    do {
        const size_t more = orders ? orders : most > 1 ? 2 : 1;
        KM_TRY(add_orders(game, &random, more, values, squares));
        const double n = (double)(orders += more);
        size = cblas_dnrm2((int)d, values, 1) / n;
        error = sqrt(fmax(cblas_dasum((int)d, squares, 1) / n - size * size, 0) / fmax(n - 1, 1));
    } while (2 * orders <= most && error > tolerance * hypot(size, game->other_size));
    cblas_dscal((int)d, 1 / (double)orders, values, 1);
    return KM_OK;
}

km_status km_shapley_values(const km_game *game, double *values)
{
    memset(values, 0, game->count * sizeof *values);
    if (!game->count)
        return KM_OK;
    return game->count <= MOST_EXACT_COLUMNS ? enumerate_subsets(game, values) : sample_orders(game, values);
}
