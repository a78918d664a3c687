/* The `parameters` of a request and of its tensors. */
#include <string.h>

#include "api/bind/args.h"
#include "api/v2/v2.h"
#include "ops/core/tensor.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool find_parameters(const cJSON *object, const char *owner, const cJSON **parameters,
                            api_problem *problem)
{
    *parameters = api_json_get(object, "parameters");
    return !*parameters || cJSON_IsObject(*parameters) ||
           api_fail(problem, API_INVALID_REQUEST, nullptr,
                    "the parameters of %.100s are %s, but must be an object", owner,
                    api_json_describe(*parameters).text);
}

bool v2_read_flag(const cJSON *node, bool *flag, api_problem *problem)
{
    if (!node)
        return true;
    *flag = cJSON_IsTrue(node);
    return cJSON_IsBool(node) ||
           api_fail(problem, API_INVALID_REQUEST, nullptr, "%s is %s, but must be true or false",
                    node->string, api_json_describe(node).text);
}

/* Shared memory or classification, passed over, would give a wrong answer. */
bool v2_tensor_parameter(const cJSON *tensor, const char *name, const char *key,
                         const cJSON **value, api_problem *problem)
{
    const cJSON *parameters = nullptr, *member = nullptr;
    if (!find_parameters(tensor, name, &parameters, problem))
        return false;
    cJSON_ArrayForEach (member, parameters) {
        if (strcmp(member->string, key) != 0 && strcmp(member->string, "content_type") != 0)
            return api_fail(problem, API_UNKNOWN_KEY, nullptr,
                            "%.100s has the parameter \"%.100s\", but only \"%s\" is supported",
                            name, member->string, key);
    }
    *value = api_json_get(parameters, key);
    return true;
}

/* What clients send for other servers' schedulers and codecs has no bearing on the result. */
static bool is_protocol_key(const char *key)
{
    static const char *const keys[] = {"binary_data_output", "content_type", "headers", "priority",
                                       "timeout"};
    for (int i = 0; i < OPS_LENGTH(keys); i++) {
        if (strcmp(key, keys[i]) == 0)
            return true;
    }
    return starts_with(key, "sequence_") || starts_with(key, "triton_");
}

int v2_operand_count(const ops_op *op)
{
    int count = 0;
    for (int i = 0; op && op->args[i].name; i++)
        count += op->args[i].kind == OPS_ARG_OPERAND;
    return count;
}

static bool add_option(api_exchange *exchange, const cJSON *member)
{
    const char *value = cJSON_IsTrue(member) ? "true" : "false";
    if (cJSON_IsString(member) || api_json_is_number(member))
        value = member->valuestring;
    else if (!cJSON_IsBool(member))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                        "%s is %s, but must be a string, number or boolean", member->string,
                        api_json_describe(member).text);
    return v2_add_to_query(exchange, member->string, value);
}

static bool sort_parameter(api_exchange *exchange, const cJSON *member, cJSON *params)
{
    api_call *call = exchange->call;
    const char *key = member->string;
    if (is_protocol_key(key))
        return true;
    if (api_is_option(key))
        return cJSON_IsNull(member) || add_option(exchange, member);
    if (!call->op)
        return api_fail(&exchange->problem, API_UNKNOWN_KEY, nullptr,
                        "\"%.100s\" is not a known parameter; a model has only inputs", key);
    const ops_arg *input = api_find_input(call->op, key);
    if (input && input->kind == OPS_ARG_OPERAND) {
        call->inputs[call->input_count++] = (api_input){.name = key, .json = member};
        return true;
    }
    return cJSON_AddItemReferenceToObject(params, key, (cJSON *)member) ||
           api_fail_memory(exchange);
}

bool v2_read_parameters(api_exchange *exchange, const cJSON *request, v2_reply *reply)
{
    const cJSON *parameters = nullptr, *member = nullptr;
    if (!find_parameters(request, "the request", &parameters, &exchange->problem))
        return false;
    cJSON *params = nullptr;
    if (exchange->call->op) {
        cJSON *rest = cJSON_CreateObject();
        params = cJSON_AddObjectToObject(rest, "params");
        exchange->call->request = rest;
    }
    cJSON_ArrayForEach (member, parameters) {
        if (!sort_parameter(exchange, member, params))
            return false;
    }
    return v2_read_flag(api_json_get(parameters, "binary_data_output"), &reply->binary_by_default,
                        &exchange->problem);
}
