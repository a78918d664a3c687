/* Each of the other formats' endpoints, with memory running out at every point in turn. */
#include <string.h>

#include "api/endpoints.h"
#include "api/safetensors/safetensors.h"
#include "ops/core/error.h"
#include "tests/support/tensors.h"

#define BYTES(literal) {literal, sizeof(literal) - 1}

#define V2_JSON                                                                                  \
    "{\"id\":\"a\",\"parameters\":{\"other\":2,\"backend\":\"cpu\"},\"inputs\":["                \
    "{\"name\":\"condition\",\"datatype\":\"BOOL\",\"shape\":[1],\"parameters\":"                \
    "{\"binary_data_size\":1}},{\"name\":\"input\",\"datatype\":\"INT8\",\"shape\":[1],\"data\"" \
    ":[1]}],\"outputs\":[{\"name\":\"output\",\"parameters\":{\"binary_data\":true}}]}"

#define SAFETENSORS_HEADER                                                      \
    "{\"condition\":{\"dtype\":\"BOOL\",\"shape\":[1],\"data_offsets\":[0,1]}," \
    "\"__metadata__\":{\"request\":\"{\\\"inputs\\\":{\\\"input\\\":1,\\\"other\\\":2}}\"}}"

typedef struct {
    api_endpoint *endpoint;
    api_bytes body;
    api_request request;
    size_t step; /* between the amounts of memory that are tried */
} trial;

static const trial trials[] = {
    {api_run_op,
     BYTES("\x83\0\0\0\0\0\0\0" SAFETENSORS_HEADER "\2"),
     {.content_type = API_SAFETENSORS_TYPE},
     16},
    {api_v2_infer, BYTES(V2_JSON "\2"), {.inference_header_length = "271"}, 16},
    {api_v2_model, .step = 16},
    {api_v2_config, .step = 16},
    {api_v2_index, .step = 528},
    {api_describe_op, .step = 16},
    {api_list_ops, .step = 20016},
    {api_openapi, .step = 100016},
    {api_page, .step = 16},
};

/* One block of a set size, and then no more. */
typedef struct {
    ops_memory memory;
    size_t size;
} ration;

static void *take_ration(ops_memory *memory, size_t *size, ops_error *error)
{
    ration *left = (ration *)memory;
    if (*size > left->size) {
        ops_error_set(error, OPS_NO_MEMORY, nullptr, "the ration is spent");
        return nullptr;
    }
    *size = left->size;
    left->size = 0;
    return ops_heap.take(nullptr, size, error);
}

/* The reply's status, and in `*sum` a checksum of its body. */
static int answer(const trial *test, size_t room, uint64_t *sum)
{
    enum { SMALLEST_BLOCK = 64 << 10 };
    ration memory = {{take_ration, ops_heap.give}, SMALLEST_BLOCK + room};
    ops_arena arena = {.memory = &memory.memory};
    ops_arena_alloc(&arena, 1);
    arena.next = arena.end - room;

    alignas(OPS_ALIGNMENT) char body[512] = "";
    api_service service = {.max_body = sizeof body};
    api_exchange exchange = {.service = &service, .request = test->request, .arena = &arena};
    exchange.request.name = "where";
    exchange.request.body = memcpy(body, test->body.size ? test->body.data : "", test->body.size);
    exchange.request.body_size = test->body.size;
    exchange.speaks_v2 = test->endpoint == api_v2_infer;
    if (!api_begin(&exchange, test->endpoint))
        api_finish(&exchange);
    EXPECT(exchange.reply.status == 200 || exchange.problem.kind == API_BUSY, "with %zu bytes: %s",
           room, exchange.problem.detail);

    *sum = 0;
    for (int piece = 0; piece < exchange.reply.piece_count; piece++) {
        for (size_t at = 0; at < exchange.reply.pieces[piece].size; at++)
            *sum = *sum * 31 + (unsigned char)exchange.reply.pieces[piece].data[at];
    }
    api_end(&exchange);
    ops_arena_clear(&arena);
    return exchange.reply.status;
}

TEST_EACH(too_little_memory_is_a_503_and_never_a_shorter_reply, OPS_LENGTH(trials))
{
    uint64_t whole = 0, sum = 0;
    ck_assert_int_eq(answer(&trials[_i], 64 << 20, &whole), 200);
    size_t room = 0;
    while (answer(&trials[_i], room, &sum) != 200)
        room += trials[_i].step;
    ck_assert_uint_gt(room, 0);
    ck_assert_uint_eq(sum, whole);
}
