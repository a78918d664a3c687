#include "ops/shape/reverse_loops.h"

#include <string.h>

typedef uint8_t block __attribute__((vector_size(OPS_REVERSE_LEAST_BYTES)));

/* Byte i of a block comes from byte i ^ (16 - size), which reverses elements of that size. */
#define FOUR(i, flip) (i) ^ (flip), (i + 1) ^ (flip), (i + 2) ^ (flip), (i + 3) ^ (flip)
#define REVERSED(b, flip) \
    __builtin_shufflevector(b, b, FOUR(0, flip), FOUR(4, flip), FOUR(8, flip), FOUR(12, flip))

/* The last block of a row overlaps the one before it. */
#define DEFINE_REVERSE(size)                                                                   \
    static void reverse_##size(void *to, const void *from, const ops_rectangle *area)          \
    {                                                                                          \
        ops_rectangle r = *area;                                                               \
        int64_t last = r.columns * size - (int64_t)sizeof(block);                              \
        for (int64_t row = 0; row < r.rows; row++) {                                           \
            char *target = (char *)to + row * r.to_row;                                        \
            const char *source = (const char *)from + row * r.from_row + size - sizeof(block); \
            block bytes;                                                                       \
            _Pragma("GCC unroll 2") for (int64_t at = 0; at < last; at += sizeof bytes)        \
            {                                                                                  \
                memcpy(&bytes, source - at, sizeof bytes);                                     \
                bytes = REVERSED(bytes, 16 - size);                                            \
                memcpy(target + at, &bytes, sizeof bytes);                                     \
            }                                                                                  \
            memcpy(&bytes, source - last, sizeof bytes);                                       \
            bytes = REVERSED(bytes, 16 - size);                                                \
            memcpy(target + last, &bytes, sizeof bytes);                                       \
        }                                                                                      \
    }
DEFINE_REVERSE(1)
DEFINE_REVERSE(2)
DEFINE_REVERSE(4)
DEFINE_REVERSE(8)

const ops_copy_table OPS_LOOPS(ops_reverse_loops) = {{reverse_1, reverse_2, reverse_4, reverse_8}};
