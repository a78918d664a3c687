/* The forms of a tensor, and the dtype of one that states none. */
#include "api/json/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/json/data.h"
#include "api/json/text.h"
#include "ops/core/dtype.h"
#include "ops/core/error.h"
#include "ops/core/tensor.h"

typedef struct {
    const api_tensor_reader *reader;
    const char *data_key; /* "data", or nullptr if the tensor is its own data */
    bool is_bare;         /* the data is one element, with no brackets */
    size_t capacity;      /* of the job's `values` */
    api_data_job job;
} reading;

/* Of the tensor, or of its member `key`. Only a failure needs it. */
static api_pointer pointer_of(const api_tensor_reader *reader, const char *key)
{
    api_pointer own = api_pointer_to("/inputs", reader->name);
    const char *text = reader->pointer ? reader->pointer : own.text;
    if (key)
        return api_pointer_to(text, key);
    api_pointer copy;
    snprintf(copy.text, sizeof copy.text, "%s", text);
    return copy;
}

static bool fail_memory(const api_tensor_reader *reader)
{
    api_fail_with(reader->problem, &reader->arena->error, nullptr);
    return false;
}

/* ---- Data ---- */

/* Data that parsing did not lift goes back to text, so that there is one way to read it. */
static const api_lifted *lift_node(const api_tensor_reader *reader, const cJSON *data)
{
    api_bytes printed = api_json_print(data, reader->arena);
    char *text = ops_arena_zeroed(reader->arena, printed.size + 2 + API_BODY_PADDING, 1);
    api_lifted *array = ops_arena_alloc(reader->arena, sizeof *array);
    if (!printed.data || !text || !array)
        return nullptr;
    int length = sprintf(text, cJSON_IsArray(data) ? "%s" : "[%s]", printed.data);
    *array = (api_lifted){.begin = text, .origin = text, .what = "the data"};
    OPS_PICK_LOOPS(api_lifting)->outline(array, text + length);
    return array;
}

static bool begin_reading(reading *self, const api_tensor_reader *reader, const cJSON *data,
                          const char *data_key)
{
    const api_lifted *array = api_json_lifted(data);
    self->reader = reader;
    self->data_key = data_key;
    self->is_bare = !array && !cJSON_IsArray(data);
    self->capacity = 0;
    self->job.values = nullptr;
    self->job.deadline = reader->deadline;
    if (!data) {
        api_fail(reader->problem, API_INVALID_REQUEST, pointer_of(reader, nullptr).text,
                 "%.100s has no \"data\"", reader->name);
        return false;
    }
    self->job.array = array ? array : lift_node(reader, data);
    if (!self->job.array)
        return fail_memory(reader);
    return self->job.array->rank <= OPS_MAX_RANK ||
           api_fail(reader->problem, API_INVALID_SHAPE, pointer_of(reader, data_key).text,
                    "%.100s is nested more than %d deep, which is the limit on rank", reader->name,
                    OPS_MAX_RANK);
}

/* False only if memory runs out. */
static bool try_dtype(reading *self, ops_dtype dtype, bool is_inferred, api_data_outcome *outcome)
{
    api_data_job *job = &self->job;
    size_t size = (size_t)job->array->count * ops_dtype_size(dtype);
    if (!job->values || size > self->capacity) {
        job->values = ops_arena_alloc(self->reader->arena, size);
        self->capacity = size;
    }
    if (!job->values)
        return fail_memory(self->reader);
    job->dtype = dtype;
    job->is_inferred = is_inferred;
    *outcome = api_read_data(job);
    return true;
}

static bool accept(const reading *self, api_data_outcome outcome)
{
    const api_tensor_reader *reader = self->reader;
    return outcome == API_DATA_READ ||
           api_fail_data(&self->job, outcome, reader->name, pointer_of(reader, self->data_key).text,
                         self->is_bare, reader->problem);
}

static bool read_as(reading *self, ops_dtype dtype)
{
    api_data_outcome outcome;
    return try_dtype(self, dtype, false, &outcome) && accept(self, outcome);
}

/* ---- Inference ---- */

/* What stands in for an inferred dtype that an argument does not allow, the likeliest first. */
static const ops_dtype substitutes[] = {
    OPS_FLOAT32, OPS_INT64, OPS_FLOAT64, OPS_INT32,  OPS_BOOL,   OPS_UINT8,
    OPS_INT16,   OPS_INT8,  OPS_UINT64,  OPS_UINT32, OPS_UINT16,
};

static ops_dtype_set allowed_dtypes(const api_tensor_reader *reader)
{
    ops_dtype_set halves = OPS_ONLY(OPS_FLOAT16) | OPS_ONLY(OPS_BFLOAT16);
    return reader->allowed & ~halves ? reader->allowed : OPS_ALL_DTYPES;
}

static ops_dtype first_allowed(const api_tensor_reader *reader)
{
    const ops_dtype *dtype = substitutes;
    while (!ops_dtype_in(*dtype, allowed_dtypes(reader)))
        dtype++;
    return *dtype;
}

static bool read_as_substitute(reading *self)
{
    for (int i = 0; i < OPS_LENGTH(substitutes); i++) {
        ops_dtype dtype = substitutes[i];
        api_data_outcome outcome;
        if (!ops_dtype_in(dtype, allowed_dtypes(self->reader)))
            continue;
        if (!try_dtype(self, dtype, ops_dtype_in(dtype, OPS_FLOATS), &outcome))
            return false;
        if (outcome != API_DATA_DOES_NOT_FIT && outcome != API_DATA_ROUNDS)
            return accept(self, outcome);
    }
    ops_dtype first = first_allowed(self->reader);
    api_data_outcome outcome;
    return try_dtype(self, first, ops_dtype_in(first, OPS_FLOATS), &outcome) &&
           accept(self, outcome);
}

/* The narrowest that torch.tensor might infer. */
static ops_dtype guess_dtype(const api_lifted *array)
{
    if (!array->count || memchr(array->begin, '.', (size_t)(array->end - array->begin)))
        return OPS_FLOAT32;
    char first = array->begin[strspn(array->begin, "[ \n\r\t")];
    return first == 't' || first == 'f' ? OPS_BOOL : OPS_INT64;
}

/* Booleans are never taken for numbers, since a mask is not an index: the op refuses them. */
static bool read_inferring(reading *self)
{
    ops_dtype dtype = guess_dtype(self->job.array);
    while (dtype == OPS_BOOL || ops_dtype_in(dtype, allowed_dtypes(self->reader))) {
        api_data_outcome outcome;
        if (!try_dtype(self, dtype, true, &outcome))
            return false;
        if (outcome != API_DATA_OF_WIDER_KIND)
            return accept(self, outcome);
        dtype = dtype == OPS_BOOL ? OPS_INT64 : OPS_FLOAT32;
    }
    return read_as_substitute(self);
}

/* ---- Shape ---- */

static bool check_size(const api_tensor_reader *reader, ops_tensor *tensor)
{
    ops_error error;
    if (!ops_check_shape(tensor->dtype, tensor->rank, tensor->shape, reader->name, &error))
        return api_fail_with(reader->problem, &error, pointer_of(reader, "shape").text);
    ops_set_row_major(tensor);
    return true;
}

/* Nesting cannot show the sizes that follow a 0. */
static bool is_nested_as(const api_lifted *array, const ops_tensor *tensor)
{
    return (array->count ? array->rank == tensor->rank : array->rank <= tensor->rank) &&
           memcmp(array->shape, tensor->shape, (size_t)array->rank * sizeof array->shape[0]) == 0;
}

static bool check_data_fills(const reading *self, const ops_tensor *tensor)
{
    const api_tensor_reader *reader = self->reader;
    const api_lifted *array = self->job.array;
    int64_t count = ops_element_count(tensor);
    if (self->is_bare      ? !tensor->rank
        : array->rank == 1 ? array->count == count
                           : is_nested_as(array, tensor))
        return true;
    api_pointer pointer = pointer_of(reader, "data");
    ops_text shape = ops_shape_text(tensor);
    if (self->is_bare)
        return api_fail(reader->problem, API_INVALID_SHAPE, pointer.text,
                        "%.100s has shape %s, so its data must be an array", reader->name,
                        shape.text);
    if (array->rank == 1)
        return api_fail(reader->problem, API_INVALID_SHAPE, pointer.text,
                        "the data of %.100s has length %" PRId64
                        ", but its shape %s needs %" PRId64,
                        reader->name, array->count, shape.text, count);
    return api_fail(reader->problem, API_INVALID_SHAPE, pointer.text,
                    "the data of %.100s is nested as %s, but its shape is %s; data must be flat or "
                    "nested exactly as the shape",
                    reader->name, ops_ints_text(array->shape, array->rank).text, shape.text);
}

static bool finish_reading(const reading *self, bool has_shape, ops_tensor *tensor)
{
    const api_lifted *array = self->job.array;
    tensor->data = self->job.values;
    tensor->dtype = self->job.dtype;
    tensor->is_scalar = false;
    if (!has_shape) {
        tensor->rank = self->is_bare ? 0 : array->rank;
        memcpy(tensor->shape, array->shape, (size_t)tensor->rank * sizeof array->shape[0]);
    }
    return check_size(self->reader, tensor) && check_data_fills(self, tensor);
}

/* ---- Forms ---- */

bool api_json_read_data(const api_tensor_reader *reader, const cJSON *data, ops_tensor *tensor)
{
    reading self;
    return begin_reading(&self, reader, data, "data") && read_as(&self, tensor->dtype) &&
           finish_reading(&self, true, tensor);
}

static bool read_object(const api_tensor_reader *reader, const cJSON *node, ops_tensor *tensor)
{
    static const char *const keys[] = {"dtype", "shape", "data", nullptr};
    const cJSON *dtype = api_json_get(node, "dtype"), *shape = api_json_get(node, "shape");
    const cJSON *data = api_json_get(node, "data");
    tensor->dtype = reader->is_declared ? reader->declared : first_allowed(reader);
    if (!api_json_check_keys(node, keys, "", reader->problem) ||
        (dtype && !api_json_read_dtype(dtype, "/dtype", &tensor->dtype, reader->problem)) ||
        (shape && !api_json_read_shape(shape, "/shape", tensor, reader->problem)))
        return api_place_problem(reader->problem, pointer_of(reader, nullptr).text);
    if (shape && !data && reader->data_optional)
        return check_size(reader, tensor);

    reading self;
    return begin_reading(&self, reader, data, "data") &&
           (dtype || reader->is_declared ? read_as(&self, tensor->dtype) : read_inferring(&self)) &&
           finish_reading(&self, shape, tensor);
}

static bool read_bare(const api_tensor_reader *reader, const cJSON *node, ops_tensor *tensor)
{
    reading self;
    return begin_reading(&self, reader, node, nullptr) &&
           (reader->is_declared ? read_as(&self, reader->declared) : read_inferring(&self)) &&
           finish_reading(&self, false, tensor);
}

/* 2 stands for 2.0, or 2.0 for 2, where only the other is allowed. */
static void substitute_scalar(ops_scalar *scalar, const cJSON *node, ops_dtype_set allowed)
{
    int64_t whole;
    if (ops_dtype_in(scalar->dtype, allowed) || !api_json_int64(node, &whole))
        return;
    if (ops_dtype_in(OPS_INT64, allowed))
        *scalar = (ops_scalar){.dtype = OPS_INT64, .integer = whole};
    else if (ops_dtype_in(OPS_FLOAT64, allowed) && (long double)(double)whole == whole)
        *scalar = (ops_scalar){.dtype = OPS_FLOAT64, .real = (double)whole};
}

static bool read_scalar(const api_tensor_reader *reader, const cJSON *node, ops_tensor *tensor)
{
    ops_scalar *scalar = ops_arena_alloc(reader->arena, sizeof *scalar);
    if (!scalar)
        return fail_memory(reader);
    if (!api_json_scalar(node, scalar))
        return api_fail(
            reader->problem, API_INVALID_VALUE, pointer_of(reader, nullptr).text,
            "%.100s is %s, but a scalar is a boolean, an int64 or a float64; for another "
            "dtype, write {\"dtype\": ..., \"data\": ...}",
            reader->name, api_json_describe(node).text);
    substitute_scalar(scalar, node, allowed_dtypes(reader));
    *tensor = ops_scalar_tensor(scalar);
    return true;
}

bool api_json_read_tensor(const api_tensor_reader *reader, const cJSON *node, ops_tensor *tensor)
{
    *tensor = (ops_tensor){};
    if (cJSON_IsObject(node))
        return read_object(reader, node, tensor);
    if (reader->takes_scalar && !api_json_lifted(node) && !cJSON_IsArray(node))
        return read_scalar(reader, node, tensor);
    return read_bare(reader, node, tensor);
}
