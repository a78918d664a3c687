/* Forms of `for` that steer the vectoriser. */
#pragma once

#include "ops/core/isa.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define OPS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define OPS_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Over [0, count), vectorised even though the output may be exactly the input. */
#define OPS_FOR_EACH(i, count) OPS_INDEPENDENT for (int64_t i = 0; i < (count); i++)

/* Over a constant count. A loop that is unrolled before it is vectorised may be left scalar. */
#define OPS_FOR_LANES(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (int)(count); i++)

/* Over a constant count, so that an array indexed by `i` can live in registers. */
#define OPS_FOR_UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

/* results[i] = value_at(i, ...) over [0, count), four vectors abreast. A long chain of dependent
 * steps leaves the CPU mostly waiting unless other chains are interleaved with it. */
#define OPS_FILL_ABREAST(type, results, count, value_at, ...)                          \
    ({                                                                                 \
        enum { LANES = OPS_LANES(type) };                                              \
        int64_t done = 0;                                                              \
        for (; done + 4 * LANES <= (count); done += 4 * LANES) {                       \
            OPS_INDEPENDENT OPS_FOR_LANES (lane, LANES)                                \
            {                                                                          \
                int64_t at = done + lane;                                              \
                type first = value_at(at, __VA_ARGS__),                                \
                     second = value_at(at + LANES, __VA_ARGS__);                       \
                type third = value_at(at + 2 * LANES, __VA_ARGS__);                    \
                type fourth = value_at(at + 3 * LANES, __VA_ARGS__);                   \
                (results)[at] = first, (results)[at + LANES] = second;                 \
                (results)[at + 2 * LANES] = third, (results)[at + 3 * LANES] = fourth; \
            }                                                                          \
        }                                                                              \
        OPS_FOR_EACH (i, (count) - done)                                               \
            (results)[done + i] = value_at(done + i, __VA_ARGS__);                     \
    })
