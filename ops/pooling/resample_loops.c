#include "ops/pooling/resample_loops.h"

#include "ops/core/bytes.h"

#define DEFINE_COPY(T)                                                                         \
    static void copy_##T(void *out, const void *in, const ops_row_taps *row)                   \
    {                                                                                          \
        T *restrict to = out;                                                                  \
        const T *restrict from = in;                                                           \
        const int64_t *restrict offsets = row->offsets;                                        \
        int64_t count = row->count, channels = row->channels;                                  \
        if (channels > 1)                                                                      \
            for (int64_t x = 0; x < count; x++)                                                \
                ops_copy_bytes((char *)(to + x * channels), (const char *)(from + offsets[x]), \
                               channels * sizeof(T));                                          \
        else if (row->doubles)                                                                 \
            for (int64_t x = 0; x < count / 2; x++)                                            \
                to[2 * x] = to[2 * x + 1] = from[x];                                           \
        else                                                                                   \
            for (int64_t x = 0; x < count; x++)                                                \
                to[x] = from[offsets[x]];                                                      \
    }
DEFINE_COPY(uint8_t)
DEFINE_COPY(uint16_t)
DEFINE_COPY(uint32_t)
DEFINE_COPY(uint64_t)

#define DEFINE_BLENDS(T)                                                                           \
    OPS_INLINE void sum_##T(T *restrict to, const T *const *rows, const T *weights, int taps,      \
                            int64_t length)                                                        \
    {                                                                                              \
        for (int64_t i = 0; i < length; i++) {                                                     \
            T sum = rows[0][i] * weights[0];                                                       \
            for (int tap = 1; tap < taps; tap++)                                                   \
                sum += rows[tap][i] * weights[tap];                                                \
            to[i] = sum;                                                                           \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    OPS_INLINE void weigh_pixels_##T(T *restrict to, const T *from, ops_row_taps row, int taps,    \
                                     int64_t channels)                                             \
    {                                                                                              \
        for (int64_t x = 0; x < row.count; x++) {                                                  \
            const T *pixels[4];                                                                    \
            T weights[4];                                                                          \
            for (int tap = 0; tap < taps; tap++) {                                                 \
                pixels[tap] = from + row.offsets[x * taps + tap];                                  \
                weights[tap] = ((const T *)row.weights)[x * taps + tap];                           \
            }                                                                                      \
            sum_##T(to + x * channels, pixels, weights, taps, channels);                           \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void weigh_##T(void *to, const void *from, const ops_row_taps *row)                     \
    {                                                                                              \
        if (row->channels == 1 && row->taps == 2)                                                  \
            weigh_pixels_##T(to, from, *row, 2, 1);                                                \
        else if (row->channels == 1)                                                               \
            weigh_pixels_##T(to, from, *row, 4, 1);                                                \
        else if (row->taps == 2)                                                                   \
            weigh_pixels_##T(to, from, *row, 2, row->channels);                                    \
        else                                                                                       \
            weigh_pixels_##T(to, from, *row, 4, row->channels);                                    \
    }                                                                                              \
                                                                                                   \
    static void weigh_rows_##T(void *out, const void *in, int64_t from_length,                     \
                               const ops_row_taps *row)                                            \
    {                                                                                              \
        T *restrict to = out;                                                                      \
        const int64_t count = row->count, *at = row->offsets;                                      \
        const T *weight = row->weights;                                                            \
        for (int64_t x = 0; x < count; x++, at += 4, weight += 4) {                                \
            T sums[OPS_ROWS_ABREAST];                                                              \
            for (int i = 0; i < OPS_ROWS_ABREAST; i++) {                                           \
                const T *from = (const T *)in + i * from_length;                                   \
                sums[i] = from[at[0]] * weight[0] + from[at[1]] * weight[1] +                      \
                          from[at[2]] * weight[2] + from[at[3]] * weight[3];                       \
            }                                                                                      \
            for (int i = 0; i < OPS_ROWS_ABREAST; i++)                                             \
                to[i * count + x] = sums[i];                                                       \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void blend_##T(void *to, const void *const *from, const double *wide_weights, int taps, \
                          int64_t length)                                                          \
    {                                                                                              \
        const T *rows[4];                                                                          \
        T weights[4];                                                                              \
        for (int tap = 0; tap < 4; tap++) {                                                        \
            rows[tap] = from[tap & (taps - 1)];                                                    \
            weights[tap] = (T)wide_weights[tap & (taps - 1)];                                      \
        }                                                                                          \
        if (taps == 2)                                                                             \
            sum_##T(to, rows, weights, 2, length);                                                 \
        else                                                                                       \
            sum_##T(to, rows, weights, 4, length);                                                 \
    }
DEFINE_BLENDS(float)
DEFINE_BLENDS(double)

static void round_to_bytes(float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        int whole = (int)(values[i] + 0.5F);
        whole = whole < 0 ? 0 : whole;
        values[i] = (float)(whole > UINT8_MAX ? UINT8_MAX : whole);
    }
}

const ops_resample_table OPS_LOOPS(ops_resample_loops) = {
    .copy = {copy_uint8_t, copy_uint16_t, copy_uint32_t, copy_uint64_t},
    .weigh = {[OPS_FLOAT32] = weigh_float, [OPS_FLOAT64] = weigh_double},
    .weigh_rows = {[OPS_FLOAT32] = weigh_rows_float, [OPS_FLOAT64] = weigh_rows_double},
    .blend = {[OPS_FLOAT32] = blend_float, [OPS_FLOAT64] = blend_double},
    .round_to_bytes = round_to_bytes,
};
