/* Memory that is taken piece by piece and given back all at once. */
#pragma once

#include "ops/opserve.h"

enum { OPS_ALIGNMENT = 64 };

/* Where an arena's blocks come from; the server's is its memory budget. */
typedef struct ops_memory {
    /* A block aligned to OPS_ALIGNMENT of at least `*size` bytes, with `*size` raised to what it
     * holds; or nullptr, with OPS_TOO_LARGE or OPS_NO_MEMORY in `error`. */
    void *(*take)(struct ops_memory *memory, size_t *size, ops_error *error);
    void (*give)(struct ops_memory *memory, void *block, size_t size);
} ops_memory;

extern ops_memory ops_heap; /* malloc, with no budget; its functions ignore their first argument */

/* Starts as `{.memory = ...}`. */
typedef struct {
    ops_memory *memory;
    struct ops_arena_block *blocks;
    char *next, *end;
    ops_error error; /* why an allocation returned nullptr */
} ops_arena;

/* Uninitialised, and aligned to 16; or to OPS_ALIGNMENT from that size up. */
void *ops_arena_alloc(ops_arena *arena, size_t size);
void *ops_arena_zeroed(ops_arena *arena, size_t count, size_t size);
#define ops_arena_new(arena, type, count) ((type *)ops_arena_zeroed(arena, count, sizeof(type)))

/* A copy with a NUL after it. */
char *ops_arena_text(ops_arena *arena, const char *text, size_t length);

/* Gives back every block. The arena can be used again. */
void ops_arena_clear(ops_arena *arena);
