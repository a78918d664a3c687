/* Forms of `for` that steer the vectoriser. */
#pragma once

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
