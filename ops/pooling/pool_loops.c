#include "ops/pooling/pool_loops.h"

#include <math.h>

#include "ops/core/tensor.h"

enum { UNROLL = 4 };

/* How the windows of one vector lie: only one, or 1, 2 or any number of elements apart. */
typedef enum { ALONE, ADJACENT, ALTERNATE, SPREAD } spacing;

#define CHOOSE(mask, set, clear) (((set) & (mask)) | ((clear) & ~(mask)))

#define EACH_2(F, arg) F(0, arg), F(1, arg)
#define EACH_4(F, arg) EACH_2(F, arg), F(2, arg), F(3, arg)
#define EACH_8(F, arg) EACH_4(F, arg), F(4, arg), F(5, arg), F(6, arg), F(7, arg)
#define EACH_16(F, arg)                                                                   \
    EACH_8(F, arg), F(8, arg), F(9, arg), F(10, arg), F(11, arg), F(12, arg), F(13, arg), \
        F(14, arg), F(15, arg)
#define ALTERNATE_LANE(lane, lanes) (2 * (lane) + (2 * (lane) >= (lanes)))
#define SPREAD_LANE(lane, step) from[(lane) * (step)]

#if OPS_VECTOR_BYTES == 16
#define NARROW_LANES 4
#define WIDE_LANES 2
#elif OPS_VECTOR_BYTES == 32
#define NARROW_LANES 8
#define WIDE_LANES 4
#else
#define NARROW_LANES 16
#define WIDE_LANES 8
#endif

/* Truncates, and wraps where the lowest int64 is divided by -1. */
static int64_t divide_whole(int64_t sum, int64_t divisor)
{
    return divisor == -1 ? (int64_t)(0 - (uint64_t)sum) : sum / divisor;
}

#define T float
#define INDEX int32_t
#define LANES NARROW_LANES
#include "ops/pooling/pool_template.h"

#define T double
#define INDEX int64_t
#define LANES WIDE_LANES
#include "ops/pooling/pool_template.h"

#define T int32_t
#define UNSIGNED uint32_t
#define LANES NARROW_LANES
#include "ops/pooling/pool_template.h"

#define T int64_t
#define UNSIGNED uint64_t
#define LANES WIDE_LANES
#include "ops/pooling/pool_template.h"

const ops_pool_table OPS_LOOPS(ops_pool_loops) = {
    OPS_VECTOR_BYTES,
    {
        [OPS_INT32] = {max_int32_t, max_indices_int32_t},
        [OPS_INT64] = {max_int64_t, max_indices_int64_t, average_int64_t},
        [OPS_FLOAT32] = {max_float, max_indices_float, average_float},
        [OPS_FLOAT64] = {max_double, max_indices_double, average_double},
    },
};
