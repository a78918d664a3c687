#include "ops/linalg/attention_loops.h"

#include <math.h>

#define ADD_ROW(name, real, element, term)                                       \
    static void name(void *row, const void *mask, int64_t stride, int64_t count) \
    {                                                                            \
        real *restrict scores = row;                                             \
        const element *values = mask;                                            \
        if (stride == 1)                                                         \
            for (int64_t i = 0; i < count; i++)                                  \
                scores[i] += term(real, values[i]);                              \
        else                                                                     \
            for (int64_t i = 0; i < count; i++)                                  \
                scores[i] += term(real, values[i * stride]);                     \
    }
#define FROM_BOOL(real, kept) ((kept) ? (real)0 : (real) - INFINITY)
#define FROM_REAL(real, value) (value)

#define DEFINE_LOOPS(table, real)                                                     \
    ADD_ROW(add_bools_##real, real, uint8_t, FROM_BOOL)                               \
    ADD_ROW(add_reals_##real, real, real, FROM_REAL)                                  \
    static bool is_all_masked_##real(const void *scores, int64_t count)               \
    {                                                                                 \
        int64_t masked = 0;                                                           \
        while (masked < count && ((const real *)scores)[masked] == -INFINITY)         \
            masked++;                                                                 \
        return masked == count;                                                       \
    }                                                                                 \
    const ops_attention_loops OPS_LOOPS(table) = {add_bools_##real, add_reals_##real, \
                                                  is_all_masked_##real};

DEFINE_LOOPS(ops_float32_attention, float)
DEFINE_LOOPS(ops_float64_attention, double)
