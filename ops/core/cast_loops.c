/* Casts between every two dtypes, giving what Tensor.to gives on x86-64. */
#include "ops/core/copy_loops.h"

#include "ops/core/float_vector.h"

/* C leaves a float that is out of range undefined; these give what the x86 instructions do. */
#define REAL_TO_INT32(x) ((int32_t)((x) >= -0x1p31F && (x) < 0x1p31F ? (x) : -0x1p31F))
#define REAL_TO_INT64(x) ((int64_t)((x) >= -0x1p63F && (x) < 0x1p63F ? (x) : -0x1p63F))
#define REAL_TO_UINT64(x) \
    ((x) >= 0x1p63F && (x) < 0x1p64F ? (uint64_t)(x) : (uint64_t)REAL_TO_INT64(x))
#define WHOLE_TO_INT32(x) (x)
#define WHOLE_TO_INT64(x) (x)
#define WHOLE_TO_UINT64(x) (x)

/* As in PyTorch, a double reaches 16 bits by way of float32. */
#define AS_BOOL(kind, x) ((x) != 0)
#define AS_INT32(kind, x) kind##_TO_INT32(x)
#define AS_INT64(kind, x) kind##_TO_INT64(x)
#define AS_UINT64(kind, x) kind##_TO_UINT64(x)
#define AS_FLOAT16(kind, x) ops_float_to_float16((float)(x))
#define AS_BFLOAT16(kind, x) ops_float_to_bfloat16((float)(x))
#define AS_REAL(kind, x) (x)

/* X(name, type, kind, how to read it, ...) */
#define SOURCES(X, ...)                                             \
    X(UINT8, uint8_t, WHOLE, , __VA_ARGS__)                         \
    X(INT8, int8_t, WHOLE, , __VA_ARGS__)                           \
    X(UINT16, uint16_t, WHOLE, , __VA_ARGS__)                       \
    X(INT16, int16_t, WHOLE, , __VA_ARGS__)                         \
    X(UINT32, uint32_t, WHOLE, , __VA_ARGS__)                       \
    X(INT32, int32_t, WHOLE, , __VA_ARGS__)                         \
    X(UINT64, uint64_t, WHOLE, , __VA_ARGS__)                       \
    X(INT64, int64_t, WHOLE, , __VA_ARGS__)                         \
    X(FLOAT16, uint16_t, REAL, ops_float16_to_float, __VA_ARGS__)   \
    X(BFLOAT16, uint16_t, REAL, ops_bfloat16_to_float, __VA_ARGS__) \
    X(FLOAT32, float, REAL, , __VA_ARGS__)                          \
    X(FLOAT64, double, REAL, , __VA_ARGS__)

/* Two casts, of which the hardware does one, are quicker than one in software. */
#ifdef __F16C__
#define GOES_BY_FLOAT32(to, from) \
    (((to) == OPS_FLOAT16 || (from) == OPS_FLOAT16) && (to) != OPS_FLOAT32 && (from) != OPS_FLOAT32)
#else
#define GOES_BY_FLOAT32(to, from) false
#endif

enum { STEP = 512 };

static inline bool cast_by_float32(char *out, ops_dtype to, const char *in, ops_dtype from,
                                   int64_t count)
{
    const ops_cast_table *casts = &OPS_LOOPS(ops_cast_loops);
    float between[STEP];
    for (int64_t at = 0; at < count; at += STEP) {
        int64_t part = ops_min(STEP, count - at);
        const void *source = in + at * ops_dtype_size(from);
        casts->to_from[OPS_FLOAT32][from](between, &source, part, nullptr);
        source = between;
        casts->to_from[to][OPS_FLOAT32](out + at * ops_dtype_size(to), &source, part, nullptr);
    }
    return true;
}

#define DEFINE_CAST(from, from_type, kind, read, to, to_type, convert)                            \
    static bool cast_##from##_##to(void *out, const void *const *in, int64_t count, const void *) \
    {                                                                                             \
        if (GOES_BY_FLOAT32(OPS_##to, OPS_##from))                                                \
            return cast_by_float32(out, OPS_##to, in[0], OPS_##from, count);                      \
        to_type *restrict results = out;                                                          \
        const from_type *restrict values = in[0];                                                 \
        for (int64_t i = 0; i < count; i++)                                                       \
            results[i] = (to_type)convert(kind, read(values[i]));                                 \
        return true;                                                                              \
    }

/* Integers wrap, so signed and unsigned targets share a loop wherever floats allow. */
SOURCES(DEFINE_CAST, BOOL, uint8_t, AS_BOOL)
SOURCES(DEFINE_CAST, INT8, uint8_t, AS_INT32)
SOURCES(DEFINE_CAST, INT16, uint16_t, AS_INT32)
SOURCES(DEFINE_CAST, UINT32, uint32_t, AS_INT64)
SOURCES(DEFINE_CAST, INT32, uint32_t, AS_INT32)
SOURCES(DEFINE_CAST, UINT64, uint64_t, AS_UINT64)
SOURCES(DEFINE_CAST, INT64, uint64_t, AS_INT64)
SOURCES(DEFINE_CAST, FLOAT16, uint16_t, AS_FLOAT16)
SOURCES(DEFINE_CAST, BFLOAT16, uint16_t, AS_BFLOAT16)
SOURCES(DEFINE_CAST, FLOAT32, float, AS_REAL)
SOURCES(DEFINE_CAST, FLOAT64, double, AS_REAL)

#ifdef __F16C__
OPS_INLINE void widen_float16(float *results, const uint16_t *values)
{
    *(ops_floats *)results = ops_load_float16(values);
}

OPS_INLINE void narrow_float16(uint16_t *results, const float *values)
{
    _mm_storeu_si128((void *)results,
                     _mm256_cvtps_ph(_mm256_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT));
}

OPS_INLINE void widen_bfloat16(float *results, const uint16_t *values)
{
    *(ops_floats *)results = ops_load_bfloat16(values);
}

/* The last eight overlap those before them. */
#define DEFINE_BY_EIGHTS(eight, from_type, to_type, few)                                         \
    static bool eight##_run(void *out, const void *const *in, int64_t count, const void *params) \
    {                                                                                            \
        if (count < 8)                                                                           \
            return few(out, in, count, params);                                                  \
        to_type *results = out;                                                                  \
        const from_type *values = in[0];                                                         \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count - 8; i += 8)                       \
            eight(results + i, values + i);                                                      \
        eight(results + count - 8, values + count - 8);                                          \
        return true;                                                                             \
    }
DEFINE_BY_EIGHTS(widen_float16, uint16_t, float, cast_FLOAT16_FLOAT32)
DEFINE_BY_EIGHTS(widen_bfloat16, uint16_t, float, cast_BFLOAT16_FLOAT32)
DEFINE_BY_EIGHTS(narrow_float16, float, uint16_t, cast_FLOAT32_FLOAT16)
#define cast_BFLOAT16_FLOAT32 widen_bfloat16_run
#define cast_FLOAT16_FLOAT32 widen_float16_run
#define cast_FLOAT32_FLOAT16 narrow_float16_run
#endif

#if defined(__AVX2__) && !defined(__AVX512DQ__)
/* AVX2 cannot convert 64-bit integers, but most fit in 32 bits, which it can. */
#define DEFINE_BY_INT32(to, to_type)                                                           \
    static bool narrow_to_##to(void *out, const void *const *in, int64_t count,                \
                               const void *params)                                             \
    {                                                                                          \
        for (int64_t at = 0; at < count; at += STEP) {                                         \
            to_type *restrict results = (to_type *)out + at;                                   \
            const int64_t *restrict values = (const int64_t *)in[0] + at;                      \
            int64_t part = ops_min(STEP, count - at);                                          \
            uint64_t spread = 0;                                                               \
            for (int64_t i = 0; i < part; i++) {                                               \
                results[i] = (to_type)(int32_t)values[i];                                      \
                spread |= (uint64_t)values[i] - (uint64_t)INT32_MIN;                           \
            }                                                                                  \
            if (spread > UINT32_MAX)                                                           \
                return cast_INT64_##to(results, (const void *[]){values}, count - at, params); \
        }                                                                                      \
        return true;                                                                           \
    }
DEFINE_BY_INT32(FLOAT32, float)
DEFINE_BY_INT32(FLOAT64, double)
#define cast_INT64_FLOAT32 narrow_to_FLOAT32
#define cast_INT64_FLOAT64 narrow_to_FLOAT64
#endif

#define ENTRY(from, from_type, kind, read, to) [OPS_##from] = cast_##from##_##to,
#define ROW(to) {[OPS_BOOL] = cast_UINT8_##to, SOURCES(ENTRY, to)}

const ops_cast_table OPS_LOOPS(ops_cast_loops) = {{
    [OPS_BOOL] = ROW(BOOL),
    [OPS_UINT8] = ROW(INT8),
    [OPS_INT8] = ROW(INT8),
    [OPS_UINT16] = ROW(INT16),
    [OPS_INT16] = ROW(INT16),
    [OPS_UINT32] = ROW(UINT32),
    [OPS_INT32] = ROW(INT32),
    [OPS_UINT64] = ROW(UINT64),
    [OPS_INT64] = ROW(INT64),
    [OPS_FLOAT16] = ROW(FLOAT16),
    [OPS_BFLOAT16] = ROW(BFLOAT16),
    [OPS_FLOAT32] = ROW(FLOAT32),
    [OPS_FLOAT64] = ROW(FLOAT64),
}};
