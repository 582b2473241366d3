#include "kernel/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The base that pairs with one of IUPAC's codes, in the same letter case. Any other symbol pairs with itself. */
static uint32_t complement(uint32_t symbol)
{
    static const char pairs[] = {
        ['A'] = 'T', ['T'] = 'A', ['U'] = 'A', ['C'] = 'G', ['G'] = 'C', ['R'] = 'Y', ['Y'] = 'R',
        ['K'] = 'M', ['M'] = 'K', ['B'] = 'V', ['V'] = 'B', ['D'] = 'H', ['H'] = 'D'};
    const uint32_t lower_case = symbol & ('a' - 'A'), upper = symbol - lower_case;
    return upper < sizeof pairs && pairs[upper] ? (uint32_t)pairs[upper] + lower_case : symbol;
}

/* Where the k-grams of one string are counted. */
typedef struct {
    size_t k;
    km_tally *tally;
    uint32_t *reverse; /* NULL, or room for a reverse complement, which is then the same feature */
} gram_counter;

static bool joins_strands(const km_node *kernel)
{
    return km_argument(kernel, kernel->count - 1) != 0;
}

static gram_counter start_counter(const km_node *kernel, km_arena *scratch, km_tally *tally)
{
    const size_t k = (size_t)km_argument(kernel, 0);
    return (gram_counter){k, tally, joins_strands(kernel) ? km_alloc(scratch, k, sizeof(uint32_t)) : NULL};
}

/* Of a k-gram and its reverse complement, the first in alphabetical order stands for both. */
static void count_gram(const gram_counter *counter, const uint32_t *gram)
{
    const size_t k = counter->k;
    size_t first = 0; /* the first place where the two strands differ */
    if (!counter->reverse) {
        km_tally_add(counter->tally, gram, k);
        return;
    }
    for (size_t at = 0; at < k; at++) {
        counter->reverse[at] = complement(gram[k - 1 - at]);
        first += first == at && counter->reverse[at] == gram[at];
    }
    const bool reversed = first < k && counter->reverse[first] < gram[first];
    km_tally_add(counter->tally, reversed ? counter->reverse : gram, k);
}

/* Where strands are joined, U is read as T, so that each symbol is the complement of its complement. */
static km_string read_bases(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch)
{
    const km_string s = km_string_of(kernel, points, i);
    uint32_t *bases = joins_strands(kernel) ? km_alloc_raw(scratch, s.length, sizeof *bases) : NULL;
    if (!bases)
        return s;
    for (size_t at = 0; at < s.length; at++)
        bases[at] = complement(complement(s.symbols[at]));
    return (km_string){bases, s.length};
}

/* The spectrum kernel: feature u is the number of occurrences of the k-gram u. */
static void count_grams(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch, km_tally *tally)
{
    const km_string s = read_bases(kernel, points, i, scratch);
    const gram_counter counter = start_counter(kernel, scratch, tally);
    for (size_t at = 0; at + counter.k <= s.length; at++)
        count_gram(&counter, s.symbols + at);
}

/* Such as AAC, or with the other strand AAC/GTT. */
static void name_gram(const km_node *kernel, const char *key, size_t bytes, km_buffer *name)
{
    const size_t k = bytes / sizeof(uint32_t);
    uint32_t *gram = joins_strands(kernel) ? km_clone(name->arena, key, k, sizeof *gram) : NULL;
    bool palindrome = true;
    km_append_symbols(name, key, k);
    if (!gram)
        return;
    for (size_t at = 0; at < k; at++)
        palindrome &= gram[at] == complement(gram[k - 1 - at]);
    if (palindrome)
        return;
    km_append(name, "/");
    for (size_t at = k; at--;)
        km_append_symbol(name, complement(gram[at]));
}

typedef struct {
    km_string alphabet;
    const uint32_t *gram;
    uint32_t *neighbour;
    gram_counter counter;
} neighbourhood;

/* Enumerates the neighbour's symbols from position `at` on, with at most `spare` more mismatches, and tallies each
 * k-gram that results. */
static void count_completions(const neighbourhood *around, size_t at, size_t spare)
{
    if (at == around->counter.k) {
        count_gram(&around->counter, around->neighbour);
        return;
    }
    for (size_t a = 0; a < around->alphabet.length; a++) {
        const size_t differs = around->alphabet.symbols[a] != around->gram[at];
        around->neighbour[at] = around->alphabet.symbols[a];
        if (differs <= spare)
            count_completions(around, at + 1, spare - differs);
    }
}

/* The symbols that training saw, on either strand if those are joined. */
static km_string alphabet_of(const km_node *kernel, km_arena *scratch)
{
    uint32_t *symbols = km_alloc(scratch, 2 * strlen(kernel->object->alphabet), sizeof *symbols);
    const size_t seen = symbols ? km_decode_string(kernel->object->alphabet, symbols) : 0;
    size_t distinct = 0;
    if (!seen || !joins_strands(kernel))
        return (km_string){symbols, seen};
    for (size_t a = 0; a < seen; a++) {
        symbols[seen + a] = complement(symbols[a]);
        symbols[a] = complement(symbols[seen + a]);
    }
    qsort(symbols, 2 * seen, sizeof *symbols, km_compare_indices);
    for (size_t a = 0; a < 2 * seen; a++)
        if (!distinct || symbols[a] != symbols[distinct - 1])
            symbols[distinct++] = symbols[a];
    return (km_string){symbols, distinct};
}

/* The mismatch kernel: feature u, a k-gram over the training alphabet, is the number of the string's k-grams within
 * Hamming distance m of u. */
static void count_neighbours(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch,
                             km_tally *tally)
{
    const double most_neighbours = 1e6; /* of one k-gram; more are reported as a lack of memory */
    const km_string s = read_bases(kernel, points, i, scratch);
    const size_t k = (size_t)km_argument(kernel, 0), m = km_min((size_t)km_argument(kernel, 1), k);
    neighbourhood around = {.alphabet = alphabet_of(kernel, scratch),
                            .neighbour = km_alloc(scratch, k, sizeof(uint32_t)),
                            .counter = start_counter(kernel, scratch, tally)};
    if (scratch->failed)
        return;
    double term = 1, neighbours = 1; /* the sum over d <= m of (k choose d) (symbols - 1)^d */
    for (size_t d = 1; d <= m; d++)
        neighbours += term *= (double)(k - d + 1) / (double)d * ((double)around.alphabet.length - 1);
    scratch->failed = !(neighbours <= most_neighbours);
    for (size_t at = 0; at + k <= s.length && !scratch->failed; at++) {
        around.gram = s.symbols + at;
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
    const km_string s = km_string_of(kernel, x, i), t = km_string_of(kernel, z, j);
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

const km_object_kernel km_spectrum = {KM_ROLE_STRING, .count = count_grams, .name = name_gram};
const km_object_kernel km_mismatch = {KM_ROLE_STRING, .count = count_neighbours, .name = name_gram};
const km_object_kernel km_subsequence = {KM_ROLE_STRING, .entry = gapped_matches};
