/* Whichever allocation fails, the answer is 503 or the right one. */
#include <string.h>

#include "tests/api/samples.h"
#include "tests/support/tensors.h"

enum { LEAST_ALLOCATION = 16, LONGEST_HEAD_START = 32 << 10 };

/* False if nothing was refused. */
static bool check_refusal(const test_request *request, api_bytes want)
{
    test_reply reply = test_serve(request);
    bool is_right = reply.body.size == want.size && !memcmp(reply.body.data, want.data, want.size);
    EXPECT(reply.status == 200 ? is_right : reply.status == 503,
           "%s with block %d refused after %zu bytes: %d %.300s", request->name,
           request->refused_block, request->head_start, reply.status, reply.body.data);
    return reply.block_count >= request->refused_block;
}

/* A head start that grows by the least allocation makes each in turn the one that needs a block. */
static void refuse_in_turn(test_request request, size_t step)
{
    test_reply reply = test_serve(&request);
    EXPECT(reply.status == 200, "%s: %d %.300s", request.name, reply.status, reply.body.data);
    api_bytes want = {memcpy(test_alloc(reply.body.size), reply.body.data, reply.body.size),
                      reply.body.size};
    request.fill = 0xA5;
    request.refused_block = 1;
    EXPECT(test_serve(&request).status == 503, "%s needs no memory", request.name);
    while (check_refusal(&request, want))
        request.refused_block++;
    request.refused_block = 1;
    request.head_start = (size_t)test_between(1, (int64_t)step);
    while (request.head_start < LONGEST_HEAD_START && check_refusal(&request, want))
        request.head_start += step;
}

TEST_EACH(every_allocation_of_each_form, TEST_FORM_COUNT)
{
    ops_arena arena = {.memory = &ops_heap};
    refuse_in_turn(test_sample(ops_find("stablehlo_gather"), _i, &arena), LEAST_ALLOCATION);
    refuse_in_turn(test_sample(ops_find("where"), _i, &arena), LEAST_ALLOCATION);
    ops_arena_clear(&arena);
}

TEST(every_allocation_of_a_plan_and_of_descriptions)
{
    ops_arena arena = {.memory = &ops_heap};
    test_request plan = test_sample(ops_find("gather"), TEST_GRAPH, &arena);
    plan.endpoint = api_plan_graph;
    refuse_in_turn(plan, LEAST_ALLOCATION);
    refuse_in_turn((test_request){api_describe_op, "max_pool1d"}, LEAST_ALLOCATION);
    refuse_in_turn((test_request){api_v2_model, "max_pool1d"}, LEAST_ALLOCATION);
    refuse_in_turn((test_request){api_list_backends, "backends"}, LEAST_ALLOCATION);
    ops_arena_clear(&arena);
}

TEST(every_allocation_of_a_graph_with_lists_literals_and_sizes_from_data)
{
    static const char body[] = OPS_EXAMPLE({"inputs": {"x": [0.5, 0, 2.5], "wide": {"dtype": "float64", "data": [1, 2]}}, "nodes": [{"op": "where", "inputs": {"condition": true, "input": "x", "other": {"add": [1, 2]}}, "outputs": {"output": "same"}}, {"op": "nonzero", "inputs": {"input": "same"}, "outputs": {"output": "at"}}, {"op": "cat", "inputs": {"tensors.0": "at", "tensors.1": "at"}, "outputs": {"output": "twice"}}], "outputs": ["twice", "wide"]});
    refuse_in_turn((test_request){api_run_graph, "graph", .body = {body, strlen(body)}},
                   LEAST_ALLOCATION);
}

TEST(allocations_of_every_op)
{
    for (int i = 0; i < ops_count(); i++) {
        ops_arena arena = {.memory = &ops_heap};
        refuse_in_turn(test_sample(ops_at(i), TEST_JSON, &arena), 4 * LEAST_ALLOCATION);
        for (test_form form = TEST_GRAPH; form < TEST_FORM_COUNT; form++)
            refuse_in_turn(test_sample(ops_at(i), form, &arena), LONGEST_HEAD_START / 4);
        ops_arena_clear(&arena);
    }
}
