/* Chooses an operator's back end, and passes each call on to it. */
#include "gram/backend.h"

#include <math.h>

static km_status choose_back_end(km_arena *arena, const km_gram *base, const km_gram **gram)
{
    KM_TRY(km_factor_if_short(arena, base, gram));
    return km_move_to_device(arena, base, gram);
}

km_status km_gram_create(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                         km_precision least, const km_gram **gram)
{
    KM_TRY(km_computed_create(ctx, arena, program, points, least, true, gram));
    return choose_back_end(arena, NULL, gram);
}

km_status km_gram_create_left(km_context *ctx, km_arena *arena, const km_program *program, const km_points *points,
                              km_precision least, const km_gram **gram)
{
    KM_TRY(km_computed_create(ctx, arena, program, points, least, false, gram));
    return choose_back_end(arena, NULL, gram);
}

km_status km_gram_join(km_arena *arena, const km_gram *base, const km_points *points, const km_gram **gram)
{
    KM_TRY(km_computed_join(arena, km_gram_source(base), points, gram));
    return choose_back_end(arena, base, gram);
}

km_gram *km_gram_wrap(km_arena *arena, const km_gram *inner, const km_backend *backend, const void *state)
{
    km_gram *gram = km_clone(arena, inner, 1, sizeof *gram);
    if (gram) {
        gram->backend = backend;
        gram->state = state;
        gram->inner = inner;
        gram->two_sided = gram->short_entries = false;
    }
    return gram;
}

const km_gram *km_gram_source(const km_gram *gram)
{
    return gram->inner ? km_gram_source(gram->inner) : gram;
}

km_context *km_gram_context(const km_gram *gram)
{
    return gram->ctx;
}

const km_program *km_gram_program(const km_gram *gram)
{
    return gram->program;
}

const km_points *km_gram_points(const km_gram *gram, km_side_name side)
{
    return gram->points[side];
}

const double *km_gram_diagonal(const km_gram *gram, km_side_name side)
{
    return gram->diagonals[side];
}

const float *km_gram_errors(const km_gram *gram)
{
    return gram->errors;
}

bool km_gram_mirrors(const km_gram *gram)
{
    return (km_gram_source(gram)->mirrors || gram->short_entries) && !km_is_on_device(gram);
}

km_precision km_gram_precision(const km_gram *gram)
{
    return gram->rough ? KM_SINGLE : KM_DOUBLE;
}

double km_gram_cost(const km_gram *gram, km_precision precision)
{
    return gram->costs[precision];
}

double km_gram_acceleration(const km_gram *gram)
{
    enum { TYPICAL = 32 };
    return km_is_on_device(gram) ? TYPICAL : 1;
}

km_status km_columns_prepare(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                             size_t count, const km_columns **columns)
{
    const size_t padded = km_round_up(count, KM_ID_PADDING);
    uint32_t *padded_ids = km_alloc_raw(arena, padded, sizeof *padded_ids);
    if (padded_ids)
        for (size_t j = 0; j < padded; j++)
            padded_ids[j] = j >= count ? padded_ids[count - 1] : ids ? ids[j] : (uint32_t)j;
    const km_columns blank = {.gram = gram, .precision = precision, .count = count, .ids = padded_ids};
    km_columns *made = km_clone(arena, &blank, 1, sizeof blank);
    *columns = made;
    return made && !arena->failed ? gram->backend->prepare(arena, made) : km_out_of_memory(gram->ctx);
}

km_status km_columns_block(const km_columns *columns, const uint32_t *rows, size_t count, void *out, size_t stride)
{
    KM_SCRATCH(scratch);
    void **starts = km_alloc_raw(&scratch, count, sizeof *starts);
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    for (size_t r = 0; r < count; r++)
        starts[r] = (char *)out + r * stride * km_real_size(columns->precision);
    return columns->gram->backend->block(columns, rows, count, starts);
}

km_status km_columns_product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                             double *sums)
{
    return columns->gram->backend->product(columns, rows, weights, count, sums);
}

km_status km_columns_sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                    size_t count, size_t outputs, double *sums)
{
    return columns->gram->backend->sparse_product(columns, rows, weights, count, outputs, sums);
}

km_status km_gram_block(const km_gram *gram, const uint32_t *rows, size_t count, const uint32_t *ids, size_t id_count,
                        double *out, size_t stride)
{
    KM_SCRATCH(scratch);
    const km_columns *columns = NULL;
    KM_TRY(km_columns_prepare(&scratch, gram, KM_DOUBLE, ids, id_count, &columns));
    return km_columns_block(columns, rows, count, out, stride);
}

km_status km_gram_product(const km_gram *gram, km_precision precision, const uint32_t *rows, const double *weights,
                          size_t count, const uint32_t *ids, size_t id_count, double *sums)
{
    /* A prepared column holds about as many numbers as an entry costs. A batch has enough columns to share among the
     * threads, and to repay reading the rows again. */
    enum { BATCH_NUMBERS = 1 << 19, COLUMNS_PER_THREAD = 768 };
    enum { COLUMNS_FOR_A_DEVICE = 1 << 17 };
    const size_t least = km_is_on_device(gram) ? COLUMNS_FOR_A_DEVICE : COLUMNS_PER_THREAD * gram->ctx->threads;
    const size_t batch = km_round_up((size_t)(BATCH_NUMBERS / fmax(gram->costs[precision], 1)) + 1, least);
    for (size_t first = 0; first < id_count; first += batch) {
        KM_SCRATCH(scratch);
        const km_columns *columns = NULL;
        KM_TRY(km_columns_prepare(&scratch, gram, precision, ids + first, km_min(batch, id_count - first), &columns));
        KM_TRY(km_columns_product(columns, rows, weights, count, sums + first));
    }
    return KM_OK;
}
