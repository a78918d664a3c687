/* The ops_line_loops that write running totals. */
#pragma once

#include "ops/reduce/loops.h"
#include "ops/reduce/row_fold.h"

/* Rows go in pairs, since each step of one waits for the step before. */
#define DEFINE_SCAN(name, element, total, identity, combine)                                \
    static void name##_rows(void *data, const ops_block *given)                             \
    {                                                                                       \
        const ops_block block = *given;                                                     \
        const element *in = block.data;                                                     \
        element *out = data;                                                                \
        for (int64_t k = 0; k < block.count; k += 2) {                                      \
            int64_t first = k * block.stride,                                               \
                    second = ops_min(k + 1, block.count - 1) * block.stride;                \
            total upper = identity, lower = identity;                                       \
            for (int64_t i = 0; i < block.length; i++) {                                    \
                OPS_FOLD_IN(upper, in[first + i], combine);                                 \
                OPS_FOLD_IN(lower, in[second + i], combine);                                \
                out[first + i] = (element)upper;                                            \
                out[second + i] = (element)lower;                                           \
            }                                                                               \
        }                                                                                   \
    }                                                                                       \
    static void name##_columns(void *data, const ops_block *given)                          \
    {                                                                                       \
        const ops_block block = *given;                                                     \
        const element *in = block.data;                                                     \
        element *out = data;                                                                \
        total totals[OPS_TILE];                                                             \
        for (int64_t k = 0; k < block.count; k++)                                           \
            totals[k] = identity;                                                           \
        for (int64_t i = 0; i < block.length; i++, in += block.stride, out += block.stride) \
            OPS_FOR_EACH (k, block.count)                                                   \
                out[k] = (element)OPS_FOLD_IN(totals[k], in[k], combine);                   \
    }                                                                                       \
    static const ops_line_loops name = {name##_rows, name##_columns};
