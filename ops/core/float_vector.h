/* A vector of float32, of at most 32 bytes, and how to load one from 16-bit floats. */
#pragma once

#include "ops/core/half.h"
#include "ops/core/isa.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

#define OPS_VECTOR_OF(T, lanes) \
    T __attribute__((vector_size((lanes) * sizeof(T)), aligned(1), may_alias))

enum { OPS_FLOAT_LANES = OPS_VECTOR_BYTES > 16 ? 8 : 4 };
typedef OPS_VECTOR_OF(float, OPS_FLOAT_LANES) ops_floats;

OPS_INLINE ops_floats ops_load_float16(const uint16_t *from)
{
#ifdef __F16C__
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
#else
    ops_floats values = {};
    for (int lane = 0; lane < OPS_FLOAT_LANES; lane++)
        values[lane] = ops_float16_to_float(from[lane]);
    return values;
#endif
}

OPS_INLINE ops_floats ops_load_bfloat16(const uint16_t *from)
{
#ifdef __AVX2__
    /* One shuffle within lanes, where the compiler takes three steps. */
    const __m256i to_tops = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706, -1, 0x908,
                                              -1, 0xB0A, -1, 0xD0C, -1, 0xF0E);
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
    return (ops_floats)_mm256_shuffle_epi8(twice, to_tops);
#else
    typedef OPS_VECTOR_OF(uint16_t, OPS_FLOAT_LANES) halves;
    typedef OPS_VECTOR_OF(uint32_t, OPS_FLOAT_LANES) words;
    return (ops_floats)(__builtin_convertvector(*(const halves *)from, words) << 16);
#endif
}
