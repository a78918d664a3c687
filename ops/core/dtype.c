#include "ops/core/dtype.h"

#include <inttypes.h>
#include <math.h>

#include "ops/core/error.h"
#include "ops/core/map.h"

const char *ops_dtype_name(ops_dtype dtype)
{
    static const char *const names[OPS_DTYPE_COUNT] = {
        "bool",   "uint8", "int8",    "uint16",   "int16",   "uint32",  "int32",
        "uint64", "int64", "float16", "bfloat16", "float32", "float64",
    };
    return names[dtype];
}

uint64_t ops_dtype_max(ops_dtype dtype)
{
    size_t bits = ops_dtype_size(dtype) * 8 - ops_dtype_in(dtype, OPS_SIGNED);
    return dtype == OPS_BOOL ? 1 : UINT64_MAX >> (64 - bits);
}

int64_t ops_dtype_min(ops_dtype dtype)
{
    return ops_dtype_in(dtype, OPS_SIGNED) ? -(int64_t)ops_dtype_max(dtype) - 1 : 0;
}

ops_tensor ops_scalar_tensor(const ops_scalar *scalar)
{
    /* On a little-endian machine a bool is the first byte of `integer`. */
    return (ops_tensor){
        .data = (void *)&scalar->integer, .dtype = scalar->dtype, .is_scalar = true};
}

bool ops_check_fits(const ops_tensor *tensor, ops_dtype dtype, const char *arg, ops_error *error)
{
    if (tensor->dtype == dtype)
        return true;

    double real, rounded;
    uint64_t cast;
    ops_cast(&real, OPS_FLOAT64, tensor->data, tensor->dtype, 1);
    ops_cast(&cast, dtype, tensor->data, tensor->dtype, 1);
    ops_cast(&rounded, OPS_FLOAT64, &cast, dtype, 1);
    /* Wrapping moves an integer much further than reading it as a double does. */
    if (ops_dtype_in(dtype, OPS_FLOATS) ? isinf(rounded) == isinf(real) : rounded == real)
        return true;

    if (ops_dtype_in(tensor->dtype, OPS_SIGNED)) {
        int64_t integer;
        ops_cast(&integer, OPS_INT64, tensor->data, tensor->dtype, 1);
        return ops_error_set(error, OPS_VALUE_OUT_OF_RANGE, arg,
                             "%s is %" PRId64 ", which does not fit the result's dtype, %s", arg,
                             integer, ops_dtype_name(dtype));
    }
    return ops_error_set(error, OPS_VALUE_OUT_OF_RANGE, arg,
                         "%s is %.15g, which does not fit the result's dtype, %s", arg, real,
                         ops_dtype_name(dtype));
}
