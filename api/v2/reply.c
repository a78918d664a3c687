/* The outputs that a request asks for, and the reply that holds them. */
#include <stdio.h>
#include <string.h>

#include "api/json/format.h"
#include "api/v2/v2.h"
#include "ops/core/tensor.h"

/* A parameter is never an array or an object, so such a member of the report goes as JSON text. */
static bool write_parameters(api_writer *writer)
{
    const api_exchange *exchange = writer->exchange;
    const cJSON *report = exchange->call->report, *member = nullptr;
    api_write_text(writer, ",\"parameters\":{");
    if (!report) {
        api_write_text(writer, "\"backend\":");
        api_write_string(writer, exchange->backend_label);
    }
    cJSON_ArrayForEach (member, report) {
        api_bytes text = api_json_print(member, exchange->arena);
        if (!text.data)
            return false;
        api_write_text(writer, member == report->child ? "" : ",");
        api_write_string(writer, member->string);
        api_write_text(writer, ":");
        if (cJSON_IsObject(member) || cJSON_IsArray(member) || cJSON_IsNull(member))
            api_write_string(writer, text.data);
        else
            api_write_text(writer, text.data);
    }
    api_write_text(writer, "}");
    return true;
}

/* Triton's C++ client fails on an output that has `parameters` but no binary_data_size. */
static void write_output(api_writer *writer, const ops_result *result, bool is_binary)
{
    api_write_text(writer, "{\"name\":");
    api_write_string(writer, result->name);
    api_write_text(writer, ",\"datatype\":");
    api_write_string(writer, v2_datatypes[result->tensor.dtype]);
    api_write_text(writer, ",\"shape\":");
    api_write_shape(writer, &result->tensor);
    if (is_binary) {
        api_write_text(writer, ",\"parameters\":{\"binary_data_size\":");
        api_write_int64(writer, (int64_t)ops_byte_count(&result->tensor));
        api_write_text(writer, "}}");
    } else {
        api_write_text(writer, ",\"data\":");
        api_write_data(writer, &result->tensor);
        api_write_text(writer, "}");
    }
}

static bool write_json(api_writer *writer, const v2_reply *reply)
{
    api_write_text(writer, "{\"model_name\":");
    api_write_string(writer, reply->model_name);
    api_write_text(writer, ",\"model_version\":\"" V2_VERSION "\",\"id\":");
    api_write_string(writer, reply->id ? reply->id : "");
    if (!write_parameters(writer))
        return false;
    api_write_text(writer, ",\"outputs\":[");
    for (int i = 0; i < reply->output_count; i++) {
        const v2_output *output = &reply->outputs[i];
        api_write_text(writer, i ? "," : "");
        write_output(writer, &writer->exchange->call->results[output->result], output->is_binary);
    }
    api_write_text(writer, "]}");
    return true;
}

static bool encode(api_exchange *exchange)
{
    const v2_reply *reply = exchange->call->encoder_state;
    api_writer writer = {.exchange = exchange};
    if (!write_json(&writer, reply))
        return api_fail_memory(exchange);
    if (!reply->has_binary)
        return api_writer_finish(&writer, "application/json");

    /* Spaces align the data for a client that reads it in place. */
    while (!writer.failed && api_written_size(&writer) % sizeof(int64_t))
        api_write_text(&writer, " ");
    size_t json_size = api_written_size(&writer);
    for (int i = 0; i < reply->output_count; i++) {
        const ops_tensor *tensor = &exchange->call->results[reply->outputs[i].result].tensor;
        if (reply->outputs[i].is_binary && ops_byte_count(tensor))
            api_write_piece(&writer, (api_bytes){tensor->data, ops_byte_count(tensor)});
    }
    if (!api_writer_finish(&writer, "application/octet-stream"))
        return false;
    exchange->reply.inference_header_length = json_size;
    return true;
}

static bool read_output(const cJSON *node, v2_output *output, api_problem *problem)
{
    static const char *const keys[] = {"name", "parameters", nullptr};
    const cJSON *flag = nullptr;
    return v2_read_name(node, keys, "outputs", &output->name, problem) &&
           v2_tensor_parameter(node, output->name, "binary_data", &flag, problem) &&
           v2_read_flag(flag, &output->is_binary, problem);
}

bool v2_read_outputs(api_exchange *exchange, const cJSON *list, v2_reply *reply)
{
    const cJSON *node = nullptr;
    if (list && !cJSON_IsArray(list))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                        "outputs is %s, but must be an array of {name}",
                        api_json_describe(list).text);
    reply->outputs = ops_arena_new(exchange->arena, v2_output, cJSON_GetArraySize(list));
    if (!reply->outputs)
        return api_fail_memory(exchange);
    bool has_json = !reply->binary_by_default && !cJSON_GetArraySize(list);
    cJSON_ArrayForEach (node, list) {
        v2_output *output = &reply->outputs[reply->output_count++];
        output->is_binary = reply->binary_by_default;
        if (!read_output(node, output, &exchange->problem))
            return false;
        has_json |= !output->is_binary;
    }
    reply->encoder.encode = encode;
    reply->encoder.cost_per_element = has_json ? api_json_encoder.cost_per_element : 0;
    exchange->call->encoder = &reply->encoder;
    return true;
}

/* `taken` has a flag for each of the plan's results. */
static bool match_output(const ops_plan *plan, v2_output *output, bool *taken, api_problem *problem)
{
    for (int i = 0; i < plan->result_count; i++) {
        if (strcmp(plan->results[i].name, output->name) != 0)
            continue;
        if (taken[i])
            return api_fail(problem, API_REPEATED_KEY, nullptr,
                            "the output \"%.100s\" is requested twice", output->name);
        taken[i] = true;
        output->result = i;
        return true;
    }
    char names[400] = "", *end = names;
    for (int i = 0; i < plan->result_count && end < names + sizeof names; i++)
        end += snprintf(end, (size_t)(names + sizeof names - end), "%s%s", i ? ", " : "",
                        plan->results[i].name);
    return api_fail(problem, API_UNKNOWN_KEY, nullptr,
                    "there is no output \"%.100s\"; this request makes %s", output->name, names);
}

static bool choose_all_outputs(api_exchange *exchange, v2_reply *reply)
{
    reply->output_count = exchange->call->plan->result_count;
    reply->outputs = ops_arena_new(exchange->arena, v2_output, reply->output_count);
    if (!reply->outputs)
        return api_fail_memory(exchange);
    for (int i = 0; i < reply->output_count; i++)
        reply->outputs[i] = (v2_output){.result = i, .is_binary = reply->binary_by_default};
    reply->has_binary = reply->binary_by_default;
    return true;
}

bool v2_match_outputs(api_exchange *exchange, v2_reply *reply)
{
    if (!reply->output_count)
        return choose_all_outputs(exchange, reply);
    const ops_plan *plan = exchange->call->plan;
    bool *taken = ops_arena_new(exchange->arena, bool, plan->result_count);
    if (!taken)
        return api_fail_memory(exchange);
    for (int i = 0; i < reply->output_count; i++) {
        if (!match_output(plan, &reply->outputs[i], taken, &exchange->problem))
            return false;
        reply->has_binary |= reply->outputs[i].is_binary;
    }
    return true;
}
