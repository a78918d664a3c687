#pragma once

#include "ops/core/kernel.h"

/* Values, each with its position in the tile if those are wanted. */
typedef struct {
    void *values;
    int32_t *positions;
} ops_candidates;

/* Output i is the winner of 2 or 3 candidates, in order: number i * stride, and those `second` and
 * `third` after it. A third of 0 is none. */
typedef struct {
    int64_t count, stride, second, third;
} ops_contest;

/* A later value wins if it is greater or NaN, as in PyTorch. Since that rule is associative and
 * idempotent, a window's winner can be found from those of parts that cover it and may overlap. */
typedef struct {
    void (*contest)(ops_candidates out, ops_candidates in, const ops_contest *contest);
    void (*contest_positions)(ops_candidates out, ops_candidates in, const ops_contest *contest);
    /* Stores the winner of `count` values, `step` apart, and its number if that is wanted. */
    void (*scan)(void *winner, int64_t *number, const void *values, int64_t count, int64_t step);
    /* Values of `count` short windows in one pass, or nullptr. False if it does not suit them. */
    bool (*at_once)(void *out, const void *in, int64_t count, int64_t kernel, int64_t stride);
} ops_max_loops;

typedef struct {
    ops_max_loops by_dtype[OPS_DTYPE_COUNT];
    void (*count_up)(int32_t *positions, int32_t count); /* 0, 1, 2, ... */
} ops_max_table;

OPS_DECLARE_LOOPS(ops_max_table, ops_max_pool_loops);
