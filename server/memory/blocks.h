/* Mapped memory, and a cache of it, so that steady requests take no page faults. */
#pragma once

#include <sys/queue.h>

#include "server/common.h"

constexpr size_t SERVER_HUGE_PAGE = 2 * MIB;

/* A cached block describes itself in its first bytes. */
typedef struct server_block {
    TAILQ_ENTRY(server_block) link;
    size_t size;
    int64_t cached_at;
} server_block;

typedef TAILQ_HEAD(server_block_list, server_block) server_block_list;

/* It has no lock of its own. */
typedef struct {
    server_block_list by_log_size[64]; /* newest first */
    size_t size;
} server_cache;

/* Whole pages, and coarse enough that similar requests want the same size. */
size_t server_block_size(size_t wanted);

/* Untouched pages, or nullptr. */
void *server_map(size_t size);
void server_use_huge_pages(void *block, size_t size, bool use);

void server_cache_init(server_cache *cache);
void server_cache_put(server_cache *cache, void *memory, size_t size);

/* A block of `*size` bytes or a little more, but not above `most`; or nullptr. */
void *server_cache_take(server_cache *cache, size_t *size, size_t most);

/* These move blocks to `evicted`, for server_unmap_all to free once no lock is held. */
void server_cache_shrink(server_cache *cache, size_t size, server_block_list *evicted);
void server_cache_expire(server_cache *cache, int64_t cached_before, server_block_list *evicted);
void server_unmap_all(server_block_list *evicted);
