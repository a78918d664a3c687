#include "ops/pooling/max_pool1d_loops.h"

#if defined(__AVX2__) && OPS_VECTOR_BYTES == 32
#include <immintrin.h>
#endif

/* A 16-bit float as an integer in the same order, with both zeros equal. */
OPS_INLINE int16_t half_rank(int16_t bits)
{
    int16_t sign = (int16_t)(bits >> 15);
    return (int16_t)((int16_t)((bits & INT16_MAX) ^ sign) - sign);
}

/* All ones if it does. Masks keep the loops in 16-bit lanes, where booleans would not. */
OPS_INLINE int16_t half_beats(int16_t later, int16_t earlier, int16_t infinity)
{
    int16_t later_is_nan = (int16_t)((int16_t)(infinity - (later & INT16_MAX)) >> 15);
    int16_t earlier_is_nan = (int16_t)((int16_t)(infinity - (earlier & INT16_MAX)) >> 15);
    int16_t greater = half_rank(later) > half_rank(earlier) ? -1 : 0;
    return (int16_t)(later_is_nan | (greater & ~earlier_is_nan));
}

#define WHOLE_BEATS(later, earlier) ((later) > (earlier))
#define REAL_BEATS(later, earlier) (((later) > (earlier)) | __builtin_isnan(later))
#define FLOAT16_BEATS(later, earlier) half_beats(later, earlier, 0x7C00)
#define BFLOAT16_BEATS(later, earlier) half_beats(later, earlier, 0x7F80)

/* The winner, in the form that compiles to a maximum instruction where there is one. */
#define WHOLE_WINNER(later, earlier) ((later) > (earlier) ? (later) : (earlier))
#define REAL_WINNER(later, earlier)                                \
    ({                                                             \
        auto rival = __builtin_isnan(later) ? (later) : (earlier); \
        WHOLE_WINNER(later, rival);                                \
    })
#define HALF_WINNER(later, earlier, mask) ((int16_t)((earlier) ^ (((later) ^ (earlier)) & (mask))))
#define FLOAT16_WINNER(later, earlier) HALF_WINNER(later, earlier, FLOAT16_BEATS(later, earlier))
#define BFLOAT16_WINNER(later, earlier) HALF_WINNER(later, earlier, BFLOAT16_BEATS(later, earlier))

/* Calls `loop` with constants for all that decides how it vectorises. */
#define WITH_THIRD(loop, c, stride, second, third_, ...)                                   \
    ((c).third ? loop(__VA_ARGS__, (ops_contest){(c).count, stride, second, third_}, true) \
               : loop(__VA_ARGS__, (ops_contest){(c).count, stride, second}, false))
#define SPECIALISE(loop, c, ...)                                                  \
    ((c).stride == 1 ? WITH_THIRD(loop, c, 1, (c).second, (c).third, __VA_ARGS__) \
     : (c).stride == 2 && (c).second == 1                                         \
         ? WITH_THIRD(loop, c, 2, 1, 2, __VA_ARGS__)                              \
         : WITH_THIRD(loop, c, (c).stride, (c).second, (c).third, __VA_ARGS__))

#define DEFINE_CONTEST(name, type, rule)                                                          \
    OPS_INLINE type winner_##name(type earlier, type later)                                       \
    {                                                                                             \
        return rule##_WINNER(later, earlier);                                                     \
    }                                                                                             \
    OPS_INLINE void values_##name(type *restrict out, const type *restrict in, ops_contest c,     \
                                  bool has_third)                                                 \
    {                                                                                             \
        for (int64_t i = 0; i < c.count; i++) {                                                   \
            const type *at = in + i * c.stride;                                                   \
            type best = winner_##name(at[0], at[c.second]);                                       \
            out[i] = has_third ? winner_##name(best, at[c.third]) : best;                         \
        }                                                                                         \
    }                                                                                             \
    static void contest_##name(ops_candidates out, ops_candidates in, const ops_contest *contest) \
    {                                                                                             \
        SPECIALISE(values_##name, *contest, out.values, in.values);                               \
    }

OPS_INLINE int32_t choose(bool first, int32_t if_first, int32_t otherwise)
{
    return otherwise ^ ((if_first ^ otherwise) & -(int32_t)first);
}

#define DEFINE_POSITIONS(name, type, rule)                                                     \
    OPS_INLINE void both_##name(type *restrict out, int32_t *restrict out_positions,           \
                                const type *restrict in, const int32_t *restrict positions,    \
                                ops_contest c, bool has_third)                                 \
    {                                                                                          \
        for (int64_t i = 0; i < c.count; i++) {                                                \
            const type *at = in + i * c.stride;                                                \
            const int32_t *where = positions + i * c.stride;                                   \
            type best = winner_##name(at[0], at[c.second]);                                    \
            int32_t position =                                                                 \
                choose(rule##_BEATS(at[c.second], at[0]), where[c.second], where[0]);          \
            if (has_third) {                                                                   \
                position = choose(rule##_BEATS(at[c.third], best), where[c.third], position);  \
                best = winner_##name(best, at[c.third]);                                       \
            }                                                                                  \
            out[i] = best;                                                                     \
            out_positions[i] = position;                                                       \
        }                                                                                      \
    }                                                                                          \
    static void positions_##name(ops_candidates out, ops_candidates in,                        \
                                 const ops_contest *contest)                                   \
    {                                                                                          \
        SPECIALISE(both_##name, *contest, out.values, out.positions, in.values, in.positions); \
    }

/* Lanes find a long window's greatest value quickly, but lose its order. That matters only if the
 * winner's place is wanted, or it is a zero, whose sign depends on the order. */
#define DEFINE_SCAN(name, type, rule)                                                       \
    OPS_INLINE type greatest_##name(const type *values, int64_t count)                      \
    {                                                                                       \
        enum { LANES = 2 * OPS_LANES(type) };                                               \
        type lanes[LANES];                                                                  \
        for (int lane = 0; lane < LANES; lane++)                                            \
            lanes[lane] = values[count - LANES + lane];                                     \
        for (int64_t at = 0; at < count - LANES; at += LANES)                               \
            _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++) lanes[lane] =  \
                winner_##name(lanes[lane], values[at + lane]);                              \
        _Pragma("GCC unroll 8") for (int half = LANES / 2; half > 0; half /= 2)             \
            _Pragma("GCC unroll 1") for (int lane = 0; lane < half; lane++) lanes[lane] =   \
                winner_##name(lanes[lane], lanes[lane + half]);                             \
        return lanes[0];                                                                    \
    }                                                                                       \
    static void scan_##name(void *winner, int64_t *number, const void *data, int64_t count, \
                            int64_t step)                                                   \
    {                                                                                       \
        const type *values = data;                                                          \
        type best = values[0];                                                              \
        int64_t at = 0;                                                                     \
        bool is_long = step == 1 && count >= 2 * OPS_LANES(type);                           \
        type greatest = is_long ? greatest_##name(values, count) : best;                    \
        if (is_long && !number &&                                                           \
            (rule##_BEATS(greatest, (type)0) || rule##_BEATS((type)0, greatest))) {         \
            best = greatest;                                                                \
        } else if (is_long && !rule##_BEATS(greatest, greatest)) {                          \
            while (rule##_BEATS(greatest, values[at]))                                      \
                at++;                                                                       \
            best = values[at];                                                              \
        } else {                                                                            \
            for (int64_t i = 1; i < count; i++) {                                           \
                at = rule##_BEATS(values[i * step], best) ? i : at;                         \
                best = winner_##name(best, values[i * step]);                               \
            }                                                                               \
        }                                                                                   \
        *(type *)winner = best;                                                             \
        if (number)                                                                         \
            *number = at;                                                                   \
    }

#define EACH_DTYPE(X)              \
    X(UINT8, uint8_t, WHOLE)       \
    X(INT8, int8_t, WHOLE)         \
    X(UINT16, uint16_t, WHOLE)     \
    X(INT16, int16_t, WHOLE)       \
    X(UINT32, uint32_t, WHOLE)     \
    X(INT32, int32_t, WHOLE)       \
    X(UINT64, uint64_t, WHOLE)     \
    X(INT64, int64_t, WHOLE)       \
    X(FLOAT16, int16_t, FLOAT16)   \
    X(BFLOAT16, int16_t, BFLOAT16) \
    X(FLOAT32, float, REAL)        \
    X(FLOAT64, double, REAL)

#pragma GCC diagnostic ignored "-Wtype-limits" /* 0 never beats an unsigned value */
EACH_DTYPE(DEFINE_CONTEST)
EACH_DTYPE(DEFINE_POSITIONS)
EACH_DTYPE(DEFINE_SCAN)

#if defined(__AVX2__) && OPS_VECTOR_BYTES == 32
OPS_INLINE __m256 winners(__m256 earlier, __m256 later)
{
    return _mm256_max_ps(
        later, _mm256_blendv_ps(earlier, later, _mm256_cmp_ps(later, later, _CMP_UNORD_Q)));
}

/* The commonest pooling. The compiler crosses lanes four times for each vector; this does once. */
static void halve_float32(ops_candidates out, ops_candidates in, const ops_contest *contest)
{
    ops_contest c = *contest;
    if (c.stride != 2 || c.second != 1 || c.count < 8) {
        contest_FLOAT32(out, in, contest);
        return;
    }
    for (int64_t next = 0; next < c.count; next += 8) {
        int64_t i = ops_min(next, c.count - 8);
        const float *at = (const float *)in.values + 2 * i;
        __m256 low = _mm256_loadu_ps(at), high = _mm256_loadu_ps(at + 8);
        __m256 best =
            winners(_mm256_shuffle_ps(low, high, 0x88), _mm256_shuffle_ps(low, high, 0xDD));
        if (c.third)
            best = winners(
                best, _mm256_shuffle_ps(_mm256_loadu_ps(at + 1), _mm256_loadu_ps(at + 9), 0xDD));
        _mm256_storeu_ps((float *)out.values + i,
                         (__m256)_mm256_permute4x64_pd((__m256d)best, 0xD8));
    }
}
#define contest_FLOAT32 halve_float32

/* Four adjacent taps of eight windows, as a vector for each tap. */
OPS_INLINE void load_taps(__m256 taps[4], const float *at, int64_t stride)
{
    __m256 rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = _mm256_loadu2_m128(at + (i + 4) * stride, at + i * stride);
    __m256 pairs[] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]),
                      _mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    for (int i = 0; i < 4; i += 2) {
        taps[i] = _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0x44);
        taps[i + 1] = _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0xEE);
    }
}

OPS_INLINE void pool_eights(float *out, const float *in, int64_t count, int kernel, int64_t stride)
{
    for (int64_t next = 0; next < count; next += 8) {
        int64_t i = ops_min(next, count - 8);
        __m256 taps[4];
        load_taps(taps, in + i * stride, stride);
        __m256 best = taps[0];
        for (int tap = 1; tap < kernel; tap++) {
            if (tap == 4)
                load_taps(taps, in + i * stride + kernel - 4, stride);
            best = winners(best, taps[tap < 4 ? tap : tap - (kernel - 4)]);
        }
        _mm256_storeu_ps(out + i, best);
    }
}

/* At a long or odd stride, passes over pairs would mostly find winners that no window wants. */
static bool pool_float32(void *out, const void *in, int64_t count, int64_t kernel, int64_t stride)
{
    if (stride < 3 || (stride % 2 == 0 && kernel > stride) || kernel < 2 || kernel > 7 ||
        count <= 8)
        return false;
    if (kernel < 4) { /* the last window has no fourth tap to load */
        count--;
        kernel == 2 ? pool_eights(out, in, count, 2, stride)
                    : pool_eights(out, in, count, 3, stride);
        scan_FLOAT32((float *)out + count, nullptr, (const float *)in + count * stride, kernel, 1);
        return true;
    }
    kernel == 4   ? pool_eights(out, in, count, 4, stride)
    : kernel == 5 ? pool_eights(out, in, count, 5, stride)
    : kernel == 6 ? pool_eights(out, in, count, 6, stride)
                  : pool_eights(out, in, count, 7, stride);
    return true;
}
#define AT_ONCE(dtype) ((dtype) == OPS_FLOAT32 ? pool_float32 : nullptr)
#else
#define AT_ONCE(dtype) nullptr
#endif

static void count_up(int32_t *positions, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        positions[i] = i;
}

#define ENTRY(name, type, rule) \
    [OPS_##name] = {contest_##name, positions_##name, scan_##name, AT_ONCE(OPS_##name)},

const ops_max_table OPS_LOOPS(ops_max_pool_loops) = {{EACH_DTYPE(ENTRY)}, count_up};
