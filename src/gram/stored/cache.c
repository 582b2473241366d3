#include "gram/cache.h"

#include "base/parallel.h"
#include "gram/backend.h"
#include "gram/cpu/simd/simd.h"
#include "gram/policy.h"

#include <stdatomic.h>
#include <string.h>

enum { ENTRIES_PER_JOB = 200000, BYTES_PER_JOB = 4 << 20 };
enum { BATCH = 2048 }; /* rows that are fetched at once */

struct km_group {
    km_context *ctx;
    const km_columns *columns;
    const km_simd *simd;
    size_t size;   /* of a kept entry */
    size_t padded; /* the length of a kept row: whole panels, with zeros at the end */
    _Atomic(const void *) *rows;
    km_arena *arena; /* the context's lock guards this and `budget` */
    size_t budget;
};

km_status km_group_create(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                          size_t count, size_t budget, km_group **group)
{
    const km_simd *simd = km_simd_choose(precision);
    km_group created = {
        .ctx = gram->ctx, .simd = simd, .padded = km_round_up(count, simd->panel), .arena = arena, .budget = budget};
    created.rows = km_alloc(arena, count, sizeof *created.rows);
    KM_TRY(km_columns_prepare(arena, gram, precision, ids, count, &created.columns));
    km_columns *columns = km_clone(arena, created.columns, 1, sizeof *columns);
    KM_TRY(km_arena_check(gram->ctx, arena));
    columns->in_shorts = precision == KM_SINGLE && gram->short_entries;
    created.columns = columns;
    created.size = km_kept_size(gram, precision);
    *group = km_clone(arena, &created, 1, sizeof created);
    return km_arena_check(gram->ctx, arena);
}

km_status km_cache_start(km_arena *arena, km_group *first, km_group *second, size_t budget, km_cache *cache)
{
    const size_t count = first->columns->count + (second ? second->columns->count : 0);
    *cache = (km_cache){.precision = first->columns->precision,
                        .group_count = second ? 2 : 1,
                        .count = count,
                        .groups = {first, second},
                        .budget = budget};
    for (size_t g = 0; g < cache->group_count; g++)
        cache->pieces[g] = km_alloc(arena, count, sizeof(void *));
    return km_arena_check(first->ctx, arena);
}

void km_cache_end(km_cache *cache)
{
    km_arena_free(&cache->store);
}

static size_t row_bytes(const km_group *group)
{
    return group->padded * group->size;
}

static size_t start_of(const km_cache *cache, size_t g)
{
    return g ? cache->groups[0]->columns->count : 0;
}

static size_t group_of(const km_cache *cache, size_t point)
{
    return point >= cache->groups[0]->columns->count;
}

/* Memory for shared rows; NULL if the group's budget is too small. */
static char *reserve_shared(km_group *group, size_t rows)
{
    km_context *ctx = group->ctx;
    char *room = NULL;
    pthread_mutex_lock(&ctx->lock);
    if (rows && rows * row_bytes(group) <= group->budget) {
        group->budget -= rows * row_bytes(group);
        room = km_alloc_spare(group->arena, rows, row_bytes(group));
    }
    pthread_mutex_unlock(&ctx->lock);
    return room;
}

/* A full cache is emptied, with no eviction order: the rows still in use are soon computed again. */
static void empty(km_cache *cache)
{
    km_arena_free(&cache->store);
    cache->stored = cache->slab_bytes = 0;
    for (size_t g = 0; g < cache->group_count; g++)
        memset((void *)cache->pieces[g], 0, cache->count * sizeof(void *));
}

/* The first rows are cut from slabs, which grow to get huge pages: small ones cost more to fault in than sparse rows to
 * compute. In a fit that needs more, each batch of rows is large by itself. NULL if there is no memory. */
static char *take_room(km_cache *cache, size_t bytes)
{
    enum { LARGEST_SLAB = 32 << 20, MOST_IN_SLABS = 64 << 20 };
    if (bytes >= cache->slab_bytes) {
        const size_t slab = km_min(4 * cache->stored, km_min(LARGEST_SLAB, cache->budget / 8));
        const size_t size = cache->stored > MOST_IN_SLABS ? bytes : km_max(bytes, slab);
        cache->slab = km_alloc_spare(&cache->store, 1, size);
        cache->slab_bytes = cache->slab ? size : 0;
    }
    if (!cache->slab)
        return NULL;
    cache->slab += bytes;
    cache->slab_bytes -= bytes;
    return cache->slab - bytes;
}

typedef struct {
    void *const *rows;
    size_t used, bytes;
} new_rows;

static km_status clear_ends(void *argument, size_t first, size_t last, size_t worker)
{
    const new_rows *job = argument;
    (void)worker;
    for (size_t r = first; r < last; r++)
        memset((char *)job->rows[r] + job->used, 0, job->bytes - job->used);
    return KM_OK;
}

/* Computes those of the points' rows against one group that are not cached. */
static km_status fetch(km_cache *cache, size_t g, const uint32_t *points, size_t count)
{
    km_group *group = cache->groups[g];
    const void **pieces = cache->pieces[g];
    const size_t bytes = row_bytes(group), used = group->columns->count * group->size;
    uint32_t missing[BATCH], ids[BATCH];
    void *out[BATCH];
    size_t wanted = 0, at_home = 0;
    for (size_t r = 0; r < count; r++) {
        const size_t point = points[r], home = group_of(cache, point), within = point - start_of(cache, home);
        if (!pieces[point] && home == g)
            pieces[point] = atomic_load(&group->rows[within]);
        if (!pieces[point]) {
            at_home += home == g;
            ids[wanted] = cache->groups[home]->columns->ids[within];
            missing[wanted++] = points[r];
        }
    }
    char *shared = reserve_shared(group, at_home);
    const size_t private_rows = shared ? wanted - at_home : wanted;
    char *private = take_room(cache, private_rows * bytes);
    if (!private && cache->stored) { /* the budget is more than the system grants */
        cache->budget = cache->stored / 2;
        empty(cache);
        return fetch(cache, g, points, count);
    }
    if (!private)
        return km_out_of_memory(group->ctx);
    cache->stored += private_rows * bytes;
    for (size_t r = 0; r < wanted; r++) {
        char **next = shared && group_of(cache, missing[r]) == g ? &shared : &private;
        out[r] = *next;
        *next += bytes;
    }
    /* This is the first touch of the rows' pages. So each thread has the system clear other ones. */
    KM_TRY(km_parallel(group->ctx, wanted, BYTES_PER_JOB / bytes, clear_ends, &(new_rows){out, used, bytes}));
    KM_TRY(group->columns->gram->backend->block(group->columns, ids, wanted, out));
    for (size_t r = 0; r < wanted; r++) {
        pieces[missing[r]] = out[r];
        if (shared && group_of(cache, missing[r]) == g)
            atomic_store(&group->rows[missing[r] - start_of(cache, g)], out[r]);
    }
    return KM_OK;
}

typedef struct {
    const km_group *group;
    const void **rows;
    const double *weights;
    size_t count;
    double *sums;
} combination;

enum { STRETCH = 768 }; /* columns at a time: a multiple of every panel */

static km_status combine(void *argument, size_t first, size_t last, size_t worker)
{
    const combination *job = argument;
    (void)worker;
    for (size_t j = first; j < last; j += STRETCH) {
        double sums[STRETCH] = {0};
        const km_simd *simd = job->group->simd;
        (job->group->columns->in_shorts ? simd->short_weighted_sum : simd->weighted_sum)(
            job->rows, job->weights, job->count, j, km_min(STRETCH, last - j), sums);
        for (size_t k = j; k < km_min(j + STRETCH, job->group->columns->count); k++)
            job->sums[k] += sums[k - j];
    }
    return KM_OK;
}

km_status km_cache_apply(km_cache *cache, const uint32_t *points, const double *weights, size_t count, double *sums)
{
    const size_t bytes = row_bytes(cache->groups[0]) + (cache->group_count > 1 ? row_bytes(cache->groups[1]) : 0);
    const size_t most = km_max(km_min(cache->budget / bytes, BATCH), 1);
    for (size_t first = 0; first < count; first += most) {
        const size_t batch = km_min(count - first, most);
        const void *rows[BATCH];
        if (cache->stored + batch * bytes > cache->budget)
            empty(cache);
        for (size_t g = 0; g < cache->group_count; g++) {
            const km_group *group = cache->groups[g];
            KM_TRY(fetch(cache, g, points + first, batch));
            for (size_t r = 0; r < batch; r++)
                rows[r] = cache->pieces[g][points[first + r]];
            combination job = {.group = group, .rows = rows, .weights = weights + first, .count = batch, .sums = NULL};
            job.sums = sums + start_of(cache, g);
            KM_TRY(
                km_parallel(group->ctx, group->padded, km_round_up(ENTRIES_PER_JOB / batch, STRETCH), combine, &job));
        }
    }
    return KM_OK;
}

/* With no branch, so that the loads overlap. */
static inline __attribute__((always_inline)) void gather(const char *const rows[2], size_t split, size_t size,
                                                         const uint32_t *others, size_t count, char *out)
{
    for (size_t k = 0; k < count; k++) {
        const size_t g = others[k] >= split;
        const char *entry = rows[g] + (others[k] - g * split) * size;
        if (size == sizeof(uint16_t))
            ((float *)out)[k] = (float)*(const uint16_t *)entry * KM_ENTRY_STEP;
        else
            memcpy(out + k * size, entry, size);
    }
}

bool km_cache_gather(const km_cache *cache, uint32_t point, const uint32_t *others, size_t count, void *out)
{
    const char *const rows[] = {cache->pieces[0][point], cache->pieces[cache->group_count - 1][point]};
    if (!rows[0] || !rows[1])
        return false;
    if (cache->groups[0]->columns->in_shorts)
        gather(rows, start_of(cache, 1), sizeof(uint16_t), others, count, out);
    else if (cache->precision == KM_SINGLE)
        gather(rows, start_of(cache, 1), sizeof(float), others, count, out);
    else
        gather(rows, start_of(cache, 1), sizeof(double), others, count, out);
    return true;
}

/* to[j][i] = from[i][j], in squares that stay in cache. */
static inline __attribute__((always_inline)) void transpose(const void *const *from, size_t rows, size_t columns,
                                                            size_t size, char *to, size_t stride)
{
    enum { SIDE = 16 };
    for (size_t first = 0; first < rows; first += SIDE)
        for (size_t j = 0; j < columns; j++)
            for (size_t i = first; i < km_min(first + SIDE, rows); i++)
                memcpy(to + j * stride + i * size, (const char *)from[i] + j * size, size);
}

km_status km_cache_fill(km_cache *cache)
{
    KM_SCRATCH(scratch);
    const km_group *first = cache->groups[0];
    const size_t split = first->columns->count, rest = cache->count - split, bytes = row_bytes(first);
    if (km_max(split, rest) > BATCH || cache->count * (bytes + row_bytes(cache->groups[1])) > cache->budget / 2)
        return KM_OK;
    const uint32_t *points = km_iota(&scratch, cache->count);
    KM_TRY(km_arena_check(first->ctx, &scratch));
    KM_TRY(fetch(cache, 0, points, split));
    KM_TRY(fetch(cache, 1, points + split, rest));
    KM_TRY(fetch(cache, 1, points, split));
    char *mirrored = km_alloc_spare(&cache->store, rest, bytes);
    for (size_t i = 0; i < split; i++) /* for want of memory, a fetch may have emptied the cache */
        if (!mirrored || !cache->pieces[1][i])
            return KM_OK;
    cache->stored += rest * bytes;
    for (size_t j = 0; j < rest; j++) {
        memset(mirrored + j * bytes + split * first->size, 0, bytes - split * first->size);
        cache->pieces[0][split + j] = mirrored + j * bytes;
    }
    if (first->size == sizeof(float))
        transpose(cache->pieces[1], split, rest, sizeof(float), mirrored, bytes);
    else
        transpose(cache->pieces[1], split, rest, first->size, mirrored, bytes);
    return KM_OK;
}
