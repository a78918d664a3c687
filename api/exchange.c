#include "api/exchange.h"

#include <stdio.h>
#include <string.h>

#include "api/call.h"
#include "api/json/envelope.h"
#include "api/models/models.h"
#include "ops/core/parallel.h"

bool api_begin(api_exchange *exchange, api_endpoint *endpoint)
{
    ops_arena *outer = api_json_use_arena(exchange->arena);
    int64_t start = ops_now();
    if (!endpoint(exchange))
        api_reply_problem(exchange);
    exchange->decode_ns = ops_now() - start;
    api_json_use_arena(outer);
    return exchange->reply.status != 0;
}

void api_finish(api_exchange *exchange)
{
    ops_arena *outer = api_json_use_arena(exchange->arena);
    if (!api_finish_call(exchange))
        api_reply_problem(exchange);
    api_json_use_arena(outer);
}

void api_end(api_exchange *exchange)
{
    if (exchange->call)
        api_end_model_call(exchange);
    exchange->call = nullptr;
}

/* False if it does not fit. */
static bool write_refusal(api_exchange *exchange)
{
    const api_problem *problem = &exchange->problem;
    const api_problem_type *type = &api_problem_types[problem->kind];
    char detail[6 * sizeof problem->detail + 3], pointer[6 * sizeof problem->pointer + 3] = "";
    api_json_quote(detail, problem->detail);
    if (problem->pointer[0])
        api_json_quote(pointer, problem->pointer);

    char *text = exchange->refusal_text;
    size_t room = sizeof exchange->refusal_text;
    int length =
        exchange->speaks_v2
            ? snprintf(text, room, "{\"error\":%s}", detail)
            : snprintf(text, room,
                       "{\"status\":%d,\"title\":\"%s\",\"code\":\"%s\",\"detail\":%s%s%s}",
                       type->status, type->title, type->code, detail,
                       pointer[0] ? ",\"pointer\":" : "", pointer);
    exchange->refusal = (api_bytes){text, (size_t)length};
    return exchange->refusal.size < room;
}

void api_reply_problem(api_exchange *exchange)
{
    /* Only text that is mostly escapes overflows, and the longest pointer fits by itself. */
    char *detail = exchange->problem.detail;
    while (!write_refusal(exchange))
        detail[strlen(detail) / 2] = '\0';
    exchange->reply = (api_reply){
        .status = api_problem_types[exchange->problem.kind].status,
        .content_type = exchange->speaks_v2 ? "application/json" : "application/problem+json",
        .pieces = &exchange->refusal,
        .piece_count = 1,
    };
}

bool api_reply_bytes(api_exchange *exchange, const char *content_type, api_bytes body)
{
    api_bytes *piece = ops_arena_alloc(exchange->arena, sizeof *piece);
    if (!piece)
        return api_fail_memory(exchange);
    *piece = body;
    exchange->reply = (api_reply){200, content_type, piece, 1};
    return true;
}

bool api_fail_memory(api_exchange *exchange)
{
    return api_fail_with(&exchange->problem, &exchange->arena->error, nullptr);
}
