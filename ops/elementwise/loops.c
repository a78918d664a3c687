#include "ops/elementwise/loops.h"

#include "ops/core/dtype.h"

const float ops_opaque_zero = 0;

ops_dtype ops_loop_dtype(ops_dtype dtype)
{
    return dtype == OPS_UINT16   ? OPS_INT32
           : dtype == OPS_UINT32 ? OPS_INT64
                                 : ops_arithmetic_dtype(dtype);
}

ops_map_fn *ops_find_loop(ops_loop loop, ops_dtype dtype)
{
    switch (dtype) {
    case OPS_FLOAT32:
        return OPS_PICK_LOOPS(ops_float32_loops)->at[loop];
    case OPS_FLOAT64:
        return OPS_PICK_LOOPS(ops_float64_loops)->at[loop];
    case OPS_INT8:
        return OPS_PICK_LOOPS(ops_int8_loops)->at[loop];
    case OPS_INT16:
        return OPS_PICK_LOOPS(ops_int16_loops)->at[loop];
    case OPS_INT32:
        return OPS_PICK_LOOPS(ops_int32_loops)->at[loop];
    case OPS_INT64:
        return OPS_PICK_LOOPS(ops_int64_loops)->at[loop];
    case OPS_UINT64:
        return OPS_PICK_LOOPS(ops_uint64_loops)->at[loop];
    default:
        return OPS_PICK_LOOPS(ops_uint8_loops)->at[loop];
    }
}

ops_map_fn *ops_find_half_loop(ops_loop loop, ops_dtype dtype)
{
    if (dtype == OPS_FLOAT16)
        return OPS_PICK_LOOPS(ops_float16_loops)->at[loop];
    return dtype == OPS_BFLOAT16 ? OPS_PICK_LOOPS(ops_bfloat16_loops)->at[loop] : nullptr;
}
