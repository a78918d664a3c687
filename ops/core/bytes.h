/* Copying and filling short runs of bytes, where a call would cost more than the work. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "ops/core/isa.h"
#include "ops/core/tensor.h"

/* Copies between `piece` and twice that many bytes, as two pieces that may overlap. */
OPS_INLINE void ops_copy_ends(char *to, const char *from, size_t size, size_t piece)
{
    memcpy(to, from, piece);
    memcpy(to + size - piece, from + size - piece, piece);
}

OPS_INLINE void ops_copy_bytes(char *to, const char *from, size_t size)
{
    typedef OPS_VECTOR(char) vector;
    if (__builtin_constant_p(size) || size > 512) {
        memcpy(to, from, size);
    } else if (size >= sizeof(vector)) {
        size_t last = size - sizeof(vector);
        for (size_t at = 0; at < last; at += sizeof(vector)) {
            *(vector *)(to + at) = *(const vector *)(from + at);
            __asm__(""); /* or the compiler turns the loop back into memcpy */
        }
        *(vector *)(to + last) = *(const vector *)(from + last);
    } else if (size >= 32) {
        ops_copy_ends(to, from, size, 32);
    } else if (size >= 16) {
        ops_copy_ends(to, from, size, 16);
    } else if (size >= 8) {
        ops_copy_ends(to, from, size, 8);
    } else if (size >= 4) {
        ops_copy_ends(to, from, size, 4);
    } else if (size >= 2) {
        ops_copy_ends(to, from, size, 2);
    } else if (size) {
        *to = *from;
    }
}

/* A word full of an element of `size` bytes. */
OPS_INLINE uint64_t ops_repeated(const char *element, int size)
{
    uint64_t word = 0;
    memcpy(&word, element, size);
    return word * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
}

OPS_INLINE void ops_fill_bytes(char *to, const char *element, int64_t bytes, int size)
{
    typedef OPS_VECTOR(uint64_t) vector;
    uint64_t word = ops_repeated(element, size);
    if (bytes < 8) {
        for (int64_t at = 0; at < bytes; at += size)
            memcpy(to + at, &word, size);
    } else if (bytes < OPS_VECTOR_BYTES) {
        for (int64_t at = 0; at < OPS_VECTOR_BYTES - 8; at += 8)
            memcpy(to + ops_min(at, bytes - 8), &word, 8);
        memcpy(to + bytes - 8, &word, 8);
    } else {
        vector words = word + (vector){};
        for (int64_t at = 0; at < bytes - OPS_VECTOR_BYTES; at += OPS_VECTOR_BYTES)
            *(vector *)(to + at) = words;
        *(vector *)(to + bytes - OPS_VECTOR_BYTES) = words;
    }
}

typedef uint8_t ops_line __attribute__((vector_size(16), aligned(1), may_alias));

/* Byte i of the result is byte `sources[i]` % 16. */
OPS_INLINE ops_line ops_shuffled(ops_line bytes, ops_line sources)
{
#if __has_builtin(__builtin_shuffle)
    return __builtin_shuffle(bytes, sources);
#else
    for (size_t i = 0; i < sizeof bytes; i++)
        sources[i] = bytes[sources[i] % sizeof bytes];
    return sources;
#endif
}
