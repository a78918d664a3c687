/* Folding one row of adjacent elements, in an order that no instruction set changes. */
#pragma once

#include "ops/core/isa.h"
#include "ops/core/tensor.h"

/* Terms, of an element or a vector of them, and the fold's center. */
#define OPS_ITSELF(x, center) (x)
#define OPS_SQUARE(x, center) ((x) * (x))
#define OPS_SQUARED_DISTANCE(x, center) (((x) - (center)) * ((x) - (center)))

/* Ways to combine terms. */
#define OPS_PLUS(a, b) ((a) + (b))
#define OPS_TIMES(a, b) ((a) * (b))
#define OPS_LARGER(a, b) ((b) > (a) ? (b) : (a))
#define OPS_SMALLER(a, b) ((b) < (a) ? (b) : (a))

#define OPS_FOLD_IN(total, value, combine)   \
    ({                                       \
        __typeof__(total) joining = (value); \
        (total) = combine(total, joining);   \
    })

/* Left rolled, this loop becomes one instruction for each operation; C has no ?: for vectors. */
#define OPS_FOLD_IN_LANES(total, value, combine)                                                   \
    ({                                                                                             \
        __typeof__(total) left = (total), right = (value);                                         \
        _Pragma("GCC unroll 1") for (size_t lane = 0; lane < sizeof left / sizeof left[0]; lane++) \
            left[lane] = combine(left[lane], right[lane]);                                         \
        (total) = left;                                                                            \
    })

#define OPS_UNROLLED(count, statement) \
    _Pragma("GCC unroll 16") for (int v = 0; v < (count); v++) statement

enum {
    /* A lane takes in this many terms, then joins a total that may be wider. That keeps a float32
     * sum as accurate at any length as it is at this one. */
    OPS_FOLD_RUN = 32,
    /* Elements are dealt to the lanes of four groups of this many bytes. */
    OPS_FOLD_GROUP = 32,
    OPS_FOLD_VECTOR = OPS_VECTOR_BYTES < OPS_FOLD_GROUP ? OPS_VECTOR_BYTES : OPS_FOLD_GROUP,
    OPS_FOLD_PARTS = OPS_FOLD_GROUP / OPS_FOLD_VECTOR,
};

typedef uint64_t ops_fold_bits __attribute__((vector_size(OPS_FOLD_VECTOR), aligned(1), may_alias));
typedef uint64_t ops_fold_words __attribute__((vector_size(16)));

/* Part `part` of a group: `fresh` in the group's last `bytes` bytes, and `filler` before them. */
OPS_INLINE ops_fold_bits ops_keep_last(ops_fold_bits fresh, ops_fold_bits filler, size_t bytes,
                                       int part)
{
    static const int64_t masks[] = {0, 0, 0, 0, -1, -1, -1, -1};
    ops_fold_bits mask = ((const ops_fold_bits *)((const char *)masks + bytes))[part];
    return (fresh & mask) | (filler & ~mask);
}

/* Defines `total name(row, length, center)`. */
#define OPS_DEFINE_ROW_FOLD(name, element, total, identity, term, combine)                         \
    typedef element name##_vector                                                                  \
        __attribute__((vector_size(OPS_FOLD_VECTOR), aligned(1), may_alias));                      \
    OPS_INLINE element name##_across(const name##_vector *parts)                                   \
    {                                                                                              \
        typedef element half __attribute__((vector_size(16), may_alias));                          \
        half low = ((const half *)parts)[0];                                                       \
        OPS_FOLD_IN_LANES(low, ((const half *)parts)[1], combine);                                 \
        OPS_FOLD_IN_LANES(                                                                         \
            low, (half)__builtin_shufflevector((ops_fold_words)low, (ops_fold_words)low, 1, 0),    \
            combine);                                                                              \
        OPS_UNROLLED(3 - __builtin_ctz(sizeof(element)),                                           \
                     OPS_FOLD_IN_LANES(low, (half)((ops_fold_words)low >> (32 >> v)), combine));   \
        return low[0];                                                                             \
    }                                                                                              \
    OPS_INLINE element name##_run(const element *row, const element *end, element center)          \
    {                                                                                              \
        typedef name##_vector vector;                                                              \
        enum { GROUP = OPS_FOLD_GROUP / sizeof(element), PARTS = OPS_FOLD_PARTS };                 \
        _Alignas(16) vector lanes[4 * PARTS], neutral = (vector){0} + (element)(identity);         \
        (void)center;                                                                              \
        OPS_UNROLLED(4 * PARTS, lanes[v] = neutral);                                               \
        if (end - row >= 4 * GROUP) {                                                              \
            for (; end - row >= 4 * GROUP; row += 4 * GROUP)                                       \
                OPS_UNROLLED(                                                                      \
                    4 * PARTS,                                                                     \
                    OPS_FOLD_IN_LANES(lanes[v], term(((const vector *)row)[v], center), combine)); \
            OPS_UNROLLED(2 * PARTS, OPS_FOLD_IN_LANES(lanes[v], lanes[v + 2 * PARTS], combine));   \
            OPS_UNROLLED(PARTS, OPS_FOLD_IN_LANES(lanes[v], lanes[v + PARTS], combine));           \
        }                                                                                          \
        for (; end - row >= GROUP; row += GROUP)                                                   \
            OPS_UNROLLED(PARTS, OPS_FOLD_IN_LANES(                                                 \
                                    lanes[v], term(((const vector *)row)[v], center), combine));   \
        /* What is left is read as the end of a group that overlaps the one before. */             \
        if (row < end)                                                                             \
            OPS_UNROLLED(PARTS,                                                                    \
                         OPS_FOLD_IN_LANES(                                                        \
                             lanes[v],                                                             \
                             (vector)ops_keep_last(                                                \
                                 (ops_fold_bits)term(((const vector *)(end - GROUP))[v], center),  \
                                 (ops_fold_bits)neutral, (end - row) * sizeof(element), v),        \
                             combine));                                                            \
        return name##_across(lanes);                                                               \
    }                                                                                              \
    OPS_INLINE total name(const element *row, int64_t length, element center)                      \
    {                                                                                              \
        enum { GROUP = OPS_FOLD_GROUP / sizeof(element), RUN = OPS_FOLD_RUN * 4 * GROUP };         \
        if (length < GROUP) {                                                                      \
            element few = identity;                                                                \
            _Pragma("GCC unroll 1") for (int64_t i = 0; i < length; i++)                           \
                OPS_FOLD_IN(few, term(row[i], center), combine);                                   \
            return few;                                                                            \
        }                                                                                          \
        total result = identity;                                                                   \
        for (int64_t i = 0; i < length; i += RUN)                                                  \
            OPS_FOLD_IN(result, name##_run(row + i, row + ops_min(i + RUN, length), center),       \
                        combine);                                                                  \
        return result;                                                                             \
    }
