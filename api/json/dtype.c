/* A tensor's dtype and shape, as a request states them. */
#include <string.h>
#include <strings.h>

#include "api/json/tensor.h"
#include "ops/core/dtype.h"
#include "ops/core/error.h"
#include "ops/core/tensor.h"

static const struct {
    const char *name;
    ops_dtype dtype;
} aliases[] = {
    {"float", OPS_FLOAT32}, {"double", OPS_FLOAT64}, {"half", OPS_FLOAT16}, {"long", OPS_INT64},
    {"int", OPS_INT32},     {"short", OPS_INT16},    {"fp16", OPS_FLOAT16}, {"bf16", OPS_BFLOAT16},
    {"fp32", OPS_FLOAT32},  {"fp64", OPS_FLOAT64},
};

bool api_dtype_from_name(const char *name, ops_dtype *dtype)
{
    static const char prefix[] = "torch.";
    if ((*name | 0x20) == *prefix && strncasecmp(name, prefix, strlen(prefix)) == 0)
        name += strlen(prefix);
    for (int candidate = OPS_DTYPE_COUNT - 1; candidate >= 0; candidate--) {
        const char *own_name = ops_dtype_name((ops_dtype)candidate);
        if ((*name | 0x20) == *own_name && strcasecmp(name, own_name) == 0) {
            *dtype = (ops_dtype)candidate;
            return true;
        }
    }
    for (int i = 0; i < OPS_LENGTH(aliases); i++) {
        if (strcasecmp(name, aliases[i].name) == 0) {
            *dtype = aliases[i].dtype;
            return true;
        }
    }
    return false;
}

bool api_json_read_dtype(const cJSON *node, const char *pointer, ops_dtype *dtype,
                         api_problem *problem)
{
    const char *name = cJSON_GetStringValue(node);
    if (name && api_dtype_from_name(name, dtype))
        return true;
    api_hint hint = {.word = name ? name : ""};
    for (ops_dtype candidate = 0; name && candidate < OPS_DTYPE_COUNT; candidate++)
        api_hint_offer(&hint, ops_dtype_name(candidate));
    return api_fail(problem, API_INVALID_DTYPE, pointer, "dtype is %s, but it must be %s%s",
                    api_json_describe(node).text, ops_dtypes_text(OPS_ALL_DTYPES).text,
                    api_hint_text(&hint).text);
}

bool api_json_read_shape(const cJSON *node, const char *pointer, ops_tensor *tensor,
                         api_problem *problem)
{
    if (!cJSON_IsArray(node))
        return api_fail(problem, API_INVALID_SHAPE, pointer,
                        "shape is %s, but it must be an array of sizes",
                        api_json_describe(node).text);
    tensor->rank = 0;
    for (const cJSON *item = node->child; item; item = item->next) {
        if (tensor->rank == OPS_MAX_RANK)
            return api_fail(problem, API_INVALID_SHAPE, pointer,
                            "shape has rank %d, but the limit is %d", cJSON_GetArraySize(node),
                            OPS_MAX_RANK);
        int64_t *size = &tensor->shape[tensor->rank];
        if (!api_json_int64(item, size) || *size < 0)
            return api_fail(problem, API_INVALID_SHAPE,
                            api_pointer_to_index(pointer, tensor->rank).text,
                            "shape[%d] is %s, but a size is an int64 that is not negative",
                            tensor->rank, api_json_describe(item).text);
        tensor->rank++;
    }
    return true;
}
