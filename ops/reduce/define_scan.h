/* The ops_line_loops that write running totals. */
#pragma once

#include "ops/reduce/loops.h"
#include "ops/reduce/row_fold.h"

/* Lines go in pairs, since each step of one waits for the step before. A few columns would leave a
 * vector idle, and go as rows do. */
#define DEFINE_SCAN(name, element, total, identity, combine)                                \
    OPS_INLINE void name##_pairs(element *out, const ops_block *block, int64_t stride,      \
                                 int64_t step)                                              \
    {                                                                                       \
        const int64_t count = block->count, end = block->length * step;                     \
        const element *in = block->data;                                                    \
        for (int64_t k = 0; k < count; k += 2) {                                            \
            int64_t first = k * stride, second = ops_min(k + 1, count - 1) * stride;        \
            total upper = identity, lower = identity;                                       \
            for (int64_t i = 0; i < end; i += step) {                                       \
                OPS_FOLD_IN(upper, in[first + i], combine);                                 \
                OPS_FOLD_IN(lower, in[second + i], combine);                                \
                out[first + i] = (element)upper;                                            \
                out[second + i] = (element)lower;                                           \
            }                                                                               \
        }                                                                                   \
    }                                                                                       \
    static void name##_rows(void *out, const ops_block *block)                              \
    {                                                                                       \
        name##_pairs(out, block, block->stride, 1);                                         \
    }                                                                                       \
    static void name##_columns(void *data, const ops_block *block)                          \
    {                                                                                       \
        const int64_t count = block->count, length = block->length, stride = block->stride; \
        const element *in = block->data;                                                    \
        element *out = data;                                                                \
        if (count <= 4) {                                                                   \
            name##_pairs(out, block, 1, stride);                                            \
            return;                                                                         \
        }                                                                                   \
        total totals[OPS_TILE];                                                             \
        for (int64_t k = 0; k < count; k++)                                                 \
            totals[k] = identity;                                                           \
        for (int64_t i = 0; i < length; i++, in += stride, out += stride)                   \
            OPS_FOR_EACH (k, count)                                                         \
                out[k] = (element)OPS_FOLD_IN(totals[k], in[k], combine);                   \
    }                                                                                       \
    static const ops_line_loops name = {name##_rows, name##_columns};
