#include "ops/indexing/put_loops.h"

#define ASSIGN(old, new) (new)
#define ADD(old, new) ((old) + (new))
#define MULTIPLY(old, new) ((old) * (new))
#define MAX(old, new) (((new) > (old)) | ((new) != (new)) ? (new) : (old))
#define MIN(old, new) (((new) < (old)) | ((new) != (new)) ? (new) : (old))

#define DEFINE_PUT(name, T, COMBINE)                                                            \
    static bool name(const void *job, const int64_t *offsets, int64_t rows, int64_t columns)    \
    {                                                                                           \
        const ops_put_area *area = job;                                                         \
        const ops_put *put = area->put;                                                         \
        const int64_t *row = area->planes.rows.strides, *column = area->planes.columns.strides; \
        int64_t to_step = column[OPS_PUT_TO], from_step = column[OPS_PUT_FROM];                 \
        int64_t index_step = column[OPS_PUT_INDEX], scale = put->scale;                         \
        uint64_t limit = (uint64_t)put->limit;                                                  \
        bool is_run = index_step == 0 && to_step == 1 && from_step == 1;                        \
        for (int64_t i = 0; i < rows; i++) {                                                    \
            T *restrict to = (T *)put->to + ROW_START(OPS_PUT_TO);                              \
            const T *restrict from = (const T *)put->from + ROW_START(OPS_PUT_FROM);            \
            const int64_t *index = put->index + ROW_START(OPS_PUT_INDEX);                       \
            if (is_run && (uint64_t)*index < limit) {                                           \
                to += *index * scale;                                                           \
                for (int64_t j = 0; j < columns; j++)                                           \
                    to[j] = COMBINE(to[j], from[j]);                                            \
                continue;                                                                       \
            }                                                                                   \
            for (int64_t j = 0; j < columns; j++) {                                             \
                int64_t at = index[j * index_step];                                             \
                if (__builtin_expect((uint64_t)at >= limit, 0))                                 \
                    return false;                                                               \
                T *target = to + j * to_step + at * scale, value = from[j * from_step];         \
                *target = COMBINE(*target, value);                                              \
            }                                                                                   \
        }                                                                                       \
        return true;                                                                            \
    }
#define ROW_START(operand) (area->start[operand] + offsets[operand] + i * row[operand])

DEFINE_PUT(assign_1, uint8_t, ASSIGN)
DEFINE_PUT(assign_2, uint16_t, ASSIGN)
DEFINE_PUT(assign_4, uint32_t, ASSIGN)
DEFINE_PUT(assign_8, uint64_t, ASSIGN)

/* Integers are added and multiplied as `Wrapping`, which has no overflow. */
#define DEFINE_COMBINE(T, Wrapping)              \
    DEFINE_PUT(add_##T, Wrapping, ADD)           \
    DEFINE_PUT(multiply_##T, Wrapping, MULTIPLY) \
    DEFINE_PUT(max_##T, T, MAX)                  \
    DEFINE_PUT(min_##T, T, MIN)
DEFINE_COMBINE(int32_t, uint32_t)
DEFINE_COMBINE(int64_t, uint64_t)
DEFINE_COMBINE(float, float)
DEFINE_COMBINE(double, double)

#define COMBINERS(T) add_##T, multiply_##T, max_##T, min_##T

const ops_put_table OPS_LOOPS(ops_put_loops) = {
    .assign = {assign_1, assign_2, assign_4, assign_8},
    .combine[OPS_INT32] = {COMBINERS(int32_t)},
    .combine[OPS_INT64] = {COMBINERS(int64_t)},
    .combine[OPS_FLOAT32] = {COMBINERS(float)},
    .combine[OPS_FLOAT64] = {COMBINERS(double)},
};
