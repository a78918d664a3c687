#include "ops/indexing/stablehlo_gather_loops.h"

#define DEFINE_ADD_STARTS(type)                                                                   \
    OPS_INLINE void add_##type(type *restrict offsets, int64_t count, ops_starts s, int64_t step) \
    {                                                                                             \
        const int32_t *narrow = s.starts;                                                         \
        const int64_t *wide = s.starts;                                                           \
        type highest = (type)s.highest, stride = (type)s.stride;                                  \
        int64_t if_negative = s.dtype == OPS_UINT64 ? highest : 0;                                \
        if (s.dtype == OPS_INT32) {                                                               \
            for (int64_t i = 0; i < count; i++) {                                                 \
                type start = narrow[i * step] < 0 ? 0 : narrow[i * step];                         \
                offsets[i] += (start < highest ? start : highest) * stride;                       \
            }                                                                                     \
            return;                                                                               \
        }                                                                                         \
        for (int64_t i = 0; i < count; i++)                                                       \
            offsets[i] +=                                                                         \
                (type)ops_min(wide[i * step] < 0 ? if_negative : wide[i * step], highest) *       \
                stride;                                                                           \
    }                                                                                             \
    static void add_starts_##type(void *offsets, int64_t count, const ops_starts *starts)         \
    {                                                                                             \
        if (starts->step == 1)                                                                    \
            add_##type(offsets, count, *starts, 1);                                               \
        else if (starts->step == 2)                                                               \
            add_##type(offsets, count, *starts, 2);                                               \
        else                                                                                      \
            add_##type(offsets, count, *starts, starts->step);                                    \
    }

DEFINE_ADD_STARTS(int32_t)
DEFINE_ADD_STARTS(int64_t)

const ops_starts_table OPS_LOOPS(ops_starts_loops) = {add_starts_int32_t, add_starts_int64_t};
