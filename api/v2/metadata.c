/* What the server and its models say of themselves. */
#include <string.h>

#include "api/bind/args.h"
#include "api/describe/describe.h"
#include "api/endpoints.h"
#include "api/json/format.h"
#include "api/v2/v2.h"
#include "ops/core/dtype.h"

#define PLATFORM "opserve"

static const int64_t free_sizes[OPS_MAX_RANK] = {[0 ... OPS_MAX_RANK - 1] = -1};

bool api_v2_server(api_exchange *exchange)
{
    cJSON *reply = cJSON_CreateObject();
    api_json_add_text(reply, "name", PLATFORM);
    api_json_add_text(reply, "version", OPS_VERSION);
    api_add_words(
        reply, "extensions",
        (const char *const[]){"binary_tensor_data", "model_configuration", "parameters", nullptr});
    return api_reply_json(exchange, reply);
}

static void add_index_row(cJSON *rows, const char *name)
{
    cJSON *row = api_json_add_object(rows, nullptr);
    api_json_add_text(row, "name", name);
    api_json_add_text(row, "version", V2_VERSION);
    api_json_add_text(row, "state", "READY");
}

static bool add_model_row(void *rows, const api_model_signature *signature)
{
    if (!ops_find(signature->name)) /* a name is listed once */
        add_index_row(rows, signature->name);
    return true;
}

bool api_v2_index(api_exchange *exchange)
{
    cJSON *rows = cJSON_CreateArray();
    api_visit_models(exchange->service->models, add_model_row, rows);
    for (int i = 0; i < ops_count(); i++)
        add_index_row(rows, ops_at(i)->name);
    return api_reply_json(exchange, rows);
}

/* A negative rank is that of an output of which nothing is known before the run. */
static void add_tensor(cJSON *list, const char *name, ops_dtype dtype, int rank,
                       const int64_t *shape)
{
    cJSON *tensor = api_json_add_object(list, nullptr);
    api_json_add_text(tensor, "name", name);
    api_json_add_text(tensor, "datatype", rank < 0 ? "" : v2_datatypes[dtype]);
    api_json_add_ints(tensor, "shape", rank < 0 ? free_sizes : shape, rank < 0 ? 1 : rank);
}

static void add_model_tensors(cJSON *list, const api_model_tensor *tensors, int count)
{
    for (const api_model_tensor *at = tensors; at < tensors + count; at++)
        add_tensor(list, at->name, at->dtype, at->rank, at->shape);
}

static bool decode_example(api_exchange *example)
{
    const char *text = example->call->op->example;
    size_t size = strlen(text);
    char *body = ops_arena_zeroed(example->arena, size + API_BODY_PADDING, 1);
    if (!body)
        return api_fail_memory(example);
    example->request = (api_request){.body = memcpy(body, text, size + 1), .body_size = size};
    example->call->input_count = 0;
    return api_decode_json(example);
}

static const char *query_value(const api_request *request, const char *key)
{
    for (int i = 0; i < request->query_count; i++) {
        if (strcmp(request->query[i].key.data, key) == 0)
            return request->query[i].value.data;
    }
    return nullptr;
}

/* Flags and dtypes say which outputs there are, so they are as the name has them, or the default.
 * Other params stay the example's, since they must suit its shapes. */
static bool take_named_params(api_exchange *example, const api_request *named)
{
    cJSON *params = (cJSON *)api_json_get(example->call->request, "params");
    for (const ops_arg *arg = example->call->op->args; arg->name; arg++) {
        if (arg->kind != OPS_ARG_FLAG && arg->kind != OPS_ARG_DTYPE)
            continue;
        const char *value = query_value(named, arg->name);
        if (value || arg->optional)
            cJSON_DetachItemFromObjectCaseSensitive(params, arg->name);
        if (value && !v2_add_to_query(example, arg->name, value))
            return false;
    }
    return true;
}

/* Plans the example with `dtype` for each input that is not an index or a mask. */
static bool plan_example_as(api_exchange *example, const api_request *named, ops_dtype dtype)
{
    if (!decode_example(example) || !api_bind(example) || !take_named_params(example, named))
        return false;
    api_call *call = example->call;
    for (api_input *input = call->inputs; input < call->inputs + call->input_count; input++) {
        ops_dtype_set allowed = api_find_input(call->op, input->name)->dtypes;
        bool holds_values = allowed & OPS_FLOATS || input == call->inputs;
        if (holds_values && ops_dtype_in(dtype, allowed))
            input->tensor.dtype = dtype;
        input->tensor.data = nullptr;
        input->tensor.is_scalar = false;
        input->json = nullptr;
    }
    return api_bind(example);
}

/* An op takes many dtypes and ranks, but the protocol can name one: those of the op's example,
 * with float32 values if it can have them. */
static bool add_op_tensors(api_exchange *exchange, const v2_target *target, cJSON *inputs,
                           cJSON *outputs)
{
    api_call call = {.target = API_OP, .action = API_PLAN, .op = target->op};
    api_exchange example = {.service = exchange->service, .arena = exchange->arena, .call = &call};
    bool is_planned = plan_example_as(&example, &exchange->request,
                                      target->is_typed ? target->dtype : OPS_FLOAT32);
    if (!is_planned && !target->is_typed && !example.arena->error.status)
        is_planned = decode_example(&example) && api_bind(&example);
    if (!is_planned || !call.plan) {
        exchange->problem = example.problem;
        return false;
    }
    for (const api_input *at = call.inputs; at < call.inputs + call.input_count; at++)
        add_tensor(inputs, at->name, at->tensor.dtype, at->tensor.rank, free_sizes);
    for (int i = 0; i < call.plan->result_count; i++) {
        const ops_result *at = &call.plan->results[i];
        add_tensor(outputs, at->name, at->tensor.dtype, at->deferred ? -1 : at->tensor.rank,
                   free_sizes);
    }
    return true;
}

static bool add_tensors(api_exchange *exchange, cJSON *inputs, cJSON *outputs)
{
    v2_target target;
    if (!v2_find(exchange, &target))
        return false;
    if (!target.model)
        return add_op_tensors(exchange, &target, inputs, outputs);
    const api_model_signature *signature = api_model_signature_of(target.model);
    add_model_tensors(inputs, signature->inputs, signature->input_count);
    add_model_tensors(outputs, signature->outputs, signature->output_count);
    api_release_model(target.model);
    return true;
}

static cJSON *start_reply(const api_exchange *exchange)
{
    cJSON *reply = cJSON_CreateObject();
    api_json_add_text(reply, "name", exchange->request.name);
    return reply;
}

bool api_v2_model(api_exchange *exchange)
{
    cJSON *reply = start_reply(exchange);
    api_add_words(reply, "versions", (const char *const[]){V2_VERSION, nullptr});
    api_json_add_text(reply, "platform", PLATFORM);
    cJSON *inputs = cJSON_AddArrayToObject(reply, "inputs");
    cJSON *outputs = cJSON_AddArrayToObject(reply, "outputs");
    return add_tensors(exchange, inputs, outputs) && api_reply_json(exchange, reply);
}

/* A configuration spells each tensor's metadata its own way. */
static void add_config_tensors(cJSON *list, const cJSON *tensors)
{
    const cJSON *tensor = nullptr;
    cJSON_ArrayForEach (tensor, tensors) {
        const char *datatype = cJSON_GetStringValue(api_json_get(tensor, "datatype"));
        char type[16];
        stpcpy(stpcpy(type, "TYPE_"), datatype && *datatype ? datatype : "INVALID");
        cJSON *entry = api_json_add_object(list, nullptr);
        cJSON_AddItemToObjectCS(entry, "name", cJSON_Duplicate(api_json_get(tensor, "name"), true));
        api_json_add_text(entry, "data_type", type);
        cJSON_AddItemToObjectCS(entry, "dims",
                                cJSON_Duplicate(api_json_get(tensor, "shape"), true));
    }
}

bool api_v2_config(api_exchange *exchange)
{
    cJSON *inputs = cJSON_CreateArray(), *outputs = cJSON_CreateArray();
    if (!add_tensors(exchange, inputs, outputs))
        return false;
    cJSON *reply = start_reply(exchange);
    api_json_add_text(reply, "platform", PLATFORM);
    api_json_add_int64(reply, "max_batch_size", 0);
    add_config_tensors(cJSON_AddArrayToObject(reply, "input"), inputs);
    add_config_tensors(cJSON_AddArrayToObject(reply, "output"), outputs);
    return api_reply_json(exchange, reply);
}

bool api_v2_model_ready(api_exchange *exchange)
{
    v2_target target;
    if (!v2_find(exchange, &target))
        return false;
    api_release_model(target.model);
    cJSON *reply = start_reply(exchange);
    cJSON_AddTrueToObject(reply, "ready");
    return api_reply_json(exchange, reply);
}
