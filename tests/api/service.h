/* Requests answered in process, with no socket. Free of Check, since the fuzzers use it too. */
#pragma once

#include "api/endpoints.h"

typedef struct {
    api_endpoint *endpoint;
    const char *name;  /* in the path */
    const char *query; /* a=1&b=2, with no escapes; or nullptr */
    api_bytes body;
    const char *content_type, *content_encoding, *accept;
    size_t json_length; /* Inference-Header-Content-Length, or 0 */
    struct api_backends *backends;
    struct api_models *models;

    int64_t deadline;
    size_t memory_limit; /* 0 for none */
    uint8_t fill;        /* what fresh memory holds */
    /* The arena starts with `head_start` bytes, and this one of its further blocks is refused. */
    int refused_block; /* from 1; 0 for none */
    size_t head_start;
} test_request;

typedef struct {
    int status;
    const char *content_type;
    api_bytes body; /* with a NUL after it; valid until the next request */
    api_problem problem;
    int piece_count, block_count;
    size_t peak_memory; /* the request's body aside */
} test_reply;

test_reply test_serve(const test_request *request);

/* Memory with a limit, which starts as `{TEST_MEMORY, limit}`. */
typedef struct {
    ops_memory memory;
    size_t limit, used, peak;
    int block_count, refused_block;
    uint8_t fill;
} test_memory;

#define TEST_MEMORY {test_take_memory, test_give_memory}
void *test_take_memory(ops_memory *memory, size_t *size, ops_error *error);
void test_give_memory(ops_memory *memory, void *block, size_t size);
