/* Exponentials, logarithms and what is built on them, for `real`.
 *
 * Each is straight-line arithmetic, so a loop over it vectorises and gives the same bits on every
 * CPU, which neither libm nor the fast forms in vector math libraries promise. */
#pragma once

#include "ops/elementwise/coefficients.h"

/* A value as 2^n * (1 + fraction). */
typedef struct {
    real_bits biased; /* n plus the bias that was asked for, in its low bits */
    real fraction;
} binary_power;

/* Past 2^n with |n| this large, every result has overflowed or is zero. */
enum { POWER_LIMIT = EXPONENT_BIAS + FRACTION_BITS + 2 };
enum { EXP_TERM_COUNT = OPS_LENGTH(EXP_TERMS), LOG_TERM_COUNT = OPS_LENGTH(LOG_TERMS) };

OPS_INLINE real power_of_two(real_bits biased)
{
    return real_of(biased << FRACTION_BITS);
}

OPS_INLINE real expm1_near_zero(real x, int terms)
{
    return x + x * x * polynomial(x, EXP_TERMS, terms);
}

OPS_INLINE binary_power split_exp(real x, int bias)
{
    real rounded = x * (real)M_LOG2E + (ROUNDER + bias);
    real n = rounded - (ROUNDER + bias);
    return (binary_power){bits_of(rounded),
                          expm1_near_zero(x - n * LN2_HIGH - n * LN2_LOW, EXP_TERM_COUNT)};
}

OPS_INLINE binary_power split_exp2(real x, int bias, int terms)
{
    real rounded = x + (ROUNDER + bias);
    real rest = x - (rounded - (ROUNDER + bias));
    return (binary_power){bits_of(rounded), expm1_near_zero(rest * (real)M_LN2, terms)};
}

/* For EXPONENT_BIAS, and a normal result. */
OPS_INLINE real join_power(binary_power power)
{
    return (1 + power.fraction) * power_of_two(power.biased);
}

/* For twice that bias. Scaling in two steps reaches the subnormals and infinity. */
OPS_INLINE real join_wide_power(binary_power power)
{
    real_bits half = power.biased >> 1;
    return (1 + power.fraction) * power_of_two(half) * power_of_two(power.biased - half);
}

OPS_INLINE real real_exp(real x)
{
    real limit = POWER_LIMIT * (real)M_LN2;
    return join_wide_power(split_exp(between(x, -limit, limit), 2 * EXPONENT_BIAS));
}

OPS_INLINE bool has_normal_exp(real x)
{
    return fabs(x) <= (EXPONENT_BIAS - 3) * (real)M_LN2;
}

OPS_INLINE real normal_exp(real x)
{
    binary_power power = split_exp(x, 0);
    return real_of(bits_of(1 + power.fraction) + (power.biased << FRACTION_BITS));
}

OPS_INLINE real real_exp2(real x)
{
    return join_wide_power(
        split_exp2(between(x, -POWER_LIMIT, POWER_LIMIT), 2 * EXPONENT_BIAS, EXP_TERM_COUNT));
}

/* For x <= 0. Results too small to be normal are 0, since many CPUs are slow to make them. */
OPS_INLINE real real_exp_of_negative(real x)
{
    return join_power(split_exp(at_least(x, opaque(-EXPONENT_BIAS * (real)M_LN2)), EXPONENT_BIAS));
}

/* expm1(x) / 4, which is finite for as long as sinh(x) is. */
OPS_INLINE real quarter_expm1(real x)
{
    binary_power power =
        split_exp(between(x, -40, (EXPONENT_BIAS + 2.4F) * (real)M_LN2), EXPONENT_BIAS - 2);
    real scale = power_of_two(power.biased);
    return scale * power.fraction + (scale - 0.25F);
}

OPS_INLINE real real_expm1(real x)
{
    return choose(fabs(x) < REAL_EPSILON / 4, x, 4 * quarter_expm1(x));
}

OPS_INLINE real real_sinh(real x)
{
    real half = 2 * quarter_expm1(fabs(x));
    real tame = at_most(half, opaque(1 / REAL_EPSILON));
    return choose(fabs(x) < REAL_EPSILON, x, copysign(half + tame / (2 * tame + 1), x));
}

OPS_INLINE real real_cosh(real x)
{
    real half = 2 * quarter_expm1(fabs(x)) + 0.5F;
    return half + 0.25F / half;
}

OPS_INLINE real real_tanh(real x)
{
    binary_power power = split_exp(at_most(2 * fabs(x), opaque(40)), EXPONENT_BIAS);
    real scale = power_of_two(power.biased);
    real grown = scale * power.fraction + (scale - 1);
    return copysign(grown / (grown + 2), x);
}

/* log(x) as exponent * log(2) + rest. */
typedef struct {
    real exponent, rest;
} logarithm;

OPS_INLINE bool is_positive_normal(real x)
{
    return (x >= REAL_MIN) & (x < INFINITY);
}

/* For a positive normal x. */
OPS_INLINE logarithm split_ordinary_log(real x, int terms)
{
    real_bits lowest = bits_of((real)M_SQRT1_2), shifted = bits_of(x) + (bits_of(1) - lowest);
    real exponent =
        real_of(bits_of(ROUNDER) | shifted >> FRACTION_BITS) - (ROUNDER + EXPONENT_BIAS);
    real f = real_of((shifted & (((real_bits)1 << FRACTION_BITS) - 1)) + lowest) - 1;
    real s = f / (2 + f);
    return (logarithm){exponent, f - s * (f - s * s * polynomial(s * s, LOG_TERMS, terms))};
}

/* For any x but a subnormal. */
OPS_INLINE logarithm split_normal_log(real x, int terms)
{
    logarithm parts = split_ordinary_log(x, terms);
    /* Zero for a positive finite x, so that adding it settles every other case. */
    real special = choose(x == 0, -INFINITY, choose(x < INFINITY, 0, x));
    return (logarithm){parts.exponent, or_nan(x < 0, parts.rest + special)};
}

OPS_INLINE logarithm split_log(real x)
{
    bool subnormal = x < REAL_MIN;
    logarithm parts = split_normal_log(choose(subnormal, x / REAL_EPSILON, x), LOG_TERM_COUNT);
    parts.exponent -= choose(subnormal, FRACTION_BITS, 0);
    return parts;
}

OPS_INLINE real join_log(logarithm parts)
{
    return parts.exponent * LN2_HIGH + (parts.rest + parts.exponent * LN2_LOW);
}

OPS_INLINE real real_log(real x)
{
    return join_log(split_log(x));
}

OPS_INLINE real join_log2(logarithm parts)
{
    return parts.exponent + parts.rest * (real)M_LOG2E;
}

OPS_INLINE real join_log10(logarithm parts)
{
    return parts.exponent * LOG10_2_HIGH +
           (parts.rest * (real)M_LOG10E + parts.exponent * LOG10_2_LOW);
}

OPS_INLINE real real_log1p(real x)
{
    real sum = 1 + x;
    logarithm parts = split_normal_log(sum, LOG_TERM_COUNT);
    parts.rest += choose((sum > 0) & (sum < INFINITY), (x - (sum - 1)) / sum, 0);
    return choose(x == 0, x, join_log(parts));
}

/* log1p(excess), or log(2x) where x is so large that `excess` may have overflowed. */
OPS_INLINE real inverse_hyperbolic(real x, real excess)
{
    bool large = x > 1 / REAL_EPSILON;
    return real_log1p(choose(large, x, excess)) + choose(large, (real)M_LN2, 0);
}

OPS_INLINE real real_asinh(real x)
{
    return copysign(inverse_hyperbolic(fabs(x), fabs(x) + x * x / (1 + sqrt(1 + x * x))), x);
}

OPS_INLINE real real_acosh(real x)
{
    return choose(x < 1, NAN, inverse_hyperbolic(x, (x - 1) + sqrt((x - 1) * (x + 1))));
}

OPS_INLINE real real_atanh(real x)
{
    real half = 0.5F * real_log1p(2 * fabs(x) / (1 - fabs(x)));
    return copysign(half, x);
}

OPS_INLINE real real_erf(real x)
{
    real ratio = fabs(x) * POLYNOMIAL(x * x, ERF_NUMERATOR) / POLYNOMIAL(x * x, ERF_DENOMINATOR);
    return copysign(choose(fabs(x) > ERF_SATURATES, 1, at_most(ratio, opaque(1))), x);
}

/* For float32 values worked on in float64: the short polynomials still round to the right one. */
OPS_INLINE real real_rough_abs_pow(real x, real y)
{
    logarithm parts = split_normal_log(fabs(x), LOG_TERM_COUNT - 2);
    real exponent =
        choose((y == 0) | (fabs(x) == 1), 0, y * (parts.exponent + parts.rest * (real)M_LOG2E));
    return join_power(split_exp2(between(exponent, -EXPONENT_BIAS, EXPONENT_BIAS + 1),
                                 EXPONENT_BIAS, EXP_TERM_COUNT - 2));
}

OPS_INLINE real real_rough_pow(real x, real y)
{
    bool whole = rint(y) == y, odd = whole & (rint(y / 2) != y / 2);
    real size = real_rough_abs_pow(x, y);
    return or_nan((x < 0) & (x > -INFINITY) & !whole, copysign(size, choose(odd, x, 0)));
}

/* x * sigmoid(y). */
OPS_INLINE real real_gated(real x, real y)
{
    return x / (1 + real_exp(-y));
}

OPS_INLINE real real_mish(real x)
{
    real grown = real_exp(at_most(x, opaque(20)));
    real squared_less_one = grown * (grown + 2);
    return x * (squared_less_one / (squared_less_one + 2));
}
