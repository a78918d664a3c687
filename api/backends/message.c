#include "api/backends/message.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "ops/core/tensor.h"

bool api_write_message(const api_message *message, const char *head_key, ops_arena *arena,
                       api_frame *frame)
{
    api_metadata metadata[] = {{head_key, api_json_print(message->head, arena)},
                               {"program", message->program}};
    if (!metadata[0].value.data)
        return false;
    api_safetensors file = {message->tensors, metadata, message->tensor_count,
                            message->program.data ? 2 : 1};
    int body_count = message->tensor_count + 1;
    const api_bytes *body = api_write_safetensors(&file, arena);
    api_bytes *pieces = ops_arena_new(arena, api_bytes, body_count + 1);
    uint64_t *length = ops_arena_new(arena, uint64_t, 1);
    if (!body || !pieces || !length)
        return false;

    for (int i = 0; i < body_count; i++) {
        pieces[i + 1] = body[i];
        *length += body[i].size;
    }
    *length = htole64(*length);
    pieces[0] = (api_bytes){(const char *)length, sizeof *length};
    *frame = (api_frame){pieces, body_count + 1};
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const api_named_tensor *)a)->name, ((const api_named_tensor *)b)->name);
}

bool api_read_message(api_message *message, const char *head_key, api_bytes bytes, ops_arena *arena,
                      api_problem *problem)
{
    api_safetensors file;
    if (!api_read_safetensors(&file, bytes, arena, problem))
        return false;
    api_json_source head = {api_find_metadata(&file, head_key), head_key, API_MAX_MESSAGE_JSON};
    if (!head.text.data)
        return api_fail(problem, API_INVALID_BODY, nullptr, "__metadata__ has no \"%s\"", head_key);
    if (file.tensor_count > 1)
        qsort(file.tensors, (size_t)file.tensor_count, sizeof *file.tensors, by_name);
    *message = (api_message){api_json_parse(&head, arena, problem),
                             api_find_metadata(&file, "program"), file.tensors, file.tensor_count};
    return message->head != nullptr;
}

const ops_tensor *api_message_tensor(const api_message *message, const char *name,
                                     const ops_tensor *like)
{
    if (message->tensor_count == 0)
        return nullptr;
    api_named_tensor key;
    key.name = name;
    const api_named_tensor *found =
        bsearch(&key, message->tensors, (size_t)message->tensor_count, sizeof key, by_name);
    if (!found)
        return nullptr;
    bool fits =
        !like || (found->tensor.dtype == like->dtype && ops_same_shape(&found->tensor, like));
    return fits ? &found->tensor : nullptr;
}
