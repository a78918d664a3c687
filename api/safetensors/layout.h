/* What the reader and the writer share. */
#pragma once

#include "ops/opserve.h"

#define SAFETENSORS_METADATA "__metadata__"

enum { SAFETENSORS_LENGTH_SIZE = sizeof(uint64_t) };

static const char *const safetensors_dtypes[OPS_DTYPE_COUNT] = {
    [OPS_BOOL] = "BOOL",   [OPS_UINT8] = "U8",    [OPS_INT8] = "I8",       [OPS_UINT16] = "U16",
    [OPS_INT16] = "I16",   [OPS_UINT32] = "U32",  [OPS_INT32] = "I32",     [OPS_UINT64] = "U64",
    [OPS_INT64] = "I64",   [OPS_FLOAT16] = "F16", [OPS_BFLOAT16] = "BF16", [OPS_FLOAT32] = "F32",
    [OPS_FLOAT64] = "F64",
};
