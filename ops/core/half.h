/* float16 and bfloat16, held as their bits. Free of branches, so that loops over them vectorise. */
#pragma once

#include <stdint.h>

static inline uint32_t ops_float_bits(float value)
{
    return (union {
               float value;
               uint32_t bits;
           }){.value = value}
        .bits;
}

static inline float ops_float_from_bits(uint32_t bits)
{
    return (union {
               uint32_t bits;
               float value;
           }){.bits = bits}
        .value;
}

static inline float ops_bfloat16_to_float(uint16_t bits)
{
    return ops_float_from_bits((uint32_t)bits << 16);
}

static inline uint16_t ops_float_to_bfloat16(float value)
{
    uint32_t bits = ops_float_bits(value);
    uint32_t nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    return (uint16_t)((bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : nearest_even);
}

static inline float ops_float16_to_float(uint16_t bits)
{
    /* Multiplying moves the exponent's bias and normalises a subnormal in one step. */
    uint32_t shifted = (uint32_t)(bits & 0x7FFF) << 13;
    uint32_t finite = ops_float_bits(ops_float_from_bits(shifted) * 0x1p112F);
    uint32_t special = shifted >= 0x7C00 << 13 ? 0x7F800000 : 0;
    return ops_float_from_bits((uint32_t)(bits & 0x8000) << 16 | finite | special);
}

static inline uint16_t ops_float_to_float16(float value)
{
    uint32_t magnitude = ops_float_bits(value) & 0x7FFFFFFF;
    uint32_t normal = (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    /* The last bit of 0.5 is worth float16's smallest step, so adding it does the rounding. */
    uint32_t subnormal = ops_float_bits(ops_float_from_bits(magnitude) + 0.5F) & 0x7FF;
    uint32_t is_subnormal = -(uint32_t)(magnitude < 113U << 23);
    uint32_t finite = (subnormal & is_subnormal) | (normal & ~is_subnormal);
    uint32_t bits = magnitude > 0x7F800000 ? 0x7E00 : finite > 0x7C00 ? 0x7C00 : finite;
    return (uint16_t)((ops_float_bits(value) >> 16 & 0x8000) | bits);
}
