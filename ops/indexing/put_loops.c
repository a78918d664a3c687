#include "ops/indexing/put_loops.h"

typedef struct {
    int64_t to, from, index, scale;
    uint64_t limit;
} row_steps;

static row_steps steps_of(const ops_put_area *area)
{
    const int64_t *strides = area->planes.columns.strides;
    return (row_steps){strides[OPS_PUT_TO], strides[OPS_PUT_FROM], strides[OPS_PUT_INDEX],
                       area->put->scale, (uint64_t)area->put->limit};
}

/* Read together before any is written, since a load may wait for an earlier store's address. */
enum { GROUP = 4 };
enum { CACHE_LINE = 64, PREFETCHED_BYTES = 8 << 10 };

/* A short row that is written all over, in no order that the hardware could follow. */
static int64_t bytes_to_prefetch(const ops_put_area *area, int64_t columns, int64_t size)
{
    int64_t bytes = area->put->limit * size;
    bool is_row = area->put->scale == 1 && area->planes.rows.strides[OPS_PUT_TO];
    return is_row && bytes <= ops_min(columns * CACHE_LINE, PREFETCHED_BYTES) ? bytes : 0;
}

#define ASSIGN(old, new) ((void)(old), (new))
#define ADD(old, new) ((old) + (new))
#define MULTIPLY(old, new) ((old) * (new))
/* Targets are volatile, or these become a branch around the store, which random values make a poor
 * guess. */
#define MAX(old, new) (__builtin_expect((new) != (new), 0) ? (new) : (new) > (old) ? (new) : (old))
#define MIN(old, new) (__builtin_expect((new) != (new), 0) ? (new) : (new) < (old) ? (new) : (old))

/* The row's loop has a function to itself, so that all it needs stays in registers. */
#define DEFINE_PUT(name, T, COMBINE)                                                             \
    OPS_INLINE bool name##_group(T *to, const T *from, const int64_t *index, int size,           \
                                 row_steps steps)                                                \
    {                                                                                            \
        int64_t places[GROUP];                                                                   \
        T values[GROUP];                                                                         \
        for (int k = 0; k < size; k++) {                                                         \
            places[k] = index[k * steps.index];                                                  \
            values[k] = from[k * steps.from];                                                    \
            if (__builtin_expect((uint64_t)places[k] >= steps.limit, 0))                         \
                return false;                                                                    \
        }                                                                                        \
        for (int k = 0; k < size; k++) {                                                         \
            volatile T *target = to + k * steps.to + places[k] * steps.scale;                    \
            T old = *target;                                                                     \
            *target = COMBINE(old, values[k]);                                                   \
        }                                                                                        \
        return true;                                                                             \
    }                                                                                            \
                                                                                                 \
    OPS_INLINE bool name##_each(T *to, const T *from, const int64_t *index, int64_t count,       \
                                row_steps steps)                                                 \
    {                                                                                            \
        int64_t j = 0;                                                                           \
        for (; j + GROUP <= count; j += GROUP)                                                   \
            if (!name##_group(to + j * steps.to, from + j * steps.from, index + j * steps.index, \
                              GROUP, steps))                                                     \
                return false;                                                                    \
        for (; j < count; j++)                                                                   \
            if (!name##_group(to + j * steps.to, from + j * steps.from, index + j * steps.index, \
                              1, steps))                                                         \
                return false;                                                                    \
        return true;                                                                             \
    }                                                                                            \
                                                                                                 \
    [[gnu::noinline]] static bool name##_row(T *restrict to, const T *restrict from,             \
                                             const int64_t *index, int64_t count,                \
                                             const row_steps *steps)                             \
    {                                                                                            \
        if (steps->index == 0 && steps->to == 1 && steps->from == 1 &&                           \
            (uint64_t)*index < steps->limit) {                                                   \
            to += *index * steps->scale;                                                         \
            for (int64_t j = 0; j < count; j++)                                                  \
                to[j] = COMBINE(to[j], from[j]);                                                 \
            return true;                                                                         \
        }                                                                                        \
        if (steps->index == 1 && steps->to == 0 && steps->from == 1 && steps->scale == 1)        \
            return name##_each(to, from, index, count, (row_steps){0, 1, 1, 1, steps->limit});   \
        return name##_each(to, from, index, count, *steps);                                      \
    }                                                                                            \
                                                                                                 \
    static bool name(const void *job, const int64_t *offsets, int64_t rows, int64_t columns)     \
    {                                                                                            \
        const ops_put_area *area = job;                                                          \
        const int64_t *row = area->planes.rows.strides;                                          \
        row_steps steps = steps_of(area);                                                        \
        const ops_put *put = area->put;                                                          \
        T *to = (T *)put->to + START(OPS_PUT_TO);                                                \
        const T *from = (const T *)put->from + START(OPS_PUT_FROM);                              \
        const int64_t *index = put->index + START(OPS_PUT_INDEX);                                \
        int64_t ahead = bytes_to_prefetch(area, columns, sizeof(T));                             \
        for (int64_t i = 0; i < rows; i++) {                                                     \
            for (int64_t at = 0; i + 1 < rows && at < ahead; at += CACHE_LINE)                   \
                __builtin_prefetch((char *)(to + (i + 1) * row[OPS_PUT_TO]) + at, 1);            \
            if (!name##_row(to + i * row[OPS_PUT_TO], from + i * row[OPS_PUT_FROM],              \
                            index + i * row[OPS_PUT_INDEX], columns, &steps))                    \
                return false;                                                                    \
        }                                                                                        \
        return true;                                                                             \
    }
#define START(operand) (area->start[operand] + offsets[operand])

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
