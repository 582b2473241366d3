#include "gram/cpu/tile.h"

#include "base/watch.h"
#include "kernel/matern.h"

#include <math.h>
#include <string.h>

typedef struct {
    const km_tiler *tiler;
    const uint32_t *rows;
    size_t count;
    char *out;
} tile_job;

km_status km_tiler_start(km_arena *arena, const km_panels *columns, km_tiler *tiler)
{
    const size_t rows = columns->strip > columns->simd->panel ? 16 : 64;
    *tiler =
        (km_tiler){.columns = columns, .most_rows = rows, .slot_bytes = rows * columns->strip * columns->simd->size};
    tiler->slots = km_alloc_raw(arena, columns->gram->program->pair.slots, tiler->slot_bytes);
    const km_computed *gram = columns->gram;
    tiler->buffers = km_alloc(arena, gram->program->measure_count, KM_SIDES * sizeof *tiler->buffers);
    if (tiler->buffers)
        for (size_t k = 0; k < KM_SIDES * gram->program->measure_count; k++)
            if (gram->spaces[k / KM_SIDES].sparse)
                tiler->buffers[k] = km_row_buffer_for(arena, &gram->sides[k % KM_SIDES].vectors[k / KM_SIDES].source);
    return km_arena_check(gram->ctx, arena);
}

static double plain_distance(km_metric metric, km_row x, km_row z)
{
    double sum = 0;
    for (size_t a = 0, b = 0; a < x.count || b < z.count;) {
        const uint32_t i = a < x.count ? km_row_index(x, a) : KM_NONE, j = b < z.count ? km_row_index(z, b) : KM_NONE;
        const double difference = (i <= j ? x.values[a++] : 0) - (j <= i ? z.values[b++] : 0);
        sum += metric == KM_METRIC_L1 ? fabs(difference) : difference * difference;
    }
    return sum;
}

/* Takes differences directly, for the entries of one panel where the norms dwarf the distance. */
static void mend_distances(tile_job t, size_t m, const km_left *left, size_t offset)
{
    const km_panels *columns = t.tiler->columns;
    const km_precision precision = columns->precision;
    const km_vectors *x = &columns->gram->sides[KM_LEFT].vectors[m], *z = &columns->gram->sides[KM_RIGHT].vectors[m];
    const km_row_buffer *buffers = t.tiler->buffers + m * KM_SIDES;
    for (size_t r = 0; r < t.count; r++)
        for (size_t j = offset; j < offset + columns->simd->panel; j++) {
            const size_t id = columns->ids[t.tiler->first + j], at = r * t.tiler->width + j;
            const double norms =
                km_load_real(precision, left->norms, t.rows[r]) + km_load_real(precision, z->norms[precision], id);
            if (!(km_load_real(precision, t.out, at) > KM_CANCELLATION * norms))
                km_store_real(precision, t.out, at,
                              plain_distance(left->metric, km_matrix_read(&x->source, t.rows[r], buffers[KM_LEFT]),
                                             km_matrix_read(&z->source, id, buffers[KM_RIGHT])));
        }
}

/* The lists are mostly out of the cache, so a batch of them is found and prefetched before any is read. */
static void add_rare_features(tile_job t, const km_left *left, const km_rare_features *rare)
{
    enum { BATCH = 128 };
    const km_simd *simd = t.tiler->columns->simd;
    km_shared_feature found[BATCH];
    size_t count = 0;
    for (size_t r = 0; r < t.count; r++)
        for (size_t k = left->splits[t.rows[r]], last = left->starts[t.rows[r] + 1]; k < last; k++) {
            const uint32_t *list = rare->starts + km_find_slot(rare, left->indices[k]);
            __builtin_prefetch(rare->places + list[0]);
            __builtin_prefetch(rare->values + list[0] * simd->size);
            found[count] = (km_shared_feature){k, r * t.tiler->width, list[0], list[1]};
            count += list[0] < list[1];
            if (count == BATCH) {
                simd->scatter(left, found, count, rare->places, rare->values, t.out);
                count = 0;
            }
        }
    simd->scatter(left, found, count, rare->places, rare->values, t.out);
}

/* `rows` are numbered as `left` has them, which for sparse points is as the operator does. */
static void measure_vectors(tile_job t, size_t m, km_left left, const uint32_t *rows)
{
    const km_panels *columns = t.tiler->columns;
    const km_simd *simd = columns->simd;
    const km_packed *packed = &columns->packed[m];

    const size_t width = t.tiler->width, panels = width / simd->panel, step = simd->panel * simd->size;
    const char *panel = packed->panels + t.tiler->first / simd->panel * packed->panel_bytes;
    for (size_t p = 0; p < panels; p++)
        (left.starts ? simd->sparse : simd->dense)(&left, rows, t.count, panel + p * packed->panel_bytes,
                                                   t.out + p * step, width);
    if (packed->rare)
        add_rare_features(t, &left, &packed->rare[t.tiler->first / columns->strip]);
    if (left.starts)
        for (size_t p = 0; p < panels; p++)
            if (simd->finish(&left, t.rows, t.count, panel + p * packed->panel_bytes, t.out + p * step, width))
                mend_distances(t, m, &left, p * simd->panel);
    const double gamma = columns->gram->spaces[m].measure.gamma;
    if (gamma != 0 && left.metric != KM_METRIC_GAUSSIAN)
        simd->decay(gamma, t.out, t.count * width);
}

static void measure_bits(tile_job t, size_t m)
{
    const km_panels *columns = t.tiler->columns;
    const km_bits left = columns->gram->sides[KM_LEFT].vectors[m].bits;
    for (size_t j = 0; j < t.tiler->width; j += columns->simd->panel)
        columns->simd->shared_bits(left, t.rows, t.count, columns->packed[m].bits + (t.tiler->first + j) * left.count,
                                   (double *)t.out + j, t.tiler->width);
}

/* Pairwise kernels, like per-point terms, are computed only in double precision. */
static km_status measure_pairs(tile_job t, const km_node *kernel)
{
    const km_panels *columns = t.tiler->columns;
    const km_side *sides = columns->gram->sides;
    for (size_t r = 0; r < t.count; r++) {
        double *out = (double *)t.out + r * t.tiler->width;
        for (size_t j = 0; j < t.tiler->width; j++) {
            KM_SCRATCH(scratch);
            KM_TRY(km_proceed(columns->gram->ctx));
            out[j] = j >= t.tiler->filled
                         ? out[j - 1]
                         : kernel->definition->object->entry(kernel, sides[KM_LEFT].points, t.rows[r],
                                                             sides[KM_RIGHT].points, columns->ids[t.tiler->first + j],
                                                             &scratch);
            KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
        }
    }
    return KM_OK;
}

static void fetch_measure(tile_job t, km_measure measure)
{
    const km_panels *columns = t.tiler->columns;
    const size_t width = t.tiler->width;
    measure.supplier->pairs(measure.supplier, t.rows, t.count, columns->ids + t.tiler->first, width, (double *)t.out);
    if (measure.gamma != 0)
        columns->simd->decay(measure.gamma, t.out, t.count * width);
}

static km_status measure_planes(tile_job t, size_t m)
{
    KM_SCRATCH(scratch);
    const km_panels *columns = t.tiler->columns;
    const km_computed *gram = columns->gram;
    const km_planes *left = &gram->sides[KM_LEFT].vectors[m].planes;
    const size_t degree = (size_t)km_argument(gram->spaces[m].measure.node, 0);
    km_aligned_row job = {.left = left,
                          .right = &gram->sides[KM_RIGHT].vectors[m].planes,
                          .count = t.tiler->width,
                          .ids = columns->ids + t.tiler->first,
                          .degree = degree,
                          .divisor = km_degree_divisor(degree),
                          .work = km_alloc_raw(&scratch, left->longest + 1, sizeof(uint64_t))};
    KM_TRY(km_arena_check(gram->ctx, &scratch));
    for (size_t r = 0; r < t.count; r++) {
        job.row = t.rows[r];
        columns->simd->aligned_matches(&job, (double *)t.out + r * t.tiler->width);
    }
    return KM_OK;
}

static void load_point_term(tile_job t, km_side_name name, size_t point_term)
{
    const km_side *side = &t.tiler->columns->gram->sides[name];
    const double *values = side->point_terms + point_term * side->points->count;
    const uint32_t *ids = t.tiler->columns->ids + t.tiler->first;
    const size_t width = t.tiler->width;
    double *first = (double *)t.out;
    if (name == KM_RIGHT)
        for (size_t j = 0; j < width; j++)
            first[j] = values[ids[j]];
    for (size_t r = name == KM_RIGHT; r < t.count; r++) {
        if (name == KM_RIGHT) {
            memcpy(first + r * width, first, width * sizeof *first);
            continue;
        }
        const double term = values[t.rows[r]];
#pragma omp simd
        for (size_t j = 0; j < width; j++)
            first[r * width + j] = term;
    }
}

static km_status report_bad_entry(tile_job t)
{
    const km_panels *columns = t.tiler->columns;
    const km_computed *gram = columns->gram;
    size_t at = 0;
    while (isfinite(km_load_real(columns->precision, t.out, at)))
        at++;
    const bool undefined = isnan(km_load_real(columns->precision, t.out, at));
    const char *advice = undefined ? "look for a root or logarithm of a negative number, 0/0, or an overflow"
                                   : "scale the features, or lower its parameters";
    if (undefined)
        for (size_t m = 0; m < gram->program->measure_count; m++) {
            const km_object_kernel *object = gram->spaces[m].measure.node->definition->object;
            advice = object && object->if_nan ? object->if_nan : advice;
        }
    const km_points *left = gram->sides[KM_LEFT].points, *right = gram->sides[KM_RIGHT].points;
    return km_fail(gram->ctx, KM_ENUMERIC, "the kernel %s between row %u%s and row %u%s; %s",
                   undefined ? "is NaN" : "overflows or divides by zero",
                   left->origins[t.rows[at / t.tiler->width]] + 1, left->whence,
                   right->origins[columns->ids[t.tiler->first + at % t.tiler->width]] + 1, right->whence, advice);
}

km_status km_tile(km_tiler *tiler, const km_row_batch *batch, size_t row, size_t count, size_t first)
{
    const km_panels *columns = tiler->columns;
    const km_routine *routine = &columns->gram->program->pair;
    tiler->first = first;
    tiler->width = km_min(columns->strip, columns->padded - first);
    tiler->filled = km_min(tiler->width, columns->count - first);
    const size_t entries = count * tiler->width;
    tile_job t = {tiler, batch->rows + row, count, tiler->slots};
    for (const km_instruction *step = routine->instructions; step < routine->instructions + routine->count; step++) {
        t.out = tiler->slots + step->slot * tiler->slot_bytes;
        if (step->table) {
            km_look_up_matern(step->table, (const double *)(tiler->slots + step->a * tiler->slot_bytes),
                              (double *)t.out, entries);
        } else if (step->action == KM_DO_MAP) {
            columns->simd->map(step->op, step->scale, step->offset, tiler->slots + step->a * tiler->slot_bytes,
                               tiler->slots + step->b * tiler->slot_bytes, t.out, entries);
        } else if (step->action == KM_DO_MEASURE && columns->gram->spaces[step->source].measure.supplier) {
            fetch_measure(t, columns->gram->spaces[step->source].measure);
        } else if (step->action == KM_DO_MEASURE && columns->gram->sides[KM_LEFT].vectors[step->source].planes.depth) {
            KM_TRY(measure_planes(t, step->source));
        } else if (step->action == KM_DO_MEASURE && columns->gram->spaces[step->source].pairwise) {
            KM_TRY(measure_pairs(t, columns->gram->spaces[step->source].measure.node));
        } else if (step->action == KM_DO_MEASURE && columns->packed[step->source].bits) {
            measure_bits(t, step->source);
        } else if (step->action == KM_DO_MEASURE) {
            const km_measure_operand *operand = &batch->operands[step->source];
            measure_vectors(t, step->source, operand->left, operand->rows + row);
        } else if (step->action == KM_DO_CONSTANT) {
            for (size_t at = 0; at < entries; at++)
                km_store_real(columns->precision, t.out, at, step->offset);
        } else {
            load_point_term(t, step->action == KM_DO_LEFT ? KM_LEFT : KM_RIGHT, step->source);
        }
    }
    tiler->values = t.out;
    /* Single precision is offered only where the error analysis has bounded every value. */
    return columns->precision == KM_SINGLE || columns->simd->all_finite(t.out, entries) ? KM_OK : report_bad_entry(t);
}
