/* The protocol's names for models, tensors and dtypes. */
#include <string.h>

#include "api/v2/v2.h"

const char *const v2_datatypes[OPS_DTYPE_COUNT] = {
    [OPS_BOOL] = "BOOL",     [OPS_UINT8] = "UINT8",   [OPS_INT8] = "INT8",
    [OPS_UINT16] = "UINT16", [OPS_INT16] = "INT16",   [OPS_UINT32] = "UINT32",
    [OPS_INT32] = "INT32",   [OPS_UINT64] = "UINT64", [OPS_INT64] = "INT64",
    [OPS_FLOAT16] = "FP16",  [OPS_BFLOAT16] = "BF16", [OPS_FLOAT32] = "FP32",
    [OPS_FLOAT64] = "FP64",
};

static const ops_op *find_typed_op(const char *name, ops_dtype *dtype)
{
    char bare[64] = "";
    size_t length = strcspn(name, ".");
    if (!name[length] || length >= sizeof bare || !api_dtype_from_name(name + length + 1, dtype))
        return NULL;
    return ops_find(memcpy(bare, name, length));
}

typedef struct {
    api_hint hint;
    ops_arena *arena;
} model_hint;

/* The name is copied, since the model may be gone by the time that the hint is written. */
static bool offer_model(void *context, const api_model_signature *signature)
{
    model_hint *search = context;
    const char *name = ops_arena_text(search->arena, signature->name, strlen(signature->name));
    if (name)
        api_hint_offer(&search->hint, name);
    return name != NULL;
}

static bool fail_unknown(api_exchange *exchange)
{
    model_hint search = {{.word = exchange->request.name}, exchange->arena};
    api_visit_models(exchange->service->models, offer_model, &search);
    for (int i = 0; i < ops_count(); i++)
        api_hint_offer(&search.hint, ops_at(i)->name);
    return api_fail(&exchange->problem, API_UNKNOWN_MODEL, NULL, "no model or op \"%.100s\"%s",
                    exchange->request.name, api_hint_text(&search.hint).text);
}

bool v2_find(api_exchange *exchange, v2_target *target)
{
    const char *name = exchange->request.name;
    *target = (v2_target){.model = api_hold_model(exchange->service->models, name)};
    if (target->model)
        return true;
    target->op = ops_find(name);
    if (target->op)
        return true;
    target->op = find_typed_op(name, &target->dtype);
    target->is_typed = true;
    return target->op || fail_unknown(exchange);
}

bool v2_read_name(const cJSON *tensor, const char *const *keys, const char *pointer,
                  const char **name, api_problem *problem)
{
    if (!api_json_check_keys(tensor, keys, pointer, problem))
        return false;
    const cJSON *node = api_json_get(tensor, "name");
    *name = cJSON_GetStringValue(node);
    return *name || api_fail(problem, API_INVALID_REQUEST, pointer,
                             "the name of %s is %s, but must be a string", pointer,
                             api_json_describe(node).text);
}
