#include "methods/neighbours/screen.h"

#include <float.h>
#include <math.h>

enum { CHUNK = 192 }; /* stored points at a time, so that their entries stay in the L2 cache */
enum { RUN = 24 };    /* entries tested at once; most runs have none that passes */
enum {
    PILOT_THINNING = 8,
    PILOT_LEAVES = 3
}; /* a pilot has one stored point in so many, and so many leaves of queries */

_Static_assert((int)KM_MOST_SIFTED <= CHUNK && KM_SCREEN_BATCH % RUN == 0,
               "a block holds whole runs, and all that is sifted");

typedef struct {
    const km_screen *screen;
    const uint32_t *ids;
    size_t count;
    km_shortlist *lists;
    const km_columns *columns;
    float *block, cutoffs[KM_SCREEN_BATCH];
} screened_batch;

/* Taking off the least K(x,x) makes a constant diagonal 0, which keeps the tiny K of far points from being rounded
 * away. */
km_status km_screen_start(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                          size_t count, km_screen *screen)
{
    double *offsets = km_alloc_raw(arena, scorer->count, sizeof *offsets);
    *screen = (km_screen){
        .scorer = scorer, .gram = gram, .offsets = offsets, .least_diagonal = INFINITY, .ids = ids, .count = count};
    KM_TRY(km_arena_check(km_gram_context(gram), arena));
    for (size_t i = 0; i < scorer->count; i++)
        screen->least_diagonal = fmin(screen->least_diagonal, scorer->diagonal[i]);
    for (size_t i = 0; i < scorer->count; i++) {
        offsets[i] = scorer->diagonal[i] - screen->least_diagonal;
        screen->largest_offset = fmax(screen->largest_offset, offsets[i]);
    }
    return KM_OK;
}

static km_status start_batch(km_arena *arena, const km_screen *screen, size_t first, size_t count, km_shortlist *lists,
                             screened_batch *own)
{
    const double safety_factor =
        16; /* a value has twice an entry's error, on each side, and that is only an estimate */
    const float *errors = km_gram_errors(screen->gram);
    *own = (screened_batch){.screen = screen,
                            .ids = screen->ids + first,
                            .count = count,
                            .lists = lists,
                            .block = km_alloc(arena, CHUNK, km_round_up(count, RUN) * sizeof(float))};
    for (size_t j = 0; j < count; j++)
        lists[j].slack = safety_factor * errors[own->ids[j]] + 2 * FLT_EPSILON * screen->largest_offset;
    for (size_t j = 0; j < KM_SCREEN_BATCH; j++)
        own->cutoffs[j] = j < count ? INFINITY : -INFINITY;
    return km_columns_prepare(arena, screen->gram, KM_SINGLE, own->ids, count, &own->columns);
}

/* Computes the entries of some stored points, and offers them to the lists. */
static km_status offer_chunk(screened_batch *own, const uint32_t *places, size_t count)
{
    const size_t stride = km_round_up(own->count, RUN);
    float *cutoffs = own->cutoffs;
    uint32_t rows[CHUNK] = {0};
    for (size_t i = 0; i < count; i++)
        rows[i] = own->screen->scorer->support[places[i]];
    KM_TRY(km_columns_block(own->columns, rows, count, own->block, stride));
    for (size_t i = 0; i < count; i++) {
        const float *entries = own->block + i * stride, offset = (float)own->screen->offsets[places[i]];
        for (size_t from = 0; from < stride; from += RUN) {
            int passes = 0;
#pragma omp simd reduction(| : passes)
            for (size_t j = from; j < from + RUN; j++)
                passes |= offset - 2 * entries[j] <= cutoffs[j];
            for (size_t j = from; passes && j < from + RUN; j++)
                if (offset - 2 * entries[j] <= cutoffs[j]) {
                    km_shortlist_offer(&own->lists[j], places[i], offset - 2 * entries[j]);
                    cutoffs[j] = (float)km_shortlist_cutoff(&own->lists[j]);
                }
        }
    }
    return KM_OK;
}

static km_status offer_all(screened_batch *own)
{
    const size_t stored = own->screen->scorer->count;
    uint32_t places[CHUNK];
    for (size_t first = 0; first < stored; first += CHUNK) {
        for (size_t i = 0; i < CHUNK; i++)
            places[i] = (uint32_t)(first + i);
        KM_TRY(offer_chunk(own, places, km_min(CHUNK, stored - first)));
    }
    return KM_OK;
}

/* Whether the kernel is exp(-gamma |x - z|^2) or <x,z>, on the features of dense points as they stand. */
static bool ranks_by_plain_distance(const km_gram *gram)
{
    const km_program *program = km_gram_program(gram);
    const km_matrix *left = &km_gram_points(gram, KM_LEFT)->numbers, *right = &km_gram_points(gram, KM_RIGHT)->numbers;
    if (km_is_sparse(left) || km_is_sparse(right) || left->columns != right->columns)
        return false;
    if (program->pair.count != 1 || program->measure_count != 1 || program->pair.instructions->action != KM_DO_MEASURE)
        return false;
    const km_measure *measure = program->measures;
    return (measure->gamma > 0 || km_node_is(measure->node, "dot")) && km_scope_is_whole(measure->node->scope);
}

/* For such a kernel, the |x - z|^2 at which a value reaches the cutoff of list j. */
static double squared_radius(const screened_batch *own, size_t j)
{
    const km_screen *screen = own->screen;
    const double gamma = km_gram_program(screen->gram)->measures->gamma, cutoff = km_shortlist_cutoff(&own->lists[j]);
    if (gamma > 0)
        return cutoff < 0 ? -log(-cutoff / 2) / gamma : INFINITY;
    return cutoff + screen->least_diagonal + km_gram_diagonal(screen->gram, KM_RIGHT)[own->ids[j]];
}

/* Adds to *offered the number of stored points that the sieve let through. */
static km_status offer_sifted(screened_batch *own, size_t leaf, size_t *offered)
{
    KM_SCRATCH(scratch);
    km_sieve *sieve = km_sieve_start(&scratch, own->screen->sketched, leaf);
    double squared_radii[KM_LEAF];
    uint32_t places[KM_MOST_SIFTED];
    KM_TRY(km_arena_check(km_gram_context(own->screen->gram), &scratch));
    for (;;) {
        for (size_t j = 0; j < own->count; j++)
            squared_radii[j] = squared_radius(own, j);
        const size_t count = km_sieve_next(sieve, squared_radii, places);
        if (!count)
            return KM_OK;
        *offered += count;
        KM_TRY(offer_chunk(own, places, count));
    }
}

km_status km_screen_points(const km_screen *screen, size_t first, size_t count, km_shortlist *lists)
{
    KM_SCRATCH(scratch);
    screened_batch own;
    KM_TRY(start_batch(&scratch, screen, first, count, lists, &own));
    return screen->sketched ? offer_sifted(&own, first / KM_LEAF, &(size_t){0}) : offer_all(&own);
}

/* The share of the stored points that the sieve lets through, as tried on a sample of them, with k reduced in
 * proportion, and on a few leaves of queries. */
static km_status run_pilot(km_screen screen, km_sketched sketched, km_listed_rows stored, double *share)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(screen.gram);
    size_t offered = 0;
    KM_TRY(
        km_leaves_create(ctx, &scratch, &sketched.projection, stored, stored.count / PILOT_THINNING, &sketched.stored));
    screen.sketched = &sketched;
    for (size_t tried = 0; tried < PILOT_LEAVES; tried++) {
        const size_t leaf = screen.count / KM_LEAF * (2 * tried + 1) / (2 * (size_t)PILOT_LEAVES);
        km_shortlist *lists =
            km_shortlists_create(&scratch, KM_LEAF, km_pieces(screen.scorer->neighbours, PILOT_THINNING));
        screened_batch own;
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(start_batch(&scratch, &screen, leaf * KM_LEAF, KM_LEAF, lists, &own));
        KM_TRY(offer_sifted(&own, leaf, &offered));
    }
    *share = (double)offered / (double)(PILOT_LEAVES * sketched.stored.count);
    return KM_OK;
}

/* Wider sketches rule out more, but cost more to make and to multiply. The optimum is flat. */
static size_t sketch_width(size_t features)
{
    enum { FEATURES_PER_ENTRY = 20, STEP = 16, NARROWEST = 32 };
    return km_min(km_max(km_round_up(features / FEATURES_PER_ENTRY, STEP), NARROWEST), KM_MAX_SKETCH);
}

/* Costs are measured against that of computing every entry. A sketch costs about 4 w entries, the basis 64 w^2, and a
 * bound 1.5 w / d. Sketches are tried only where a pilot that fails would waste little. */
km_status km_screen_sketch(km_arena *arena, km_screen *screen)
{
    const double most_wasted = 0.15; /* on a pilot that fails */
    const double least_share = 0.25; /* of the entries, that a sieve is expected to let through */
    km_context *ctx = km_gram_context(screen->gram);
    const km_listed_rows stored = {&km_gram_points(screen->gram, KM_LEFT)->numbers, screen->scorer->support,
                                   screen->scorer->count},
                         queries = {&km_gram_points(screen->gram, KM_RIGHT)->numbers, screen->ids, screen->count};
    if (!queries.count || !ranks_by_plain_distance(screen->gram))
        return KM_OK;
    const size_t width = sketch_width(stored.matrix->columns);
    const double w = (double)width, d = (double)stored.matrix->columns, n = (double)stored.count,
                 m = (double)queries.count, sample = n / PILOT_THINNING;
    const double pilot_cost = (4 * w * (m + sample) + 64 * w * w + sample * PILOT_LEAVES * KM_LEAF) / (m * n),
                 later_cost = 4 * w / m + 1.5 * w / d;
    if (pilot_cost > most_wasted || later_cost + least_share > 1)
        return KM_OK;
    km_sketched *sketched = km_alloc(arena, 1, sizeof *sketched);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_projection_create(ctx, arena, stored, width, &sketched->projection));
    if (!sketched->projection.basis)
        return KM_OK;
    KM_TRY(km_leaves_create(ctx, arena, &sketched->projection, queries, queries.count, &sketched->queries));
    km_screen arranged = *screen;
    double share = 1;
    arranged.ids = km_gather(arena, queries.rows, sizeof *queries.rows, sketched->queries.places, queries.count);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(run_pilot(arranged, *sketched, stored, &share));
    if (later_cost + share > 1)
        return KM_OK;
    *screen = arranged;
    screen->sketched = sketched;
    return km_leaves_create(ctx, arena, &sketched->projection, stored, stored.count, &sketched->stored);
}
