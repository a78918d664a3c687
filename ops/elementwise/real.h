/* `real`, a floating-point type and its bits, so that float32 and float64 code is written once.
 * Define REAL_BITS as 32 or 64 first. A literal that both hold exactly is written as a float. */
#pragma once

#include <float.h>
#include <stdint.h>
#include <string.h>
#include <tgmath.h>

#include "ops/core/isa.h"
#include "ops/core/tensor.h"
#include "ops/elementwise/loops.h"

#if REAL_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_WIDTH(float32, float64) float32
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_WIDTH(float32, float64) float64
#endif

enum { FRACTION_BITS = BY_WIDTH(23, 52), EXPONENT_BIAS = BY_WIDTH(127, 1023) };

#define REAL_EPSILON BY_WIDTH(FLT_EPSILON, DBL_EPSILON)
#define REAL_MIN BY_WIDTH(FLT_MIN, DBL_MIN)

/* Adding this rounds to an integer, which the sum's low bits then hold. */
#define ROUNDER (1.5F / REAL_EPSILON)

OPS_INLINE real_bits bits_of(real x)
{
    real_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

OPS_INLINE real real_of(real_bits bits)
{
    real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Both arms are computed. Unlike `?:`, this leaves the compiler no branch to copy code into. */
OPS_INLINE real choose(bool condition, real if_true, real if_false)
{
    real_bits mask = -(real_bits)condition;
    return real_of((bits_of(if_true) & mask) | (bits_of(if_false) & ~mask));
}

OPS_INLINE real or_nan(bool is_nan, real x)
{
    return real_of(bits_of(x) | -(real_bits)is_nan);
}

/* These two keep a NaN in `x`, and keep `x` if it equals the bound. */
OPS_INLINE real at_least(real x, real bound)
{
    return bound > x ? bound : x;
}

OPS_INLINE real at_most(real x, real bound)
{
    return bound < x ? bound : x;
}

/* Hides a constant bound from the compiler, which would otherwise work out the result at the bound
 * separately and pay for several selections in place of one minimum or maximum. */
OPS_INLINE real opaque(real x)
{
    return x + ops_opaque_zero;
}

OPS_INLINE real between(real x, real lowest, real highest)
{
    return at_most(at_least(x, opaque(lowest)), opaque(highest));
}

/* Horner's rule on pairs of terms, which halves the chain of dependent steps. */
OPS_INLINE real polynomial(real x, const real *terms, int count)
{
    int i = (count - 1) & ~1;
    real sum = i + 1 < count ? terms[i] + terms[i + 1] * x : terms[i];
#pragma GCC unroll 16
    for (i -= 2; i >= 0; i -= 2)
        sum = sum * (x * x) + (terms[i] + terms[i + 1] * x);
    return sum;
}

#define POLYNOMIAL(x, terms) polynomial(x, terms, OPS_LENGTH(terms))
