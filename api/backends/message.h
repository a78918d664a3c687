/* A message of the driver protocol (docs/drivers.md), as both ends read and write it. */
#pragma once

#include "api/json/envelope.h"
#include "api/safetensors/safetensors.h"

enum {
    API_DRIVER_PROTOCOL = 1,
    API_MAX_MESSAGE_JSON = 64 << 20, /* room for the largest graph */
};

typedef struct {
    const cJSON *head; /* the request or the response */
    api_bytes program; /* JSON text that names a backend and holds a graph; or nullptr */
    api_named_tensor *tensors;
    int tensor_count;
} api_message;

typedef struct {
    const api_bytes *pieces; /* the length comes first */
    int count;
} api_frame;

/* `head_key` is "request" or "response". False if the arena fails. */
bool api_write_message(const api_message *message, const char *head_key, ops_arena *arena,
                       api_frame *frame);

/* Reads what follows the length. */
bool api_read_message(api_message *message, const char *head_key, api_bytes bytes, ops_arena *arena,
                      api_problem *problem);

/* In a message that was read. nullptr unless there is one with `like`'s dtype and shape; `like` may
 * be nullptr for any. */
const ops_tensor *api_message_tensor(const api_message *message, const char *name,
                                     const ops_tensor *like);

/* A member that is a string, or nullptr. */
static inline const char *api_message_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(api_json_get(object, key));
}

/* ---- Building JSON. As in json/envelope.h, a failure shows when the tree is printed. ---- */

/* Adds nothing for nullptr. */
static inline void api_add_copy(cJSON *parent, const char *key, const cJSON *node)
{
    cJSON_AddItemToObject(parent, key, cJSON_Duplicate(node, true));
}

/* "reason", which is null for nullptr. */
static inline void api_add_reason(cJSON *parent, const char *reason)
{
    if (reason)
        api_json_add_text(parent, "reason", reason);
    else
        cJSON_AddNullToObject(parent, "reason");
}

static inline void api_add_tensor_type(cJSON *object, const ops_tensor *tensor,
                                       uint32_t unknown_dims)
{
    cJSON_AddStringToObject(object, "dtype", ops_dtype_name(tensor->dtype));
    api_json_add_shape(object, "shape", tensor, unknown_dims);
}
