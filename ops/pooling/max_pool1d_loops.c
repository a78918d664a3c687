#include "ops/pooling/max_pool1d_loops.h"

/* A 16-bit float as an integer in the same order, with both zeros equal and NaN at the top. */
OPS_INLINE int16_t half_rank(int16_t bits, int16_t infinity)
{
    int16_t magnitude = (int16_t)(bits & INT16_MAX);
    return (int16_t)(magnitude > infinity ? INT16_MAX : bits < 0 ? -magnitude : magnitude);
}

OPS_INLINE bool half_beats(int16_t later, int16_t earlier, int16_t infinity)
{
    return (half_rank(later, infinity) > half_rank(earlier, infinity)) |
           ((int16_t)(later & INT16_MAX) > infinity);
}

#define WHOLE_BEATS(later, earlier) ((later) > (earlier))
#define REAL_BEATS(later, earlier) (((later) > (earlier)) | __builtin_isnan(later))
#define FLOAT16_BEATS(later, earlier) half_beats(later, earlier, 0x7C00)
#define BFLOAT16_BEATS(later, earlier) half_beats(later, earlier, 0x7F80)

/* Calls `loop` with constants for the strides that vectorise, each compiled apart. */
#define SPECIALISE(loop, c, ...)                                             \
    do {                                                                     \
        if ((c).stride == 1)                                                 \
            loop(__VA_ARGS__, (c).count, 1, (c).second, (c).third);          \
        else if ((c).stride == 2 && (c).second == 1 && (c).third == 0)       \
            loop(__VA_ARGS__, (c).count, 2, 1, 0);                           \
        else if ((c).stride == 2 && (c).second == 1 && (c).third == 2)       \
            loop(__VA_ARGS__, (c).count, 2, 1, 2);                           \
        else if ((c).stride == 3 && (c).second == 1 && (c).third == 2)       \
            loop(__VA_ARGS__, (c).count, 3, 1, 2);                           \
        else                                                                 \
            loop(__VA_ARGS__, (c).count, (c).stride, (c).second, (c).third); \
    } while (0)

#define DEFINE_CONTEST(name, type, beats)                                                         \
    OPS_INLINE type winner_##name(type earlier, type later)                                       \
    {                                                                                             \
        return beats(later, earlier) ? later : earlier;                                           \
    }                                                                                             \
    OPS_INLINE void values_##name(type *restrict out, const type *restrict in, int64_t count,     \
                                  int64_t stride, int64_t second, int64_t third)                  \
    {                                                                                             \
        for (int64_t i = 0; i < count; i++) {                                                     \
            const type *at = in + i * stride;                                                     \
            type best = winner_##name(at[0], at[second]);                                         \
            out[i] = third ? winner_##name(best, at[third]) : best;                               \
        }                                                                                         \
    }                                                                                             \
    static void contest_##name(ops_candidates out, ops_candidates in, const ops_contest *contest) \
    {                                                                                             \
        SPECIALISE(values_##name, *contest, out.values, in.values);                               \
    }

#define DEFINE_POSITIONS(name, type, beats)                                                    \
    OPS_INLINE void both_##name(type *restrict out, int64_t *restrict out_positions,           \
                                const type *restrict in, const int64_t *restrict positions,    \
                                int64_t count, int64_t stride, int64_t second, int64_t third)  \
    {                                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                  \
            const type *at = in + i * stride;                                                  \
            const int64_t *where = positions + i * stride;                                     \
            type best = winner_##name(at[0], at[second]);                                      \
            int64_t position = choose(beats(at[second], at[0]), where[second], where[0]);      \
            out[i] = third ? winner_##name(best, at[third]) : best;                            \
            out_positions[i] =                                                                 \
                third ? choose(beats(at[third], best), where[third], position) : position;     \
        }                                                                                      \
    }                                                                                          \
    static void positions_##name(ops_candidates out, ops_candidates in,                        \
                                 const ops_contest *contest)                                   \
    {                                                                                          \
        SPECIALISE(both_##name, *contest, out.values, out.positions, in.values, in.positions); \
    }

OPS_INLINE int64_t choose(bool first, int64_t if_first, int64_t otherwise)
{
    return first ? if_first : otherwise;
}

/* Lanes find a long window's greatest value quickly, but lose its order. That matters only if the
 * winner's place is wanted, or it is a zero, whose sign depends on the order. */
#define DEFINE_SCAN(name, type, beats)                                                      \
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
        if (is_long && !number && (beats(greatest, (type)0) || beats((type)0, greatest))) { \
            best = greatest;                                                                \
        } else if (is_long && !beats(greatest, greatest)) {                                 \
            while (beats(greatest, values[at]))                                             \
                at++;                                                                       \
            best = values[at];                                                              \
        } else {                                                                            \
            for (int64_t i = 1; i < count; i++) {                                           \
                at = choose(beats(values[i * step], best), i, at);                          \
                best = winner_##name(best, values[i * step]);                               \
            }                                                                               \
        }                                                                                   \
        *(type *)winner = best;                                                             \
        if (number)                                                                         \
            *number = at;                                                                   \
    }

#define EACH_DTYPE(X)                    \
    X(UINT8, uint8_t, WHOLE_BEATS)       \
    X(INT8, int8_t, WHOLE_BEATS)         \
    X(UINT16, uint16_t, WHOLE_BEATS)     \
    X(INT16, int16_t, WHOLE_BEATS)       \
    X(UINT32, uint32_t, WHOLE_BEATS)     \
    X(INT32, int32_t, WHOLE_BEATS)       \
    X(UINT64, uint64_t, WHOLE_BEATS)     \
    X(INT64, int64_t, WHOLE_BEATS)       \
    X(FLOAT16, int16_t, FLOAT16_BEATS)   \
    X(BFLOAT16, int16_t, BFLOAT16_BEATS) \
    X(FLOAT32, float, REAL_BEATS)        \
    X(FLOAT64, double, REAL_BEATS)

#pragma GCC diagnostic ignored "-Wtype-limits" /* 0 never beats an unsigned value */
EACH_DTYPE(DEFINE_CONTEST)
EACH_DTYPE(DEFINE_POSITIONS)
EACH_DTYPE(DEFINE_SCAN)

#define ENTRY(name, type, beats) [OPS_##name] = {contest_##name, positions_##name, scan_##name},

const ops_max_table OPS_LOOPS(ops_max_pool_loops) = {{EACH_DTYPE(ENTRY)}};
