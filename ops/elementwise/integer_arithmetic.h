/* Arithmetic on the integer type `element` that wraps and is defined for every input.
 *
 * The including file also names `wrapping`, an unsigned type no narrower than `element` or int,
 * and `dividing`, the fastest type in which a quotient of elements truncates correctly. */
#pragma once

#include "ops/core/isa.h"

enum { ELEMENT_BITS = sizeof(element) * 8 };

/* Spelled so that it draws no warning where `element` is unsigned. */
OPS_INLINE bool is_negative(element x)
{
    return (x < 1) & (x != 0);
}

OPS_INLINE bool is_minus_one(element x)
{
    return is_negative(x) & (x == (element)-1);
}

OPS_INLINE element integer_maximum(element x, element y)
{
    return y > x ? y : x;
}

OPS_INLINE element integer_minimum(element x, element y)
{
    return y < x ? y : x;
}

OPS_INLINE element integer_trunc_divide(element x, element y)
{
    /* The most negative value over -1 would overflow. */
    element quotient = (element)((dividing)x / (dividing)(is_minus_one(y) ? 1 : y));
    return is_minus_one(y) ? (element)(0 - (wrapping)quotient) : quotient;
}

OPS_INLINE element integer_fmod(element x, element y)
{
    return (element)(x - (wrapping)integer_trunc_divide(x, y) * y);
}

OPS_INLINE bool opposes_divisor(element rest, element y)
{
    return (rest != 0) & is_negative(rest ^ y);
}

OPS_INLINE element integer_floor_divide(element x, element y)
{
    return integer_trunc_divide(x, y) - opposes_divisor(integer_fmod(x, y), y);
}

OPS_INLINE element integer_remainder(element x, element y)
{
    element rest = integer_fmod(x, y);
    return opposes_divisor(rest, y) ? rest + y : rest;
}

OPS_INLINE element integer_pow(element x, element y)
{
    if (is_negative(y))
        return x == 1 || is_minus_one(x) ? (y & 1 ? x : 1) : 0;
    wrapping power = 1;
    for (wrapping square = x, rest = y; rest; rest >>= 1, square *= square)
        power *= rest & 1 ? square : 1;
    return (element)power;
}

/* A count that is negative or past the width shifts every bit out. */
OPS_INLINE element integer_shift_left(element x, element y)
{
    return (wrapping)y < ELEMENT_BITS ? (element)((wrapping)x << y) : 0;
}

OPS_INLINE element integer_shift_right(element x, element y)
{
    return (wrapping)y < ELEMENT_BITS ? x >> y : (element)-is_negative(x);
}
