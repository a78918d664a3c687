#include "ops/indexing/key_loops.h"

#define SIGN_OF(T) ((T)((T)1 << (8 * sizeof(T) - 1)))
#define UNSIGNED_KEY(T, bits, infinity) (bits)
#define SIGNED_KEY(T, bits, infinity) (T)((bits) ^ SIGN_OF(T))
#define FLOAT_KEY(T, bits, infinity)                                                   \
    ({                                                                                 \
        T size = (bits) & ~SIGN_OF(T), negative = -(T)((bits) >> (8 * sizeof(T) - 1)); \
        T key = SIGN_OF(T) + (size ^ negative) - negative;                             \
        size > (infinity) ? (T)(SIGN_OF(T) + (infinity) + 1) : key;                    \
    })

#define DEFINE_KEYS(name, T, KEY, infinity)                                                      \
    static void name(uint64_t *restrict keys, const void *values, int64_t stride, int64_t count, \
                     uint64_t flip)                                                              \
    {                                                                                            \
        const T *bits = values;                                                                  \
        if (stride == 1)                                                                         \
            for (int64_t i = 0; i < count; i++)                                                  \
                keys[i] = KEY(T, bits[i], infinity) ^ flip;                                      \
        else                                                                                     \
            for (int64_t i = 0; i < count; i++, bits += stride)                                  \
                keys[i] = KEY(T, *bits, infinity) ^ flip;                                        \
    }

#define DEFINE_INTEGER_KEYS(bits)                               \
    DEFINE_KEYS(of_uint##bits, uint##bits##_t, UNSIGNED_KEY, 0) \
    DEFINE_KEYS(of_int##bits, uint##bits##_t, SIGNED_KEY, 0)
DEFINE_INTEGER_KEYS(8)
DEFINE_INTEGER_KEYS(16)
DEFINE_INTEGER_KEYS(32)
DEFINE_INTEGER_KEYS(64)
DEFINE_KEYS(of_float16, uint16_t, FLOAT_KEY, 0x7C00)
DEFINE_KEYS(of_bfloat16, uint16_t, FLOAT_KEY, 0x7F80)
DEFINE_KEYS(of_float32, uint32_t, FLOAT_KEY, 0x7F800000)
DEFINE_KEYS(of_float64, uint64_t, FLOAT_KEY, 0x7FF0000000000000)

const ops_key_table OPS_LOOPS(ops_key_loops) = {{
    [OPS_BOOL] = of_uint8,
    [OPS_UINT8] = of_uint8,
    [OPS_INT8] = of_int8,
    [OPS_UINT16] = of_uint16,
    [OPS_INT16] = of_int16,
    [OPS_UINT32] = of_uint32,
    [OPS_INT32] = of_int32,
    [OPS_UINT64] = of_uint64,
    [OPS_INT64] = of_int64,
    [OPS_FLOAT16] = of_float16,
    [OPS_BFLOAT16] = of_bfloat16,
    [OPS_FLOAT32] = of_float32,
    [OPS_FLOAT64] = of_float64,
}};
