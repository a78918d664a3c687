#pragma once

#include "ops/core/kernel.h"

/* One part of some index vectors, and the dim of the operand that it starts. */
typedef struct {
    const void *starts;
    ops_dtype dtype; /* int32, int64 or uint64 */
    int64_t step;    /* from one vector to the next */
    int64_t highest, stride;
} ops_starts;

/* Adds each start, clamped and times its stride, to an offset. */
typedef void ops_add_starts_fn(void *offsets, int64_t count, const ops_starts *starts);

typedef struct {
    ops_add_starts_fn *to_int32, *to_int64;
} ops_starts_table;

OPS_DECLARE_LOOPS(ops_starts_table, ops_starts_loops);
