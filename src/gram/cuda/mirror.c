#include "gram/mirror.h"

#include "gram/cuda/resident.h"
#include "gram/processor.h"
#include "gram/working_block.h"

enum { MOST_SETS = 4 };

struct km_mirror {
    const km_gram *gram;
    km_precision precision;
    km_scores host;
    km_processor gpu;
    uint32_t *ids;
    double *f, *base, *gathered;
};

/* On fewer points the CPU scans them sooner than the GPU answers. */
bool km_worth_mirroring(const km_gram *gram, size_t count)
{
    enum { FEWEST_POINTS = 16384 };
    return km_is_on_device(gram) && count >= FEWEST_POINTS && count <= UINT32_MAX / MOST_SETS;
}

static km_status store_ids(const km_mirror *mirror, const uint32_t *ids)
{
    KM_RETURN_FROM_DEVICE(mirror->gpu.ctx, km_channel_upload, mirror->ids, ids, mirror->host.count * sizeof *ids);
}

km_status km_mirror_create(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                           km_scores scores, const km_mirror **mirror)
{
    const size_t n = scores.count;
    km_mirror made = {gram, precision, scores, {gram->ctx, true}};
    KM_TRY(km_alloc_on(made.gpu, arena, (scores.sets + 2) * n + KM_MAX_WORKING_SET, 1, &made.f));
    made.base = made.f + n;
    made.gathered = made.base + scores.sets * n;
    made.ids = (uint32_t *)(made.gathered + KM_MAX_WORKING_SET);
    KM_TRY(store_ids(&made, ids));
    KM_TRY(km_store_on(made.gpu, scores.f, n, made.f));
    for (size_t s = 0; s < scores.sets; s++)
        KM_TRY(km_store_on(made.gpu, scores.base[s], n, made.base + s * n));
    *mirror = km_clone(arena, &made, 1, sizeof made);
    return km_arena_check(gram->ctx, arena);
}

km_status km_mirror_update(const km_mirror *mirror, const uint32_t *rows, const double *weights, const uint32_t *slots,
                           size_t count)
{
    const km_scores host = mirror->host;
    double values[MOST_SETS * KM_MAX_WORKING_SET];
    uint32_t places[MOST_SETS * KM_MAX_WORKING_SET];
    if (!count)
        return KM_OK;
    KM_TRY(km_compute_in_place(mirror->gram, mirror->precision,
                               (km_piece){rows, mirror->ids, count, host.count, .out = mirror->f}, weights));
    for (size_t s = 0; s < host.sets; s++)
        for (size_t r = 0; r < count; r++) {
            values[s * count + r] = host.base[s][slots[r]];
            places[s * count + r] = (uint32_t)(s * host.count + slots[r]);
        }
    KM_RETURN_FROM_DEVICE(mirror->gpu.ctx, km_channel_scatter, values, places, host.sets * count, mirror->base);
}

km_status km_mirror_refresh(const km_mirror *mirror, const uint32_t *slots, size_t count)
{
    const km_scores host = mirror->host;
    double values[KM_MAX_WORKING_SET];
    if (!slots)
        return km_fetch_from(mirror->gpu, mirror->f, host.count, host.f);
    KM_TRY(km_gather_columns(mirror->gpu, km_dense(mirror->f, 1, host.count), slots, count, mirror->gathered));
    KM_TRY(km_fetch_from(mirror->gpu, mirror->gathered, count, values));
    for (size_t k = 0; k < count; k++)
        host.f[slots[k]] = values[k];
    return KM_OK;
}

km_status km_mirror_maxima(const km_mirror *mirror, size_t groups, double *best, size_t *where)
{
    KM_CHANNEL(channel);
    const km_scores host = mirror->host;
    KM_TRY(km_channel_begin(mirror->gpu.ctx, &channel));
    KM_TRY(km_device_status(mirror->gpu.ctx,
                            km_channel_group_maxima(channel, mirror->base, mirror->f, host.count, host.sets, groups)));
    const km_maximum *maxima = channel->received;
    for (size_t k = 0; k < host.sets * groups; k++) {
        best[k] = maxima[k].score;
        where[k] = maxima[k].place;
    }
    return KM_OK;
}
