/* The loops of an ops_fold, from its term and its way to combine (see row_fold.h). */
#pragma once

#include "ops/core/dtype.h"
#include "ops/reduce/loops.h"
#include "ops/reduce/row_fold.h"

#define DEFINE_TOTALS(name, total, identity, combine)                                        \
    static void name##_start(void *data, int64_t count)                                      \
    {                                                                                        \
        for (int64_t k = 0; k < count; k++)                                                  \
            ((total *)data)[k] = identity;                                                   \
    }                                                                                        \
    static void name##_merge(void *restrict data, const void *restrict later, int64_t count) \
    {                                                                                        \
        total *totals = data;                                                                \
        for (int64_t k = 0; k < count; k++)                                                  \
            OPS_FOLD_IN(totals[k], ((const total *)later)[k], combine);                      \
    }

/* For sums and products: runs of rows are folded as elements, and then join the totals. */
#define DEFINE_COLUMNS_IN_RUNS(name, element, total, term, combine)                            \
    static void name##_columns(void *restrict data, const ops_block *block)                    \
    {                                                                                          \
        total *totals = data;                                                                  \
        const element *in = block->data, *centers [[maybe_unused]] = block->centers;           \
        int64_t count = block->count, stride = block->stride;                                  \
        element partials[OPS_TILE];                                                            \
        for (int64_t left = block->length; left > 0; left -= 4 * OPS_FOLD_RUN) {               \
            int64_t rows = ops_min(left, 4 * OPS_FOLD_RUN) - 1;                                \
            for (int64_t k = 0; k < count; k++)                                                \
                partials[k] = term(in[k], centers[k]);                                         \
            for (in += stride; rows >= 4; rows -= 4, in += 4 * stride)                         \
                for (int64_t k = 0; k < count; k++) {                                          \
                    element a = term(in[k], centers[k]), b = term(in[stride + k], centers[k]); \
                    element c = term(in[2 * stride + k], centers[k]);                          \
                    element d = term(in[3 * stride + k], centers[k]);                          \
                    OPS_FOLD_IN(a, b, combine);                                                \
                    OPS_FOLD_IN(c, d, combine);                                                \
                    OPS_FOLD_IN(a, c, combine);                                                \
                    OPS_FOLD_IN(partials[k], a, combine);                                      \
                }                                                                              \
            for (; rows > 0; rows--, in += stride)                                             \
                for (int64_t k = 0; k < count; k++)                                            \
                    OPS_FOLD_IN(partials[k], term(in[k], centers[k]), combine);                \
            for (int64_t k = 0; k < count; k++)                                                \
                OPS_FOLD_IN(totals[k], partials[k], combine);                                  \
        }                                                                                      \
    }

/* For extremes, which do not round, and to which a row taken twice makes no difference. */
#define DEFINE_COLUMNS_DIRECTLY(name, element, total, term, combine)                        \
    static void name##_columns(void *restrict data, const ops_block *block)                 \
    {                                                                                       \
        total *totals = data;                                                               \
        const element *in = block->data;                                                    \
        int64_t count = block->count, stride = block->stride, rows = block->length;         \
        for (; rows >= 3; rows -= 4, in += 4 * stride) {                                    \
            const element *last = in + (rows > 3 ? 3 : 2) * stride;                         \
            for (int64_t k = 0; k < count; k++) {                                           \
                element a = in[k], b = in[stride + k], c = in[2 * stride + k], d = last[k]; \
                totals[k] = combine##_OF_FIVE(totals[k], a, b, c, d);                       \
            }                                                                               \
        }                                                                                   \
        for (; rows > 0; rows--, in += stride)                                              \
            for (int64_t k = 0; k < count; k++)                                             \
                OPS_FOLD_IN(totals[k], in[k], combine);                                     \
    }

/* `kind` names the totals, which several folds share. */
#define DEFINE_FOLD(...) DEFINE_FOLD_WITH(DEFINE_COLUMNS_IN_RUNS, __VA_ARGS__)
#define DEFINE_FOLD_WITH(DEFINE_COLUMNS, name, element, element_dtype, kind, total, total_dtype, \
                         identity, term, combine)                                                \
    DEFINE_COLUMNS(name, element, total, term, combine)                                          \
    OPS_DEFINE_ROW_FOLD(name##_row, element, total, identity, term, combine)                     \
    static void name##_rows(void *restrict data, const ops_block *block)                         \
    {                                                                                            \
        total *totals = data;                                                                    \
        const element *in = block->data, *centers = block->centers;                              \
        for (int64_t k = 0; k < block->count; k++, in += block->stride)                          \
            OPS_FOLD_IN(totals[k], name##_row(in, block->length, centers ? centers[k] : 0),      \
                        combine);                                                                \
    }                                                                                            \
    static const ops_fold name = {element_dtype, total_dtype,    kind##_start,                   \
                                  name##_rows,   name##_columns, kind##_merge};
