#include "table/stream/row_cache.h"

#include "base/system.h"
#include "base/temporary.h"
#include "table/stream/packed.h"

enum { BLOCK = 1 << 17 }; /* bytes in a system call: enough to outweigh it, and few enough to stay in cache */

/* It is followed by the packed row. */
typedef struct {
    size_t size;
    size_t text_length; /* of the row when it was parsed, which decides where pieces end */
} record_header;

km_status km_row_cache_open(km_context *ctx, const bool *keeps_text, km_row_cache *cache)
{
    *cache = (km_row_cache){.keeps_text = keeps_text};
    char *buffer = km_alloc_raw(&cache->arena, BLOCK, 1);
    if (!buffer || km_temporary_open(ctx, &cache->file) == KM_EMEMORY)
        return km_out_of_memory(ctx);
    if (cache->file)
        setvbuf(cache->file, buffer, _IOFBF, BLOCK);
    return KM_OK;
}

void km_row_cache_close(km_row_cache *cache)
{
    if (cache->file)
        fclose(cache->file);
    km_arena_free(&cache->arena);
    *cache = (km_row_cache){0};
}

km_status km_row_cache_add(km_context *ctx, km_row_cache *cache, const km_data *piece)
{
    KM_SCRATCH(scratch);
    km_buffer packed = {.arena = &scratch};
    if (!cache->file)
        return KM_OK;
    for (size_t row = 0; row < piece->rows; row++, packed.length = 0) {
        km_pack_row(&packed, piece, row, cache->keeps_text);
        KM_TRY(km_arena_check(ctx, &scratch));
        const size_t text_end = row + 1 < piece->rows ? piece->row_starts[row + 1] : piece->text.length;
        const record_header header = {packed.length, text_end - piece->row_starts[row]};
        fwrite(&header, sizeof header, 1, cache->file);
        fwrite(packed.text, 1, packed.length, cache->file);
    }
    cache->rows += piece->rows;
    if (fflush(cache->file) || ferror(cache->file))
        km_row_cache_close(cache);
    return KM_OK;
}

km_status km_row_cache_rewind(km_context *ctx, km_row_cache *cache)
{
    cache->unread = cache->rows;
    return fseeko(cache->file, 0, SEEK_SET) ? km_temporary_fail(ctx) : KM_OK;
}

static km_status read_record(km_context *ctx, km_row_cache *cache, record_header *header)
{
    if (fread(header, sizeof *header, 1, cache->file) != 1)
        return km_temporary_fail(ctx);
    if (!KM_RESERVE(&cache->arena, cache->record, header->size))
        return km_out_of_memory(ctx);
    return fread(cache->record, header->size, 1, cache->file) == 1 ? KM_OK : km_temporary_fail(ctx);
}

km_status km_row_cache_read(km_context *ctx, km_row_cache *cache, km_piece_limits limits, km_data *piece)
{
    km_data_clear(piece);
    for (size_t text_length = 0; cache->unread && !km_piece_is_full(limits, &piece->heading, piece->rows, text_length);
         cache->unread--) {
        record_header header = {0};
        KM_TRY(read_record(ctx, cache, &header));
        KM_TRY(km_unpack_row(ctx, &(km_span){cache->record, header.size}, cache->keeps_text, piece));
        text_length += header.text_length;
    }
    if (cache->discards) /* a file system that cannot do this frees it on closing */
        km_system_release_blocks(fileno(cache->file), ftello(cache->file));
    return KM_OK;
}
