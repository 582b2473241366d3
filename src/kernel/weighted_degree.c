/* The weighted degree kernel, for strings that are aligned at their starts:
 *
 *     K(s, t) = sum over k <= d of beta_k #{p : s[p, p + k) = t[p, p + k)},   beta_k = 2 (d - k + 1) / (d (d + 1))
 *
 * Tiles compute it from bit planes (gram/cpu/planes.h). Here are its single entries and its features. */
#include "kernel/objects.h"

#include <math.h>
#include <string.h>

/* Where a run of r equal symbols ends, so does one match of each length up to min(r, d). */
static double aligned_matches(const km_node *kernel, const km_points *x, size_t i, const km_points *z, size_t j,
                              km_arena *scratch)
{
    const km_string s = km_string_of(kernel, x, i), t = km_string_of(kernel, z, j);
    const size_t degree = (size_t)km_argument(kernel, 0);
    size_t total = 0; /* in units of beta_d */
    (void)scratch;
    for (size_t p = 0, run = 0; p < km_min(s.length, t.length); p++) {
        run = s.symbols[p] == t.symbols[p] ? km_min(run + 1, degree) : 0;
        total += run * (2 * degree + 1 - run) / 2;
    }
    return (double)total / km_degree_divisor(degree);
}

/* A feature is a position and the k-mer that starts there, and has the value sqrt(beta_k). */
static void count_placed_grams(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch,
                               km_tally *tally)
{
    const km_string s = km_string_of(kernel, points, i);
    const size_t degree = (size_t)km_argument(kernel, 0);
    uint32_t *key = km_alloc(scratch, degree + 1, sizeof *key);
    if (!key)
        return;
    for (size_t p = 0; p < s.length; p++) {
        key[0] = (uint32_t)p;
        for (size_t k = 1; k <= degree && p + k <= s.length; k++) {
            key[k] = s.symbols[p + k - 1];
            km_tally_add_amount(tally, key, (k + 1) * sizeof *key,
                                sqrt((double)(degree - k + 1) / km_degree_divisor(degree)));
        }
    }
}

/* Such as GT@31. */
static void name_placed_gram(const km_node *kernel, const char *key, size_t length, km_buffer *name)
{
    uint32_t position = 0;
    (void)kernel;
    memcpy(&position, key, sizeof position);
    km_append_symbols(name, key + sizeof position, length / sizeof position - 1);
    km_append(name, "@%u", position + 1);
}

static const km_object_kernel by_features = {KM_ROLE_STRING, .count = count_placed_grams, .name = name_placed_gram};
const km_object_kernel km_weighted_degree = {KM_ROLE_STRING, .entry = aligned_matches, .by_features = &by_features};
