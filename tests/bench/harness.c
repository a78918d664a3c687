/* Lets Python time ops_run on the arguments of a safetensors request. */
#include <string.h>

#include "api/call.h"
#include "api/endpoints.h"
#include "tests/bench/peak_loops.h"

#pragma GCC visibility push(default)
const char *bench_load(const char *op, char *body, size_t size, int threads);
bool bench_run(void);
size_t bench_reply(char *to);
double bench_multiply_add(void);
#pragma GCC visibility pop

static ops_arena arena = {.memory = &ops_heap};
static api_exchange exchange;
static ops_call call;
static ops_buffer buffers[OPS_MAX_OUTPUTS];

/* `body` is as in api_request, and is kept. Returns nullptr, or why the request was refused. */
const char *bench_load(const char *op, char *body, size_t size, int threads)
{
    static const api_service service = {.max_body = SIZE_MAX};
    ops_set_threads(threads);
    ops_arena_clear(&arena);
    api_request request = {op, .content_type = "application/x-safetensors", .body = body,
                           .body_size = size};
    exchange = (api_exchange){&service, request, &arena};
    if (!api_begin(&exchange, api_run_op))
        api_finish(&exchange);
    if (exchange.reply.status != 200)
        return exchange.problem.detail;

    /* The timed runs write where the reply's tensors lie, so it is their answer that is checked. */
    call = *ops_plan_call(exchange.call->plan, 0);
    for (int i = 0; i < call.output_count; i++) {
        buffers[i] = (ops_buffer){exchange.call->results[i].tensor};
        memset(buffers[i].tensor.data, 0,
               ops_element_count(&buffers[i].tensor) * ops_dtype_size(buffers[i].tensor.dtype));
    }
    return nullptr;
}

bool bench_run(void)
{
    return ops_run(&call, buffers, call.output_count);
}

/* Copies the reply, unless `to` is nullptr, and returns its size. */
size_t bench_reply(char *to)
{
    size_t size = 0;
    for (int i = 0; i < exchange.reply.piece_count; size += exchange.reply.pieces[i++].size)
        if (to)
            memcpy(to + size, exchange.reply.pieces[i].data, exchange.reply.pieces[i].size);
    return size;
}

double bench_multiply_add(void)
{
    return OPS_PICK_LOOPS(bench_peak_loops)->run(100000);
}
