/* GET /models and GET /models/{name}. */
#include "api/endpoints.h"
#include "api/json/envelope.h"
#include "api/models/model.h"
#include "ops/core/tensor.h"

enum { EXAMPLE_ELEMENTS = 512 };

static void describe_tensors(cJSON *parent, const api_model_tensor *tensors, int count)
{
    for (const api_model_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        cJSON *node = cJSON_AddObjectToObject(parent, tensor->name);
        if (tensor->rank < 0) {
            cJSON_AddNullToObject(node, "dtype");
            cJSON_AddNullToObject(node, "shape");
            continue;
        }
        api_json_add_text(node, "dtype", ops_dtype_name(tensor->dtype));
        cJSON *shape = cJSON_AddArrayToObject(node, "shape");
        for (int dim = 0; dim < tensor->rank; dim++) {
            if (tensor->dims[dim])
                api_json_add_text(shape, nullptr, tensor->dims[dim]);
            else if (tensor->shape[dim] >= 0)
                api_json_add_int64(shape, nullptr, tensor->shape[dim]);
            else
                cJSON_AddItemToArray(shape, cJSON_CreateNull());
        }
    }
}

static void describe(cJSON *node, const api_model_signature *signature)
{
    api_json_add_text(node, "name", signature->name);
    describe_tensors(cJSON_AddObjectToObject(node, "inputs"), signature->inputs,
                     signature->input_count);
    describe_tensors(cJSON_AddObjectToObject(node, "outputs"), signature->outputs,
                     signature->output_count);
    cJSON *dims = cJSON_AddObjectToObject(node, "dims");
    for (int i = 0; i < signature->dim_count; i++) {
        cJSON *range = cJSON_AddObjectToObject(dims, signature->dims[i].name);
        api_json_add_int64(range, "min", signature->dims[i].min);
        api_json_add_int64(range, "max", signature->dims[i].max);
    }
}

static bool list_model(void *list, const api_model_signature *signature)
{
    cJSON *node = cJSON_CreateObject();
    cJSON_AddItemToArray(list, node);
    describe(node, signature);
    return true;
}

bool api_list_models(api_exchange *exchange)
{
    cJSON *reply = cJSON_CreateObject();
    api_visit_models(exchange->service->models, list_model,
                     cJSON_AddArrayToObject(reply, "models"));
    return api_reply_json(exchange, reply);
}

static ops_tensor example_input(const api_model *model, int index)
{
    return api_model_input(&model->signature, index, model->example_sizes);
}

/* Ones suit ids, masks and real inputs alike. */
static void add_example(cJSON *reply, const api_model *model)
{
    int64_t total = 0;
    for (int i = 0; i < model->signature.input_count; i++) {
        ops_tensor input = example_input(model, i);
        total = ops_saturating_add(total, ops_element_count(&input));
    }
    if (total > EXAMPLE_ELEMENTS)
        return;
    cJSON *inputs = cJSON_AddObjectToObject(cJSON_AddObjectToObject(reply, "example"), "inputs");
    for (int i = 0; i < model->signature.input_count; i++) {
        ops_tensor input = example_input(model, i);
        cJSON *node = cJSON_AddObjectToObject(inputs, model->signature.inputs[i].name);
        api_json_add_shape(node, "shape", &input, 0);
        cJSON *data = cJSON_AddArrayToObject(node, "data");
        for (int64_t left = ops_element_count(&input); left > 0; left--)
            api_json_add_int64(data, nullptr, 1);
    }
}

bool api_describe_model(api_exchange *exchange)
{
    api_model *model = api_hold_model(exchange->service->models, exchange->request.name);
    if (!model)
        return api_fail_unknown_model(exchange);
    cJSON *reply = cJSON_CreateObject();
    describe(reply, &model->signature);
    api_json_add_int64(reply, "nodes", model->signature.node_count);
    api_json_add_int64(reply, "weight_bytes", (int64_t)model->signature.weight_bytes);
    add_example(reply, model);
    api_release_model(model);
    return api_reply_json(exchange, reply);
}
