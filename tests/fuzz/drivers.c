/* What a driver says. The input's first line is its description; the rest is its answer to all
 * else, as a safetensors file in which the first # stands for the last digit of the message's id.
 */
#include <stdio.h>
#include <string.h>

#include "api/backends/channel.h"
#include "ops/core/kernel.h"
#include "tests/fuzz/fuzz.h"

enum { ACTION = 3, GRAPH = 4 };

typedef struct {
    api_channel channel;
    api_bytes description, answer;
    bool is_taken;
} scripted_driver;

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    static const char description[] =
        OPS_EXAMPLE({"id": 1, "protocol": 1, "backends": [{"name": "d", "device": "x", "available": true, "emulated": true, "variants": ["1"], "memory_modes": ["m"], "tools": {"t": "1"}}]});
    static const char answer[] =
        OPS_EXAMPLE({"id": #, "supported": true, "nodes": [{"supported": true, "lowered": true, "reason": "r"}], "format": "f", "estimate": {"cycles": 1}, "run_seconds": 0.5, "cached": true});
    static char zeros[1 << 12];
    const api_call *call = test_bound_example(op, arena);
    ops_tensor result = call->plan->results[0].tensor;
    result.data = zeros;
    char name[16];
    snprintf(name, sizeof name, "t%d", call->input_count);
    api_named_tensor tensors[] = {{name, result},
                                  {"artifact", ops_tensor_of(OPS_UINT8, 1, &(int64_t){4}, zeros)}};
    api_safetensors file = {tensors, &(api_metadata){"response", {answer, strlen(answer)}}, 2, 1};
    api_bytes joined = test_join(api_write_safetensors(&file, arena), 3, arena);
    for (unsigned action = 0; action < ACTION; action++)
        fuzz_add_seed(action, fuzz_unframe(joined, arena), "%s?backend=d-1,cpu&verify=true\n%s\n",
                      op->name, description);
}

static bool take(api_channel *channel, int64_t, api_problem *)
{
    scripted_driver *driver = (scripted_driver *)channel;
    fuzz_expect(!driver->is_taken, "the driver is taken twice");
    return driver->is_taken = true;
}

static bool send(api_channel *channel, api_trip *trip, api_problem *problem)
{
    scripted_driver *driver = (scripted_driver *)channel;
    api_bytes reply = channel->last_id == 1 ? driver->description : driver->answer;
    char *copy = ops_arena_text(trip->arena, reply.data, reply.size);
    if (!copy)
        return api_fail_with(problem, &trip->arena->error, nullptr);
    char *id = memchr(copy + sizeof(uint64_t), '#', reply.size - sizeof(uint64_t));
    if (id)
        *id = (char)('0' + channel->last_id % 10);
    trip->reply = (api_bytes){copy, reply.size};
    return true;
}

static void give_back(api_channel *channel, api_channel_health)
{
    ((scripted_driver *)channel)->is_taken = false;
}

static void settle(api_channel *)
{
}

static api_pointer trouble(api_channel *)
{
    return (api_pointer){""};
}

void fuzz_one(api_bytes input)
{
    api_endpoint *const endpoints[] = {api_run_op,        api_plan_op,      api_compile_op,
                                       api_list_backends, api_run_graph,    api_plan_graph,
                                       api_compile_graph, api_list_backends};
    unsigned flags = fuzz_byte(&input);
    test_request request = {endpoints[flags & (ACTION | GRAPH)]};
    fuzz_target(&input, &request);
    const ops_op *op = ops_find(request.name);
    if (!op)
        return;
    ops_arena arena = {.memory = &ops_heap};
    request.body = test_sample(op, flags & GRAPH ? TEST_GRAPH : TEST_JSON, &arena).body;
    api_bytes line = fuzz_line(&input);
    line.data = ops_arena_text(&arena, line.data, line.size);
    api_safetensors file = {.metadata = &(api_metadata){"response", line}, .metadata_count = 1};
    scripted_driver driver = {{"scripted", take, send, give_back, settle, trouble},
                              api_write_safetensors(&file, &arena)[0],
                              fuzz_frame(input)};

    api_channel *channel = &driver.channel;
    api_problem problem;
    request.backends = api_backends_new(&channel, 1, nullptr);
    if (api_describe_driver(request.backends, 0, 0, &problem))
        fuzz_serve(&request);
    fuzz_expect(!driver.is_taken, "the driver was not given back");
    api_backends_free(request.backends);
    ops_arena_clear(&arena);
}
