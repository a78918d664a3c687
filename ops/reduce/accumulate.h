/* The dtypes of ops that add up or multiply along dims, and take an optional `dtype`. */
#pragma once

#include "ops/core/kernel.h"

/* The result's: `dtype` if it is given; otherwise the input's for floats, and int64 for the rest.
 */
static inline ops_dtype ops_accumulated_dtype(const ops_tensor *input, const ops_value *dtype)
{
    return dtype->given                             ? dtype->dtype
           : ops_dtype_in(input->dtype, OPS_FLOATS) ? input->dtype
                                                    : OPS_INT64;
}

/* What the loops read to make a result of `dtype`. */
static inline ops_dtype ops_accumulator_dtype(ops_dtype dtype)
{
    return ops_dtype_in(dtype, OPS_FLOATS) ? ops_arithmetic_dtype(dtype) : OPS_INT64;
}
