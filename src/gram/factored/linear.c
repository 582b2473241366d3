/* The back end for K = F G', where the rows of F and G are the left and right points' features. A product is
 * G (F'v), which costs the non-zeros of its rows and columns, and not their product. Blocks are still computed. */
#include "base/parallel.h"
#include "gram/backend.h"
#include "points/row_products.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_WEIGHTS = 1 << 22 }; /* numbers of F'V held at once, unless one column has more */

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
    const km_matrix *left = &gram->points[KM_LEFT]->numbers;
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
    const km_row x = km_matrix_read(&job->gram->points[KM_LEFT]->numbers, point, job->buffer);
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
    const km_matrix *right = &job->gram->points[KM_RIGHT]->numbers;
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

static km_status finish(weights_of_features *job, const uint32_t *ids, size_t count, double *sums, size_t stride)
{
    enum { NUMBERS_PER_JOB = 1 << 15 };
    const km_matrix *right = &job->gram->points[KM_RIGHT]->numbers;
    job->ids = ids;
    job->sums = sums;
    job->stride = stride;
    return km_parallel(job->gram->ctx, count,
                       NUMBERS_PER_JOB / ((km_matrix_size(right) / km_max(right->rows, 1) + 4) * job->outputs),
                       meet_columns, job);
}

static km_status product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums)
{
    KM_SCRATCH(scratch);
    weights_of_features job;
    KM_TRY(start(&scratch, columns->gram, 1, &job));
    for (size_t r = 0; r < count; r++)
        add_point(&job, rows[r], (km_row){1, weights + r, NULL});
    return finish(&job, columns->ids, columns->count, sums, 1);
}

/* With many outputs for few rows, computing the entries of K is cheaper than forming F'V. */
static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{
    enum { SPEED_OF_TILES = 8 }; /* relative to plain dot products */
    KM_SCRATCH(scratch);
    const km_matrix by_rows = {.rows = count,
                               .columns = outputs,
                               .values = weights->values,
                               .starts = weights->starts,
                               .indices = weights->outputs};
    weights_of_features job;
    if (SPEED_OF_TILES * outputs > km_min(count, columns->count) ||
        outputs * columns->gram->points[KM_LEFT]->numbers.columns > MOST_WEIGHTS)
        return km_columns_sparse_product(columns->state, rows, weights, count, outputs, sums);
    KM_TRY(start(&scratch, columns->gram, outputs, &job));
    for (size_t r = 0; r < count; r++)
        add_point(&job, rows[r], km_matrix_row(&by_rows, r));
    return finish(&job, columns->ids, columns->count, sums, outputs);
}

static km_status symmetric_product(km_subset on, const double *in, size_t nrhs, double *out)
{
    const size_t batch = km_max(MOST_WEIGHTS / km_max(on.gram->points[KM_LEFT]->numbers.columns, 1), 1);
    memset(out, 0, on.count * nrhs * sizeof *out);
    for (size_t first = 0; first < nrhs; first += batch) {
        KM_SCRATCH(scratch);
        weights_of_features job;
        KM_TRY(start(&scratch, on.gram, km_min(batch, nrhs - first), &job));
        for (size_t r = 0; r < on.count; r++)
            add_point(&job, on.rows[r], (km_row){job.outputs, in + r * nrhs + first, NULL});
        KM_TRY(finish(&job, on.rows, on.count, out + first, nrhs));
    }
    return KM_OK;
}

static bool is_dot_product(const km_program *program)
{
    if (program->pair.count != 1 || program->measure_count != 1 || program->pair.instructions->action != KM_DO_MEASURE)
        return false;
    const km_node *node = program->measures->node;
    return km_node_is(node, "dot") && km_scope_is_whole(node->scope);
}

/* No entry can then overflow, by Cauchy and Schwarz. Computed tiles name the rows of one that does. */
static bool has_finite_norms(const km_gram *gram)
{
    bool finite = true;
    for (km_side_name side = KM_LEFT; side < KM_SIDES; side++)
        for (size_t i = 0; i < gram->points[side]->count; i++)
            finite &= gram->diagonals[side][i] < DBL_MAX / 2;
    return finite;
}

km_status km_factor_if_linear(km_arena *arena, const km_gram **gram)
{
    static const km_backend backend = {.prepare = prepare,
                                       .block = block,
                                       .product = product,
                                       .sparse_product = sparse_product,
                                       .symmetric_product = symmetric_product};
    const km_gram *inner = *gram;
    const km_matrix *left = &inner->points[KM_LEFT]->numbers;
    /* Where the features are more than the points' non-zeros, or than the points, F'v is no short cut. */
    const bool short_map = left->columns <= km_matrix_size(left) && inner->costs[KM_DOUBLE] < (double)left->rows;
    if (is_dot_product(inner->program) && short_map && has_finite_norms(inner))
        *gram = km_gram_wrap(arena, inner, &backend, NULL);
    return km_arena_check(inner->ctx, arena);
}
