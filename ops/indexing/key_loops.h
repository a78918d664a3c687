/* Numbers of any dtype as unsigned keys in the same order. NaN is highest, and the zeros equal. */
#pragma once

#include "ops/core/dtype.h"
#include "ops/core/isa.h"

/* `stride` is in elements. Each key is XORed with `flip`, so all ones reverses the order. */
typedef void ops_key_fn(uint64_t *keys, const void *values, int64_t stride, int64_t count,
                        uint64_t flip);

typedef struct {
    ops_key_fn *by_dtype[OPS_DTYPE_COUNT];
} ops_key_table;

OPS_DECLARE_LOOPS(ops_key_table, ops_key_loops);
