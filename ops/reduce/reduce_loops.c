#include <math.h>

#include "ops/core/dtype.h"
#include "ops/elementwise/in_place.h"
#include "ops/reduce/loops.h"
#include "ops/reduce/row_fold.h"

#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))

/* Setting every bit makes a NaN, and is quicker than selecting one. */
#define OR_NAN(x, value)                                                             \
    ({                                                                               \
        union {                                                                      \
            __typeof__(x) real;                                                      \
            __typeof__(_Generic(x, float : (uint32_t)0, double : (uint64_t)0)) bits; \
        } pun = {value};                                                             \
        pun.bits |= -(__typeof__(pun.bits))((x) != (x));                             \
        pun.real;                                                                    \
    })
#define LARGER_OR_NAN(a, b) OR_NAN(b, OPS_LARGER(a, b))
#define SMALLER_OR_NAN(a, b) OR_NAN(b, OPS_SMALLER(a, b))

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

/* `kind` names the totals, which several folds share. */
#define DEFINE_FOLD(name, element, element_dtype, kind, total, total_dtype, identity, term,      \
                    combine)                                                                     \
    OPS_DEFINE_ROW_FOLD(name##_row, element, total, identity, term, combine)                     \
    /* Rows shorter than a vector are folded side by side. */                                    \
    static void name##_short_rows(total *restrict totals, const ops_block *block)                \
    {                                                                                            \
        const element *in = block->data, *centers __attribute__((unused)) = block->centers;      \
        int64_t count = block->count, stride = block->stride;                                    \
        element partials[OPS_TILE];                                                              \
        for (int64_t k = 0; k < count; k++)                                                      \
            partials[k] = identity;                                                              \
        for (int64_t i = 0; i < block->length; i++)                                              \
            for (int64_t k = 0; k < count; k++)                                                  \
                OPS_FOLD_IN(partials[k], term(in[k * stride + i], centers[k]), combine);         \
        for (int64_t k = 0; k < count; k++)                                                      \
            OPS_FOLD_IN(totals[k], partials[k], combine);                                        \
    }                                                                                            \
    static void name##_rows(void *restrict data, const ops_block *block)                         \
    {                                                                                            \
        total *totals = data;                                                                    \
        const element *in = block->data, *centers = block->centers;                              \
        if (ops_dtype_in(element_dtype, OPS_FLOATS) &&                                           \
            block->length * sizeof(element) < OPS_FOLD_GROUP)                                    \
            name##_short_rows(totals, block);                                                    \
        else                                                                                     \
            for (int64_t k = 0; k < block->count; k++)                                           \
                OPS_FOLD_IN(                                                                     \
                    totals[k],                                                                   \
                    name##_row(in + k * block->stride, block->length, centers ? centers[k] : 0), \
                    combine);                                                                    \
    }                                                                                            \
    static void name##_columns(void *restrict data, const ops_block *block)                      \
    {                                                                                            \
        total *totals = data;                                                                    \
        const element *in = block->data, *centers __attribute__((unused)) = block->centers;      \
        int64_t count = block->count, stride = block->stride;                                    \
        element partials[OPS_TILE];                                                              \
        for (int64_t left = block->length; left > 0; left -= 4 * OPS_FOLD_RUN) {                 \
            int64_t rows = ops_min(left, 4 * OPS_FOLD_RUN) - 1;                                  \
            for (int64_t k = 0; k < count; k++)                                                  \
                partials[k] = term(in[k], centers[k]);                                           \
            for (in += stride; rows >= 4; rows -= 4, in += 4 * stride)                           \
                for (int64_t k = 0; k < count; k++) {                                            \
                    element a = term(in[k], centers[k]), b = term(in[stride + k], centers[k]);   \
                    element c = term(in[2 * stride + k], centers[k]);                            \
                    element d = term(in[3 * stride + k], centers[k]);                            \
                    OPS_FOLD_IN(a, b, combine);                                                  \
                    OPS_FOLD_IN(c, d, combine);                                                  \
                    OPS_FOLD_IN(a, c, combine);                                                  \
                    OPS_FOLD_IN(partials[k], a, combine);                                        \
                }                                                                                \
            _Pragma("GCC unroll 1") for (; rows > 0; rows--, in += stride) for (int64_t k = 0;   \
                                                                                k < count; k++)  \
                OPS_FOLD_IN(partials[k], term(in[k], centers[k]), combine);                      \
            for (int64_t k = 0; k < count; k++)                                                  \
                OPS_FOLD_IN(totals[k], partials[k], combine);                                    \
        }                                                                                        \
    }                                                                                            \
    static const ops_fold name = {element_dtype, total_dtype,    kind##_start,                   \
                                  name##_rows,   name##_columns, kind##_merge};

DEFINE_TOTALS(real_sums, double, 0, OPS_PLUS)
DEFINE_TOTALS(real_products, double, 1, OPS_TIMES)
DEFINE_TOTALS(integer_sums, uint64_t, 0, OPS_PLUS)
DEFINE_TOTALS(integer_products, uint64_t, 1, OPS_TIMES)
DEFINE_TOTALS(ors, uint8_t, 0, OR)
DEFINE_TOTALS(ands, uint8_t, 1, AND)
DEFINE_TOTALS(positions, int64_t, INT64_MAX, OPS_SMALLER)

#define DEFINE_REAL_SUM(name, element, dtype, term) \
    DEFINE_FOLD(name, element, dtype, real_sums, double, OPS_FLOAT64, 0, term, OPS_PLUS)

DEFINE_REAL_SUM(sum_float32, float, OPS_FLOAT32, OPS_ITSELF)
DEFINE_REAL_SUM(sum_float64, double, OPS_FLOAT64, OPS_ITSELF)
DEFINE_REAL_SUM(squares_float32, float, OPS_FLOAT32, OPS_SQUARE)
DEFINE_REAL_SUM(squares_float64, double, OPS_FLOAT64, OPS_SQUARE)
DEFINE_REAL_SUM(deviations_float32, float, OPS_FLOAT32, OPS_SQUARED_DISTANCE)
DEFINE_REAL_SUM(deviations_float64, double, OPS_FLOAT64, OPS_SQUARED_DISTANCE)
DEFINE_FOLD(product_float32, float, OPS_FLOAT32, real_products, double, OPS_FLOAT64, 1, OPS_ITSELF,
            OPS_TIMES)
DEFINE_FOLD(product_float64, double, OPS_FLOAT64, real_products, double, OPS_FLOAT64, 1, OPS_ITSELF,
            OPS_TIMES)
DEFINE_FOLD(sum_int64, uint64_t, OPS_INT64, integer_sums, uint64_t, OPS_INT64, 0, OPS_ITSELF,
            OPS_PLUS)
DEFINE_FOLD(product_int64, uint64_t, OPS_INT64, integer_products, uint64_t, OPS_INT64, 1,
            OPS_ITSELF, OPS_TIMES)
DEFINE_FOLD(any, uint8_t, OPS_BOOL, ors, uint8_t, OPS_BOOL, 0, OPS_ITSELF, OR)
DEFINE_FOLD(all, uint8_t, OPS_BOOL, ands, uint8_t, OPS_BOOL, 1, OPS_ITSELF, AND)

#define EQUALS(x, center) ((x) == (center))
#define EQUALS_OR_NAN(x, center) (((x) == (center)) | ((x) != (x)))

/* `bits` is the unsigned type of the element's size, so that masks need no packing. */
#define DEFINE_FIND(name, element, bits, dtype, matches)                                         \
    OPS_INLINE int64_t name##_row(const element *row, int64_t length, element center)            \
    {                                                                                            \
        enum { STEP = 128 / sizeof(element) };                                                   \
        int64_t i = 0;                                                                           \
        for (; i + STEP <= length; i += STEP) {                                                  \
            bits found = 0;                                                                      \
            _Pragma("GCC unroll 4") for (int lane = 0; lane < STEP; lane++) found |=             \
                -(bits)matches(row[i + lane], center);                                           \
            if (found)                                                                           \
                break;                                                                           \
        }                                                                                        \
        /* Counting down from the end has no branch to mispredict. */                            \
        bits span = (bits)ops_min(STEP, length - i), earliest = 0;                               \
        for (bits lane = 0; lane < span; lane++) {                                               \
            bits rank = (span - lane) & -(bits)matches(row[i + lane], center);                   \
            earliest = rank > earliest ? rank : earliest;                                        \
        }                                                                                        \
        return i + (int64_t)(span - earliest);                                                   \
    }                                                                                            \
    static void name##_rows(void *restrict data, const ops_block *block)                         \
    {                                                                                            \
        int64_t *found = data;                                                                   \
        const element *in = block->data, *centers = block->centers;                              \
        for (int64_t k = 0; k < block->count; k++) {                                             \
            if (found[k] != INT64_MAX)                                                           \
                continue;                                                                        \
            int64_t at = name##_row(in + k * block->stride, block->length, centers[k]);          \
            found[k] = at < block->length ? block->position + at : INT64_MAX;                    \
        }                                                                                        \
    }                                                                                            \
    static void name##_few_columns(int64_t *found, const ops_block *block)                       \
    {                                                                                            \
        const element *in = block->data, *centers = block->centers;                              \
        for (int64_t k = 0; k < block->count; k++) {                                             \
            int64_t i = found[k] == INT64_MAX ? 0 : block->length;                               \
            while (i < block->length && !matches(in[i * block->stride + k], centers[k]))         \
                i++;                                                                             \
            if (i < block->length)                                                               \
                found[k] = block->position + i;                                                  \
        }                                                                                        \
    }                                                                                            \
    static void name##_columns(void *restrict data, const ops_block *block)                      \
    {                                                                                            \
        int64_t *found = data, count = block->count;                                             \
        const element *centers = block->centers;                                                 \
        if (count < 8)                                                                           \
            name##_few_columns(found, block);                                                    \
        else                                                                                     \
            for (int64_t first = 0; first < block->length; first += UINT8_MAX) {                 \
                bits span = (bits)ops_min(UINT8_MAX, block->length - first), earliest[OPS_TILE]; \
                for (int64_t k = 0; k < count; k++)                                              \
                    earliest[k] = 0;                                                             \
                for (bits rank = 1; rank && rank <= span; rank++) {                              \
                    const element *in = (const element *)block->data +                           \
                                        (first + (int64_t)(span - rank)) * block->stride;        \
                    for (int64_t k = 0; k < count; k++)                                          \
                        earliest[k] = matches(in[k], centers[k]) ? rank : earliest[k];           \
                }                                                                                \
                for (int64_t k = 0; k < count; k++)                                              \
                    if (earliest[k] && found[k] == INT64_MAX)                                    \
                        found[k] = block->position + first + (int64_t)(span - earliest[k]);      \
            }                                                                                    \
    }                                                                                            \
    static const ops_fold name = {                                                               \
        dtype, OPS_INT64, positions_start, name##_rows, name##_columns, positions_merge, true};

#define DEFINE_EXTREME(name, element, dtype, identity, combine) \
    DEFINE_TOTALS(name, element, identity, combine)             \
    DEFINE_FOLD(name, element, dtype, name, element, dtype, identity, OPS_ITSELF, combine)

#define DEFINE_INTEGER_ORDER(name, bits, dtype, lowest, highest)      \
    DEFINE_EXTREME(max_##name, name##_t, dtype, lowest, OPS_LARGER)   \
    DEFINE_EXTREME(min_##name, name##_t, dtype, highest, OPS_SMALLER) \
    DEFINE_FIND(find_##name, name##_t, bits, dtype, EQUALS)

#define DEFINE_REAL_ORDER(name, element, bits, dtype)                    \
    DEFINE_EXTREME(max_##name, element, dtype, -INFINITY, LARGER_OR_NAN) \
    DEFINE_EXTREME(min_##name, element, dtype, INFINITY, SMALLER_OR_NAN) \
    DEFINE_FIND(find_##name, element, bits, dtype, EQUALS_OR_NAN)

DEFINE_INTEGER_ORDER(uint8, uint8_t, OPS_UINT8, 0, UINT8_MAX)
DEFINE_INTEGER_ORDER(int8, uint8_t, OPS_INT8, INT8_MIN, INT8_MAX)
DEFINE_INTEGER_ORDER(int16, uint16_t, OPS_INT16, INT16_MIN, INT16_MAX)
DEFINE_INTEGER_ORDER(int32, uint32_t, OPS_INT32, INT32_MIN, INT32_MAX)
DEFINE_INTEGER_ORDER(int64, uint64_t, OPS_INT64, INT64_MIN, INT64_MAX)
DEFINE_INTEGER_ORDER(uint64, uint64_t, OPS_UINT64, 0, UINT64_MAX)
DEFINE_REAL_ORDER(float32, float, uint32_t, OPS_FLOAT32)
DEFINE_REAL_ORDER(float64, double, uint64_t, OPS_FLOAT64)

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
            OPS_INDEPENDENT for (int64_t k = 0; k < block.count; k++) out[k] =              \
                (element)OPS_FOLD_IN(totals[k], in[k], combine);                            \
    }                                                                                       \
    static const ops_line_loops name = {name##_rows, name##_columns};

DEFINE_SCAN(cumsum_float32, float, double, 0, OPS_PLUS)
DEFINE_SCAN(cumsum_float64, double, double, 0, OPS_PLUS)
DEFINE_SCAN(cumsum_int64, uint64_t, uint64_t, 0, OPS_PLUS)
DEFINE_SCAN(cumprod_float32, float, double, 1, OPS_TIMES)
DEFINE_SCAN(cumprod_float64, double, double, 1, OPS_TIMES)
DEFINE_SCAN(cumprod_int64, uint64_t, uint64_t, 1, OPS_TIMES)

#define FOR_REALS(name) [OPS_FLOAT32] = &name##_float32, [OPS_FLOAT64] = &name##_float64
#define FOR_TOTALS(name) FOR_REALS(name), [OPS_INT64] = &name##_int64
#define FOR_ALL(name)                                                           \
    FOR_TOTALS(name), [OPS_UINT8] = &name##_uint8, [OPS_INT8] = &name##_int8,   \
                      [OPS_INT16] = &name##_int16, [OPS_INT32] = &name##_int32, \
                      [OPS_UINT64] = &name##_uint64

const ops_reduce_loops OPS_LOOPS(ops_reduce) = {
    .sum = {FOR_TOTALS(sum)},
    .product = {FOR_TOTALS(product)},
    .cumsum = {FOR_TOTALS(cumsum)},
    .cumprod = {FOR_TOTALS(cumprod)},
    .squares = {FOR_REALS(squares)},
    .max = {FOR_ALL(max)},
    .min = {FOR_ALL(min)},
    .find = {FOR_ALL(find)},
    .any = &any,
    .all = &all,
    .deviations = {FOR_REALS(deviations)},
};
