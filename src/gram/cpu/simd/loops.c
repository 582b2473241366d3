/* One table of loops. The build compiles this file once for each instruction set, precision and width of
 * panel. */
#include "gram/cpu/simd/dense.h"
#include "gram/cpu/simd/elementwise.h"
#include "gram/cpu/simd/lattice.h"
#include "gram/cpu/simd/matches.h"
#include "gram/cpu/simd/sparse.h"
#include "gram/cpu/simd/symmetric.h"
#include "gram/cpu/simd/transpose.h"
#if KM_BITS == 64
#include "gram/cpu/simd/bits.h"
#endif
#if KM_VECTORS > 1
#include "gram/cpu/simd/narrow.h"
#include "gram/cpu/simd/product.h"
#include "gram/cpu/simd/subproblem.h"
#include "gram/cpu/simd/tall.h"
#include "gram/cpu/simd/wide.h"
#endif

#define QUOTE(word) #word
#define NAME_OF(word) QUOTE(word)

static void gaussian_sum(const km_left *left, const uint32_t *rows, const double *weights, size_t count,
                         const void *panel, double *sums)
{
    vec total[TILE_VECTORS] = {{0}};
    if (left->starts)
        sparse_gaussian_sum(left, rows, weights, count, panel, total);
    else
        dense_gaussian_sum(left, rows, weights, count, panel, total);
    EACH_VECTOR (v)
        add_wide(sums + v * LANES, 1, total[v]);
}

#define TABLE(suffix) JOIN(km_simd_, PATH, suffix)
extern const km_simd TABLE(BY_PRECISION(_32_slim, _64_slim));

#if KM_VECTORS == 1
const km_simd TABLE(BY_PRECISION(_32_slim, _64_slim)) = {
#else
const km_simd TABLE(BY_PRECISION(_32, _64)) = {
    .slim = &TABLE(BY_PRECISION(_32_slim, _64_slim)),
    .lanes = LANES,
    .band = BAND,
    .narrow_product = narrow_product,
    .small_product = small_product,
#if KM_BITS == 64
    .mirrored_strip = mirrored_strip,
#endif
    .wide_dots = wide_dots,
    .wide_subtract = wide_subtract,
    .block_product = block_product,
    .block_dots = block_dots,
    .block_sums = block_sums,
    .pack_doubles = pack_doubles,
    .pack_block = pack_block,
    .sparse_row_product = sparse_row_product,
    .sparse_row_outer = sparse_row_outer,
    .solve = solve,
    .group_maxima = group_maxima,
#endif
#if KM_BITS == 64
    .shared_bits = shared_bits,
#endif
    .name = NAME_OF(PATH),
    .size = sizeof(real),
    .panel = PANEL,
    .transpose = transpose,
    .dense = dense,
    .sparse = sparse,
    .scatter = scatter,
    .finish = finish,
    .gaussian_sum = gaussian_sum,
    .gaussian_both = gaussian_both,
    .aligned_matches = aligned_matches,
    .decay = decay,
    .map = map,
    .all_finite = all_finite,
    .weighted_sum = weighted_sum,
    .sparse_product = sparse_product,
    .copy_rows = copy_rows,
    .gap_sum = gap_sum,
    .secant_sums = secant_sums,
#ifdef HAS_INTEGER_TILE
    .short_weighted_sum = short_weighted_sum,
    .short_copy_rows = short_copy_rows,
    .round_point = round_point,
#endif
    .signed_sums = signed_sums,
};
