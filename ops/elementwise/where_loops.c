#include "ops/elementwise/where_loops.h"

/* Loading both values first leaves no branch, and so nothing to mispredict. */
#define DEFINE_SELECT(type)                                                                        \
    static bool select_##type(void *out, const void *const *in, int64_t count, const void *params) \
    {                                                                                              \
        (void)params;                                                                              \
        type *restrict results = out;                                                              \
        const uint8_t *conditions = in[0];                                                         \
        const type *if_set = in[1], *if_clear = in[2];                                             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type mask = (type) - (type)(conditions[i] == 0);                                       \
            results[i] = (type)((if_set[i] & ~mask) | (if_clear[i] & mask));                       \
        }                                                                                          \
        return true;                                                                               \
    }

DEFINE_SELECT(uint8_t)
DEFINE_SELECT(uint16_t)
DEFINE_SELECT(uint32_t)
DEFINE_SELECT(uint64_t)

const ops_select_table OPS_LOOPS(ops_select_loops) = {
    {select_uint8_t, select_uint16_t, select_uint32_t, select_uint64_t}};
