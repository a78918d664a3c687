/* Every fold and scan, for each dtype that has its own. */
#include <math.h>

#include "ops/reduce/define_find.h"
#include "ops/reduce/define_fold.h"
#include "ops/reduce/define_half_sum.h"
#include "ops/reduce/define_scan.h"

#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))

/* Setting every bit makes a NaN, and is quicker than selecting one. */
#define NAN_IF(condition, value)                                                   \
    ({                                                                             \
        union {                                                                    \
            typeof(value) real;                                                    \
            typeof(_Generic(value, float: (uint32_t)0, double: (uint64_t)0)) bits; \
        } pun = {value};                                                           \
        pun.bits |= -(typeof(pun.bits))(condition);                                \
        pun.real;                                                                  \
    })
#define LARGER_OR_NAN(a, b) NAN_IF((b) != (b), OPS_LARGER(a, b))
#define SMALLER_OR_NAN(a, b) NAN_IF((b) != (b), OPS_SMALLER(a, b))

/* Each way to pick an extreme, for a total and four elements. One test finds a NaN in two. */
#define OF_FIVE(pick, total, a, b, c, d)                                                        \
    ({                                                                                          \
        typeof(a) early = pick(a, b), late = pick(c, d), best = pick(early, late), old = total; \
        (typeof(a))pick(old, best);                                                             \
    })
#define OF_FIVE_OR_NAN(pick, total, a, b, c, d) \
    NAN_IF(isunordered(a, b) | isunordered(c, d), OF_FIVE(pick, total, a, b, c, d))
#define OPS_LARGER_OF_FIVE(...) OF_FIVE(OPS_LARGER, __VA_ARGS__)
#define OPS_SMALLER_OF_FIVE(...) OF_FIVE(OPS_SMALLER, __VA_ARGS__)
#define LARGER_OR_NAN_OF_FIVE(...) OF_FIVE_OR_NAN(OPS_LARGER, __VA_ARGS__)
#define SMALLER_OR_NAN_OF_FIVE(...) OF_FIVE_OR_NAN(OPS_SMALLER, __VA_ARGS__)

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
DEFINE_HALF_SUM(float16)
DEFINE_HALF_SUM(bfloat16)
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

#define DEFINE_EXTREME(name, element, dtype, identity, combine)                           \
    DEFINE_TOTALS(name, element, identity, combine)                                       \
    DEFINE_FOLD_WITH(DEFINE_COLUMNS_DIRECTLY, name, element, dtype, name, element, dtype, \
                     identity, OPS_ITSELF, combine)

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
    .sum_half_columns = {[OPS_FLOAT16] = sum_float16_columns,
                         [OPS_BFLOAT16] = sum_bfloat16_columns},
    .any = &any,
    .all = &all,
    .deviations = {FOR_REALS(deviations)},
};
