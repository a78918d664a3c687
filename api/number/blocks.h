/* Searching text a block at a time, for a bit for each byte. */
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "api/number/words.h"

enum { API_BLOCK = 64 };

#ifdef __AVX2__
typedef uint8_t api_characters __attribute__((vector_size(32)));
#else
typedef uint8_t api_characters __attribute__((vector_size(16)));
#endif

OPS_INLINE uint64_t api_bit_for_each(api_characters matches)
{
#if defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)matches);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)matches);
#else
    typedef uint64_t words __attribute__((vector_size(16)));
    words bits = (words)matches & 0x8040201008040201;
    return bits[0] * API_EACH_BYTE(1) >> 56 | bits[1] * API_EACH_BYTE(1) >> 56 << 8;
#endif
}

/* The bits of the bytes of the block at `at` for which `test`, an expression of `text`, holds. */
#define API_BYTES_WHERE(at, test)                                                       \
    ({                                                                                  \
        uint64_t found = 0;                                                             \
        for (size_t offset = 0; offset < API_BLOCK; offset += sizeof(api_characters)) { \
            api_characters text;                                                        \
            memcpy(&text, (at) + offset, sizeof text);                                  \
            found |= api_bit_for_each((api_characters)(test)) << offset;                \
        }                                                                               \
        found;                                                                          \
    })
