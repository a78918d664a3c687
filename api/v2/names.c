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

bool v2_add_to_query(api_exchange *exchange, const char *key, const char *value)
{
    api_request *request = &exchange->request;
    api_query_item *query =
        ops_arena_new(exchange->arena, api_query_item, request->query_count + 1);
    if (!query)
        return api_fail_memory(exchange);
    for (int i = 0; i < request->query_count; i++)
        query[i] = request->query[i];
    query[request->query_count++] = (api_query_item){{key, strlen(key)}, {value, strlen(value)}};
    request->query = query;
    return true;
}

/* `rest` is what follows an op's name and a colon, or nullptr. */
static bool read_name_parts(api_exchange *exchange, char *rest, v2_target *target)
{
    for (int count = 0; rest; count++) {
        char *value = strsep(&rest, ":");
        const char *key = strsep(&value, "=");
        if (count > 2 * OPS_MAX_ARGS ||
            (!value && (target->is_typed || !api_dtype_from_name(key, &target->dtype))))
            return api_fail(&exchange->problem, API_UNKNOWN_MODEL, nullptr,
                            "the name has \"%.100s\", but an op's is followed only by one dtype "
                            "and by params, as in gather:fp16:dim=1",
                            key);
        if (value && !v2_add_to_query(exchange, key, value))
            return false;
        target->is_typed |= !value;
    }
    return true;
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
    return name != nullptr;
}

static bool fail_unknown(api_exchange *exchange, const char *name)
{
    model_hint search = {{.word = name}, exchange->arena};
    api_visit_models(exchange->service->models, offer_model, &search);
    for (int i = 0; i < ops_count(); i++)
        api_hint_offer(&search.hint, ops_at(i)->name);
    return api_fail(&exchange->problem, API_UNKNOWN_MODEL, nullptr, "no model or op \"%.100s\"%s",
                    name, api_hint_text(&search.hint).text);
}

bool v2_find(api_exchange *exchange, v2_target *target)
{
    const char *name = exchange->request.name;
    *target = (v2_target){.model = api_hold_model(exchange->service->models, name)};
    if (target->model)
        return true;
    char *rest = ops_arena_text(exchange->arena, name, strlen(name));
    if (!rest)
        return api_fail_memory(exchange);
    const char *bare = strsep(&rest, ":");
    target->op = ops_find(bare);
    return target->op ? read_name_parts(exchange, rest, target) : fail_unknown(exchange, bare);
}

bool v2_read_name(const cJSON *tensor, const char *const *keys, const char *list, const char **name,
                  api_problem *problem)
{
    *name = cJSON_GetStringValue(api_json_get(tensor, "name"));
    if (!*name)
        return api_fail(problem, API_INVALID_REQUEST, nullptr,
                        "each of %s must be an object with a string for its name", list);
    return api_json_check_keys(tensor, keys, "", problem) || v2_name_problem(problem, *name);
}

bool v2_name_problem(api_problem *problem, const char *name)
{
    return api_fail(problem, problem->kind, nullptr, "%.100s: %s", name, problem->detail);
}
