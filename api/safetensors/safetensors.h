/* The safetensors layout, which requests, replies, model files and driver messages share. */
#pragma once

#include "api/exchange.h"

#define API_SAFETENSORS_TYPE "application/x-safetensors"

typedef struct {
    const char *name;
    ops_tensor tensor; /* row-major */
} api_named_tensor;

typedef struct {
    const char *key;
    api_bytes value;
} api_metadata;

typedef struct {
    api_named_tensor *tensors; /* in the header's order */
    api_metadata *metadata;
    int tensor_count, metadata_count;
} api_safetensors;

/* Checks a whole file, without changing it. A tensor's data stays in `bytes` unless it is unaligned
 * or has bool bytes other than 0 and 1; it is then a mended copy in the arena. Names and values are
 * in the arena, each with a NUL after it. */
bool api_read_safetensors(api_safetensors *file, api_bytes bytes, ops_arena *arena,
                          api_problem *problem);

/* The same, with a lower limit on the header's size than the format's own. */
bool api_read_safetensors_within(api_safetensors *file, api_bytes bytes, size_t header_limit,
                                 ops_arena *arena, api_problem *problem);

/* The value for `key`, or one whose `data` is nullptr. */
api_bytes api_find_metadata(const api_safetensors *file, const char *key);

/* The file as `tensor_count` + 1 pieces: its length and header, then each tensor's data where it
 * lies, the widest dtypes first so that all are aligned. nullptr if the arena fails. */
api_bytes *api_write_safetensors(const api_safetensors *file, ops_arena *arena);
