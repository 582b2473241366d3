/* Memory that is freed all at once. An object lives in the arena it was made in, and needs no destructor.
 * A failed allocation marks the arena, so a run of them needs one check. One thread uses an arena at a time. */
#ifndef KM_BASE_ARENA_H
#define KM_BASE_ARENA_H

#include "base/context.h"

typedef struct {
    struct km_block *blocks;
    struct km_resource *resources;
    bool failed;
} km_arena;

/* Declares an arena that is freed on leaving the scope. */
#define KM_SCRATCH(name) km_arena name __attribute__((cleanup(km_arena_free))) = {0}

/* Makes room for `count` items in an array that starts as NULL, keeping those it has. False if there is no memory. */
#define KM_RESERVE(arena, array, count) km_reserve((arena), &(array), (count), sizeof *(array))

#define km_arena_check(ctx, arena) ((arena)->failed ? km_out_of_memory(ctx) : KM_OK)

/* Zeroed, and aligned to a cache line. NULL if there is no memory, or if count * size overflows. */
void *km_alloc(km_arena *arena, size_t count, size_t size);
/* The same, not zeroed. */
void *km_alloc_raw(km_arena *arena, size_t count, size_t size);
/* The same for a cache, which can be done without: a failure leaves the arena unmarked. */
void *km_alloc_spare(km_arena *arena, size_t count, size_t size);
void *km_clone(km_arena *arena, const void *items, size_t count, size_t size);
/* A terminated copy of `length` bytes. */
char *km_clone_text(km_arena *arena, const char *text, size_t length);
/* 0, 1, ..., count - 1. */
uint32_t *km_iota(km_arena *arena, size_t count);
bool km_reserve(km_arena *arena, void *array_address, size_t count, size_t size);
/* Has `release(resource)` called when the arena is freed, or at once if there is no memory to remember it. */
void km_arena_adopt(km_arena *arena, void *resource, void (*release)(void *resource));
/* Has `inner`, which must not move, freed with the arena. */
void km_arena_nest(km_arena *arena, km_arena *inner);
/* Leaves the arena empty and usable. */
void km_arena_free(km_arena *arena);

#endif
