#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/binary.h"
#include "api/json/envelope.h"
#include "api/safetensors/layout.h"
#include "api/safetensors/safetensors.h"
#include "ops/core/error.h"
#include "ops/core/tensor.h"

enum { MAX_HEADER = 100 * 1000 * 1000 }; /* the format's own limit */

/* Where a tensor lies in the data. */
typedef struct {
    int64_t begin, end;
    api_named_tensor *owner;
} span;

typedef struct {
    api_safetensors *file;
    span *spans; /* one for each tensor */
    api_bytes header, data;
    ops_arena *arena;
    api_problem *problem;
} reader;

static bool fail_memory(const reader *in)
{
    return api_fail_with(in->problem, &in->arena->error, nullptr);
}

static bool split(reader *in, api_bytes bytes)
{
    uint64_t length = 0;
    if (bytes.size < sizeof length)
        return api_fail(in->problem, API_INVALID_BODY, nullptr,
                        "safetensors starts with an 8-byte header length, but there are %zu bytes",
                        bytes.size);
    memcpy(&length, bytes.data, sizeof length);
    size_t rest = bytes.size - sizeof length;
    if (length > rest)
        return api_fail(
            in->problem, API_INVALID_BODY, nullptr,
            "the safetensors header length is %" PRIu64 ", but %zu bytes follow it%s", length, rest,
            bytes.data[0] == '{' && length > MAX_HEADER ? "; this looks like JSON" : "");
    in->header = (api_bytes){bytes.data + sizeof length, length};
    in->data = (api_bytes){in->header.data + length, rest - length};
    return true;
}

static const cJSON *parse_header(const reader *in, size_t limit)
{
    if (in->header.size > limit) {
        api_fail(in->problem, API_BODY_TOO_LARGE, nullptr,
                 "the safetensors header has %zu bytes, but the limit is %zu; long data belongs in "
                 "tensors (in Python, arrays rather than lists)",
                 in->header.size, limit);
        return nullptr;
    }
    api_json_source source = {.text = in->header, .what = "the safetensors header", .limit = limit};
    const cJSON *header = api_json_parse(&source, in->arena, in->problem);
    if (cJSON_IsObject(header))
        return header;
    if (header) {
        api_fail(in->problem, API_INVALID_BODY, nullptr,
                 "the safetensors header is %s, but must be an object",
                 api_json_describe(header).text);
    } else if (in->problem->kind == API_REPEATED_KEY || in->problem->kind == API_INVALID_JSON) {
        in->problem->kind = API_INVALID_BODY;
        in->problem->pointer[0] = '\0'; /* it would be taken to point into the request */
    }
    return nullptr;
}

static bool read_metadata(const reader *in, const cJSON *object)
{
    if (cJSON_IsNull(object))
        return true;
    if (!cJSON_IsObject(object))
        return api_fail(in->problem, API_INVALID_BODY, nullptr,
                        SAFETENSORS_METADATA " is %s, but must be an object",
                        api_json_describe(object).text);
    api_safetensors *file = in->file;
    file->metadata = ops_arena_new(in->arena, api_metadata, cJSON_GetArraySize(object));
    if (!file->metadata)
        return fail_memory(in);
    const cJSON *member = nullptr;
    cJSON_ArrayForEach (member, object) {
        if (!cJSON_IsString(member))
            return api_fail(in->problem, API_INVALID_BODY, nullptr,
                            SAFETENSORS_METADATA "[\"%.100s\"] is %s, but must be a string",
                            member->string, api_json_describe(member).text);
        api_bytes value = {member->valuestring, strlen(member->valuestring)};
        file->metadata[file->metadata_count++] = (api_metadata){member->string, value};
    }
    return true;
}

static bool fail_field(const reader *in, const cJSON *entry, const char *field, const char *rule)
{
    return api_fail(in->problem, API_INVALID_BODY, nullptr,
                    "safetensors entry \"%.100s\" has %s for %s, which must be %s", entry->string,
                    api_json_describe(api_json_get(entry, field)).text, field, rule);
}

static bool read_dtype(const cJSON *node, ops_dtype *dtype)
{
    for (int known = 0; cJSON_IsString(node) && known < OPS_DTYPE_COUNT; known++) {
        if (strcmp(node->valuestring, safetensors_dtypes[known]) == 0) {
            *dtype = (ops_dtype)known;
            return true;
        }
    }
    return false;
}

/* How many there are, or -1 unless `array` is at most `capacity` whole numbers from 0 up. */
static int read_sizes(const cJSON *array, int64_t *sizes, int capacity)
{
    if (!cJSON_IsArray(array))
        return -1;
    int count = 0;
    const cJSON *item = nullptr;
    cJSON_ArrayForEach (item, array) {
        if (count == capacity || !api_json_int64(item, &sizes[count]) || sizes[count] < 0)
            return -1;
        count++;
    }
    return count;
}

static bool read_entry(const reader *in, const cJSON *entry)
{
    api_named_tensor *named = &in->file->tensors[in->file->tensor_count];
    ops_tensor *tensor = &named->tensor;
    named->name = entry->string;
    if (!read_dtype(api_json_get(entry, "dtype"), &tensor->dtype))
        return fail_field(in, entry, "dtype",
                          "BOOL, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32 or F64");
    tensor->rank = read_sizes(api_json_get(entry, "shape"), tensor->shape, OPS_MAX_RANK);
    if (tensor->rank < 0)
        return fail_field(in, entry, "shape", "at most 16 whole numbers, none negative");
    int64_t offsets[2];
    if (read_sizes(api_json_get(entry, "data_offsets"), offsets, 2) != 2)
        return fail_field(in, entry, "data_offsets", "two whole numbers, neither negative");

    ops_error error;
    if (!ops_check_shape(tensor->dtype, tensor->rank, tensor->shape, named->name, &error))
        return api_fail(in->problem, API_INVALID_BODY, nullptr, "safetensors entry %s",
                        error.detail);
    if ((int64_t)ops_byte_count(tensor) != offsets[1] - offsets[0])
        return api_fail(in->problem, API_INVALID_BODY, nullptr,
                        "safetensors entry \"%.100s\" has data_offsets %s, but %s of shape %s "
                        "takes %zu bytes",
                        named->name, ops_ints_text(offsets, 2).text,
                        safetensors_dtypes[tensor->dtype], ops_shape_text(tensor).text,
                        ops_byte_count(tensor));
    ops_set_row_major(tensor);
    in->spans[in->file->tensor_count++] = (span){offsets[0], offsets[1], named};
    return true;
}

static int compare_spans(const void *left, const void *right)
{
    const span *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_tiling(const reader *in)
{
    qsort(in->spans, (size_t)in->file->tensor_count, sizeof(span), compare_spans);
    int64_t covered = 0;
    for (int i = 0; i < in->file->tensor_count; i++) {
        const span *next = &in->spans[i];
        if (next->begin != covered)
            return api_fail(in->problem, API_INVALID_BODY, nullptr,
                            "safetensors entry \"%.100s\" has data_offsets from %" PRId64
                            ", but the data before it ends at %" PRId64 "; there may be no %s",
                            next->owner->name, next->begin, covered,
                            next->begin > covered ? "gap" : "overlap");
        covered = next->end;
    }
    if ((uint64_t)covered != in->data.size)
        return api_fail(in->problem, API_INVALID_BODY, nullptr,
                        "the safetensors data_offsets cover %" PRId64
                        " bytes, but %zu follow the header",
                        covered, in->data.size);
    return true;
}

bool api_read_safetensors_within(api_safetensors *file, api_bytes bytes, size_t header_limit,
                                 ops_arena *arena, api_problem *problem)
{
    *file = (api_safetensors){};
    reader in = {.file = file, .arena = arena, .problem = problem};
    const cJSON *header = split(&in, bytes) ? parse_header(&in, header_limit) : nullptr;
    if (!header)
        return false;

    int count = cJSON_GetArraySize(header);
    file->tensors = ops_arena_new(arena, api_named_tensor, count);
    in.spans = ops_arena_new(arena, span, count);
    if (!file->tensors || !in.spans)
        return fail_memory(&in);
    const cJSON *entry = nullptr;
    cJSON_ArrayForEach (entry, header) {
        bool is_metadata = strcmp(entry->string, SAFETENSORS_METADATA) == 0;
        if (!(is_metadata ? read_metadata(&in, entry) : read_entry(&in, entry)))
            return false;
    }
    if (!check_tiling(&in))
        return false;
    for (int i = 0; i < file->tensor_count; i++) {
        if (!api_adopt_data(&in.spans[i].owner->tensor, in.data.data + in.spans[i].begin, arena))
            return fail_memory(&in);
    }
    return true;
}

bool api_read_safetensors(api_safetensors *file, api_bytes bytes, ops_arena *arena,
                          api_problem *problem)
{
    return api_read_safetensors_within(file, bytes, MAX_HEADER, arena, problem);
}

api_bytes api_find_metadata(const api_safetensors *file, const char *key)
{
    for (int i = 0; i < file->metadata_count; i++) {
        if (strcmp(file->metadata[i].key, key) == 0)
            return file->metadata[i].value;
    }
    return (api_bytes){};
}
