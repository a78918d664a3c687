#include "ops/indexing/bag_loops.h"

enum { UNROLL = 4 }; /* registers that the pool is held in, to hide the latency of adding */

#define SUM(pool, row) ((pool) + (row))
#define MAX_OF_SCALARS(pool, row) ((row) > (pool) ? (row) : (pool))
#define MAX_OF_VECTORS(pool, row)                                                    \
    ({                                                                               \
        __auto_type wins = (row) > (pool);                                           \
        (typeof(pool))(((typeof(wins))(row)&wins) | ((typeof(wins))(pool) & ~wins)); \
    })

/* Folds the batch into `units` adjacent values, each a V, from element `at` on. */
#define FOLD(T, V, units, COMBINE)                                             \
    do {                                                                       \
        V *target = (V *)((T *)pool + at), held[units];                        \
        const V *first = (const V *)((const T *)batch->rows[0] + at);          \
        for (int k = 0; k < units; k++)                                        \
            held[k] = batch->is_first ? (V)(first[k] * scales[0]) : target[k]; \
        for (int r = batch->is_first; r < batch->count; r++) {                 \
            const V *row = (const V *)((const T *)batch->rows[r] + at);        \
            for (int k = 0; k < units; k++) {                                  \
                V scaled = row[k] * scales[r];                                 \
                held[k] = COMBINE(held[k], scaled);                            \
            }                                                                  \
        }                                                                      \
        for (int k = 0; k < units; k++)                                        \
            target[k] = held[k];                                               \
    } while (0)

#define DEFINE_FOLD(name, T, OF_VECTORS, OF_SCALARS)                               \
    static void name##_##T(void *pool, const ops_bag_batch *batch, int64_t length) \
    {                                                                              \
        typedef OPS_VECTOR(T) vector;                                              \
        T scales[OPS_BAG_BATCH];                                                   \
        for (int r = 0; r < OPS_BAG_BATCH; r++)                                    \
            scales[r] = (T)batch->scales[r];                                       \
        int64_t at = 0;                                                            \
        for (; at + UNROLL * OPS_LANES(T) <= length; at += UNROLL * OPS_LANES(T))  \
            FOLD(T, vector, UNROLL, OF_VECTORS);                                   \
        for (; at + OPS_LANES(T) <= length; at += OPS_LANES(T))                    \
            FOLD(T, vector, 1, OF_VECTORS);                                        \
        for (; at < length; at++)                                                  \
            FOLD(T, T, 1, OF_SCALARS);                                             \
    }

#define DEFINE_LOOPS(T)                                                 \
    DEFINE_FOLD(sum, T, SUM, SUM)                                       \
    DEFINE_FOLD(max, T, MAX_OF_VECTORS, MAX_OF_SCALARS)                 \
    static void divide_##T(void *pool, int64_t divisor, int64_t length) \
    {                                                                   \
        for (int64_t at = 0; at < length; at++)                         \
            ((T *)pool)[at] /= (T)divisor;                              \
    }
DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

const ops_bag_table OPS_LOOPS(ops_bag_loops) = {
    {sum_float, max_float, divide_float},
    {sum_double, max_double, divide_double},
};
