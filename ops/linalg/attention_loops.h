/* The loops over attention scores, for float32 and float64. */
#pragma once

#include "ops/core/kernel.h"

typedef struct {
    /* Each adds a row of a mask to a row of scores. In a bool mask, false stands for -Infinity. */
    void (*add_bools)(void *scores, const void *mask, int64_t stride, int64_t count);
    void (*add_reals)(void *scores, const void *mask, int64_t stride, int64_t count);
    bool (*is_all_masked)(const void *scores, int64_t count);
} ops_attention_loops;

OPS_DECLARE_LOOPS(ops_attention_loops, ops_float32_attention);
OPS_DECLARE_LOOPS(ops_attention_loops, ops_float64_attention);

static inline const ops_attention_loops *ops_attention_loops_for(ops_dtype dtype)
{
    return dtype == OPS_FLOAT32 ? OPS_PICK_LOOPS(ops_float32_attention)
                                : OPS_PICK_LOOPS(ops_float64_attention);
}
