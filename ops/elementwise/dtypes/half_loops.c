/* The loops so short that passing float16 or bfloat16 through float32 buffers would be much of
 * their time. They give what the float32 loops of loops.def give. */
#define REAL_BITS 32

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "ops/core/half.h"
#include "ops/core/loop_hints.h"
#include "ops/elementwise/loops.h"
#include "ops/elementwise/real_arithmetic.h"

/* X(name, inputs, formula) */
#define FORMULAS(X)                    \
    X(relu, 1, at_least(x, 0))         \
    X(ceil, 1, ceil(x))                \
    X(floor, 1, floor(x))              \
    X(trunc, 1, trunc(x))              \
    X(round, 1, rint(x))               \
    X(reciprocal, 1, 1 / x)            \
    X(sqrt, 1, sqrt(x))                \
    X(rsqrt, 1, 1 / sqrt(x))           \
    X(square, 1, (x * x))              \
    X(div, 2, x / y)                   \
    X(scale_and_shift, 1, (x * a + b)) \
    X(add, 2, x + y)                   \
    X(sub, 2, x - y)                   \
    X(mul, 2, (x * y))                 \
    X(maximum, 2, real_maximum(x, y))  \
    X(minimum, 2, real_minimum(x, y))

#define EACH_FROM(first, dtype, formula)                                    \
    OPS_FOR_EACH (i, count - (first)) {                                     \
        [[maybe_unused]] float x = ops_##dtype##_to_float(xs[(first) + i]), \
                               y = ops_##dtype##_to_float(ys[(first) + i]); \
        results[(first) + i] = ops_float_to_##dtype(formula);               \
    }

#ifdef __F16C__
#define EACH_FLOAT16(formula)                                                                      \
    for (int64_t i = 0; i + 8 <= count; i += 8) {                                                  \
        __m256 left = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(xs + i)));                    \
        __m256 right = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(ys + i)));                   \
        OPS_FOR_LANES (lane, 8) {                                                                  \
            [[maybe_unused]] float x = left[lane], y = right[lane];                                \
            left[lane] = formula;                                                                  \
        }                                                                                          \
        _mm_storeu_si128((void *)(results + i), _mm256_cvtps_ph(left, _MM_FROUND_TO_NEAREST_INT)); \
    }                                                                                              \
    EACH_FROM(count & -8, float16, formula)
#else
#define EACH_FLOAT16(formula) EACH_FROM(0, float16, formula)
#endif

/* Two elements share a 32-bit lane, which saves spreading and packing them. */
typedef uint32_t pair __attribute__((aligned(2), may_alias));
#define HALF_OF_PAIR(shift, formula)                                          \
    ({                                                                        \
        [[maybe_unused]] float x = ops_float_from_bits(left >> shift << 16),  \
                               y = ops_float_from_bits(right >> shift << 16); \
        rounded_to_top(formula) >> 16 << shift;                               \
    })
#define EACH_BFLOAT16(formula)                                                       \
    OPS_FOR_EACH (i, count / 2) {                                                    \
        uint32_t left = ((const pair *)xs)[i], right = ((const pair *)ys)[i];        \
        ((pair *)results)[i] = HALF_OF_PAIR(0, formula) | HALF_OF_PAIR(16, formula); \
    }                                                                                \
    EACH_FROM(count & -2, bfloat16, formula)

/* ops_float_to_bfloat16 in the upper half, so that every step stays 32 bits wide. */
OPS_INLINE uint32_t rounded_to_top(float value)
{
    uint32_t bits = bits_of(value);
    return (bits + 0x7FFF + (bits >> 16 & 1)) | -(uint32_t)(value != value);
}

#define DEFINE_LOOP(name, inputs, body)                                                   \
    static bool name(void *out, const void *const *in, int64_t count, const void *params) \
    {                                                                                     \
        [[maybe_unused]] const uint16_t *xs = in[0], *ys = in[inputs - 1];                \
        [[maybe_unused]] const float a = ((const float *)params)[0],                      \
                                     b = ((const float *)params)[1];                      \
        uint16_t *results = out;                                                          \
        body;                                                                             \
        return true;                                                                      \
    }

#define DEFINE_BOTH(name, inputs, formula)                     \
    DEFINE_LOOP(float16_##name, inputs, EACH_FLOAT16(formula)) \
    DEFINE_LOOP(bfloat16_##name, inputs, EACH_BFLOAT16(formula))
FORMULAS(DEFINE_BOTH)

#define EACH_BITS(formula)  \
    OPS_FOR_EACH (i, count) \
    results[i] = formula
DEFINE_LOOP(clear_sign, 1, EACH_BITS(xs[i] & 0x7FFF))
DEFINE_LOOP(flip_sign, 1, EACH_BITS(xs[i] ^ 0x8000))

#define FLOAT16_ENTRY(name, ...) [OPS_LOOP_##name] = float16_##name,
#define BFLOAT16_ENTRY(name, ...) [OPS_LOOP_##name] = bfloat16_##name,

const ops_loop_table OPS_LOOPS(ops_float16_loops) = {
    {[OPS_LOOP_abs] = clear_sign, [OPS_LOOP_neg] = flip_sign, FORMULAS(FLOAT16_ENTRY)}};
const ops_loop_table OPS_LOOPS(ops_bfloat16_loops) = {
    {[OPS_LOOP_abs] = clear_sign, [OPS_LOOP_neg] = flip_sign, FORMULAS(BFLOAT16_ENTRY)}};
