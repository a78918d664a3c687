#include "ops/elementwise/choose_loops.h"

#include "ops/core/bytes.h"

/* One row of each operand. A step is 1, or 0 where one element is repeated. */
typedef struct {
    char *chosen;
    const uint8_t *conditions;
    const char *if_set, *if_clear;
    int64_t count;
    int set_step, clear_step;
} row;

/* Loading both values first leaves no branch, and so nothing to mispredict. */
#define CHOOSE_EACH(type, r)                                                                   \
    ({                                                                                         \
        type *restrict chosen = (type *)(r).chosen;                                            \
        const type *if_set = (const type *)(r).if_set, *if_clear = (const type *)(r).if_clear; \
        for (int64_t i = 0; i < (r).count; i++) {                                              \
            type mask = (type) - (type)((r).conditions[i] == 0);                               \
            chosen[i] = (type)((if_set[i * (r).set_step] & ~mask) |                            \
                               (if_clear[i * (r).clear_step] & mask));                         \
        }                                                                                      \
    })

#ifdef __AVX2__
#include <immintrin.h>

/* Memory sets the pace, so AVX-512's width gains nothing, and it would not fit short rows. */
typedef uint64_t vector __attribute__((vector_size(32), aligned(1), may_alias));

/* The compiler widens conditions in steps that cross lanes; one shuffle within lanes will do. */
OPS_INLINE __m256i clear_lanes(const uint8_t *conditions, int size)
{
    typedef uint8_t bytes __attribute__((vector_size(32)));
    const bytes places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    const void *at = conditions;
    __m256i all = size == 1   ? _mm256_loadu_si256(at)
                  : size == 2 ? _mm256_broadcastsi128_si256(_mm_loadu_si128(at))
                  : size == 4 ? _mm256_broadcastq_epi64(_mm_loadl_epi64(at))
                              : _mm256_broadcastd_epi32(_mm_loadu_si32(at));
    __m256i clear = _mm256_cmpeq_epi8(all, _mm256_setzero_si256());
    return size == 1 ? clear : _mm256_shuffle_epi8(clear, (__m256i)(places / (uint8_t)size));
}

OPS_INLINE void choose_vector(row r, int64_t at, vector set, vector clear, int size)
{
    if (r.set_step)
        set = *(const vector *)(r.if_set + at * size);
    if (r.clear_step)
        clear = *(const vector *)(r.if_clear + at * size);
    vector mask = (vector)clear_lanes(r.conditions + at, size);
    *(vector *)(r.chosen + at * size) = (set & ~mask) | (clear & mask);
}

/* The last vector overlaps the one before it. */
OPS_INLINE bool choose_by_vectors(row r, int size)
{
    int64_t lanes = (int64_t)sizeof(vector) / size, last = r.count - lanes;
    if (last < 0)
        return false;
    vector set = ops_repeated(r.if_set, size) + (vector){};
    vector clear = ops_repeated(r.if_clear, size) + (vector){};
#pragma GCC unroll 2
    for (int64_t at = 0; at < last; at += lanes)
        choose_vector(r, at, set, clear, size);
    choose_vector(r, last, set, clear, size);
    return true;
}
#else
#define choose_by_vectors(r, size) false
#endif

OPS_INLINE void choose_row(row r, int size)
{
    if (choose_by_vectors(r, size))
        return;
    size == 1   ? CHOOSE_EACH(uint8_t, r)
    : size == 2 ? CHOOSE_EACH(uint16_t, r)
    : size == 4 ? CHOOSE_EACH(uint32_t, r)
                : CHOOSE_EACH(uint64_t, r);
}

/* With one condition for the row, it is a copy. */
OPS_INLINE void copy_row(row r, int size)
{
    const char *from = *r.conditions ? r.if_set : r.if_clear;
    if (*r.conditions ? r.set_step : r.clear_step)
        ops_copy_bytes(r.chosen, from, (size_t)(r.count * size));
    else
        ops_fill_bytes(r.chosen, from, r.count * size, size);
}

OPS_INLINE void each_row(row r, const ops_planes *planes, int64_t rows, bool copies, int size)
{
    const ops_axis down = planes->rows;
    for (; rows > 0; rows--) {
        copies ? copy_row(r, size) : choose_row(r, size);
        r.chosen += down.strides[OPS_CHOSEN];
        r.conditions += down.strides[OPS_CONDITION];
        r.if_set += down.strides[OPS_IF_SET];
        r.if_clear += down.strides[OPS_IF_CLEAR];
    }
}

/* Constant steps give each case a loop of its own. */
OPS_INLINE row with_steps(row r, int set_step, int clear_step)
{
    r.set_step = set_step, r.clear_step = clear_step;
    return r;
}

OPS_INLINE void choose_rows(char *const *at, const ops_planes *planes, int64_t rows,
                            int64_t columns, int size)
{
    row first = {at[OPS_CHOSEN], (uint8_t *)at[OPS_CONDITION], at[OPS_IF_SET], at[OPS_IF_CLEAR],
                 columns};
    const int64_t *steps = planes->columns.strides;
    bool set_varies = steps[OPS_IF_SET], clear_varies = steps[OPS_IF_CLEAR];
    if (!steps[OPS_CONDITION])
        each_row(with_steps(first, set_varies, clear_varies), planes, rows, true, size);
    else if (set_varies && clear_varies)
        each_row(with_steps(first, 1, 1), planes, rows, false, size);
    else if (set_varies)
        each_row(with_steps(first, 1, 0), planes, rows, false, size);
    else if (clear_varies)
        each_row(with_steps(first, 0, 1), planes, rows, false, size);
    else
        each_row(with_steps(first, 0, 0), planes, rows, false, size);
}

#define DEFINE_LOOPS(size)                                                                  \
    static bool dense_##size(void *out, const void *const *in, int64_t count, const void *) \
    {                                                                                       \
        choose_row((row){out, in[0], in[1], in[2], count, 1, 1}, size);                     \
        return true;                                                                        \
    }                                                                                       \
    static void rows_##size(char *const *operands, const ops_planes *planes, int64_t rows,  \
                            int64_t columns)                                                \
    {                                                                                       \
        choose_rows(operands, planes, rows, columns, size);                                 \
    }
DEFINE_LOOPS(1)
DEFINE_LOOPS(2)
DEFINE_LOOPS(4)
DEFINE_LOOPS(8)

const ops_choose_table OPS_LOOPS(ops_choose_loops) = {{dense_1, dense_2, dense_4, dense_8},
                                                      {rows_1, rows_2, rows_4, rows_8}};
