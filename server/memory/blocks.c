#include "server/memory/blocks.h"

#include <sys/mman.h>
#include <unistd.h>

#include "ops/core/parallel.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)0
#endif

static int log_size(size_t size)
{
    return 63 - __builtin_clzll(size | 1);
}

size_t server_block_size(size_t wanted)
{
    size_t step = MAX((size_t)getpagesize(), ((size_t)1 << log_size(wanted)) / 32);
    return roundup(wanted, step);
}

void *server_map(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *block = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return block == MAP_FAILED ? nullptr : block;
}

void server_use_huge_pages(void *block, size_t size, bool use)
{
    if (size >= SERVER_HUGE_PAGE)
        madvise(block, size, use ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void server_cache_init(server_cache *cache)
{
    cache->size = 0;
    for (int i = 0; i < COUNT_OF(cache->by_log_size); i++)
        TAILQ_INIT(&cache->by_log_size[i]);
}

void server_cache_put(server_cache *cache, void *memory, size_t size)
{
    server_block *block = memory;
    ASAN_POISON_MEMORY_REGION(block, size);
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
    *block = (server_block){.size = size, .cached_at = ops_now()};
    TAILQ_INSERT_HEAD(&cache->by_log_size[log_size(size)], block, link);
    cache->size += size;
}

static void uncache(server_cache *cache, server_block *block)
{
    TAILQ_REMOVE(&cache->by_log_size[log_size(block->size)], block, link);
    cache->size -= block->size;
    ASAN_UNPOISON_MEMORY_REGION(block, block->size);
}

void *server_cache_take(server_cache *cache, size_t *size, size_t most)
{
    enum { CANDIDATES = 64 }; /* bounds the search after a burst */
    most = MIN(most, *size + *size / 4);
    for (int i = log_size(*size); i <= log_size(most); i++) {
        server_block *block = TAILQ_FIRST(&cache->by_log_size[i]);
        for (int seen = 0; block && seen < CANDIDATES; seen++, block = TAILQ_NEXT(block, link)) {
            if (block->size >= *size && block->size <= most) {
                uncache(cache, block);
                *size = block->size;
                return block;
            }
        }
    }
    return nullptr;
}

/* Evicts what exceeds `size` or was cached too early: large blocks first, and of those the old. */
static void evict(server_cache *cache, size_t size, int64_t cached_before,
                  server_block_list *evicted)
{
    for (int i = COUNT_OF(cache->by_log_size) - 1; i >= 0; i--) {
        server_block *block;
        while ((block = TAILQ_LAST(&cache->by_log_size[i], server_block_list)) &&
               (cache->size > size || block->cached_at < cached_before)) {
            uncache(cache, block);
            TAILQ_INSERT_TAIL(evicted, block, link);
        }
    }
}

void server_cache_shrink(server_cache *cache, size_t size, server_block_list *evicted)
{
    if (cache->size > size)
        evict(cache, size, 0, evicted);
}

void server_cache_expire(server_cache *cache, int64_t cached_before, server_block_list *evicted)
{
    evict(cache, SIZE_MAX, cached_before, evicted);
}

void server_unmap_all(server_block_list *evicted)
{
    for (server_block *block = TAILQ_FIRST(evicted), *next; block; block = next) {
        next = TAILQ_NEXT(block, link);
        munmap(block, block->size);
    }
}
