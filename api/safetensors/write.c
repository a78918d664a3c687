#include <string.h>

#include "api/json/envelope.h"
#include "api/safetensors/layout.h"
#include "api/safetensors/safetensors.h"
#include "ops/core/dtype.h"
#include "ops/core/tensor.h"

enum {
    QUOTED_PER_BYTE = 6,
    NUMBER_ROOM = 21,                                  /* with its comma */
    ENTRY_ROOM = 64 + (OPS_MAX_RANK + 2) * NUMBER_ROOM /* its name aside */
};

static size_t header_room(const api_safetensors *file)
{
    size_t texts = 0;
    for (int i = 0; i < file->metadata_count; i++)
        texts += strlen(file->metadata[i].key) + file->metadata[i].value.size;
    for (int i = 0; i < file->tensor_count; i++)
        texts += strlen(file->tensors[i].name);
    size_t entries = (size_t)file->metadata_count + (size_t)file->tensor_count + 1;
    return texts * QUOTED_PER_BYTE + entries * ENTRY_ROOM;
}

/* Each member or item is put with a comma after it, and the closing bracket replaces the last. */
static char *put_close(char *to, char bracket)
{
    to -= to[-1] == ',';
    *to++ = bracket;
    *to++ = ',';
    return to;
}

static char *put_string(char *to, const char *text, char after)
{
    to += api_json_quote(to, text);
    *to++ = after;
    return to;
}

static char *put_sizes(char *to, const int64_t *sizes, int count)
{
    *to++ = '[';
    for (int i = 0; i < count; i++) {
        to = api_format_int64(to, sizes[i]);
        *to++ = ',';
    }
    return put_close(to, ']');
}

static char *put_metadata(char *to, const api_safetensors *file, ops_arena *arena)
{
    if (!file->metadata_count)
        return to;
    to = stpcpy(to, "\"" SAFETENSORS_METADATA "\":{");
    for (int i = 0; i < file->metadata_count; i++) {
        const api_metadata *item = &file->metadata[i];
        const char *value = ops_arena_text(arena, item->value.data, item->value.size);
        if (!value)
            return nullptr;
        to = put_string(put_string(to, item->key, ':'), value, ',');
    }
    return put_close(to, '}');
}

static char *put_entry(char *to, const api_named_tensor *named, int64_t begin)
{
    const ops_tensor *tensor = &named->tensor;
    to = stpcpy(put_string(to, named->name, ':'), "{\"dtype\":");
    to = stpcpy(put_string(to, safetensors_dtypes[tensor->dtype], ','), "\"shape\":");
    to = stpcpy(put_sizes(to, tensor->shape, tensor->rank), "\"data_offsets\":");
    to = put_sizes(to, (int64_t[]){begin, begin + (int64_t)ops_byte_count(tensor)}, 2);
    return put_close(to, '}');
}

/* Orders the data, the widest first, and finds where each tensor's begins. */
static void lay_out(const api_safetensors *file, api_bytes *pieces, int64_t *begins)
{
    int64_t offset = 0;
    for (int width = OPS_WIDTH_COUNT - 1; width >= 0; width--) {
        for (int i = 0; i < file->tensor_count; i++) {
            const ops_tensor *tensor = &file->tensors[i].tensor;
            if (ops_dtype_width(tensor->dtype) != width)
                continue;
            size_t size = ops_byte_count(tensor);
            *pieces++ = (api_bytes){size ? tensor->data : "", size};
            begins[i] = offset;
            offset += (int64_t)size;
        }
    }
}

api_bytes *api_write_safetensors(const api_safetensors *file, ops_arena *arena)
{
    api_bytes *pieces = ops_arena_new(arena, api_bytes, file->tensor_count + 1);
    int64_t *begins = ops_arena_new(arena, int64_t, file->tensor_count);
    char *start = ops_arena_alloc(arena, header_room(file));
    if (!pieces || !begins || !start)
        return nullptr;
    lay_out(file, pieces + 1, begins);

    char *to = put_metadata(stpcpy(start + SAFETENSORS_LENGTH_SIZE, "{"), file, arena);
    if (!to)
        return nullptr;
    for (int i = 0; i < file->tensor_count; i++)
        to = put_entry(to, &file->tensors[i], begins[i]);
    to = put_close(to, '}') - 1;
    while ((to - start) % OPS_ALIGNMENT)
        *to++ = ' ';

    pieces[0] = (api_bytes){start, (size_t)(to - start)};
    uint64_t length = pieces[0].size - SAFETENSORS_LENGTH_SIZE;
    memcpy(start, &length, sizeof length);
    return pieces;
}
