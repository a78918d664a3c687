/* Folding one row of adjacent elements, in an order that no instruction set changes. */
#pragma once

#include "ops/core/isa.h"
#include "ops/core/loop_hints.h"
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

#define OPS_FOLD_IN(total, value, combine) \
    ({                                     \
        typeof(total) joining = (value);   \
        (total) = combine(total, joining); \
    })

/* C has no ?: for vectors, but this loop becomes one instruction for each operation. */
#define OPS_FOLD_IN_LANES(total, value, combine)           \
    ({                                                     \
        typeof(total) left = (total), right = (value);     \
        OPS_FOR_LANES (lane, sizeof left / sizeof left[0]) \
            left[lane] = combine(left[lane], right[lane]); \
        (total) = left;                                    \
    })

enum {
    /* A lane takes in this many terms, then joins a total that may be wider. That keeps a float32
     * sum as accurate at any length as it is at this one. */
    OPS_FOLD_RUN = 32,
    /* Elements are dealt to the lanes of four groups of this many bytes. */
    OPS_FOLD_GROUP = 32,
    OPS_FOLD_VECTOR = OPS_VECTOR_BYTES < OPS_FOLD_GROUP ? OPS_VECTOR_BYTES : OPS_FOLD_GROUP,
    OPS_FOLD_PARTS = OPS_FOLD_GROUP / OPS_FOLD_VECTOR,
};

#define OPS_FOLD_UNALIGNED __attribute__((vector_size(OPS_FOLD_VECTOR), aligned(1), may_alias))
typedef uint64_t ops_fold_bits OPS_FOLD_UNALIGNED;
typedef uint64_t ops_fold_words __attribute__((vector_size(16)));

OPS_INLINE ops_fold_words ops_swap_words(ops_fold_words words)
{
    return __builtin_shufflevector(words, words, 1, 0);
}

/* Part `part` of a group: `fresh` in the group's last `bytes` bytes, and `filler` before them. */
OPS_INLINE ops_fold_bits ops_keep_last(ops_fold_bits fresh, ops_fold_bits filler, size_t bytes,
                                       int part)
{
    static const int64_t masks[] = {0, 0, 0, 0, -1, -1, -1, -1};
    ops_fold_bits mask = ((const ops_fold_bits *)((const char *)masks + bytes))[part];
    return (fresh & mask) | (filler & ~mask);
}

/* Defines `total name(row, length, center)`. */
#define OPS_DEFINE_ROW_FOLD(name, element, total, identity, term, combine)                       \
    typedef element name##_vector OPS_FOLD_UNALIGNED;                                            \
    OPS_INLINE void name##_join(name##_vector *lanes, const name##_vector *others, int count)    \
    {                                                                                            \
        OPS_FOR_UNROLLED (v, count)                                                              \
            OPS_FOLD_IN_LANES(lanes[v], others[v], combine);                                     \
    }                                                                                            \
    OPS_INLINE void name##_take(name##_vector *lanes, const element *row, int count,             \
                                [[maybe_unused]] element center)                                 \
    {                                                                                            \
        OPS_FOR_UNROLLED (v, count)                                                              \
            OPS_FOLD_IN_LANES(lanes[v], term(((const name##_vector *)row)[v], center), combine); \
    }                                                                                            \
    /* Folds the lanes of a group together, in halves. */                                        \
    OPS_INLINE element name##_across(const name##_vector *group)                                 \
    {                                                                                            \
        typedef element half __attribute__((vector_size(16), aligned(1), may_alias));            \
        half low = ((const half *)group)[0];                                                     \
        OPS_FOLD_IN_LANES(low, ((const half *)group)[1], combine);                               \
        OPS_FOLD_IN_LANES(low, (half)ops_swap_words((ops_fold_words)low), combine);              \
        OPS_FOR_UNROLLED (step, 3 - __builtin_ctz(sizeof(element)))                              \
            OPS_FOLD_IN_LANES(low, (half)((ops_fold_words)low >> (32 >> step)), combine);        \
        return low[0];                                                                           \
    }                                                                                            \
    /* A group's worth of elements can be read back from `end`. */                               \
    OPS_INLINE element name##_run(const element *row, const element *end, element center)        \
    {                                                                                            \
        enum { GROUP = OPS_FOLD_GROUP / sizeof(element), PARTS = OPS_FOLD_PARTS };               \
        name##_vector lanes[4 * PARTS], neutral = (name##_vector){} + (element)(identity);       \
        OPS_FOR_UNROLLED (v, 4 * PARTS)                                                          \
            lanes[v] = neutral;                                                                  \
        if (end - row >= 4 * GROUP) {                                                            \
            for (; end - row >= 4 * GROUP; row += 4 * GROUP)                                     \
                name##_take(lanes, row, 4 * PARTS, center);                                      \
            name##_join(lanes, lanes + 2 * PARTS, 2 * PARTS);                                    \
            name##_join(lanes, lanes + PARTS, PARTS);                                            \
        }                                                                                        \
        for (; end - row >= GROUP; row += GROUP)                                                 \
            name##_take(lanes, row, PARTS, center);                                              \
        /* What is left is read as the end of a group that overlaps the one before. */           \
        if (row == end)                                                                          \
            return name##_across(lanes);                                                         \
        OPS_FOR_UNROLLED (v, PARTS) {                                                            \
            name##_vector last = term(((const name##_vector *)(end - GROUP))[v], center);        \
            last = (name##_vector)ops_keep_last((ops_fold_bits)last, (ops_fold_bits)neutral,     \
                                                (end - row) * sizeof(element), v);               \
            name##_join(lanes + v, &last, 1);                                                    \
        }                                                                                        \
        return name##_across(lanes);                                                             \
    }                                                                                            \
    OPS_INLINE total name(const element *row, int64_t length, element center)                    \
    {                                                                                            \
        enum { GROUP = OPS_FOLD_GROUP / sizeof(element), RUN = OPS_FOLD_RUN * 4 * GROUP };       \
        if (length < GROUP) {                                                                    \
            element few = identity;                                                              \
            for (int64_t i = 0; i < length; i++)                                                 \
                OPS_FOLD_IN(few, term(row[i], center), combine);                                 \
            return few;                                                                          \
        }                                                                                        \
        total result = identity;                                                                 \
        for (int64_t i = 0; i < length; i += RUN)                                                \
            OPS_FOLD_IN(result, name##_run(row + i, row + ops_min(i + RUN, length), center),     \
                        combine);                                                                \
        return result;                                                                           \
    }
