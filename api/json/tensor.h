/* Tensors in JSON. Data goes between text and memory with no node for an element. */
#pragma once

#include "api/json/envelope.h"

/* float32, torch.float32, float or FP32, in any letter case. */
bool api_dtype_from_name(const char *name, ops_dtype *dtype);

/* The same for a node that lies at `pointer`, with an error that says what is allowed. */
bool api_json_read_dtype(const cJSON *node, const char *pointer, ops_dtype *dtype,
                         api_problem *problem);

/* Sets `tensor`'s rank and shape from an array of sizes. */
bool api_json_read_shape(const cJSON *node, const char *pointer, ops_tensor *tensor,
                         api_problem *problem);

typedef struct {
    const char *name; /* for messages */
    /* Where the tensor lies; nullptr for /inputs/`name`. */
    const char *pointer;
    ops_arena *arena;
    api_problem *problem;
    int64_t deadline;

    /* What a tensor that states no dtype becomes: `declared` if `is_declared`; otherwise the dtype
     * that torch.tensor infers, or another of `allowed` (0 for all) if that one is not among them.
     * Checking a stated dtype is the caller's job. */
    bool is_declared;
    ops_dtype declared;
    ops_dtype_set allowed;
    bool takes_scalar;  /* a bare number or boolean is a Python scalar (`is_scalar`) */
    bool data_optional; /* a shape is enough, which leaves the tensor's `data` nullptr */
} api_tensor_reader;

/* Reads a tensor in any JSON form into a row-major one in the arena. */
bool api_json_read_tensor(const api_tensor_reader *reader, const cJSON *node, ops_tensor *tensor);

/* Reads `data` (flat, or nested as the shape) into the arena, for a `tensor` whose dtype, rank and
 * shape are set; sets its strides. Messages point to the reader's pointer + /data. */
bool api_json_read_data(const api_tensor_reader *reader, const cJSON *data, ops_tensor *tensor);

/* ---- Writing ---- */

/* A reply in the making, in pieces of bounded size. Starts as `{.exchange = ...}`. After a failure
 * further writes do nothing, and api_writer_finish reports it. */
typedef struct {
    api_exchange *exchange;
    char *start, *next, *end; /* of the open piece */
    api_bytes *pieces;
    int piece_count, piece_capacity;
    size_t closed_size; /* of `pieces` together */
    bool failed;
} api_writer;

void api_write_bytes(api_writer *writer, const void *bytes, size_t size);
void api_write_text(api_writer *writer, const char *text);   /* as it is */
void api_write_string(api_writer *writer, const char *text); /* in quotes, escaped */
void api_write_int64(api_writer *writer, int64_t value);
void api_write_shape(api_writer *writer, const ops_tensor *tensor); /* [2,3] */
void api_write_data(api_writer *writer, const ops_tensor *tensor);  /* row-major, as a flat array */
/* An object's members, each with a comma after it. */
void api_write_members(api_writer *writer, const cJSON *object);
/* Bytes that stay where they lie, as a piece of their own. */
void api_write_piece(api_writer *writer, api_bytes bytes);

static inline size_t api_written_size(const api_writer *writer)
{
    return writer->closed_size + (size_t)(writer->next - writer->start);
}

/* Makes what was written a 200 reply. */
bool api_writer_finish(api_writer *writer, const char *content_type);
