/* JSON requests: ops and graphs, with queries, run and planned, in both reply formats. */
#include "api/safetensors/safetensors.h"
#include "ops/core/isa.h"
#include "tests/fuzz/fuzz.h"

enum { GRAPH = 1, PLAN = 2, BINARY_REPLY = 4, BASELINE = 8 };

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    api_bytes body = test_sample(op, TEST_JSON, arena).body;
    fuzz_add_seed(0, body, "%s\n", op->name);
    fuzz_add_seed(0, body, "%s?backend=cpu&verify=true&atol=0.5&quantize=int8\n", op->name);
    fuzz_add_seed(GRAPH, test_sample(op, TEST_GRAPH, arena).body, "\n");
}

void fuzz_one(api_bytes input)
{
    api_endpoint *const endpoints[] = {api_run_op, api_run_graph, api_plan_op, api_plan_graph};
    unsigned flags = fuzz_byte(&input);
    test_request request = {endpoints[flags & (GRAPH | PLAN)]};
    request.accept = flags & BINARY_REPLY ? API_SAFETENSORS_TYPE : nullptr;
    fuzz_target(&input, &request);
    request.body = input;
    ops_isa best = ops_active_isa;
    ops_active_isa = flags & BASELINE ? OPS_ISA_BASELINE : best;
    fuzz_serve(&request);
    ops_active_isa = best;
}
