#include "base/arena.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

enum { LINE = 64, PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* Stands just before the bytes that it describes. */
typedef struct km_block {
    struct km_block *next, *previous;
    char *allocation;
    size_t capacity;
} km_block;

enum { OVERHEAD = sizeof(km_block) + LINE };

static size_t padding(const char *address, size_t alignment)
{
    return (alignment - (uintptr_t)address % alignment) % alignment;
}

static km_block *place_block(char *allocation)
{
    return (km_block *)(allocation + padding(allocation + sizeof(km_block), LINE));
}

static void *enrol(km_arena *arena, char *allocation, size_t capacity)
{
    if (!allocation) {
        arena->failed = true;
        return NULL;
    }
    km_block *block = place_block(allocation);
    *block = (km_block){.next = arena->blocks, .allocation = allocation, .capacity = capacity};
    if (block->next)
        block->next->previous = block;
    arena->blocks = block;
    return block + 1;
}

static bool fits(size_t count, size_t size, size_t *bytes)
{
    return !__builtin_mul_overflow(count, size, bytes) && *bytes < SIZE_MAX / 4;
}

/* Faulting a matrix in by small pages costs more than computing it. */
static void choose_pages(char *allocation, size_t bytes)
{
    if (allocation && bytes >= HUGE_PAGE)
        km_system_prefer_huge_pages(allocation);
}

static void *allocate(km_arena *arena, size_t count, size_t size, bool zeroed)
{
    size_t bytes = 0;
    if (!fits(count, size, &bytes))
        return enrol(arena, NULL, 0);
    /* glibc's calloc bypasses its per-thread cache of small blocks, and gains nothing by it below a page. */
    const bool by_calloc = zeroed && bytes >= PAGE;
    char *allocation = by_calloc ? calloc(1, bytes + OVERHEAD) : malloc(bytes + OVERHEAD);
    choose_pages(allocation, bytes);
    void *items = enrol(arena, allocation, bytes);
    return items && zeroed && !by_calloc ? memset(items, 0, bytes) : items;
}

void *km_alloc(km_arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, true);
}

void *km_alloc_raw(km_arena *arena, size_t count, size_t size)
{
    return allocate(arena, count, size, false);
}

void *km_alloc_spare(km_arena *arena, size_t count, size_t size)
{
    const bool failed = arena->failed;
    void *items = km_alloc_raw(arena, count, size);
    arena->failed = failed;
    return items;
}

void *km_clone(km_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = km_alloc_raw(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *km_clone_text(km_arena *arena, const char *text, size_t length)
{
    char *copy = km_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

uint32_t *km_iota(km_arena *arena, size_t count)
{
    uint32_t *items = km_alloc_raw(arena, count, sizeof *items);
    if (items)
        for (size_t i = 0; i < count; i++)
            items[i] = (uint32_t)i;
    return items;
}

static void *enlarge(km_arena *arena, km_block *block, size_t capacity)
{
    const km_block old = *block;
    const ptrdiff_t offset = (char *)(block + 1) - old.allocation;
    char *allocation = realloc(old.allocation, capacity + OVERHEAD);
    if (!allocation)
        return NULL;
    if (old.next)
        old.next->previous = old.previous;
    *(old.previous ? &old.previous->next : &arena->blocks) = old.next;
    char *items = (char *)(place_block(allocation) + 1);
    if (items != allocation + offset)
        memmove(items, allocation + offset, old.capacity);
    return enrol(arena, allocation, capacity);
}

bool km_reserve(km_arena *arena, void *array_address, size_t count, size_t size)
{
    void *items = NULL;
    size_t bytes = 0;
    memcpy(&items, array_address, sizeof items);
    km_block *block = items ? (km_block *)items - 1 : NULL;
    const bool possible = fits(count, size, &bytes);
    if (possible && block && bytes <= block->capacity)
        return true;
    if (possible)
        items = block ? enlarge(arena, block, km_max(bytes, 2 * block->capacity)) : km_alloc_raw(arena, count, size);
    if (!possible || !items) {
        arena->failed = true;
        return false;
    }
    memcpy(array_address, &items, sizeof items);
    return true;
}

typedef struct km_resource {
    struct km_resource *next;
    void *resource, (*release)(void *resource);
} km_resource;

void km_arena_adopt(km_arena *arena, void *resource, void (*release)(void *resource))
{
    km_resource *adopted = km_clone(arena, &(km_resource){arena->resources, resource, release}, 1, sizeof *adopted);
    if (adopted)
        arena->resources = adopted;
    else
        release(resource);
}

static void free_inner(void *inner)
{
    km_arena_free(inner);
}

void km_arena_nest(km_arena *arena, km_arena *inner)
{
    km_arena_adopt(arena, inner, free_inner);
}

void km_arena_free(km_arena *arena)
{
    for (const km_resource *each = arena->resources; each; each = each->next)
        each->release(each->resource);
    for (km_block *block = arena->blocks, *next = NULL; block; block = next) {
        next = block->next;
        free(block->allocation);
    }
    *arena = (km_arena){0};
}
