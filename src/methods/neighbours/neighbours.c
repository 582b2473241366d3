/* Nearest neighbours, by K(x,x) - 2 K(x,z). The few stored points that a screen leaves are compared in double. */
#include "methods/neighbours/local.h"

#include "base/parallel.h"
#include "methods/neighbours/screen.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Points are compared a group at a time, against a chunk of the stored ones. */
enum { CHUNK = 192, GROUP = 24 };

static const double tied_distances = 1e-11; /* squared distances this close, relatively, count as equal */

typedef struct {
    km_screen screen;
    bool screens;
    const km_gram *distances; /* NULL, or the operator of |x - z|^2, which ranks alike and cannot underflow */
    km_selection all;
    double *outputs;
} neighbour_job;

/* The mean target of the k nearest among the listed stored points. Those tied for the last place share it. */
static void average_neighbours(const neighbour_job *run, km_selection listed, const double *values, double *heap,
                               double *out)
{
    const km_scorer *scorer = run->screen.scorer;
    const size_t k = scorer->neighbours, width = scorer->outputs;
    double nearer = 0, tied = 0, total = 0;
    for (size_t place = 0; place < k; place++)
        heap[place] = INFINITY;
    for (size_t i = 0; i < listed.count; i++)
        if (values[i] < heap[0])
            km_replace_largest(heap, k, values[i]);
    const double rounding = (run->distances ? tied_distances : 16 * DBL_EPSILON) * fabs(heap[0]);
    const double low = heap[0] - rounding, high = heap[0] + rounding;
    for (size_t place = 0; place < k; place++)
        nearer += heap[place] < low;
    for (size_t i = 0; i < listed.count; i++)
        tied += (values[i] >= low) & (values[i] <= high);
    memset(out, 0, width * sizeof *out);
    /* In units of 1 / tied, so that votes are whole numbers and tie exactly. */
    for (size_t i = 0; i < listed.count; i++)
        if (values[i] <= high) {
            const size_t point = listed.rows[i];
            const double weight = scorer->point_weights[point] * (values[i] < low ? tied : (double)k - nearer);
            total += weight;
            for (size_t o = 0; o < width; o++)
                out[o] += weight * scorer->weights.values[point * width + o];
        }
    for (size_t o = 0; o < width; o++)
        out[o] /= total;
}

/* Where the outputs of the screen's point j go. */
static double *outputs_of(const neighbour_job *run, size_t j)
{
    const km_sketched *sketched = run->screen.sketched;
    return run->outputs + (sketched ? sketched->queries.places[j] : j) * run->screen.scorer->outputs;
}

static km_status compare_exactly(const neighbour_job *run, km_selection listed, size_t first, size_t count)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = run->screen.scorer;
    uint32_t *rows = km_alloc_raw(&scratch, listed.count, sizeof *rows);
    double *block = km_alloc_raw(&scratch, CHUNK, count * sizeof *block),
           *values = km_alloc_raw(&scratch, listed.count, count * sizeof *values),
           *heap = km_alloc_raw(&scratch, scorer->neighbours, sizeof *heap);
    const km_columns *columns = NULL;
    KM_TRY(km_columns_prepare(&scratch, run->distances ? run->distances : run->screen.gram, KM_DOUBLE,
                              run->screen.ids + first, count, &columns));
    for (size_t i = 0; i < listed.count; i++)
        rows[i] = scorer->support[listed.rows[i]];
    for (size_t start = 0; start < listed.count; start += CHUNK) {
        const size_t end = km_min(start + CHUNK, listed.count);
        KM_TRY(km_columns_block(columns, rows + start, end - start, block, count));
        for (size_t j = 0; j < count; j++)
            for (size_t i = start; i < end; i++) {
                const double entry = block[(i - start) * count + j];
                values[j * listed.count + i] = run->distances ? entry : run->screen.offsets[listed.rows[i]] - 2 * entry;
            }
    }
    for (size_t j = 0; j < count; j++)
        average_neighbours(run, listed, values + j * listed.count, heap, outputs_of(run, first + j));
    return KM_OK;
}

/* Compares a group with the stored points on any of its lists, in order, or with all if a list is abandoned. */
static km_status compare_listed(const neighbour_job *run, km_shortlist *lists, size_t first, size_t count)
{
    KM_SCRATCH(scratch);
    uint32_t *points = km_alloc_raw(&scratch, count, lists->capacity * sizeof *points);
    size_t total = 0, distinct = 0;
    KM_TRY(km_arena_check(km_gram_context(run->screen.gram), &scratch));
    for (km_shortlist *list = lists; list < lists + count; total += list++->count) {
        if (km_shortlist_is_abandoned(list))
            return compare_exactly(run, run->all, first, count);
        km_shortlist_prune(list);
        memcpy(points + total, list->points, list->count * sizeof *points);
    }
    qsort(points, total, sizeof *points, km_compare_indices);
    for (size_t s = 0; s < total; s++)
        if (!s || points[s] != points[distinct - 1])
            points[distinct++] = points[s];
    return compare_exactly(run, (km_selection){distinct, points}, first, count);
}

static km_status evaluate_batch(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const neighbour_job *run = argument;
    const size_t count = last - first;
    km_shortlist *lists = run->screens ? km_shortlists_create(&scratch, count, run->screen.scorer->neighbours) : NULL;
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(run->screen.gram), &scratch));
    KM_TRY(lists ? km_screen_points(&run->screen, first, count, lists) : KM_OK);
    for (size_t j = 0; j < count; j += GROUP) {
        const size_t size = km_min(GROUP, count - j);
        KM_TRY(lists ? compare_listed(run, lists + j, first + j, size)
                     : compare_exactly(run, run->all, first + j, size));
    }
    return KM_OK;
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(gram);
    neighbour_job run = {.screens = km_gram_errors(gram) && GROUP * scorer->neighbours < scorer->count / 2,
                         .all = {scorer->count, km_iota(&scratch, scorer->count)}};
    run.outputs = outputs;
    KM_TRY(km_screen_start(&scratch, scorer, gram, ids, count, &run.screen));
    KM_TRY(km_gram_distances(&scratch, gram, &run.distances));
    KM_TRY(run.screens ? km_screen_sketch(&scratch, &run.screen) : KM_OK);
    return km_parallel(ctx, count, run.screen.sketched ? KM_LEAF : KM_SCREEN_BATCH, evaluate_batch, &run);
}

static bool neighbours_are_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    (void)schema;
    return scorer->neighbours && scorer->neighbours <= scorer->count &&
           (decoder->rule == KM_RULE_VALUES || km_has_class_outputs(decoder));
}

const km_form km_neighbours_form = {
    .name = "neighbours", .keeps_rows = true, .evaluate = evaluate, .is_sound = neighbours_are_sound};
