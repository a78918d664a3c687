/* a * b + sum, for loops files. Floats round once wherever the CPU can do that; the C library's
 * emulation would be far slower. Integers are unsigned, so that overflow wraps. */
#pragma once

#include <stdint.h>
#ifdef __FMA__
#include <immintrin.h>
#endif

#include "ops/core/loop_hints.h"

#if defined(__FMA__) || defined(__aarch64__)
/* clang-format off */
#define OPS_MULTIPLY_ADD(a, b, sum)                 \
    _Generic(sum, float: __builtin_fmaf(a, b, sum), \
                  double: __builtin_fma(a, b, sum), \
                  default: (a) * (b) + (sum))
/* clang-format on */
#else
#define OPS_MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

#define OPS_BY_LANES(suffix, a, b, sum)                                        \
    ({                                                                         \
        OPS_FOR_UNROLLED (lane, OPS_LANES(typeof((sum)[0])))                   \
            (sum)[lane] = OPS_MULTIPLY_ADD((a)[lane], (b)[lane], (sum)[lane]); \
        sum;                                                                   \
    })
#define OPS_BY_OPERATORS(suffix, a, b, sum) ((a) * (b) + (sum))

/* From a loop over the lanes, GCC would copy registers on every turn. */
#if defined(__AVX512F__)
#define OPS_FUSED(suffix, a, b, sum) _mm512_fmadd_##suffix(a, b, sum)
#elif defined(__FMA__) && OPS_VECTOR_BYTES == 32
#define OPS_FUSED(suffix, a, b, sum) _mm256_fmadd_##suffix(a, b, sum)
#elif defined(__FMA__) || defined(__aarch64__)
#define OPS_FUSED OPS_BY_LANES
#else
#define OPS_FUSED OPS_BY_OPERATORS
#endif

#define OPS_DEFINE_MULTIPLY_ADD(type, how, suffix)                                                 \
    typedef OPS_VECTOR(type) ops_vector_##type;                                                    \
    OPS_INLINE ops_vector_##type ops_multiply_add_##type(ops_vector_##type a, ops_vector_##type b, \
                                                         ops_vector_##type sum)                    \
    {                                                                                              \
        return how(suffix, a, b, sum);                                                             \
    }
OPS_DEFINE_MULTIPLY_ADD(float, OPS_FUSED, ps)
OPS_DEFINE_MULTIPLY_ADD(double, OPS_FUSED, pd)
OPS_DEFINE_MULTIPLY_ADD(uint32_t, OPS_BY_OPERATORS, )
OPS_DEFINE_MULTIPLY_ADD(uint64_t, OPS_BY_OPERATORS, )
