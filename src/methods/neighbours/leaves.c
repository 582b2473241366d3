/* The leaves of a tree that halves each node along its principal direction. The arrangement affects only speed. */
#include "methods/neighbours/leaves.h"

#include "base/parallel.h"
#include "base/random.h"
#include "base/select.h"

#include <string.h>

typedef struct {
    km_context *ctx;
    const float *sketches;
    size_t width;
    km_keyed *items;
} node;

static float dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

/* A rough principal direction: the differences of random pairs, each turned to agree with the sum so far. */
static void find_direction(km_random *random, const node *own, size_t count, float *direction)
{
    enum { PAIRS = 64 };
    const size_t length = own->width - 1;
    float difference[KM_MAX_SKETCH];
    for (size_t k = 0; k < length; k++)
        direction[k] = 0;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        const float *a = own->sketches + own->items[km_random_below(random, count)].item * own->width,
                    *b = own->sketches + own->items[km_random_below(random, count)].item * own->width;
        for (size_t k = 0; k < length; k++)
            difference[k] = a[k] - b[k];
        const float sign = dot(direction, difference, length) < 0 ? -1 : 1;
        for (size_t k = 0; k < length; k++)
            direction[k] += sign * difference[k];
    }
}

/* Arranges the parent's items [first, last). */
static km_status split(void *parent, size_t first, size_t last, size_t worker)
{
    node own = *(const node *)parent;
    const size_t count = last - first, half = km_round_up(km_pieces(count, 2), KM_LEAF);
    km_random random = km_random_start(0, count);
    float direction[KM_MAX_SKETCH];
    (void)worker;
    if (count <= KM_LEAF)
        return KM_OK;
    own.items += first;
    find_direction(&random, &own, count, direction);
    for (km_keyed *item = own.items; item < own.items + count; item++)
        item->key = dot(direction, own.sketches + item->item * own.width, own.width - 1);
    km_select(own.items, count, half);
    return km_parallel(own.ctx, count, half, split, &own);
}

km_status km_leaves_create(km_context *ctx, km_arena *arena, const km_projection *projection, km_listed_rows listed,
                           size_t count, km_leaves *leaves)
{
    KM_SCRATCH(scratch);
    const size_t width = projection->width;
    uint32_t *rows = km_alloc_raw(&scratch, count, sizeof *rows);
    km_keyed *items = km_alloc_raw(&scratch, count, sizeof *items);
    float *sketches = km_alloc_raw(&scratch, count, width * sizeof *sketches);
    *leaves = (km_leaves){.count = count,
                          .places = km_alloc_raw(arena, count, sizeof(uint32_t)),
                          .sketches = km_alloc_raw(arena, count, width * sizeof(float)),
                          .centres = km_alloc(arena, km_pieces(count, KM_LEAF), width * sizeof(float))};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < count; i++) {
        rows[i] = listed.rows[i * listed.count / count];
        items[i].item = (uint32_t)i;
    }
    KM_TRY(km_sketch_points(ctx, projection, (km_listed_rows){listed.matrix, rows, count}, sketches));
    KM_TRY(split(&(node){ctx, sketches, width, items}, 0, count, 0));
    for (size_t i = 0; i < count; i++) {
        const size_t leaf = i / KM_LEAF;
        const float *sketch = sketches + items[i].item * width,
                    share = 1 / (float)km_min(KM_LEAF, count - leaf * KM_LEAF);
        leaves->places[i] = (uint32_t)(items[i].item * listed.count / count);
        memcpy(leaves->sketches + i * width, sketch, width * sizeof *sketch);
        for (size_t k = 0; k < width; k++)
            leaves->centres[leaf * width + k] += share * sketch[k];
    }
    return KM_OK;
}
