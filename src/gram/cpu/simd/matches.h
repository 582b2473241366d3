/* Matches between aligned strings, 64 positions at a time. If bit p of m_1 says that the symbols at p are equal, then
 * m_(k+1) = m_k & (m_k >> 1) marks the matches of length k + 1. With c_k bits in m_k, the sum of (d - k + 1) c_k is
 * that of the running totals of c. Part of loops.c, since only the wider instruction sets count bits in one step. */
#ifndef KM_GRAM_CPU_SIMD_MATCHES_H
#define KM_GRAM_CPU_SIMD_MATCHES_H

#include "gram/cpu/simd/vector.h"

/* Most runs have ended by this length. A test for their end is mispredicted, so none is made before. */
enum { USUAL_RUN = 6 };

INLINE uint64_t equal_symbols(const uint64_t *x, const uint64_t *z, size_t depth)
{
    uint64_t differ = 0;
    for (size_t b = 1; b < depth; b++)
        differ |= x[b] ^ z[b];
    return x[0] & z[0] & ~differ;
}

INLINE size_t weigh_word(uint64_t matches, size_t degree)
{
    size_t running = 0, total = 0, k = 0;
    if (degree >= USUAL_RUN) {
        UNROLL for (; k < USUAL_RUN; k++, matches &= matches >> 1) total += running +=
            (size_t)__builtin_popcountll(matches);
    }
    for (; k < degree && (k < USUAL_RUN || matches); k++, matches &= matches >> 1)
        total += running += (size_t)__builtin_popcountll(matches);
    return total + (degree - k) * running;
}

/* The same for several words, with a 0 after them. */
INLINE size_t weigh_words(uint64_t *masks, size_t count, size_t degree)
{
    size_t running = 0, total = 0, k = 0;
    for (size_t found = 1; k < degree && found; k++, total += running += found) {
        found = 0;
        for (size_t w = 0; w < count; w++) {
            found += (size_t)__builtin_popcountll(masks[w]);
            masks[w] &= masks[w] >> 1 | masks[w + 1] << (KM_PLANE_BITS - 1);
        }
    }
    return total + (degree - k) * running;
}

INLINE void match_at_depth(const km_aligned_row *job, size_t depth, double *out)
{
    const uint64_t *x = job->left->words + job->left->starts[job->row] * depth;
    const size_t *starts = job->right->starts,
                 row_blocks = job->left->starts[job->row + 1] - job->left->starts[job->row];
    for (size_t j = 0; j < job->count; j++) {
        const uint64_t *z = job->right->words + starts[job->ids[j]] * depth;
        const size_t blocks = km_min(row_blocks, starts[job->ids[j] + 1] - starts[job->ids[j]]);
        if (blocks == 1) {
            out[j] = (double)(int64_t)weigh_word(equal_symbols(x, z, depth), job->degree) / job->divisor;
            continue;
        }
        for (size_t w = 0; w < blocks; w++)
            job->work[w] = equal_symbols(x + w * depth, z + w * depth, depth);
        job->work[blocks] = 0;
        out[j] = (double)(int64_t)weigh_words(job->work, blocks, job->degree) / job->divisor;
    }
}

/* The loops are unrolled for four bases, and for those with a few codes for doubt. */
static void aligned_matches(const km_aligned_row *job, double *out)
{
    if (job->left->depth == 3)
        match_at_depth(job, 3, out);
    else if (job->left->depth == 4)
        match_at_depth(job, 4, out);
    else
        match_at_depth(job, job->left->depth, out);
}

#endif
