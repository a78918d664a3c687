#include "ops/linalg/patch_loops.h"

#define DEFINE_ADD(type)                                                                         \
    static void add_##type(void *to, const void *from, const ops_rectangle *area)                \
    {                                                                                            \
        const ops_rectangle r = *area;                                                           \
        for (int64_t i = 0; i < r.rows; i++) {                                                   \
            char *restrict sums = (char *)to + i * r.to_row;                                     \
            const char *terms = (const char *)from + i * r.from_row;                             \
            for (int64_t j = 0; j < r.columns; j++)                                              \
                *(type *)(sums + j * r.to_column) += *(const type *)(terms + j * r.from_column); \
        }                                                                                        \
    }
DEFINE_ADD(float)
DEFINE_ADD(double)
DEFINE_ADD(uint32_t) /* unsigned, so that overflow wraps */
DEFINE_ADD(uint64_t)

const ops_patch_table OPS_LOOPS(ops_patch_loops) = {{
    [OPS_FLOAT32] = add_float,
    [OPS_FLOAT64] = add_double,
    [OPS_INT32] = add_uint32_t,
    [OPS_INT64] = add_uint64_t,
}};
