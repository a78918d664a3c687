#include "ops/indexing/bag_loops.h"

#include "ops/core/float_vector.h"
#include "ops/core/tensor.h"

#ifdef __AVX512F__
typedef OPS_VECTOR(float) floats;
#define load_float16(from) _mm512_cvtph_ps(_mm256_loadu_epi16(from))
#define load_bfloat16(from) \
    (floats) _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)), 16)
#else
typedef ops_floats floats;
#define load_float16 ops_load_float16
#define load_bfloat16 ops_load_bfloat16
#endif
typedef OPS_VECTOR_OF(double, sizeof(floats) / sizeof(double)) doubles;

enum { UNROLL = 4 }; /* registers that the pool is held in, to hide the latency of adding */

#define load_float32(from) (*(const floats *)(from))
#define load_float64(from) (*(const doubles *)(from))
#define AS_IT_IS(value) (value)

#define SUM(pool, row) ((pool) + (row))
#define MAX_OF_SCALARS(pool, row) ((row) > (pool) ? (row) : (pool))
#define MAX_OF_VECTORS(pool, row)                                                      \
    ({                                                                                 \
        auto wins = (row) > (pool);                                                    \
        (typeof(pool))(((typeof(wins))(row) & wins) | ((typeof(wins))(pool) & ~wins)); \
    })

/* A block is UNROLL vectors of columns. In a shorter one they overlap, which does no harm since all
 * are read before any is written; so the block before the last leaves it at least one vector. */
#define DEFINE_FOLD(name, dtype, Stored, T, WIDEN, OF_VECTORS, OF_SCALARS)                      \
    static void name##_##dtype(void *target, const ops_bag_batch *batch, int64_t length)        \
    {                                                                                           \
        const int lanes = sizeof(T##s) / sizeof(T);                                             \
        const Stored *const *rows = (const Stored *const *)batch->rows;                         \
        T *pool = target;                                                                       \
        for (int64_t at = 0; at < length && length < lanes; at++) {                             \
            T held = batch->is_first ? WIDEN(rows[0][at]) * (T)batch->scales[0] : pool[at];     \
            for (int r = batch->is_first; r < batch->count; r++) {                              \
                T scaled = WIDEN(rows[r][at]) * (T)batch->scales[r];                            \
                held = OF_SCALARS(held, scaled);                                                \
            }                                                                                   \
            pool[at] = held;                                                                    \
        }                                                                                       \
        for (int64_t at = 0, end; at + lanes <= length; at = end) {                             \
            end = length - at <= UNROLL * lanes ? length                                        \
                                                : ops_min(at + UNROLL * lanes, length - lanes); \
            int64_t places[UNROLL];                                                             \
            T##s held[UNROLL];                                                                  \
            for (int k = 0; k < UNROLL; k++) {                                                  \
                places[k] = ops_min(at + k * lanes, end - lanes);                               \
                if (batch->is_first)                                                            \
                    held[k] = load_##dtype(rows[0] + places[k]) * (T)batch->scales[0];          \
                else                                                                            \
                    held[k] = *(T##s *)(pool + places[k]);                                      \
            }                                                                                   \
            for (int r = batch->is_first; r < batch->count; r++) {                              \
                for (int k = 0; k < UNROLL; k++) {                                              \
                    T##s scaled = load_##dtype(rows[r] + places[k]);                            \
                    if (batch->is_scaled)                                                       \
                        scaled *= (T)batch->scales[r];                                          \
                    held[k] = OF_VECTORS(held[k], scaled);                                      \
                }                                                                               \
            }                                                                                   \
            for (int k = 0; k < UNROLL; k++)                                                    \
                *(T##s *)(pool + places[k]) = held[k];                                          \
        }                                                                                       \
    }

#define DEFINE_FOLDS(dtype, Stored, T, WIDEN)           \
    DEFINE_FOLD(sum, dtype, Stored, T, WIDEN, SUM, SUM) \
    DEFINE_FOLD(max, dtype, Stored, T, WIDEN, MAX_OF_VECTORS, MAX_OF_SCALARS)
DEFINE_FOLDS(float16, uint16_t, float, ops_float16_to_float)
DEFINE_FOLDS(bfloat16, uint16_t, float, ops_bfloat16_to_float)
DEFINE_FOLDS(float32, float, float, AS_IT_IS)
DEFINE_FOLDS(float64, double, double, AS_IT_IS)

#define DEFINE_DIVIDE(T)                                                \
    static void divide_##T(void *pool, int64_t divisor, int64_t length) \
    {                                                                   \
        for (int64_t at = 0; at < length; at++)                         \
            ((T *)pool)[at] /= (T)divisor;                              \
    }
DEFINE_DIVIDE(float)
DEFINE_DIVIDE(double)

const ops_bag_table OPS_LOOPS(ops_bag_loops) = {{
    [OPS_FLOAT16] = {sum_float16, max_float16, divide_float},
    [OPS_BFLOAT16] = {sum_bfloat16, max_bfloat16, divide_float},
    [OPS_FLOAT32] = {sum_float32, max_float32, divide_float},
    [OPS_FLOAT64] = {sum_float64, max_float64, divide_double},
}};
