/* Transposing a square of elements whose side is one 16-byte line. */
#pragma once

#include "ops/core/bytes.h"

/* Alternates the elements of the low halves of a and b, or with `half` 8 of their high halves. */
#define ZIP_BYTE(i, size, half) \
    ((i) / (size) % 2 * 16 + (half) + (i) / (size) / 2 * (size) + (i) % (size))
#define ZIP_BYTES(i, ...)                                                                 \
    ZIP_BYTE(i, __VA_ARGS__), ZIP_BYTE(i + 1, __VA_ARGS__), ZIP_BYTE(i + 2, __VA_ARGS__), \
        ZIP_BYTE(i + 3, __VA_ARGS__)
#define ZIP_SIZED(a, b, ...)                                                            \
    __builtin_shufflevector(a, b, ZIP_BYTES(0, __VA_ARGS__), ZIP_BYTES(4, __VA_ARGS__), \
                            ZIP_BYTES(8, __VA_ARGS__), ZIP_BYTES(12, __VA_ARGS__))
#define ZIP(a, b, size, half)                 \
    ((size) == 1   ? ZIP_SIZED(a, b, 1, half) \
     : (size) == 2 ? ZIP_SIZED(a, b, 2, half) \
     : (size) == 4 ? ZIP_SIZED(a, b, 4, half) \
                   : ZIP_SIZED(a, b, 8, half))

/* Zipping the two halves of a square, once for each bit of its side, transposes it. */
OPS_INLINE void ops_transpose_lines(ops_line *lines, int size)
{
    const int side = (int)sizeof(ops_line) / size;
    ops_line zipped[sizeof(ops_line)];
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
        for (int i = 0; i < side / 2; i++) {
            zipped[2 * i] = ZIP(lines[i], lines[i + side / 2], size, 0);
            zipped[2 * i + 1] = ZIP(lines[i], lines[i + side / 2], size, 8);
        }
        for (int i = 0; i < side; i++)
            lines[i] = zipped[i];
    }
}
