#include "ops/core/arena.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "ops/core/error.h"
#include "ops/core/tensor.h"

#if defined(__SANITIZE_ADDRESS__)
#define GUARDED 1
#elif defined(__has_feature)
#define GUARDED __has_feature(address_sanitizer)
#else
#define GUARDED 0
#endif

/* AddressSanitizer would see only whole blocks, so it is told which bytes have been given out. */
#if GUARDED
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)0)
#endif

enum {
    BLOCK_SIZE = 32 << 10,
    MAX_SHARED_SIZE = 8 << 10, /* larger pieces get a block of their own */
    GAP = GUARDED * 16,
};

struct ops_arena_block {
    struct ops_arena_block *previous;
    size_t size;
    alignas(OPS_ALIGNMENT) char bytes[];
};

static void *heap_take(ops_memory *, size_t *size, ops_error *error)
{
    void *block;
    if (posix_memalign(&block, OPS_ALIGNMENT, *size) == 0)
        return block;
    ops_error_set(error, OPS_NO_MEMORY, nullptr, "%zu bytes of memory are not to be had", *size);
    return nullptr;
}

static void heap_give(ops_memory *, void *block, size_t)
{
    free(block);
}

ops_memory ops_heap = {heap_take, heap_give};

static void *from_new_block(ops_arena *arena, size_t size)
{
    if (size > OPS_MAX_BYTES) {
        ops_error_set(&arena->error, OPS_TOO_LARGE, nullptr, "the work needs more than 2^56 bytes");
        return nullptr;
    }
    size_t block_size = size > MAX_SHARED_SIZE ? sizeof *arena->blocks + size + GAP : BLOCK_SIZE;
    struct ops_arena_block *block = arena->memory->take(arena->memory, &block_size, &arena->error);
    if (!block)
        return nullptr;
    block->previous = arena->blocks;
    block->size = block_size;
    arena->blocks = block;

    char *end = (char *)block + block_size, *next = block->bytes + size + GAP;
    ASAN_POISON_MEMORY_REGION(block->bytes + size, end - (block->bytes + size));
    if (!arena->next || end - next > arena->end - arena->next) {
        arena->next = next;
        arena->end = end;
    }
    return block->bytes;
}

void *ops_arena_alloc(ops_arena *arena, size_t size)
{
    size_t padding = -(uintptr_t)arena->next & (size < OPS_ALIGNMENT ? 15 : OPS_ALIGNMENT - 1);
    size_t room = (uintptr_t)arena->end - (uintptr_t)arena->next;
    if (size >= room || padding + GAP > room - size)
        return from_new_block(arena, size);
    char *piece = arena->next + padding;
    arena->next = piece + size + GAP;
    ASAN_UNPOISON_MEMORY_REGION(piece, size);
    return piece;
}

void *ops_arena_zeroed(ops_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (ckd_mul(&total, count, size))
        total = SIZE_MAX;
    void *piece = ops_arena_alloc(arena, total);
    return piece ? memset(piece, 0, total) : nullptr;
}

char *ops_arena_text(ops_arena *arena, const char *text, size_t length)
{
    char *copy = ops_arena_alloc(arena, length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

void ops_arena_clear(ops_arena *arena)
{
    while (arena->blocks) {
        struct ops_arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        ASAN_UNPOISON_MEMORY_REGION(block, block->size);
        arena->memory->give(arena->memory, block, block->size);
    }
    arena->next = arena->end = nullptr;
}
