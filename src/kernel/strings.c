#include "kernel/objects.h"

#include <math.h>
#include <string.h>

typedef struct {
    const uint32_t *symbols;
    size_t length;
} string;

static string string_at(const km_node *kernel, const km_points *points, size_t i)
{
    const km_sequences *all = &points->objects[kernel->object->position];
    return (string){all->items + all->starts[i], all->starts[i + 1] - all->starts[i]};
}

/* The spectrum kernel: feature u is the number of occurrences of the k-gram u. */
static void count_grams(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch, km_tally *tally)
{
    const string s = string_at(kernel, points, i);
    const size_t k = (size_t)km_argument(kernel, 0);
    (void)scratch;
    for (size_t at = 0; at + k <= s.length; at++)
        km_tally_add(tally, s.symbols + at, k);
}

typedef struct {
    string alphabet, gram;
    uint32_t *neighbour;
    km_tally *tally;
} neighbourhood;

/* Enumerates the neighbour's symbols from position `at` on, with at most `spare` more mismatches, and tallies each
 * k-gram that results. */
static void count_completions(const neighbourhood *around, size_t at, size_t spare)
{
    if (at == around->gram.length) {
        km_tally_add(around->tally, around->neighbour, at);
        return;
    }
    for (size_t a = 0; a < around->alphabet.length; a++) {
        const size_t differs = around->alphabet.symbols[a] != around->gram.symbols[at];
        around->neighbour[at] = around->alphabet.symbols[a];
        if (differs <= spare)
            count_completions(around, at + 1, spare - differs);
    }
}

/* The mismatch kernel: feature u, a k-gram over the training alphabet, is the number of the string's k-grams within
 * Hamming distance m of u. */
static void count_neighbours(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch,
                             km_tally *tally)
{
    const double most_neighbours = 1e6; /* of one k-gram; more are reported as a lack of memory */
    const string s = string_at(kernel, points, i);
    const size_t k = (size_t)km_argument(kernel, 0), m = km_min((size_t)km_argument(kernel, 1), k);
    uint32_t *symbols = km_alloc(scratch, strlen(kernel->object->alphabet), sizeof *symbols);
    neighbourhood around = {.neighbour = km_alloc(scratch, k, sizeof(uint32_t)), .tally = tally};
    if (!symbols || !around.neighbour)
        return;
    around.alphabet = (string){symbols, km_decode_string(kernel->object->alphabet, symbols)};
    double term = 1, neighbours = 1; /* the sum over d <= m of (k choose d) (symbols - 1)^d */
    for (size_t d = 1; d <= m; d++)
        neighbours += term *= (double)(k - d + 1) / (double)d * ((double)around.alphabet.length - 1);
    scratch->failed = !(neighbours <= most_neighbours);
    for (size_t at = 0; at + k <= s.length && !scratch->failed; at++) {
        around.gram = (string){s.symbols + at, k};
        count_completions(&around, 0, m);
    }
}

/* The gap-weighted subsequence kernel, by dynamic programming in O(k |s| |t|):
 *
 *     K(s, t) = sum over pairs of occurrences of one subsequence of length k of decay^(span in s + span in t)
 *
 * After p symbols of s, partial[l][q] is the same sum for length l over the prefixes s[0..p) and t[0..q), but with each
 * span measured to the end of its prefix. This is the auxiliary kernel K'_l of the usual recursion. */
static double gapped_matches(const km_node *kernel, const km_points *x, size_t i, const km_points *z, size_t j,
                             km_arena *scratch)
{
    const string s = string_at(kernel, x, i), t = string_at(kernel, z, j);
    const size_t k = (size_t)km_argument(kernel, 0), width = t.length + 1;
    const double decay = km_argument(kernel, 1);
    if (k > s.length || k > t.length)
        return 0;
    double *partial = km_alloc(scratch, (k + 1) * width, sizeof *partial), total = 0;
    if (!partial)
        return NAN;
    double *match = partial + k * width;
    for (size_t q = 0; q < width; q++)
        partial[q] = 1;
    for (size_t p = 0; p < s.length; p++) {
        for (size_t q = 0; q < t.length; q++) {
            match[q] = s.symbols[p] == t.symbols[q] ? decay * decay : 0;
            total += match[q] * partial[(k - 1) * width + q];
        }
        for (size_t l = k - 1; l > 0; l--) {
            double ending_here = 0;
            for (size_t q = 0; q < t.length; q++) {
                ending_here = decay * ending_here + match[q] * partial[(l - 1) * width + q];
                partial[l * width + q + 1] = decay * partial[l * width + q + 1] + ending_here;
            }
        }
    }
    return total;
}

const km_object_kernel km_spectrum = {KM_ROLE_STRING, .count = count_grams};
const km_object_kernel km_mismatch = {KM_ROLE_STRING, .count = count_neighbours};
const km_object_kernel km_subsequence = {KM_ROLE_STRING, .entry = gapped_matches};
