/* POST /v2/models/{name}/infer: JSON, then the raw data of the inputs that have no `data`. */
#include <stdlib.h>
#include <string.h>

#include "api/binary.h"
#include "api/endpoints.h"
#include "api/json/format.h"
#include "api/v2/v2.h"
#include "ops/core/error.h"
#include "ops/core/tensor.h"

#define LENGTH_HEADER "Inference-Header-Content-Length"

static bool split_body(api_exchange *exchange, api_bytes *json, api_bytes *raw)
{
    const api_request *request = &exchange->request;
    const char *text = request->inference_header_length;
    size_t length = request->body_size;
    if (text) {
        length = strtoull(text, nullptr, 10);
        if (!*text || text[strspn(text, "0123456789")] || length > request->body_size)
            return api_fail(&exchange->problem, API_INVALID_BODY, nullptr,
                            LENGTH_HEADER " is \"%.40s\", but must be a number of bytes within "
                                          "the body's %zu",
                            text, request->body_size);
    }
    *json = (api_bytes){request->body, length};
    *raw = (api_bytes){request->body + length, request->body_size - length};
    return true;
}

/* Takes the input's data from the front of `raw`. */
static bool take_raw(api_exchange *exchange, api_input *input, api_bytes *raw)
{
    size_t size = ops_byte_count(&input->tensor);
    if (size > raw->size)
        return api_fail(&exchange->problem, API_INVALID_BODY, nullptr,
                        "%.100s needs %zu bytes of binary data, but %zu are left", input->name,
                        size, raw->size);
    ops_set_row_major(&input->tensor);
    if (!api_adopt_data(&input->tensor, raw->data, exchange->arena))
        return api_fail_memory(exchange);
    *raw = (api_bytes){raw->data + size, raw->size - size};
    return true;
}

static bool check_binary_size(const api_input *input, const cJSON *stated, api_problem *problem)
{
    const ops_tensor *tensor = &input->tensor;
    ops_error error;
    if (!ops_check_shape(tensor->dtype, tensor->rank, tensor->shape, input->name, &error))
        return api_fail_with(problem, &error, nullptr);
    int64_t size = 0;
    if (api_json_int64(stated, &size) && size == (int64_t)ops_byte_count(tensor))
        return true;
    return api_fail(problem, API_INVALID_BODY, nullptr,
                    "%.100s has %s for binary_data_size, but %s of shape %s takes %zu bytes",
                    input->name, api_json_describe(stated).text, v2_datatypes[tensor->dtype],
                    ops_shape_text(tensor).text, ops_byte_count(tensor));
}

static bool read_input(api_exchange *exchange, const cJSON *node, api_input *input, api_bytes *raw)
{
    static const char *const keys[] = {"name", "shape", "datatype", "parameters", "data", nullptr};
    api_problem *problem = &exchange->problem;
    const cJSON *binary_size = nullptr, *data = api_json_get(node, "data");
    if (!v2_read_name(node, keys, "inputs", &input->name, problem) ||
        !v2_tensor_parameter(node, input->name, "binary_data_size", &binary_size, problem))
        return false;
    if (!api_json_read_dtype(api_json_get(node, "datatype"), "", &input->tensor.dtype, problem) ||
        !api_json_read_shape(api_json_get(node, "shape"), "", &input->tensor, problem))
        return v2_name_problem(problem, input->name);
    if (!data == !binary_size)
        return api_fail(problem, API_INVALID_REQUEST, nullptr,
                        "%.100s must have either data or the parameter binary_data_size",
                        input->name);
    if (binary_size)
        return check_binary_size(input, binary_size, problem) && take_raw(exchange, input, raw);
    api_tensor_reader reader = {input->name, nullptr, exchange->arena, problem, exchange->deadline};
    return api_json_read_data(&reader, data, &input->tensor);
}

static bool read_inputs(api_exchange *exchange, const cJSON *list, api_bytes raw)
{
    api_call *call = exchange->call;
    if (list && !cJSON_IsArray(list))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                        "inputs is %s, but must be an array of {name, datatype, shape, data}",
                        api_json_describe(list).text);
    int count = cJSON_GetArraySize(list);
    if (count > API_MAX_INPUTS)
        return api_fail(&exchange->problem, API_BODY_TOO_LARGE, nullptr,
                        "there are %d inputs, but the limit is %d", count, API_MAX_INPUTS);
    /* With room for the scalars among the parameters. */
    call->inputs = ops_arena_new(exchange->arena, api_input, count + v2_operand_count(call->op));
    if (!call->inputs)
        return api_fail_memory(exchange);

    const cJSON *node = nullptr;
    cJSON_ArrayForEach (node, list) {
        if (!read_input(exchange, node, &call->inputs[call->input_count++], &raw))
            return false;
    }
    return !raw.size || api_fail(&exchange->problem, API_INVALID_BODY, nullptr,
                                 "%zu bytes of binary data belong to no input", raw.size);
}

static bool read_request(api_exchange *exchange, api_bytes json, api_bytes raw, v2_reply *reply)
{
    /* KServe's own client repeats the model's name and version here. */
    static const char *const keys[] = {"id",         "parameters",    "inputs", "outputs",
                                       "model_name", "model_version", nullptr};
    api_json_source source = {.text = json, .lift_data = true};
    const cJSON *request = api_json_parse(&source, exchange->arena, &exchange->problem);
    if (!request || !api_json_check_keys(request, keys, "", &exchange->problem))
        return false;
    const cJSON *id = api_json_get(request, "id");
    if (id && !cJSON_IsString(id))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                        "id is %s, but must be a string", api_json_describe(id).text);
    reply->id = cJSON_GetStringValue(id);
    return read_inputs(exchange, api_json_get(request, "inputs"), raw) &&
           v2_read_parameters(exchange, request, reply) &&
           v2_read_outputs(exchange, api_json_get(request, "outputs"), reply);
}

/* Gives a model's input the shape that `size` bytes must have. */
static bool deduce_shape(const api_model_tensor *declared, size_t size, ops_tensor *tensor)
{
    *tensor = (ops_tensor){.dtype = declared->dtype, .rank = declared->rank};
    int free_dim = -1;
    for (int dim = 0; dim < declared->rank; dim++) {
        if (declared->shape[dim] < 0 && free_dim >= 0)
            return false;
        free_dim = declared->shape[dim] < 0 ? dim : free_dim;
        tensor->shape[dim] = declared->shape[dim] < 0 ? 1 : declared->shape[dim];
    }
    if (free_dim >= 0 && ops_byte_count(tensor))
        tensor->shape[free_dim] = (int64_t)(size / ops_byte_count(tensor));
    return ops_byte_count(tensor) == size;
}

/* With no JSON, the body is a model's one input, and all outputs are binary. */
static bool read_bare_input(api_exchange *exchange, api_bytes raw, v2_reply *reply)
{
    api_call *call = exchange->call;
    const api_model_signature *model = call->model ? api_model_signature_of(call->model) : nullptr;
    call->inputs = ops_arena_new(exchange->arena, api_input, 1);
    if (!call->inputs)
        return api_fail_memory(exchange);
    if (!model || model->input_count != 1 ||
        !deduce_shape(model->inputs, raw.size, &call->inputs->tensor))
        return api_fail(&exchange->problem, API_INVALID_BODY, nullptr,
                        LENGTH_HEADER " is 0, which needs a model with one input, at most one "
                                      "free dimension, and a shape that holds %zu bytes",
                        raw.size);
    call->inputs->name = model->inputs->name;
    call->input_count = 1;
    reply->binary_by_default = true;
    return take_raw(exchange, call->inputs, &raw) && v2_read_outputs(exchange, nullptr, reply);
}

static bool decode(api_exchange *exchange)
{
    api_bytes json = {}, raw = {};
    v2_reply *reply = ops_arena_new(exchange->arena, v2_reply, 1);
    if (!reply)
        return api_fail_memory(exchange);
    exchange->call->encoder_state = reply;
    if (!split_body(exchange, &json, &raw))
        return false;
    bool is_bare = json.size == 0 && exchange->request.inference_header_length;
    return is_bare ? read_bare_input(exchange, raw, reply)
                   : read_request(exchange, json, raw, reply);
}

bool api_v2_infer(api_exchange *exchange)
{
    v2_target target;
    if (!v2_find(exchange, &target))
        return false;
    api_release_model(target.model); /* the call takes its own hold */
    const char *name = exchange->request.name;
    if (target.op)
        exchange->request.name = target.op->name;
    if (!api_start_call(exchange, target.op ? API_OP : API_MODEL, API_RUN, decode))
        return false;
    v2_reply *reply = exchange->call->encoder_state;
    reply->model_name = name;
    return v2_match_outputs(exchange, reply);
}
