/* The circular functions and their inverses for `real`, in the manner of exponential.h. */
#pragma once

#include "ops/elementwise/coefficients.h"

/* Whether `reduce_angle` is accurate for x. The rest is left to libm. */
OPS_INLINE bool is_moderate_angle(real x)
{
    return fabs(x) <= 0x1p20F;
}

/* An angle as a number of right angles, and the sine and cosine of what is left. */
typedef struct {
    real_bits quadrant;
    real sine, cosine;
} angle;

OPS_INLINE angle reduce_angle(real x)
{
    real rounded = x * (real)M_2_PI + ROUNDER;
    double n = rounded - ROUNDER;
    /* The leading parts of pi / 2 have 33 bits each, so their products with n are exact. */
    double coarse = x - n * 0x1.921fb544p+0;
    real rest = BY_WIDTH(coarse - n * 0x1.0b4611a626331p-34,
                         coarse - n * 0x1.0b4611a6p-34 - n * 0x1.3198a2e037073p-69);
    real z = rest * rest;
    return (angle){bits_of(rounded), rest * (1 + z * POLYNOMIAL(z, SIN_TERMS)),
                   1 + z * POLYNOMIAL(z, COS_TERMS)};
}

/* The sine after turning by further right angles. */
OPS_INLINE real turned_sine(angle parts, int turns)
{
    real_bits quadrant = parts.quadrant + turns;
    real_bits odd = -(quadrant & 1);
    real_bits size = (bits_of(parts.cosine) & odd) | (bits_of(parts.sine) & ~odd);
    return real_of(size ^ quadrant >> 1 << (REAL_BITS - 1));
}

OPS_INLINE real real_sin(real x)
{
    return turned_sine(reduce_angle(x), 0);
}

OPS_INLINE real real_cos(real x)
{
    return turned_sine(reduce_angle(x), 1);
}

OPS_INLINE real real_tan(real x)
{
    angle parts = reduce_angle(x);
    return turned_sine(parts, 0) / turned_sine(parts, 1);
}

OPS_INLINE real atan_to_one(real x)
{
    return x + x * (x * x) * POLYNOMIAL(x * x, ATAN_TERMS);
}

OPS_INLINE real real_atan(real x)
{
    bool steep = fabs(x) > 1;
    real base = atan_to_one(choose(steep, 1 / fabs(x), fabs(x)));
    return copysign(choose(steep, (real)M_PI_2 - base, base), x);
}

OPS_INLINE real real_atan2(real rise, real run)
{
    real tall = fabs(rise), wide = fabs(run);
    bool steep = tall > wide;
    real slope = choose(steep, wide, tall) / choose(steep, tall, wide);
    real base = atan_to_one(choose(tall == wide, choose(tall == 0, 0, 1), slope));
    real acute = choose(steep, (real)M_PI_2 - base, base);
    return copysign(choose(copysign(1.0F, run) < 0, (real)M_PI - acute, acute), rise);
}

/* asin(|x|) up to a half, and acos(|x|) / 2 beyond. */
OPS_INLINE real folded_asin(real x)
{
    bool beyond = fabs(x) > 0.5F;
    real z = choose(beyond, 0.5F - 0.5F * fabs(x), x * x);
    real root = choose(beyond, sqrt(z), fabs(x));
    return root + root * z * POLYNOMIAL(z, ASIN_TERMS);
}

OPS_INLINE real real_asin(real x)
{
    real base = folded_asin(x);
    return copysign(choose(fabs(x) > 0.5F, (real)M_PI_2 - 2 * base, base), x);
}

OPS_INLINE real real_acos(real x)
{
    real base = folded_asin(x);
    real near_end = choose(x < 0, (real)M_PI - 2 * base, 2 * base);
    return choose(fabs(x) > 0.5F, near_end, (real)M_PI_2 - copysign(base, x));
}
