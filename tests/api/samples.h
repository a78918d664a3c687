/* An op's example, in each form that a request can take. */
#pragma once

#include "api/call.h"
#include "tests/api/service.h"

typedef enum {
    TEST_JSON,
    TEST_GRAPH,
    TEST_SAFETENSORS,
    TEST_GZIP,
    TEST_V2_JSON,
    TEST_V2_BINARY,
    TEST_FORM_COUNT,
} test_form;

/* The body lies in the arena. */
test_request test_sample(const ops_op *op, test_form form, ops_arena *arena);

/* A model of one node, whose first input is the model's and the rest weights. */
api_bytes test_sample_model(const ops_op *op, ops_arena *arena);

/* The example, decoded and bound. */
const api_call *test_bound_example(const ops_op *op, ops_arena *arena);

/* At most 64 KiB. */
api_bytes test_join(const api_bytes *pieces, int count, ops_arena *arena);
