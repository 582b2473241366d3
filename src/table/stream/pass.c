#include "table/stream/pass.h"

/* Gives piece `number` of the file, which has no rows if the file ends before it. It reads no further, so that a rank
 * cannot fail on a later line than a higher rank does. */
static km_status fetch_piece(km_context *ctx, const km_pass *pass, size_t number, km_data *cached,
                             const km_data **piece)
{
    km_reader *reader = pass->reader;
    *piece = reader ? reader->data : cached;
    if (!reader)
        return km_row_cache_read(ctx, pass->cache, pass->limits, cached);
    while (reader->pieces < number)
        KM_TRY(km_reader_skip(ctx, reader));
    return reader->pieces == number ? km_reader_next(ctx, reader, &(const km_data *){NULL}) : KM_OK;
}

/* Gives every rank the owner's summary. */
static km_status share_summary(km_context *ctx, km_arena *arena, const km_pass *pass, size_t owner, km_span *summary)
{
    const km_heading *heading = pass->heading;
    struct {
        size_t length, columns, sparse, binary;
    } sent = {summary->length, heading->columns, heading->sparse, heading->binary};
    if (!pass->ranks)
        return KM_OK;
    KM_TRY(km_broadcast(pass->ranks, owner, &sent, sizeof sent));
    if (sent.columns != heading->columns || sent.sparse != heading->sparse || sent.binary != heading->binary)
        return km_fail(ctx, KM_EDATA, "%s has other rows for rank %zu than for rank %zu", heading->source,
                       pass->ranks->own, owner);
    char *bytes = km_is_mine(pass->ranks, owner) ? km_clone(arena, summary->text, sent.length, 1)
                                                 : km_alloc_raw(arena, sent.length, 1);
    KM_TRY(km_arena_check(ctx, arena));
    *summary = (km_span){bytes, sent.length};
    return km_broadcast(pass->ranks, owner, bytes, sent.length);
}

/* Merges a piece from each rank. An empty summary marks the end of the file. */
static km_status merge_round(km_context *ctx, const km_pass *pass, km_span own, bool *ended)
{
    for (size_t owner = 0; owner < km_rank_count(pass->ranks) && !*ended; owner++) {
        KM_SCRATCH(scratch);
        km_span summary = own;
        KM_TRY(share_summary(ctx, &scratch, pass, owner, &summary));
        *ended = !summary.length;
        KM_TRY(*ended ? KM_OK : pass->merge(pass->job, summary, km_is_mine(pass->ranks, owner)));
    }
    return KM_OK;
}

km_status km_pass_run(km_context *ctx, const km_pass *pass)
{
    KM_DATA(cached);
    cached.heading = *pass->heading;
    KM_TRY(pass->reader ? KM_OK : km_row_cache_rewind(ctx, pass->cache));
    bool ended = false;
    for (size_t number = pass->ranks ? pass->ranks->own : 0; !ended; number += km_rank_count(pass->ranks)) {
        KM_SCRATCH(scratch);
        km_buffer summary = {.arena = &scratch};
        const km_data *piece = NULL;
        KM_TRY(fetch_piece(ctx, pass, number, &cached, &piece));
        KM_TRY(km_data_check(ctx, piece));
        KM_TRY(piece->rows ? pass->summarise(pass->job, &scratch, piece, &summary) : KM_OK);
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(merge_round(ctx, pass, (km_span){summary.text, summary.length}, &ended));
    }
    /* Every rank sees the end of the file, and so has its checksum and its decimal mark. */
    while (pass->reader && pass->reader->cut)
        KM_TRY(km_reader_skip(ctx, pass->reader));
    return KM_OK;
}
