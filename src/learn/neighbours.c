/* Nearest neighbours, by K(x,x) - 2 K(x,z). A pass in single precision rules out every stored point that no error
 * within the estimate could make a neighbour, and the few that are left are compared in double. */
#include "learn/local.h"

#include "base/parallel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Points are screened a batch at a time, against a chunk of the stored ones, and compared a group at a time. */
enum { BATCH = 192, CHUNK = 192, GROUP = 24 };

typedef struct {
    const km_expansion *expansion;
    const km_gram *gram;
    const km_gram *distances; /* NULL, or the operator of |x - z|^2, which ranks alike and cannot underflow */
    const uint32_t *ids;
    double *outputs;
    double *offsets; /* K(x,x) of each stored point, less the least */
    double largest_offset;
    uint32_t *all; /* 0, 1, ... */
} job;

static void sift_down(double *heap, size_t size, double value)
{
    size_t at = 0;
    for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        if (heap[child] <= value)
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

/* The mean target of the k nearest among the listed stored points. Those tied for the last place share it. */
static void average_neighbours(const job *run, km_selection listed, const double *values, double *heap, double *out)
{
    const km_expansion *expansion = run->expansion;
    const size_t k = expansion->neighbours, width = expansion->outputs;
    double nearer = 0, tied = 0, total = 0;
    for (size_t place = 0; place < k; place++)
        heap[place] = INFINITY;
    for (size_t i = 0; i < listed.count; i++)
        if (values[i] < heap[0])
            sift_down(heap, k, values[i]);
    const double rounding = (run->distances ? 1e-11 : 16 * DBL_EPSILON) * fabs(heap[0]);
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
            const double weight = expansion->point_weights[point] * (values[i] < low ? tied : (double)k - nearer);
            total += weight;
            for (size_t o = 0; o < width; o++)
                out[o] += weight * expansion->weights.values[point * width + o];
        }
    for (size_t o = 0; o < width; o++)
        out[o] /= total;
}

static km_status compare_exactly(const job *run, km_selection listed, size_t first, size_t count)
{
    KM_SCRATCH(scratch);
    const km_expansion *expansion = run->expansion;
    uint32_t *rows = km_alloc_raw(&scratch, listed.count, sizeof *rows);
    double *block = km_alloc_raw(&scratch, CHUNK, count * sizeof *block),
           *values = km_alloc_raw(&scratch, listed.count, count * sizeof *values),
           *heap = km_alloc_raw(&scratch, expansion->neighbours, sizeof *heap);
    const km_columns *columns = NULL;
    KM_TRY(km_columns_prepare(&scratch, run->distances ? run->distances : run->gram, KM_DOUBLE, run->ids + first, count,
                              &columns));
    for (size_t i = 0; i < listed.count; i++)
        rows[i] = expansion->support[listed.rows[i]];
    for (size_t start = 0; start < listed.count; start += CHUNK) {
        const size_t end = km_min(start + CHUNK, listed.count);
        KM_TRY(km_columns_block(columns, rows + start, end - start, block, count));
        for (size_t j = 0; j < count; j++)
            for (size_t i = start; i < end; i++) {
                const double entry = block[(i - start) * count + j];
                values[j * listed.count + i] = run->distances ? entry : run->offsets[listed.rows[i]] - 2 * entry;
            }
    }
    for (size_t j = 0; j < count; j++)
        average_neighbours(run, listed, values + j * listed.count, heap,
                           run->outputs + (first + j) * expansion->outputs);
    return KM_OK;
}

/* One point's possible neighbours. */
typedef struct {
    size_t count; /* above the capacity if they are too many to keep */
    uint32_t *points;
    double *values, *heap; /* theirs; and the k least so far */
    double slack;          /* by which rounding could put two values in the wrong order */
} shortlist;

static void prune(shortlist *list)
{
    size_t kept = 0;
    for (size_t s = 0; s < list->count; s++) {
        list->points[kept] = list->points[s];
        list->values[kept] = list->values[s];
        kept += list->values[s] <= list->heap[0] + list->slack;
    }
    list->count = kept;
}

/* Returns the value past which no later point need be offered. */
static double offer(shortlist *list, size_t k, size_t capacity, uint32_t point, double value)
{
    if (value < list->heap[0])
        sift_down(list->heap, k, value);
    list->points[list->count] = point;
    list->values[list->count++] = value;
    if (list->count < capacity)
        return list->heap[0] + list->slack;
    prune(list);
    list->count = 4 * list->count > 3 * capacity ? capacity + 1 : list->count;
    return list->count > capacity ? -(double)INFINITY : list->heap[0] + list->slack;
}

static km_status screen(const job *run, size_t first, size_t count, size_t capacity, shortlist *lists)
{
    KM_SCRATCH(scratch);
    const km_expansion *expansion = run->expansion;
    float *block = km_alloc(&scratch, CHUNK, BATCH * sizeof *block), bars[BATCH];
    const km_columns *columns = NULL;
    KM_TRY(km_columns_prepare(&scratch, run->gram, KM_SINGLE, run->ids + first, count, &columns));
    for (size_t j = 0; j < BATCH; j++)
        bars[j] = j < count ? INFINITY : -INFINITY;
    for (size_t start = 0; start < expansion->count; start += CHUNK) {
        const size_t end = km_min(start + CHUNK, expansion->count);
        KM_TRY(km_columns_block(columns, expansion->support + start, end - start, block, BATCH));
        for (size_t i = start; i < end; i++)
            for (size_t from = 0; from < count; from += GROUP) { /* most groups have no entry that passes */
                const float *entries = block + (i - start) * BATCH, offset = (float)run->offsets[i];
                int passed = 0;
#pragma omp simd reduction(| : passed)
                for (size_t j = from; j < from + GROUP; j++)
                    passed |= offset - 2 * entries[j] <= bars[j];
                for (size_t j = from; passed && j < from + GROUP; j++)
                    if (offset - 2 * entries[j] <= bars[j])
                        bars[j] = (float)offer(&lists[j], expansion->neighbours, capacity, (uint32_t)i,
                                               offset - 2 * entries[j]);
            }
    }
    return KM_OK;
}

/* The stored points that any of a group's lists has, in order, or all if one overflowed. */
static km_selection unite(const job *run, shortlist *lists, size_t count, size_t capacity, uint32_t *points)
{
    size_t total = 0, distinct = 0;
    for (shortlist *list = lists; list < lists + count; total += list++->count) {
        if (list->count > capacity)
            return (km_selection){run->expansion->count, run->all};
        prune(list);
        memcpy(points + total, list->points, list->count * sizeof *points);
    }
    qsort(points, total, sizeof *points, km_compare_indices);
    for (size_t s = 0; s < total; s++)
        if (!s || points[s] != points[distinct - 1])
            points[distinct++] = points[s];
    return (km_selection){distinct, points};
}

static km_status evaluate_batch(void *argument, size_t first, size_t last, size_t worker)
{
    const double caution = 16; /* a value has twice an entry's error, on each side, and that is only an estimate */
    KM_SCRATCH(scratch);
    const job *run = argument;
    const size_t k = run->expansion->neighbours, capacity = 4 * k + 64, count = last - first;
    const float *errors = km_gram_errors(run->gram);
    const bool screens = errors && GROUP * k < run->expansion->count / 2;
    shortlist lists[BATCH];
    uint32_t *points = km_alloc_raw(&scratch, screens ? BATCH + GROUP : 0, capacity * sizeof *points);
    double *values = km_alloc_raw(&scratch, screens ? BATCH : 0, (capacity + k) * sizeof *values);
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(run->gram), &scratch));
    for (size_t j = 0; j < count && screens; j++, values += capacity + k) {
        lists[j] = (shortlist){0, points + (GROUP + j) * capacity, values, values + capacity,
                               caution * errors[run->ids[first + j]] + 2 * FLT_EPSILON * run->largest_offset};
        for (size_t place = 0; place < k; place++)
            lists[j].heap[place] = INFINITY;
    }
    KM_TRY(screens ? screen(run, first, count, capacity, lists) : KM_OK);
    for (size_t j = 0; j < count; j += GROUP) {
        const size_t size = km_min(GROUP, count - j);
        KM_TRY(compare_exactly(run,
                               screens ? unite(run, lists + j, size, capacity, points)
                                       : (km_selection){run->expansion->count, run->all},
                               first + j, size));
    }
    return KM_OK;
}

static km_status evaluate(const km_expansion *expansion, const km_gram *gram, const uint32_t *ids, size_t count,
                          double *outputs)
{
    KM_SCRATCH(scratch);
    job run = {expansion, gram, .ids = ids, .offsets = km_alloc(&scratch, expansion->count, sizeof(double)),
               .all = km_iota(&scratch, expansion->count)};
    run.outputs = outputs;
    KM_TRY(km_gram_distances(&scratch, gram, &run.distances));
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    /* Taking off the least K(x,x) makes a constant diagonal 0, which keeps the tiny K of far points from being rounded
     * away. */
    double least = INFINITY;
    for (size_t i = 0; i < expansion->count; i++)
        least = fmin(least, expansion->diagonal[i]);
    for (size_t i = 0; i < expansion->count; i++)
        run.largest_offset = fmax(run.largest_offset, run.offsets[i] = expansion->diagonal[i] - least);
    return km_parallel(km_gram_context(gram), count, BATCH, evaluate_batch, &run);
}

static bool neighbours_are_sound(const km_schema *schema, const km_expansion *expansion)
{
    (void)schema;
    return expansion->neighbours && expansion->neighbours <= expansion->count &&
           (expansion->rule == KM_RULE_VALUES || km_has_class_outputs(expansion));
}

const km_form km_neighbours_form = {
    .name = "neighbours", .format = 1, .keeps_rows = true, .evaluate = evaluate, .is_sound = neighbours_are_sound};
