/* Copying short runs of bytes, where a call to memcpy would cost more than the copy. */
#pragma once

#include <string.h>

#include "ops/core/isa.h"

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
