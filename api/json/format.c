#include "api/json/format.h"

#include <string.h>

/* ---- Requests ---- */

static bool add_inputs(api_exchange *exchange, const cJSON *inputs)
{
    api_call *call = exchange->call;
    if (!cJSON_IsObject(inputs))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, "/inputs",
                        "inputs is %s, but it must be an object that names each tensor",
                        api_json_describe(inputs).text);
    size_t most = (size_t)call->input_count + (size_t)cJSON_GetArraySize(inputs);
    api_input *all = ops_arena_alloc(exchange->arena, most * sizeof *all);
    if (!all)
        return api_fail_memory(exchange);
    for (int i = 0; i < call->input_count; i++)
        all[i] = call->inputs[i];
    call->inputs = all;
    for (const cJSON *member = inputs->child; member; member = member->next)
        if (!cJSON_IsNull(member))
            all[call->input_count++] = (api_input){.name = member->string, .json = member};
    return true;
}

static bool check_input_count(api_exchange *exchange, const cJSON *inputs)
{
    int count = cJSON_GetArraySize(inputs);
    return count <= API_MAX_INPUTS ||
           api_fail(&exchange->problem, API_BODY_TOO_LARGE, "/inputs",
                    "the request has %d inputs, but the limit is %d", count, API_MAX_INPUTS);
}

static bool decode(api_exchange *exchange, api_bytes padded_text, const char *what)
{
    static const char *const keys[][4] = {
        [API_OP] = {"inputs", "params", "out"},
        [API_GRAPH] = {"inputs", "nodes", "outputs"},
        [API_MODEL] = {"inputs", "params", "out"},
    };
    api_call *call = exchange->call;
    api_json_source source = {.text = padded_text, .what = what, .lift_data = true};
    call->request = api_json_parse(&source, exchange->arena, &exchange->problem);
    if (!call->request ||
        !api_json_check_keys(call->request, keys[call->target], "", &exchange->problem))
        return false;
    const cJSON *inputs = api_json_get(call->request, "inputs");
    return !inputs || (check_input_count(exchange, inputs) && add_inputs(exchange, inputs));
}

bool api_decode_json(api_exchange *exchange)
{
    exchange->call->encoder = &api_json_encoder;
    return decode(exchange, (api_bytes){exchange->request.body, exchange->request.body_size},
                  nullptr);
}

bool api_decode_json_rest(api_exchange *exchange, api_bytes text, const char *what)
{
    char *padded = ops_arena_alloc(exchange->arena, text.size + API_BODY_PADDING);
    if (!padded)
        return api_fail_memory(exchange);
    memset(mempcpy(padded, text.data, text.size), 0, API_BODY_PADDING);
    return decode(exchange, (api_bytes){padded, text.size}, what);
}

/* ---- Replies ---- */

static void write_member(api_writer *writer, const char *key_and_colon, const char *value)
{
    api_write_text(writer, key_and_colon);
    api_write_string(writer, value);
    api_write_text(writer, ",");
}

void api_write_reply_head(api_writer *writer)
{
    const api_exchange *exchange = writer->exchange;
    const api_call *call = exchange->call;
    if (call->target == API_OP)
        write_member(writer, "\"op\":", call->op->name);
    if (call->target == API_MODEL)
        write_member(writer, "\"model\":", exchange->request.name);
    if (call->report)
        api_write_members(writer, call->report);
    else
        write_member(writer, "\"backend\":", exchange->backend_label);
}

static void write_result(api_writer *writer, const ops_result *result)
{
    api_write_string(writer, result->name);
    write_member(writer, ":{\"dtype\":", ops_dtype_name(result->tensor.dtype));
    api_write_text(writer, "\"shape\":");
    api_write_shape(writer, &result->tensor);
    api_write_text(writer, ",\"data\":");
    api_write_data(writer, &result->tensor);
    api_write_text(writer, "}");
}

static bool encode(api_exchange *exchange)
{
    const api_call *call = exchange->call;
    api_writer writer = {.exchange = exchange};
    api_write_text(&writer, "{");
    api_write_reply_head(&writer);
    api_write_text(&writer, "\"outputs\":{");
    for (int i = 0; i < call->plan->result_count; i++) {
        api_write_text(&writer, i ? "," : "");
        write_result(&writer, &call->results[i]);
    }
    api_write_text(&writer, "}}");
    return api_writer_finish(&writer, "application/json");
}

const api_encoder api_json_encoder = {.encode = encode, .cost_per_element = 15};
