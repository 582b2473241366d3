/* The inner loops. They are written once, compiled for each instruction set and precision, and chosen at run time.
 * `real` below means float or double, as the table's precision says. Nothing here allocates or fails. */
#ifndef KM_GRAM_CPU_SIMD_SIMD_H
#define KM_GRAM_CPU_SIMD_SIMD_H

#include "gram/pullback.h"
#include "kernel/operations.h"
#include "points/matrix.h"

/* |x|^2 + |z|^2 - 2<x,z> has cancelled too much if it is below this share of |x|^2 + |z|^2. */
#define KM_CANCELLATION (1.0 / 64)

/* A point of integers is 32-bit words of two shorts or four bytes, which count as its features here. Two more follow:
 * the float that a step stands for, and what makes up for the bytes of a panel, which are less 128. */
typedef enum { KM_AS_REALS, KM_AS_SHORTS, KM_AS_BYTES } km_storage;
/* The Gaussian of such points is rounded to a whole number of these, so that it can be kept in 16 bits. */
#define KM_ENTRY_STEP (1.0F / UINT16_MAX)
enum { KM_INTEGER_UNIT, KM_INTEGER_SHIFT, KM_INTEGER_EXTRAS };

/* The left points of a tile, whose features are broadcast. The right points lie across the vector lanes, in a panel:
 * `feature_count` rows of one feature each, a row of norms, then a row with the part of each norm that lies in features
 * which no left point has. */
typedef struct {
    km_metric metric;
    size_t feature_count;
    const void *values, *norms;
    /* Sparse points only. Point i has features below `feature_count` at [starts[i], splits[i]), and the rest after
     * them. */
    const size_t *starts, *splits;
    const uint32_t *indices;
    bool by_differences; /* the dense Gaussian is not to come from norms, which are too large */
    const double *match_weights;
    km_storage storage;
} km_left;

/* The left points' values[value] meets z[k] at out[row_start + places[k]], for k from `first` up to `last`. */
typedef struct {
    size_t value, row_start;
    uint32_t first, last;
} km_shared_feature;

enum { KM_PANEL_EXTRA_ROWS = 2 };

enum { KM_MAX_LANES = 16, KM_MAX_PANEL = 3 * KM_MAX_LANES, KM_MAX_PADDED_SET = 2048 };

/* maximise  gradient'd - d'Kd/2  over steps d with lower <= beta + d <= upper, and sum d = 0 in each segment. */
typedef struct {
    size_t ends[2];            /* the segments are [0, ends[0]) and [ends[0], ends[1]); multiples of KM_MAX_LANES */
    const void *const *kernel; /* rows of K */
    const double *gradient, *lower, *upper;
    double *beta;
    double centres[2], gap; /* about where each segment's gradients lie, and the largest violation */
    double tolerance;
    size_t max_steps;
} km_padded_subproblem;

enum { KM_MAX_MIRRORED = 192 }; /* a multiple of every panel */

/* A tile T of `count` rows and `width` columns, in whole panels, for column_sums += T'row_weights and, unless they are
 * NULL, row_sums += T column_weights. Neither size is past KM_MAX_MIRRORED. */
typedef struct {
    const uint32_t *rows;
    size_t count;
    const void *panels;
    size_t width;
    const double *row_weights;
    const void *column_weights; /* reals */
    double *row_sums, *column_sums;
} km_mirrored;

enum { KM_STRIP_ROWS = 8 };

/* sums[r * columns + o] += sum_k tile[r * row_step + k * inner_step] in(k, o), for r < rows and k < inner. `in` lies in
 * bands: each has KM_MAX_MIRRORED rows of `band` reals. */
typedef struct {
    const void *tile, *in;
    size_t rows, inner, row_step, inner_step, columns;
    double *sums;
    const void *ahead; /* a whole tile to fetch meanwhile */
} km_narrow_product;

/* out[r * columns + j] = sum_k a[r * row_step + k * inner_step] b[k * columns + j]. A vector may be read past b's end.
 */
typedef struct {
    const void *a, *b;
    size_t rows, inner, columns, row_step, inner_step;
    void *out;
} km_small_product;

/* Some dense rows of a matrix F, each of `features` reals. */
typedef struct {
    const void *const *rows;
    size_t count, features;
    size_t ahead; /* more rows are listed, to be fetched for later */
} km_row_block;

enum { KM_PLANE_BITS = 64 };

/* Points of 0 and 1, each in `count` words of KM_PLANE_BITS features. */
typedef struct {
    size_t count;
    uint64_t *words;
} km_bits;

/* Strings in blocks of KM_PLANE_BITS positions. A block is `depth` words with a bit for each position: whether it has a
 * symbol, and then each binary digit of that symbol's number. String i has the blocks [starts[i], starts[i + 1]). */
typedef struct {
    size_t depth, longest; /* the second counts blocks */
    size_t *starts;
    uint64_t *words;
} km_planes;

/* One left string against the listed right ones. A match of length k <= degree counts (degree - k + 1) / divisor. */
typedef struct {
    const km_planes *left, *right;
    size_t row, count;
    const uint32_t *ids;
    size_t degree;
    double divisor;
    uint64_t *work; /* a word for each block of the left string, and one more */
} km_aligned_row;

/* Bytes count steps from an origin, which suits pixels and counts exactly. Shorts count from the centre, in a step for
 * each point that makes its squared norm just fit 31 bits. */
typedef struct {
    km_storage storage;
    double origin, step; /* of bytes */
} km_lattice;

#define KM_LATTICE_SLACK 1e-3 /* in steps, by which a file's few digits leave its values off them */

typedef struct {
    double squared_norm; /* of the rounded point */
    double rounding;     /* the root mean square of what its coordinates lost */
} km_rounded_point;

/* The 32-bit words of one point. */
static inline size_t km_stored_width(km_storage storage, size_t features)
{
    return storage == KM_AS_REALS ? features : km_pieces(features, storage == KM_AS_BYTES ? 4 : 2) + KM_INTEGER_EXTRAS;
}

typedef struct km_simd {
    /* The loops over panels again, for a panel of one vector, which gives the same bits. A few columns, such as one row
     * to predict, then pay for less padding. */
    const struct km_simd *slim;
    const char *name;
    size_t size;  /* of a real */
    size_t lanes; /* reals in a vector */
    size_t panel; /* points in a panel */
    size_t band;  /* columns in a band */

    /* Gives a panel the features of its points. */
    void (*transpose)(const void *const *points, size_t features, void *panel);
    /* out[r * stride + j] = metric(left point rows[r], point j of the panel), for r < count. */
    void (*dense)(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out, size_t stride);
    /* The same for sparse points, but only the sum over shared features: of x z, or for L1 of |x-z| - |x| - |z|. */
    void (*sparse)(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out,
                   size_t stride);
    /* Adds the terms of more features to such sums. */
    void (*scatter)(const km_left *left, const km_shared_feature *features, size_t count, const uint16_t *places,
                    const void *z, void *out);
    /* Turns the sums into the metric. True if a distance fell under KM_CANCELLATION. */
    bool (*finish)(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out,
                   size_t stride);
    /* sums[j] += sum_r weights[r] gaussian(rows[r], j), storing no entry. All features must be below
     * `feature_count`. */
    void (*gaussian_sum)(const km_left *left, const uint32_t *rows, const double *weights, size_t count,
                         const void *panel, double *sums);
    /* The same for a tile and its transpose at once, for dense points. */
    void (*gaussian_both)(const km_left *left, const km_mirrored *job);
    void (*narrow_product)(const km_narrow_product *job);
    void (*small_product)(const km_small_product *job);
    void (*aligned_matches)(const km_aligned_row *job, double *out);
    /* As `dense` for dot, with a row of the panel for each word. Only in double precision. */
    void (*shared_bits)(km_bits left, const uint32_t *rows, size_t count, const uint64_t *panel, double *out,
                        size_t stride);

    /* out += F B, or F'B, where the rows of `out` are `stride` apart. B is packed, and no wider than a panel. */
    void (*block_product)(km_row_block block, bool transposed, const void *packed, size_t columns, double *out,
                          size_t stride);
    /* Pack `count` rows of doubles; and the block's features from `first` on, each row times its weight. */
    void (*pack_doubles)(const double *values, size_t count, size_t stride, size_t columns, void *packed);
    void (*pack_block)(km_row_block block, const double *weights, size_t first, void *packed);
    /* For one column, in double precision: out = F in; and out += F'in, where F's entries may be squared. */
    void (*block_dots)(km_row_block block, const double *in, double *out);
    void (*block_sums)(km_row_block block, bool squared, const double *in, double *out);
    /* out += x B for a sparse row x, where B has rows of `width` reals that are `stride` apart. */
    void (*sparse_row_product)(km_row x, const void *b, size_t stride, size_t width, double *out);
    /* sums += x'v, where v and the rows of `sums` have `width` reals, in whole vectors. */
    void (*sparse_row_outer)(km_row x, const void *v, size_t width, void *sums);

    /* In the rest, `width` and `count` of entries are multiples of the vector length, except in copy_rows. */
    void (*map)(km_op op, double scale, double offset, const void *a, const void *b, void *out, size_t count);
    /* out = A in, and out -= A' in, in double precision, where A has `count` rows of `length` reals. */
    void (*wide_dots)(const void *rows, size_t count, size_t length, const double *in, double *out);
    void (*wide_subtract)(const void *rows, size_t count, size_t stride, size_t length, const double *in, double *out);
    /* What the first KM_STRIP_ROWS rows of a symmetric matrix, right of their own columns, and the mirror image of
     * those add to sums = A in. Only in double precision. */
    void (*mirrored_strip)(const double *strip, size_t stride, size_t length, const double *in, double *sums);
    /* values = exp(-gamma values), for whole vectors. */
    void (*decay)(double gamma, void *values, size_t count);
    bool (*all_finite)(const void *values, size_t count);
    /* sums[j] += sum_r weights[r] rows[r][first + j], for j < width, a multiple of the panel. */
    void (*weighted_sum)(const void *const *rows, const double *weights, size_t count, size_t first, size_t width,
                         double *sums);
    /* Adds row r of a tile to the sums of point first + r. A sum is a row of `width` doubles, of which the first
     * `filled` matter. */
    void (*sparse_product)(const void *tile, size_t count, size_t width, size_t filled, const km_weights *weights,
                           size_t first, double *sums);
    /* out[r][first + j] = tile[r * stride + j], for j < width. */
    void (*copy_rows)(const void *tile, size_t stride, size_t count, void *const *out, size_t first, size_t width);

    /* The sum of weights[r * width + j] |x[r] - z[j]|^power over r < count and j < width, for a power of 1 or 2. */
    double (*gap_sum)(const void *x, size_t count, const void *z, size_t width, const void *weights, uint32_t power);
    void (*secant_sums)(const km_secants *job);
    /* weighted_sum and copy_rows again, for rows that count steps of KM_ENTRY_STEP in 16 bits. Only with an integer
     * tile. */
    void (*short_weighted_sum)(const void *const *rows, const double *weights, size_t count, size_t first, size_t width,
                               double *sums);
    void (*short_copy_rows)(const void *tile, size_t stride, size_t count, void *const *out, size_t first,
                            size_t width);
    /* Likewise only there: writes a point, as km_left has it. Every result is for coordinates times `factor`. */
    km_rounded_point (*round_point)(km_lattice lattice, const double *point, const double *centre, size_t features,
                                    double factor, void *out);

    /* With t_j = weights[j] sign(x[i] - x[j]): sums[j] -= t_j for j < i, and sums[i] += their total. The weights are 0
     * from i to the end of its vector. */
    void (*signed_sums)(const void *x, const void *weights, size_t i, void *sums);

    /* Second-order SMO, until no pair violates by the tolerance. Returns the number of steps. */
    size_t (*solve)(const km_padded_subproblem *problem);
    /* best[g] = the largest of base[j] + sign f[j] over j < count with j % groups = g, and where[g] = that j. */
    void (*group_maxima)(const double *base, double sign, const double *f, size_t count, size_t groups, double *best,
                         size_t *where);
} km_simd;

/* What shared_bits spends on a word, in the multiply-adds of a dense tile. */
double km_cost_of_a_word(void);
/* The best loops that this CPU runs and KERNMACH_SIMD allows. */
const km_simd *km_simd_choose(km_precision precision);
/* Of a Gaussian measure, for those loops in single precision. */
km_storage km_quickest_storage(void);

#endif
