#include "tests/api/samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "api/bind/bind.h"
#include "api/json/format.h"
#include "api/safetensors/safetensors.h"
#include "api/v2/v2.h"
#include "ops/core/tensor.h"

enum { ROOM = 1 << 16 };

const api_call *test_bound_example(const ops_op *op, ops_arena *arena)
{
    api_exchange exchange = {.arena = arena, .call = ops_arena_new(arena, api_call, 1)};
    exchange.call->op = op;
    api_bytes text = {op->example, strlen(op->example)};
    if (!api_decode_json_rest(&exchange, text, "the example") || !api_bind(&exchange)) {
        fprintf(stderr, "the example of %s fails: %s\n", op->name, exchange.problem.detail);
        abort();
    }
    return exchange.call;
}

api_bytes test_join(const api_bytes *pieces, int count, ops_arena *arena)
{
    char *joined = ops_arena_alloc(arena, ROOM), *at = joined;
    for (int i = 0; i < count; i++) {
        if (pieces[i].size > (size_t)(joined + ROOM - at))
            abort();
        at = pieces[i].size ? mempcpy(at, pieces[i].data, pieces[i].size) : at;
    }
    return (api_bytes){joined, (size_t)(at - joined)};
}

static void add_copy(cJSON *parent, const char *key, const cJSON *node)
{
    cJSON_AddItemToObject(parent, key, cJSON_Duplicate(node, true));
}

static cJSON *parse_example(const ops_op *op, ops_arena *arena)
{
    api_problem problem;
    return api_json_parse(&(api_json_source){{op->example, strlen(op->example)}}, arena, &problem);
}

static void add_one_node(cJSON *graph, const api_call *call)
{
    cJSON *node = api_json_add_object(cJSON_AddArrayToObject(graph, "nodes"), nullptr);
    cJSON_AddStringToObject(node, "op", call->op->name);
    cJSON *inputs = api_json_add_object(node, "inputs");
    for (int i = 0; i < call->input_count; i++) {
        const api_input *input = &call->inputs[i];
        if (input->tensor.is_scalar)
            add_copy(inputs, input->name, input->json);
        else
            api_json_add_text(inputs, input->name, input->name);
    }
    add_copy(node, "params", api_json_get(call->request, "params"));
    cJSON *made = api_json_add_object(node, "outputs");
    cJSON *outputs = cJSON_AddArrayToObject(graph, "outputs");
    for (int i = 0; i < call->plan->result_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "y%d", i);
        api_json_add_text(made, call->plan->results[i].name, name);
        api_json_add_text(outputs, nullptr, name);
    }
}

static api_bytes as_graph(const api_call *call, ops_arena *arena)
{
    cJSON *graph = cJSON_CreateObject();
    add_copy(graph, "inputs", api_json_get(parse_example(call->op, arena), "inputs"));
    add_one_node(graph, call);
    return api_json_print(graph, arena);
}

/* Of the inputs from `first` on that are not scalars. */
static api_bytes write_file(const api_call *call, int first, api_metadata metadata,
                            ops_arena *arena)
{
    api_safetensors file = {ops_arena_new(arena, api_named_tensor, call->input_count), &metadata,
                            .metadata_count = 1};
    for (int i = first; i < call->input_count; i++)
        if (!call->inputs[i].tensor.is_scalar)
            file.tensors[file.tensor_count++] =
                (api_named_tensor){call->inputs[i].name, call->inputs[i].tensor};
    return test_join(api_write_safetensors(&file, arena), file.tensor_count + 1, arena);
}

static api_bytes as_safetensors(const api_call *call, ops_arena *arena)
{
    cJSON *rest = parse_example(call->op, arena);
    for (int i = 0; i < call->input_count; i++)
        if (!call->inputs[i].tensor.is_scalar)
            cJSON_DeleteItemFromObject(cJSON_GetObjectItem(rest, "inputs"), call->inputs[i].name);
    return write_file(call, 0, (api_metadata){"request", api_json_print(rest, arena)}, arena);
}

static api_bytes as_gzip(const char *text, ops_arena *arena)
{
    char *packed = ops_arena_alloc(arena, ROOM);
    z_stream stream = {.next_in = (Bytef *)text,
                       .avail_in = (uInt)strlen(text),
                       .next_out = (Bytef *)packed,
                       .avail_out = ROOM};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, 0) != Z_OK ||
        deflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    deflateEnd(&stream);
    return (api_bytes){packed, stream.total_out};
}

static void add_v2_parameters(cJSON *parameters, const cJSON *params, ops_arena *arena)
{
    const cJSON *param;
    cJSON_ArrayForEach (param, params) {
        if (cJSON_IsArray(param))
            api_json_add_text(parameters, param->string, api_json_print(param, arena).data);
        else if (!cJSON_IsNull(param))
            add_copy(parameters, param->string, param);
    }
}

static api_bytes as_v2(const api_call *call, size_t *json_length, ops_arena *arena)
{
    cJSON *request = cJSON_CreateObject(), *inputs = cJSON_AddArrayToObject(request, "inputs");
    cJSON *parameters = api_json_add_object(request, "parameters");
    add_v2_parameters(parameters, api_json_get(call->request, "params"), arena);
    api_bytes *pieces = ops_arena_new(arena, api_bytes, call->input_count + 1);
    for (int i = 0; i < call->input_count; i++) {
        const ops_tensor *tensor = &call->inputs[i].tensor;
        if (tensor->is_scalar) {
            add_copy(parameters, call->inputs[i].name, call->inputs[i].json);
            continue;
        }
        cJSON *input = api_json_add_object(inputs, nullptr);
        api_json_add_text(input, "name", call->inputs[i].name);
        api_json_add_text(input, "datatype", v2_datatypes[tensor->dtype]);
        api_json_add_shape(input, "shape", tensor, 0);
        if (json_length) {
            pieces[i + 1] = (api_bytes){tensor->data, ops_byte_count(tensor)};
            api_json_add_int64(api_json_add_object(input, "parameters"), "binary_data_size",
                               (int64_t)ops_byte_count(tensor));
            continue;
        }
        api_writer writer = {.exchange = &(api_exchange){.arena = arena}};
        api_write_data(&writer, tensor);
        api_write_bytes(&writer, "", 1);
        cJSON_AddRawToObject(input, "data", writer.start);
    }
    cJSON_AddBoolToObject(parameters, "binary_data_output", json_length != nullptr);
    pieces[0] = api_json_print(request, arena);
    if (json_length)
        *json_length = pieces[0].size;
    return test_join(pieces, call->input_count + 1, arena);
}

test_request test_sample(const ops_op *op, test_form form, ops_arena *arena)
{
    ops_arena *outer = api_json_use_arena(arena);
    const api_call *call = test_bound_example(op, arena);
    test_request request = {api_run_op, op->name, .body = {op->example, strlen(op->example)}};
    if (form == TEST_GRAPH) {
        request.endpoint = api_run_graph;
        request.body = as_graph(call, arena);
    } else if (form == TEST_SAFETENSORS) {
        request.content_type = API_SAFETENSORS_TYPE;
        request.body = as_safetensors(call, arena);
    } else if (form == TEST_GZIP) {
        request.content_encoding = "gzip";
        request.body = as_gzip(op->example, arena);
    } else if (form != TEST_JSON) {
        request.endpoint = api_v2_infer;
        request.body = as_v2(call, form == TEST_V2_BINARY ? &request.json_length : nullptr, arena);
    }
    api_json_use_arena(outer);
    return request;
}

api_bytes test_sample_model(const ops_op *op, ops_arena *arena)
{
    ops_arena *outer = api_json_use_arena(arena);
    const api_call *call = test_bound_example(op, arena);
    cJSON *model = cJSON_CreateObject();
    api_json_add_int64(model, "version", 1);
    cJSON *inputs = api_json_add_object(model, "inputs");
    if (call->input_count && !call->inputs[0].tensor.is_scalar) {
        const ops_tensor *tensor = &call->inputs[0].tensor;
        cJSON *input = api_json_add_object(inputs, call->inputs[0].name);
        api_json_add_text(input, "dtype", ops_dtype_name(tensor->dtype));
        cJSON *shape = api_json_add_shape(input, "shape", tensor, 0);
        if (tensor->rank) {
            cJSON_ReplaceItemInArray(shape, 0, cJSON_CreateString("n"));
            cJSON *range = api_json_add_object(api_json_add_object(model, "dims"), "n");
            api_json_add_int64(range, "min", tensor->shape[0]);
            api_json_add_int64(range, "max", 64);
        }
    }
    add_one_node(model, call);
    api_bytes file =
        write_file(call, 1, (api_metadata){"opserve.graph", api_json_print(model, arena)}, arena);
    api_json_use_arena(outer);
    return file;
}
