/* GET /ops and GET /ops/{name}. */
#include <string.h>

#include "api/call.h"
#include "api/describe/describe.h"
#include "api/endpoints.h"
#include "ops/core/dtype.h"
#include "ops/core/kernel.h"

static const char *const kind_names[] = {
    [OPS_ARG_TENSOR] = "tensor",       [OPS_ARG_OPERAND] = "tensor or scalar",
    [OPS_ARG_TENSORS] = "tensor list", [OPS_ARG_INT] = "int",
    [OPS_ARG_REAL] = "float",          [OPS_ARG_SCALAR] = "scalar",
    [OPS_ARG_FLAG] = "bool",           [OPS_ARG_CHOICE] = "choice",
    [OPS_ARG_DTYPE] = "dtype",         [OPS_ARG_INTS] = "int list",
    [OPS_ARG_REALS] = "float list",
};

void api_add_scalar(cJSON *parent, const char *key, ops_scalar scalar)
{
    if (scalar.dtype == OPS_BOOL)
        cJSON_AddBoolToObject(parent, key, scalar.integer != 0);
    else if (scalar.dtype == OPS_INT64)
        api_json_add_int64(parent, key, scalar.integer);
    else
        api_json_add_double(parent, key, scalar.real);
}

static void add_ints(cJSON *parent, const char *key, const ops_arg *arg, ops_ints ints)
{
    for (int word = 0; arg->choices && arg->choices[word]; word++) {
        if (ints.count == 1 && ints.at[0] == OPS_WORD(word)) {
            api_json_add_text(parent, key, arg->choices[word]);
            return;
        }
    }
    api_json_add_ints(parent, key, ints.at, ints.count);
}

static void add_reals(cJSON *parent, const char *key, ops_reals reals)
{
    cJSON *array = cJSON_AddArrayToObject(parent, key);
    for (int i = 0; i < reals.count; i++)
        api_json_add_double(array, nullptr, reals.at[i]);
}

void api_add_param(cJSON *parent, const char *key, const ops_arg *arg, const ops_value *value)
{
    if (!value->given)
        return;
    switch (arg->kind) {
    case OPS_ARG_INT:
        api_json_add_int64(parent, key, value->integer);
        break;
    case OPS_ARG_REAL:
        api_json_add_double(parent, key, value->real);
        break;
    case OPS_ARG_SCALAR:
        api_add_scalar(parent, key, value->scalar);
        break;
    case OPS_ARG_FLAG:
        cJSON_AddBoolToObject(parent, key, value->flag);
        break;
    case OPS_ARG_CHOICE:
        api_json_add_text(parent, key, arg->choices[value->choice]);
        break;
    case OPS_ARG_DTYPE:
        api_json_add_text(parent, key, ops_dtype_name(value->dtype));
        break;
    case OPS_ARG_INTS:
        add_ints(parent, key, arg, value->ints);
        break;
    case OPS_ARG_REALS:
        add_reals(parent, key, value->reals);
        break;
    case OPS_ARG_TENSOR:
    case OPS_ARG_OPERAND:
    case OPS_ARG_TENSORS:
        break;
    }
}

void api_add_words(cJSON *parent, const char *key, const char *const *words)
{
    cJSON *array = cJSON_AddArrayToObject(parent, key);
    for (; *words; words++)
        api_json_add_text(array, nullptr, *words);
}

void api_add_dtypes(cJSON *parent, const char *key, ops_dtype_set dtypes)
{
    cJSON *array = cJSON_AddArrayToObject(parent, key);
    for (int dtype = 0; dtype < OPS_DTYPE_COUNT; dtype++) {
        if (ops_dtype_in((ops_dtype)dtype, dtypes))
            api_json_add_text(array, nullptr, ops_dtype_name((ops_dtype)dtype));
    }
}

/* Parsing it puts quotes round a NaN, so that the reply is strict JSON. */
bool api_add_example(api_exchange *exchange, cJSON *parent, const ops_op *op)
{
    api_json_source source = {.text = {op->example, strlen(op->example)}, .what = op->name};
    cJSON *example = api_json_parse(&source, exchange->arena, &exchange->problem);
    cJSON_AddItemToObjectCS(parent, "example", example);
    return example != nullptr;
}

static void describe_arg(cJSON *object, const ops_arg *arg)
{
    api_json_add_text(object, "name", arg->name);
    api_json_add_text(object, "in", ops_is_input(arg) ? "inputs" : "params");
    api_json_add_text(object, "kind", kind_names[arg->kind]);
    cJSON_AddBoolToObject(object, "optional", arg->optional);
    api_add_param(object, "default", arg, &arg->fallback);
    if (arg->dtypes)
        api_add_dtypes(object, "dtypes", arg->dtypes);
    if (arg->choices)
        api_add_words(object, "choices", arg->choices);
}

static bool describe_op(api_exchange *exchange, cJSON *object, const ops_op *op)
{
    api_json_add_text(object, "name", op->name);
    api_json_add_text(object, "summary", op->summary);
    cJSON *args = cJSON_AddArrayToObject(object, "args");
    for (const ops_arg *arg = op->args; arg->name; arg++)
        describe_arg(api_json_add_object(args, nullptr), arg);
    api_add_words(object, "outputs", op->outputs);
    cJSON_AddBoolToObject(object, "outputs_are_list", op->outputs_are_list);
    return api_add_example(exchange, object, op);
}

bool api_list_ops(api_exchange *exchange)
{
    cJSON *reply = cJSON_CreateObject();
    cJSON *ops = cJSON_AddArrayToObject(reply, "ops");
    for (int i = 0; i < ops_count(); i++) {
        if (!describe_op(exchange, api_json_add_object(ops, nullptr), ops_at(i)))
            return false;
    }
    return api_reply_json(exchange, reply);
}

bool api_describe_op(api_exchange *exchange)
{
    const ops_op *op = api_find_op(exchange);
    if (!op)
        return false;
    cJSON *reply = cJSON_CreateObject();
    return describe_op(exchange, reply, op) && api_reply_json(exchange, reply);
}
