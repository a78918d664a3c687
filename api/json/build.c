/* Building and printing cJSON trees in an arena. */
#include <stdlib.h>
#include <string.h>

#include "api/json/envelope.h"
#include "api/number/lists.h"

static thread_local ops_arena *current_arena;

static void *allocate(size_t size)
{
    return current_arena ? ops_arena_alloc(current_arena, size) : malloc(size);
}

static void release(void *memory)
{
    if (!current_arena)
        free(memory);
}

/* The hooks are global, so they are set before any thread starts. */
[[gnu::constructor]] static void install_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

ops_arena *api_json_use_arena(ops_arena *arena)
{
    ops_arena *previous = current_arena;
    current_arena = arena;
    return previous;
}

static cJSON *add(cJSON *parent, const char *key, cJSON *node)
{
    if (key ? cJSON_AddItemToObject(parent, key, node) : cJSON_AddItemToArray(parent, node))
        return node;
    cJSON_Delete(node);
    return nullptr;
}

cJSON *api_json_add_object(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateObject());
}

cJSON *api_json_add_int64(cJSON *parent, const char *key, int64_t value)
{
    return add(parent, key, cJSON_CreateRaw(api_text_of_element(&value, OPS_INT64).text));
}

cJSON *api_json_add_double(cJSON *parent, const char *key, double value)
{
    api_element_text number = api_text_of_element(&value, OPS_FLOAT64);
    if (number.text[0] != '"')
        return add(parent, key, cJSON_CreateRaw(number.text));
    *strrchr(number.text, '"') = '\0';
    return api_json_add_text(parent, key, number.text + 1);
}

static cJSON *add_sizes(cJSON *parent, const char *key, const int64_t *values, int count,
                        uint32_t unknown)
{
    cJSON *array = add(parent, key, cJSON_CreateArray());
    for (int i = 0; i < count; i++, unknown >>= 1)
        if (!(unknown & 1 ? add(array, nullptr, cJSON_CreateNull())
                          : api_json_add_int64(array, nullptr, values[i])))
            return nullptr;
    return array;
}

cJSON *api_json_add_ints(cJSON *parent, const char *key, const int64_t *values, int count)
{
    return add_sizes(parent, key, values, count, 0);
}

cJSON *api_json_add_shape(cJSON *parent, const char *key, const ops_tensor *tensor,
                          uint32_t unknown_dims)
{
    return add_sizes(parent, key, tensor->shape, tensor->rank, unknown_dims);
}

cJSON *api_json_add_text(cJSON *parent, const char *key, const char *text)
{
    return add(parent, key, cJSON_CreateString(text));
}

api_bytes api_json_print(const cJSON *node, ops_arena *arena)
{
    if (!node || arena->error.status != OPS_OK)
        return (api_bytes){};
    ops_arena *previous = api_json_use_arena(arena);
    char *text = cJSON_PrintBuffered(node, 256, false);
    api_json_use_arena(previous);
    if (!text)
        return (api_bytes){};
    api_mend_utf8(text);
    return (api_bytes){text, strlen(text)};
}

bool api_reply_json(api_exchange *exchange, const cJSON *node)
{
    api_bytes text = api_json_print(node, exchange->arena);
    return text.data ? api_reply_bytes(exchange, "application/json", text)
                     : api_fail_memory(exchange);
}

char *api_format_int64(char *to, int64_t value)
{
    api_element_text number = api_text_of_element(&value, OPS_INT64);
    return mempcpy(to, number.text, strlen(number.text));
}
