/* Summing columns of 16-bit floats as they are widened, with no float32 copy in between. */
#pragma once

#include "ops/core/float_vector.h"
#include "ops/reduce/loops.h"
#include "ops/reduce/row_fold.h"

/* Goes down a few vectors of columns at a time. Those at the far end overlap the last. */
#define DEFINE_HALF_SUM(dtype)                                                             \
    static void sum_##dtype##_columns(void *data, const ops_block *block)                  \
    {                                                                                      \
        enum { ABREAST = 4, WIDTH = ABREAST * OPS_FLOAT_LANES };                           \
        int64_t count = block->count, stride = block->stride;                              \
        float partials[OPS_TILE];                                                          \
        for (int64_t top = 0; top < block->length; top += OPS_FOLD_RUN) {                  \
            int64_t rows = ops_min(block->length - top, OPS_FOLD_RUN);                     \
            for (int64_t k = 0; k < count; k += WIDTH) {                                   \
                int64_t first = ops_min(k, count - WIDTH);                                 \
                const uint16_t *in = (const uint16_t *)block->data + top * stride + first; \
                ops_floats sums[ABREAST] = {};                                             \
                for (int64_t row = 0; row < rows; row++, in += stride)                     \
                    OPS_FOR_UNROLLED (v, ABREAST)                                          \
                        sums[v] += ops_load_##dtype(in + v * OPS_FLOAT_LANES);             \
                OPS_FOR_UNROLLED (v, ABREAST)                                              \
                    ((ops_floats *)(partials + first))[v] = sums[v];                       \
            }                                                                              \
            for (int64_t k = 0; k < count; k++)                                            \
                ((double *)data)[k] += partials[k];                                        \
        }                                                                                  \
    }
