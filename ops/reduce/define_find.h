/* The loops of an ops_fold that finds where each center first is. */
#pragma once

#include "ops/core/loop_hints.h"
#include "ops/core/tensor.h"
#include "ops/reduce/loops.h"

/* `bits` is the unsigned type of the element's size, so that masks need no packing. */
#define DEFINE_FIND(name, element, bits, dtype, matches)                                        \
    OPS_INLINE int64_t name##_row(const element *row, int64_t length, element center)           \
    {                                                                                           \
        enum { STEP = 128 / sizeof(element) };                                                  \
        int64_t i = 0;                                                                          \
        for (; i + STEP <= length; i += STEP) {                                                 \
            bits found = 0;                                                                     \
            OPS_FOR_LANES (lane, STEP)                                                          \
                found |= -(bits)matches(row[i + lane], center);                                 \
            if (found)                                                                          \
                break;                                                                          \
        }                                                                                       \
        /* Counting down from the end has no branch to mispredict. */                           \
        bits span = (bits)ops_min(STEP, length - i), earliest = 0;                              \
        for (bits lane = 0; lane < span; lane++) {                                              \
            bits rank = (span - lane) & -(bits)matches(row[i + lane], center);                  \
            earliest = rank > earliest ? rank : earliest;                                       \
        }                                                                                       \
        return i + (int64_t)(span - earliest);                                                  \
    }                                                                                           \
    static void name##_rows(void *restrict data, const ops_block *block)                        \
    {                                                                                           \
        int64_t *found = data;                                                                  \
        const element *in = block->data, *centers = block->centers;                             \
        for (int64_t k = 0; k < block->count; k++) {                                            \
            if (found[k] != INT64_MAX)                                                          \
                continue;                                                                       \
            int64_t at = name##_row(in + k * block->stride, block->length, centers[k]);         \
            found[k] = at < block->length ? block->position + at : INT64_MAX;                   \
        }                                                                                       \
    }                                                                                           \
    static void name##_few_columns(int64_t *found, const ops_block *block)                      \
    {                                                                                           \
        const element *in = block->data, *centers = block->centers;                             \
        for (int64_t k = 0; k < block->count; k++) {                                            \
            int64_t i = found[k] == INT64_MAX ? 0 : block->length;                              \
            while (i < block->length && !matches(in[i * block->stride + k], centers[k]))        \
                i++;                                                                            \
            if (i < block->length)                                                              \
                found[k] = block->position + i;                                                 \
        }                                                                                       \
    }                                                                                           \
    /* Rows are taken in spans that `bits` can count, each from its end so that the first match \
     * stays. */                                                                                \
    static void name##_many_columns(int64_t *restrict found, const ops_block *block)            \
    {                                                                                           \
        int64_t count = block->count;                                                           \
        const element *centers = block->centers;                                                \
        for (int64_t first = 0; first < block->length; first += UINT8_MAX) {                    \
            bits span = (bits)ops_min(UINT8_MAX, block->length - first), earliest[OPS_TILE];    \
            for (int64_t k = 0; k < count; k++)                                                 \
                earliest[k] = 0;                                                                \
            for (bits rank = 1; rank && rank <= span; rank++) {                                 \
                const element *in = (const element *)block->data +                              \
                                    (first + (int64_t)(span - rank)) * block->stride;           \
                for (int64_t k = 0; k < count; k++)                                             \
                    earliest[k] = matches(in[k], centers[k]) ? rank : earliest[k];              \
            }                                                                                   \
            for (int64_t k = 0; k < count; k++)                                                 \
                if (earliest[k] && found[k] == INT64_MAX)                                       \
                    found[k] = block->position + first + (int64_t)(span - earliest[k]);         \
        }                                                                                       \
    }                                                                                           \
    static void name##_columns(void *found, const ops_block *block)                             \
    {                                                                                           \
        (block->count < 8 ? name##_few_columns : name##_many_columns)(found, block);            \
    }                                                                                           \
    static const ops_fold name = {                                                              \
        dtype, OPS_INT64, positions_start, name##_rows, name##_columns, positions_merge, true};
