#include "tests/api/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/core/error.h"

enum { MOST_QUERY_ITEMS = 32, DEFAULT_MAX_BODY = 256 << 20 };

void *test_take_memory(ops_memory *memory, size_t *size, ops_error *error)
{
    test_memory *self = (test_memory *)memory;
    bool is_refused = ++self->block_count == self->refused_block;
    if (is_refused || (self->limit && *size > self->limit - self->used)) {
        ops_error_set(error, is_refused ? OPS_NO_MEMORY : OPS_TOO_LARGE, nullptr,
                      "memory is short");
        return nullptr;
    }
    void *block = ops_heap.take(nullptr, size, error);
    if (!block)
        return nullptr;
    self->used += *size;
    self->peak = self->used > self->peak ? self->used : self->peak;
    return memset(block, self->fill, *size);
}

void test_give_memory(ops_memory *memory, void *block, size_t size)
{
    ((test_memory *)memory)->used -= size;
    ops_heap.give(nullptr, block, size);
}

static void *must_allocate(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, OPS_ALIGNMENT, size + !size) != 0)
        abort();
    return memory;
}

static char *padded_copy(const char *data, size_t size, size_t padding)
{
    char *copy = must_allocate(size + padding);
    memset(size ? mempcpy(copy, data, size) : copy, 0, padding);
    return copy;
}

static int split_query(char *query, api_query_item *items)
{
    int count = 0;
    for (; query && count < MOST_QUERY_ITEMS; count++) {
        char *value = strsep(&query, "&"), *key = strsep(&value, "=");
        items[count] = (api_query_item){{key, strlen(key)}, {value, value ? strlen(value) : 0}};
    }
    return count;
}

static api_bytes join_pieces(const api_reply *reply)
{
    static char *joined;
    size_t size = 0;
    for (int i = 0; i < reply->piece_count; i++)
        size += reply->pieces[i].size;
    free(joined);
    char *at = joined = must_allocate(size + 1);
    for (int i = 0; i < reply->piece_count; i++)
        if (reply->pieces[i].size)
            at = mempcpy(at, reply->pieces[i].data, reply->pieces[i].size);
    *at = '\0';
    return (api_bytes){joined, size};
}

test_reply test_serve(const test_request *request)
{
    test_memory memory = {TEST_MEMORY, request->memory_limit, .fill = request->fill,
                          .refused_block = request->refused_block};
    char *head_start = request->head_start ? must_allocate(request->head_start) : nullptr;
    ops_arena arena = {&memory.memory, .next = head_start,
                       .end = head_start ? head_start + request->head_start : nullptr};
    char *query = request->query ? padded_copy(request->query, strlen(request->query), 1) : nullptr;
    char *body = padded_copy(request->body.data, request->body.size, API_BODY_PADDING);
    api_query_item items[MOST_QUERY_ITEMS];
    char json_length[24];
    snprintf(json_length, sizeof json_length, "%zu", request->json_length);

    api_service service = {request->memory_limit ? request->memory_limit : DEFAULT_MAX_BODY,
                           request->backends, request->models};
    api_exchange exchange = {
        .service = &service,
        .request = {request->name, items, split_query(query, items), request->content_type,
                    request->content_encoding, request->accept,
                    request->json_length ? json_length : nullptr, body, request->body.size},
        .arena = &arena,
        .deadline = request->deadline,
        .speaks_v2 = request->endpoint == api_v2_infer,
    };
    if (!api_begin(&exchange, request->endpoint))
        api_finish(&exchange);
    test_reply reply = {
        .status = exchange.reply.status,
        .content_type = exchange.reply.content_type,
        .body = join_pieces(&exchange.reply),
        .problem = exchange.problem,
        .piece_count = exchange.reply.piece_count,
        .block_count = memory.block_count,
        .peak_memory = memory.peak,
    };
    api_end(&exchange);
    ops_arena_clear(&arena);
    free(head_start);
    free(query);
    free(body);
    return reply;
}
