#include "points/spool.h"

#include "base/temporary.h"

#include <string.h>

/* Writing and reading a piece share one traversal of its arrays. */
typedef struct {
    FILE *file;
    km_arena *arena; /* if reading */
    bool failed;
} transfer;

/* `address` is that of the array's pointer, which is NULL if there is no such array. */
static void pass(transfer *io, void *address, size_t count, size_t size)
{
    void *items = NULL;
    memcpy(&items, address, sizeof items);
    if (!items || io->failed)
        return;
    if (io->arena) {
        items = km_alloc_raw(io->arena, count, size);
        memcpy(address, &items, sizeof items);
    }
    io->failed =
        !items || (io->arena ? fread(items, size, count, io->file) : fwrite(items, size, count, io->file)) != count;
}

static void pass_piece(transfer *io, km_points *points, km_targets *targets)
{
    const size_t n = points->count;
    pass(io, &points->origins, n, sizeof(uint32_t));
    pass(io, &points->numbers.starts, n + 1, sizeof(size_t));
    const size_t size = io->failed ? 0 : km_matrix_size(&points->numbers);
    pass(io, &points->numbers.indices, size, sizeof(uint32_t));
    pass(io, &points->numbers.values, size, sizeof(double));
    pass(io, &points->objects, points->object_count, sizeof(km_sequences));
    for (size_t k = 0; k < points->object_count && !io->failed; k++) {
        pass(io, &points->objects[k].starts, n + 1, sizeof(size_t));
        pass(io, &points->objects[k].items, io->failed ? 0 : points->objects[k].starts[n], sizeof(uint32_t));
    }
    pass(io, &targets->classes, n, sizeof(uint32_t));
    pass(io, &targets->values, n * targets->columns, sizeof(double));
    pass(io, &targets->weights, n, sizeof(double));
}

void km_spool_end(km_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    km_arena_free(&spool->arena);
}

km_status km_spool_add(km_context *ctx, km_spool *spool, km_points points, km_targets targets, bool held)
{
    if (!spool->file)
        KM_TRY(km_temporary_open(ctx, &spool->file));
    if (!KM_RESERVE(&spool->arena, spool->pieces, spool->count + 1))
        return km_out_of_memory(ctx);
    spool->pieces[spool->count++] = (km_spooled){
        .first = spool->rows, .held = held, .offset = ftello(spool->file), .points = points, .targets = targets};
    spool->rows += points.count;
    transfer io = {.file = spool->file};
    if (held)
        pass_piece(&io, &points, &targets);
    return io.failed || fflush(spool->file) ? km_temporary_fail(ctx) : KM_OK;
}

km_status km_spool_load(km_context *ctx, km_arena *arena, const km_spool *spool, km_spooled *piece)
{
    transfer io = {spool->file, arena, fseeko(spool->file, piece->offset, SEEK_SET) != 0};
    pass_piece(&io, &piece->points, &piece->targets);
    KM_TRY(km_arena_check(ctx, arena));
    return io.failed ? km_temporary_fail(ctx) : KM_OK;
}

size_t km_spool_find(const km_spool *spool, size_t point)
{
    size_t low = 0, high = spool->count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(spool->pieces[middle].first <= point ? &low : &high) = middle;
    }
    return low;
}
