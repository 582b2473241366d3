/* The back end for K = F G', where the rows of F and G are the left and right points' features. A product is
 * G (F'v), which costs the non-zeros of its rows and columns, and not their product. Blocks are still computed. */
#include "base/parallel.h"
#include "gram/backend.h"
#include "gram/feature_map.h"
#include "gram/feature_rows.h"
#include "points/row_products.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_WEIGHTS = 1 << 22 }; /* numbers of F'V held at once, unless one column has more */

typedef struct {
    km_feature_map map;
    km_matrix features[KM_SIDES];
} factors;

static const km_matrix *features_of(const km_gram *gram, km_side_name side)
{
    return &((const factors *)gram->state)->features[side];
}

/* The columns' state is the same columns in the inner operator. */
static km_status prepare(km_arena *arena, km_columns *columns)
{
    const km_columns *computed = NULL;
    KM_TRY(
        km_columns_prepare(arena, columns->gram->inner, columns->precision, columns->ids, columns->count, &computed));
    columns->state = computed;
    return KM_OK;
}

static km_status block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out)
{
    return columns->gram->inner->backend->block(columns->state, rows, count, out);
}

/* W = F'V, with a row of `features` numbers for each output. */
typedef struct {
    const km_gram *gram;
    size_t features, outputs;
    double *w;
    km_row_buffer buffer; /* for the left points */
    /* Right point ids[j] adds to the sums from sums[j * stride]. */
    const uint32_t *ids;
    double *sums;
    size_t stride;
} weights_of_features;

static km_status start(km_arena *arena, const km_gram *gram, size_t outputs, weights_of_features *job)
{
    const km_matrix *left = features_of(gram, KM_LEFT);
    *job = (weights_of_features){.gram = gram,
                                 .features = left->columns,
                                 .outputs = outputs,
                                 .w = km_alloc(arena, outputs, left->columns * sizeof(double)),
                                 .buffer = km_row_buffer_for(arena, left)};
    return km_arena_check(gram->ctx, arena);
}

/* Adds a left point to each output, times the weight that a row of V gives it there. */
static void add_point(const weights_of_features *job, uint32_t point, km_row v)
{
    const km_row x = km_matrix_read(features_of(job->gram, KM_LEFT), point, job->buffer);
    for (size_t t = 0; t < v.count; t++)
        if (v.values[t] != 0)
            km_row_add(x, v.values[t], job->w + km_row_index(v, t) * job->features);
}

/* A right point may have features that no left one has. */
static double dot(km_row z, const double *w, size_t features)
{
    while (z.count && km_row_index(z, z.count - 1) >= features)
        z.count--;
    return km_row_dot(z, w);
}

static km_status meet_columns(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const weights_of_features *job = argument;
    const km_matrix *right = features_of(job->gram, KM_RIGHT);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, right);
    (void)worker;
    KM_TRY(km_arena_check(job->gram->ctx, &scratch));
    for (size_t j = first; j < last; j++) {
        const km_row z = km_matrix_read(right, job->ids[j], buffer);
        for (size_t o = 0; o < job->outputs; o++)
            job->sums[j * job->stride + o] += dot(z, job->w + o * job->features, job->features);
    }
    return KM_OK;
}

/* Whether a product with so many outputs is left to a sweep, which multiplies by tiles. */
static bool is_swept(const km_matrix *features, size_t outputs)
{
    enum { FEWEST_OUTPUTS = 4 };
    return outputs >= FEWEST_OUTPUTS && features->columns && !km_is_sparse(features);
}

static void transpose(const double *in, size_t rows, size_t columns, double *out)
{
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)rows, (int)columns, 1, in, (int)columns, out, (int)rows);
}

/* `width` values in every `stride`, which a sweep takes for its rows or adds to. */
typedef struct {
    size_t width, stride;
    const double *in;
    double *sums;
} row_values;

static void take_values(const void *argument, km_feature_batch batch)
{
    const row_values *all = argument;
    for (size_t i = 0; i < batch.count; i++)
        memcpy(batch.values + i * all->width, all->in + (batch.first + i) * all->stride, all->width * sizeof *all->in);
}

static void add_values(const void *argument, km_feature_batch batch)
{
    const row_values *all = argument;
    for (size_t i = 0; i < batch.count; i++)
        km_row_add((km_row){all->width, batch.values + i * all->width}, 1, all->sums + (batch.first + i) * all->stride);
}

static km_status sweep_columns(const weights_of_features *job, size_t count)
{
    KM_SCRATCH(scratch);
    km_context *ctx = job->gram->ctx;
    double *by_features = km_alloc(&scratch, job->features + 1, job->outputs * sizeof *by_features);
    KM_TRY(km_arena_check(ctx, &scratch));
    transpose(job->w, job->outputs, job->features, by_features);
    return km_sweep_features(&(km_feature_rows){ctx, *features_of(job->gram, KM_RIGHT), job->features, job->ids, count},
                             (km_feature_sweep){job->outputs, by_features, add_values,
                                                &(row_values){job->outputs, job->stride, .sums = job->sums}});
}

static km_status finish(weights_of_features *job, const uint32_t *ids, size_t count, double *sums, size_t stride)
{
    enum { NUMBERS_PER_JOB = 1 << 15 };
    const km_matrix *right = features_of(job->gram, KM_RIGHT);
    job->ids = ids;
    job->sums = sums;
    job->stride = stride;
    if (job->features && is_swept(right, job->outputs))
        return sweep_columns(job, count);
    return km_parallel(job->gram->ctx, count,
                       NUMBERS_PER_JOB / ((km_matrix_size(right) / km_max(right->rows, 1) + 4) * job->outputs),
                       meet_columns, job);
}

/* With many outputs or features for few rows, computing the entries of K is cheaper than forming F'V. */
static bool tiles_are_quicker(const km_columns *columns, size_t rows, size_t outputs)
{
    enum { SPEED_OF_TILES = 4 }; /* relative to plain dot products */
    const km_gram *gram = columns->gram;
    const km_feature_map *map = &((const factors *)gram->state)->map;
    const double speed = is_swept(features_of(gram, KM_RIGHT), outputs) ? 1 : SPEED_OF_TILES;
    return (outputs > 1 && outputs * map->features > MOST_WEIGHTS) ||
           map->width * (double)outputs * (SPEED_OF_TILES * (double)rows + speed * (double)columns->count) >
               (double)(rows * columns->count) * gram->costs[KM_DOUBLE];
}

static km_status product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums)
{
    KM_SCRATCH(scratch);
    weights_of_features job;
    if (tiles_are_quicker(columns, count, 1))
        return km_columns_product(columns->state, rows, weights, count, sums);
    KM_TRY(start(&scratch, columns->gram, 1, &job));
    for (size_t r = 0; r < count; r++)
        add_point(&job, rows[r], (km_row){1, weights + r, NULL});
    return finish(&job, columns->ids, columns->count, sums, 1);
}

static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{

    KM_SCRATCH(scratch);
    const km_matrix by_rows = {.rows = count,
                               .columns = outputs,
                               .values = weights->values,
                               .starts = weights->starts,
                               .indices = weights->outputs};
    weights_of_features job;
    if (tiles_are_quicker(columns, count, outputs))
        return km_columns_sparse_product(columns->state, rows, weights, count, outputs, sums);
    KM_TRY(start(&scratch, columns->gram, outputs, &job));
    for (size_t r = 0; r < count; r++)
        add_point(&job, rows[r], km_matrix_row(&by_rows, r));
    return finish(&job, columns->ids, columns->count, sums, outputs);
}

/* Sets W = F'V, where V has `stride` numbers for each row. */
static km_status gather_rows(const weights_of_features *job, km_subset on, const double *v, size_t stride)
{
    KM_SCRATCH(scratch);
    const km_matrix *left = features_of(on.gram, KM_LEFT);
    if (!is_swept(left, job->outputs)) {
        for (size_t r = 0; r < on.count; r++)
            add_point(job, on.rows[r], (km_row){job->outputs, v + r * stride, NULL});
        return KM_OK;
    }
    double *by_features = km_alloc(&scratch, job->features + 1, job->outputs * sizeof *by_features);
    KM_TRY(km_arena_check(on.gram->ctx, &scratch));
    KM_TRY(km_sweep_features(
        &(km_feature_rows){on.gram->ctx, *left, job->features, on.rows, on.count},
        (km_feature_sweep){job->outputs, NULL, take_values, &(row_values){job->outputs, stride, v}, by_features}));
    transpose(by_features, job->features, job->outputs, job->w);
    return KM_OK;
}

static km_status symmetric_product(km_subset on, km_precision precision, const double *in, size_t nrhs, double *out)
{
    const size_t batch = km_max(MOST_WEIGHTS / km_max(features_of(on.gram, KM_LEFT)->columns, 1), 1);
    (void)precision;
    memset(out, 0, on.count * nrhs * sizeof *out);
    for (size_t first = 0; first < nrhs; first += batch) {
        KM_SCRATCH(scratch);
        weights_of_features job;
        KM_TRY(start(&scratch, on.gram, km_min(batch, nrhs - first), &job));
        KM_TRY(gather_rows(&job, on, in + first, nrhs));
        KM_TRY(finish(&job, on.rows, on.count, out + first, nrhs));
    }
    return KM_OK;
}

static const km_backend backend = {.prepare = prepare,
                                   .block = block,
                                   .product = product,
                                   .sparse_product = sparse_product,
                                   .symmetric_product = symmetric_product};

static const factors *find_factors(const km_gram *gram)
{
    return !gram ? NULL : gram->backend == &backend ? gram->state : find_factors(gram->inner);
}

const km_matrix *km_gram_factor(const km_gram *gram)
{
    const factors *factored = find_factors(gram);
    return factored ? &factored->features[KM_LEFT] : NULL;
}

km_feature_rows km_subset_features(km_subset on)
{
    const factors *factored = find_factors(on.gram);
    return (km_feature_rows){on.gram->ctx, factored->features[KM_LEFT], factored->map.features, on.rows, on.count};
}

km_status km_right_features(km_arena *arena, const km_gram *gram, const uint32_t *ids, size_t count,
                            km_feature_rows *on)
{
    const factors *shared = find_factors(gram);
    factors own = shared ? *shared : (factors){0};
    if (!shared)
        KM_TRY(km_feature_map_create(arena, gram, KM_SHORT_MONOMIALS, &own.map));
    if (!shared && own.map.features)
        KM_TRY(km_feature_map_apply(arena, &own.map, gram, KM_RIGHT, &own.features[KM_RIGHT]));
    *on = (km_feature_rows){gram->ctx, own.features[KM_RIGHT], own.map.features, ids, count};
    return KM_OK;
}

/* A vocabulary numbers its features as the points bring them, so the points that bring any give it again. */
size_t km_list_vocabulary_points(const km_gram *gram, uint32_t *points)
{
    const km_feature_map *map = &find_factors(gram)->map;
    const size_t all = gram->points[KM_LEFT]->count;
    size_t count = 0;
    memset(points, 0, all * sizeof *points);
    for (const km_feature_term *term = map->terms; term < map->terms + map->term_count; term++) {
        if (term->kind != KM_TERM_VECTORS || !term->node->definition->object)
            continue;
        const km_matrix *counts = km_computed_vectors(gram, KM_LEFT, term->node, NULL);
        size_t known = 0;
        bool hidden = false; /* a feature whose value is 0 is not stored, and any point may have brought it */
        for (size_t i = 0; i < all; i++) {
            const km_row x = km_matrix_row(counts, i);
            for (size_t k = 0; k < x.count; k++)
                if (km_row_index(x, k) >= known) {
                    hidden |= km_row_index(x, k) != known++;
                    points[i] = 1;
                }
        }
        for (size_t i = 0; i < all; i++)
            points[i] |= hidden || known != counts->columns;
    }
    for (uint32_t i = 0; i < all; i++)
        if (points[i])
            points[count++] = i;
    return count;
}

/* F'v is no short cut where the features are more than F's non-zeros, or an entry costs more than there are points. A
 * copy of F may take a small part of the memory. */
static bool is_short(const km_feature_map *map, const km_gram *gram)
{
    enum { BYTES_PER_NUMBER = 12, SHARE_OF_MEMORY = 8 };
    const double rows = (double)gram->points[KM_LEFT]->count, size = map->width * rows;
    return map->features && (double)map->features <= size + 0.5 && gram->costs[KM_DOUBLE] < rows &&
           (km_feature_map_is_free(map) || SHARE_OF_MEMORY * BYTES_PER_NUMBER * size <= (double)gram->ctx->memory);
}

static km_status factor_left(km_arena *arena, const km_gram *gram, factors *factored)
{
    enum { POINTS_PER_MONOMIAL = 8 };
    KM_TRY(km_feature_map_create(
        arena, gram, km_min(KM_SHORT_MONOMIALS, gram->points[KM_LEFT]->count / POINTS_PER_MONOMIAL), &factored->map));
    if (!is_short(&factored->map, gram)) {
        factored->map.features = 0;
        return KM_OK;
    }
    KM_TRY(km_feature_map_apply(arena, &factored->map, gram, KM_LEFT, &factored->features[KM_LEFT]));
    factored->features[KM_RIGHT] = factored->features[KM_LEFT];
    return KM_OK;
}

/* No entry can then overflow, by Cauchy and Schwarz. Computed tiles name the rows of one that does. */
static bool has_finite_norms(const km_gram *gram)
{
    bool finite = true;
    for (km_side_name side = KM_LEFT; side < KM_SIDES; side++)
        if (gram->points[side])
            for (size_t i = 0; i < gram->points[side]->count; i++)
                finite &= gram->diagonals[side][i] < DBL_MAX / 2;
    return finite;
}

km_status km_factor_if_short(km_arena *arena, const km_gram *base, const km_gram **gram)
{
    const km_gram *inner = *gram;
    const factors *shared = find_factors(base);
    if ((base && !shared) || !has_finite_norms(inner))
        return KM_OK;
    factors factored = shared ? *shared : (factors){0};
    if (shared)
        KM_TRY(km_feature_map_apply(arena, &factored.map, inner, KM_RIGHT, &factored.features[KM_RIGHT]));
    else
        KM_TRY(factor_left(arena, inner, &factored));
    if (factored.map.features)
        *gram = km_gram_wrap(arena, inner, &backend, km_clone(arena, &factored, 1, sizeof factored));
    return km_arena_check(inner->ctx, arena);
}
