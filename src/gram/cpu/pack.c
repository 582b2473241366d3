/* Transposes chosen right points into panels, and indexes their rare features. */
#include "base/parallel.h"
#include "gram/cpu/bits.h"
#include "gram/cpu/tile.h"

#include <string.h>

enum { NUMBERS_PER_JOB = 32768 };

typedef struct {
    const km_panels *columns;
    const km_space *space;
    const km_vectors *vectors;
    const km_packed *packed;
} packing;

/* `converted` is NULL, or the dense values of just these points. */
static inline __attribute__((always_inline)) void fill_panel(const packing *job, size_t size, const uint32_t *ids,
                                                             const char *converted, char *panel)
{
    const km_precision precision = job->columns->precision;
    const km_vectors *vectors = job->vectors;
    const size_t width = job->columns->simd->panel, feature_count = km_space_width(job->space, precision);
    const char *values = vectors->values[precision];
    if (job->space->sparse) {
        memset(panel, 0, feature_count * width * size);
        for (size_t j = 0; j < width; j++)
            for (size_t k = vectors->starts[ids[j]]; k < vectors->splits[ids[j]]; k++)
                memcpy(panel + (vectors->indices[k] * width + j) * size, values + k * size, size);
    } else {
        const void *points[KM_MAX_PANEL];
        for (size_t j = 0; j < width; j++)
            points[j] = converted ? converted + j * feature_count * size : values + ids[j] * feature_count * size;
        job->columns->simd->transpose(points, feature_count, panel);
    }
    if (km_space_storage(job->space, precision) == KM_AS_BYTES)
        for (size_t k = 0; k < (feature_count - KM_INTEGER_EXTRAS) * width; k++)
            ((uint32_t *)panel)[k] ^= 0x80808080; /* less 128, as signed bytes */
    const char *norms = vectors->norms[precision], *outside = vectors->outside[precision];
    memset(panel + (feature_count + 1) * width * size, 0, width * size);
    for (size_t j = 0; j < width; j++) {
        memcpy(panel + (feature_count * width + j) * size, norms + ids[j] * size, size);
        if (outside)
            memcpy(panel + ((feature_count + 1) * width + j) * size, outside + ids[j] * size, size);
    }
}

static void fill_lists(const packing *job, const uint32_t *ids, size_t width, const km_rare_features *rare)
{
    const km_vectors *vectors = job->vectors;
    const km_precision precision = job->columns->precision;
    for (size_t j = 0; j < width; j++)
        for (size_t k = vectors->splits[ids[j]]; k < vectors->starts[ids[j] + 1]; k++) {
            const size_t slot = km_find_slot(rare, vectors->indices[k]);
            if (rare->keys)
                rare->keys[slot] = vectors->indices[k] + 1;
            rare->starts[slot]++;
        }
    for (uint32_t slot = 0, end = 0; slot <= rare->slots; slot++)
        rare->starts[slot] = end += rare->starts[slot];
    for (size_t j = width; j--;)
        for (size_t k = vectors->splits[ids[j]], last = vectors->starts[ids[j] + 1]; k < last; k++) {
            const uint32_t at = --rare->starts[km_find_slot(rare, vectors->indices[k])];
            rare->places[at] = (uint16_t)j;
            if (precision == KM_SINGLE)
                ((float *)rare->values)[at] = ((const float *)vectors->values[precision])[k];
            else
                ((double *)rare->values)[at] = ((const double *)vectors->values[precision])[k];
        }
}

static km_status pack_strips(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const packing *job = argument;
    const km_panels *columns = job->columns;
    km_context *ctx = columns->gram->ctx;
    char *converted =
        job->vectors->values[columns->precision] ? NULL : km_alloc_raw(&scratch, 1, job->packed->panel_bytes);
    (void)worker;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t j = first; j < last; j += columns->simd->panel) {
        char *panel = job->packed->panels + j / columns->simd->panel * job->packed->panel_bytes;
        if (converted)
            KM_TRY(km_space_convert(ctx, job->space, columns->precision, job->vectors, columns->ids + j,
                                    columns->simd->panel, converted));
        if (columns->precision == KM_SINGLE)
            fill_panel(job, sizeof(float), columns->ids + j, converted, panel);
        else
            fill_panel(job, sizeof(double), columns->ids + j, converted, panel);
        if (job->packed->rare && j % columns->strip == 0)
            fill_lists(job, columns->ids + j, km_min(columns->strip, last - j), &job->packed->rare[j / columns->strip]);
    }
    return KM_OK;
}

static km_rare_features *allocate_lists(km_arena *arena, const packing *job)
{
    enum { SLOTS_FOR_A_KEY = 4 }; /* that cost as much to fill in as hashing it */
    const km_panels *columns = job->columns;
    km_rare_features *rare = km_alloc(arena, km_pieces(columns->padded, columns->strip), sizeof *rare);
    if (!rare)
        return NULL;
    for (size_t first = 0; first < columns->padded; first += columns->strip) {
        size_t count = 0, slots = 2;
        for (size_t j = first; j < km_min(first + columns->strip, columns->padded); j++)
            count += job->vectors->starts[columns->ids[j] + 1] - job->vectors->splits[columns->ids[j]];
        while (2 * slots <= 3 * count)
            slots *= 2;
        const bool hashed = SLOTS_FOR_A_KEY * slots < job->space->used.count;
        slots = hashed ? slots : job->space->used.count;
        rare[first / columns->strip] = (km_rare_features){
            slots, hashed ? km_alloc(arena, slots, sizeof(uint32_t)) : NULL,
            km_alloc(arena, slots + 1, sizeof(uint32_t)), km_alloc_raw(arena, count, sizeof(uint16_t)),
            km_alloc_raw(arena, count, columns->simd->size)};
    }
    return rare;
}

/* Each rare feature of a row costs one cache miss in each strip, so wide strips are quicker. But there must be enough
 * strips for the threads to share, and a tile must fit the L2 cache. */
static size_t wide_strip(size_t columns, size_t panel)
{
    enum { NARROWEST = 384, WIDEST = 2048, FEWEST = 4 };
    _Static_assert(WIDEST + KM_MAX_PANEL <= UINT16_MAX, "a place in a strip takes 16 bits");
    const size_t strips = km_round_up(km_max(km_pieces(columns, WIDEST), 1), FEWEST);
    return km_round_up(km_max(km_pieces(columns, strips), NARROWEST), panel);
}

_Static_assert(KM_ID_PADDING % KM_MAX_PANEL == 0, "the ids fill whole panels");

km_status km_pack_columns(km_arena *arena, km_columns *prepared)
{
    const km_computed *gram = prepared->gram->state;
    const km_simd *usual = gram->loops[prepared->precision],
                  *simd = prepared->count <= usual->slim->panel ? usual->slim : usual;
    const size_t count = prepared->count, padded = km_round_up(count, simd->panel),
                 measures = gram->program->measure_count;
    const km_panels blank = {.gram = gram,
                             .precision = prepared->precision,
                             .simd = simd,
                             .count = count,
                             .padded = padded,
                             .strip = simd->panel,
                             .ids = prepared->ids,
                             .packed = km_alloc(arena, measures, sizeof(km_packed))};
    km_panels *columns = km_clone(arena, &blank, 1, sizeof blank);
    prepared->state = columns;
    KM_TRY(km_arena_check(gram->ctx, arena));
    for (size_t m = 0; m < measures; m++)
        columns->strip = gram->spaces[m].has_rare ? wide_strip(padded, simd->panel) : columns->strip;
    for (size_t m = 0; m < measures; m++) {
        km_packed *packed = &columns->packed[m];
        packing job = {columns, &gram->spaces[m], &gram->sides[KM_RIGHT].vectors[m], packed};
        if (job.space->pairwise)
            continue;
        if (job.vectors->bits.words && columns->precision == KM_DOUBLE) {
            packed->bits = km_bit_panels(arena, job.vectors->bits, columns->ids, padded, simd->panel);
            KM_TRY(km_arena_check(gram->ctx, arena));
            continue;
        }
        packed->panel_bytes =
            (km_space_width(job.space, columns->precision) + KM_PANEL_EXTRA_ROWS) * simd->panel * simd->size;
        packed->panels = km_alloc_raw(arena, padded / simd->panel, packed->panel_bytes);
        packed->rare = job.space->has_rare ? allocate_lists(arena, &job) : NULL;
        KM_TRY(km_arena_check(gram->ctx, arena));
        KM_TRY(km_parallel(gram->ctx, padded,
                           km_round_up(NUMBERS_PER_JOB / (job.space->feature_count + 2) + 1, columns->strip),
                           pack_strips, &job));
    }
    return KM_OK;
}
