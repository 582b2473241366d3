#include "model/patches.h"

#include "base/dense.h"
#include "base/parallel.h"

#include <string.h>

km_status km_chart_points(const km_gram *gram, km_selection rows, size_t anchors, const uint32_t *ids, size_t count,
                          km_arena *arena, km_matrix *coordinates)
{
    KM_SCRATCH(scratch);
    const km_matrix *numbers = &km_gram_points(gram, KM_RIGHT)->numbers;
    const size_t axes = anchors ? anchors : km_gram_points(gram, KM_LEFT)->numbers.columns;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, numbers);
    double *values = km_alloc_raw(&scratch, anchors ? count : 0, sizeof *values);
    *coordinates = km_matrix_dense(arena, count, axes);
    if (scratch.failed || arena->failed)
        return km_out_of_memory(km_gram_context(gram));
    if (!anchors) {
        for (size_t j = 0; j < count; j++) {
            const km_row row = km_matrix_read(numbers, ids[j], buffer);
            for (size_t k = 0, at = 0; k < axes; k++)
                coordinates->values[j * axes + k] = km_row_seek(row, k, &at);
        }
        return KM_OK;
    }
    const km_columns *columns = NULL;
    KM_TRY(km_columns_prepare(&scratch, gram, KM_DOUBLE, ids, count, &columns));
    for (size_t k = 0; k < axes; k++) {
        KM_TRY(km_columns_block(columns, rows.rows + k * rows.count / anchors, 1, values, count));
        for (size_t j = 0; j < count; j++)
            coordinates->values[j * axes + k] = values[j];
    }
    return KM_OK;
}

/* One over the root of K(x,x). */
static double normaliser(const km_gram *gram, uint32_t row)
{
    const double diagonal = km_gram_diagonal(gram, KM_LEFT)[row];
    return diagonal > 0 ? 1 / sqrt(diagonal) : 0;
}

/* Each probe is the row of the group that is least like those before, so that a rare kind of row has one. */
static km_status choose_probes(const km_gram *gram, km_selection group, km_selection probes)
{
    KM_SCRATCH(scratch);
    const km_columns *columns = NULL;
    double *entries = km_alloc_raw(&scratch, group.count, sizeof *entries),
           *likeness = km_alloc(&scratch, group.count, sizeof *likeness);
    KM_TRY(km_columns_prepare(&scratch, gram, KM_DOUBLE, group.rows, group.count, &columns));
    for (size_t k = 0, next = 0; k < probes.count; k++) {
        probes.rows[k] = group.rows[next];
        likeness[next] = INFINITY;
        KM_TRY(km_columns_block(columns, probes.rows + k, 1, entries, group.count));
        const double own = normaliser(gram, probes.rows[k]);
        for (size_t i = 0; i < group.count; i++) {
            likeness[i] = fmax(likeness[i], fabs(entries[i]) * own * normaliser(gram, group.rows[i]));
            next = !i || likeness[i] < likeness[next] ? i : next;
        }
    }
    return KM_OK;
}

km_status km_rank_by_correlation(const km_gram *gram, km_selection rows, km_selection group, km_keyed *ranked)
{
    enum { MOST_PROBES = 24 };
    KM_SCRATCH(scratch);
    const size_t count = km_min(MOST_PROBES, group.count);
    double *block = km_alloc_raw(&scratch, rows.count, count * sizeof *block), weights[MOST_PROBES];
    uint32_t probes[MOST_PROBES];
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    KM_TRY(choose_probes(gram, group, (km_selection){count, probes}));
    for (size_t k = 0; k < count; k++)
        weights[k] = normaliser(gram, probes[k]);
    KM_TRY(km_gram_block(gram, rows.rows, rows.count, probes, count, block, count));
    for (uint32_t i = 0; i < rows.count; i++) {
        double most = 0;
        for (size_t k = 0; k < count; k++) {
            const double size = fabs(block[i * count + k]) * weights[k];
            most = size > most ? size : most;
        }
        ranked[i] = (km_keyed){-most * normaliser(gram, rows.rows[i]), i};
    }
    return KM_OK;
}

km_status km_factor_list(km_arena *arena, const km_scorer *scorer, const km_gram *gram, km_selection list,
                         km_factor *factor, const uint32_t **rows)
{
    double *noises = km_gather(arena, scorer->point_weights, sizeof *noises, list.rows, list.count);
    *rows = km_gather(arena, scorer->support, sizeof **rows, list.rows, list.count);
    KM_TRY(km_arena_check(km_gram_context(gram), arena));
    for (size_t k = 0; k < scorer->patches.landmarks; k++)
        noises[k] = scorer->patches.nugget;
    const km_linear_system system = {
        {gram, *rows, list.count}, .ridge = noises, .ridge_option = "noise", .is_local = true};
    return km_cholesky_factor(arena, &system, true, factor);
}

/* Node v has the children 2v + 1 and 2v + 2. */
static size_t find_patch(const km_patches *patches, km_row coordinates)
{
    size_t v = 0;
    while (v < patches->count - 1)
        v = 2 * v + 1 + (km_row_at(coordinates, patches->axes[v]) >= patches->cuts[v]);
    return v - (patches->count - 1);
}

km_status km_sort_into_patches(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                               size_t count, km_patch_order *order)
{
    KM_SCRATCH(scratch);
    const km_patches *patches = &scorer->patches;
    km_matrix coordinates;
    uint32_t *found = km_alloc_raw(&scratch, count, sizeof *found);
    *order =
        (km_patch_order){km_alloc(arena, patches->count + 1, sizeof(size_t)),
                         km_alloc_raw(arena, count, sizeof(uint32_t)), km_alloc_raw(arena, count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(km_gram_context(gram), arena));
    KM_TRY(km_chart_points(gram, (km_selection){scorer->count, scorer->support}, patches->anchors, ids, count, &scratch,
                           &coordinates));
    for (size_t j = 0; j < count; j++)
        order->starts[found[j] = (uint32_t)find_patch(patches, km_matrix_row(&coordinates, j))]++;
    for (size_t p = 0; p < patches->count; p++)
        order->starts[p + 1] += order->starts[p];
    for (size_t j = count; j--;) {
        const size_t at = --order->starts[found[j]];
        order->places[at] = (uint32_t)j;
        order->ids[at] = ids[j];
    }
    return KM_OK;
}

typedef struct {
    km_patch_visitor *visit;
    void *argument;
    km_patch_order order;
} patch_tour;

static km_status visit_one(void *argument, size_t patch, size_t last, size_t worker)
{
    const patch_tour *tour = argument;
    const size_t start = tour->order.starts[patch], count = tour->order.starts[last] - start;
    (void)worker;
    if (!count)
        return KM_OK;
    return tour->visit(tour->argument, patch, (km_selection){count, tour->order.places + start},
                       tour->order.ids + start);
}

km_status km_visit_patches(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                           km_patch_visitor *visit, void *argument)
{
    KM_SCRATCH(scratch);
    patch_tour tour = {visit, argument};
    KM_TRY(km_sort_into_patches(&scratch, scorer, gram, ids, count, &tour.order));
    return km_parallel(km_gram_context(gram), scorer->patches.count, 1, visit_one, &tour);
}

typedef struct {
    const km_scorer *scorer;
    const km_gram *gram;
    double *sums;
} patch_sums;

static km_status sum_patch(void *argument, size_t patch, km_selection places, const uint32_t *ids)
{
    enum { AT_ONCE = 192 };
    KM_SCRATCH(scratch);
    const patch_sums *job = argument;
    const km_scorer *scorer = job->scorer;
    const km_selection list = km_patch_list(&scorer->patches, patch);
    const size_t width = scorer->outputs;
    const km_operand coefs = km_dense(scorer->patches.coefs + patch * list.count * width, list.count, width);
    const uint32_t *rows = km_gather(&scratch, scorer->support, sizeof *rows, list.rows, list.count);
    double *block = km_alloc_raw(&scratch, list.count, km_min(AT_ONCE, places.count) * sizeof *block),
           *sums = km_alloc(&scratch, AT_ONCE, width * sizeof *sums);
    KM_TRY(km_arena_check(km_gram_context(job->gram), &scratch));
    for (size_t first = 0; first < places.count; first += AT_ONCE) {
        const size_t size = km_min(AT_ONCE, places.count - first);
        KM_TRY(km_gram_block(job->gram, rows, list.count, ids + first, size, block, size));
        KM_TRY(km_gemm(km_gram_context(job->gram), 1, km_transposed(km_dense(block, list.count, size)), coefs, 0, sums,
                       width));
        for (size_t k = 0; k < size * width; k++)
            job->sums[places.rows[first + k / width] * width + k % width] = sums[k] + scorer->bias[k % width];
    }
    return KM_OK;
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count, double *sums)
{
    patch_sums job = {scorer, gram};
    job.sums = sums;
    return km_visit_patches(scorer, gram, ids, count, sum_patch, &job);
}

static bool is_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    const km_patches *patches = &scorer->patches;
    const size_t listed = patches->count * patches->size;
    return patches->count && patches->landmarks && patches->landmarks <= patches->size && patches->nugget >= 0 &&
           patches->anchors <= scorer->count && (patches->anchors || !schema->precomputed) && scorer->point_weights &&
           km_all_below(patches->axes, patches->count - 1,
                        patches->anchors ? patches->anchors : schema->features + schema->sparse) &&
           km_all_below(patches->lists, listed, scorer->count) &&
           km_all_finite(patches->coefs, listed * scorer->outputs) && scorer->precision_factor &&
           km_precision_is_sound(scorer, decoder);
}

const km_form km_patches_form = {.name = "patches", .evaluate = evaluate, .is_sound = is_sound};
