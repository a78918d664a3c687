/* Extremes and division for `real`, with PyTorch's edge cases. */
#pragma once

#include "ops/elementwise/real.h"

/* A NaN on either side wins. */
OPS_INLINE real real_maximum(real x, real y)
{
    return or_nan(y != y, at_least(x, y));
}

OPS_INLINE real real_minimum(real x, real y)
{
    return or_nan(y != y, at_most(x, y));
}

/* Whether `real_fmod` is exact. The rest is left to libm. */
OPS_INLINE bool has_short_quotient(real x, real y)
{
    real dividend = fabs(x), divisor = fabs(y);
    return (dividend * REAL_EPSILON < divisor) & (divisor < INFINITY);
}

OPS_INLINE real real_fmod(real x, real y)
{
    /* Rounding can make the quotient one too large. Either way the fused step is exact. */
    real rest = fma(-trunc(fabs(x / y)), fabs(y), fabs(x));
    return copysign(choose(rest < 0, rest + fabs(y), rest), x);
}

OPS_INLINE bool opposes_divisor(real rest, real y)
{
    return (rest != 0) & ((rest < 0) != (y < 0));
}

/* Python's % and //, given fmod(x, y). */
OPS_INLINE real real_remainder(real rest, real y)
{
    return choose(opposes_divisor(rest, y), rest + y, rest);
}

OPS_INLINE real real_floor_divide(real x, real y, real rest)
{
    real nearly = (x - rest) / y - choose(opposes_divisor(rest, y), 1, 0);
    real whole = floor(nearly) + choose(nearly - floor(nearly) > 0.5F, 1, 0);
    return choose(y == 0, x / y, choose(nearly == 0, copysign(0.0F, x / y), whole));
}
