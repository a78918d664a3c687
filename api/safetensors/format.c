#include "api/safetensors/format.h"

#include <string.h>

#include "api/json/format.h"
#include "ops/core/tensor.h"

#define REQUEST_KEY "request"
#define REQUEST_PLACE "__metadata__[\"" REQUEST_KEY "\"]"

/* Files carry metadata of their own, which is passed over; but not what was meant for the call. */
static bool is_meant_for_call(const api_call *call, const char *key)
{
    static const char *const members[] = {"inputs",  "params",  "out",      "nodes",
                                          "outputs", "backend", "quantize", "verify"};
    for (int i = 0; i < OPS_LENGTH(members); i++) {
        if (strcmp(key, members[i]) == 0)
            return true;
    }
    for (const ops_arg *arg = call->op ? call->op->args : nullptr; arg && arg->name; arg++) {
        if (strcmp(key, arg->name) == 0)
            return true;
    }
    api_hint hint = {.word = key};
    api_hint_offer(&hint, REQUEST_KEY);
    return api_hint_text(&hint).text[0] != '\0';
}

static bool check_metadata(api_exchange *exchange, const api_safetensors *file)
{
    for (int i = 0; i < file->metadata_count; i++) {
        const char *key = file->metadata[i].key;
        if (strcmp(key, REQUEST_KEY) != 0 && is_meant_for_call(exchange->call, key))
            return api_fail(&exchange->problem, API_UNKNOWN_KEY, nullptr,
                            "__metadata__[\"%s\"] is not read; the rest of a request is JSON text "
                            "in " REQUEST_PLACE ", such as {\"params\": {\"dim\": 1}}, and "
                            "options go in the query",
                            key);
    }
    return true;
}

bool api_decode_safetensors(api_exchange *exchange)
{
    api_call *call = exchange->call;
    api_bytes body = {exchange->request.body, exchange->request.body_size};
    api_safetensors file;
    if (!api_read_safetensors_within(&file, body, API_MAX_ENVELOPE, exchange->arena,
                                     &exchange->problem) ||
        !check_metadata(exchange, &file))
        return false;
    if (file.tensor_count > API_MAX_INPUTS)
        return api_fail(&exchange->problem, API_BODY_TOO_LARGE, "/inputs",
                        "there are %d inputs, but the limit is %d", file.tensor_count,
                        API_MAX_INPUTS);

    call->inputs = ops_arena_new(exchange->arena, api_input, file.tensor_count);
    if (!call->inputs)
        return api_fail_memory(exchange);
    for (int i = 0; i < file.tensor_count; i++) {
        call->inputs[i].name = file.tensors[i].name;
        call->inputs[i].tensor = file.tensors[i].tensor;
    }
    call->input_count = file.tensor_count;
    call->encoder = &api_safetensors_encoder;
    api_bytes rest = api_find_metadata(&file, REQUEST_KEY);
    return !rest.data || api_decode_json_rest(exchange, rest, REQUEST_PLACE);
}

/* What a JSON reply holds beside "outputs", as the text of an object. */
static bool write_response(api_exchange *exchange, api_bytes *text)
{
    api_writer writer = {.exchange = exchange};
    api_write_text(&writer, "{");
    api_write_reply_head(&writer);
    size_t size = api_written_size(&writer);
    if (!api_writer_finish(&writer, API_SAFETENSORS_TYPE))
        return false;
    char *joined = ops_arena_alloc(exchange->arena, size), *to = joined;
    if (!joined)
        return api_fail_memory(exchange);
    for (int i = 0; i < writer.piece_count; i++)
        to = mempcpy(to, writer.pieces[i].data, writer.pieces[i].size);
    to[-1] = '}'; /* over the last member's comma */
    *text = (api_bytes){joined, size};
    return true;
}

/* Each result is a piece of the reply where its kernel wrote it. */
static bool encode(api_exchange *exchange)
{
    const api_call *call = exchange->call;
    api_metadata response = {.key = "response"};
    if (!write_response(exchange, &response.value))
        return false;
    api_safetensors file = {
        .tensors = ops_arena_new(exchange->arena, api_named_tensor, call->plan->result_count),
        .tensor_count = call->plan->result_count,
        .metadata = &response,
        .metadata_count = 1,
    };
    if (!file.tensors)
        return api_fail_memory(exchange);
    for (int i = 0; i < file.tensor_count; i++) {
        if (strcmp(call->results[i].name, "__metadata__") == 0)
            return api_fail(&exchange->problem, API_INVALID_REQUEST, "/outputs",
                            "safetensors cannot hold an output named __metadata__; rename it");
        file.tensors[i] = (api_named_tensor){call->results[i].name, call->results[i].tensor};
    }
    const api_bytes *pieces = api_write_safetensors(&file, exchange->arena);
    if (!pieces)
        return api_fail_memory(exchange);
    exchange->reply = (api_reply){200, API_SAFETENSORS_TYPE, pieces, file.tensor_count + 1};
    return true;
}

const api_encoder api_safetensors_encoder = {.encode = encode};
