#include "ops/norm/parameters.h"

#include <string.h>

enum { INPUT };

bool ops_check_norm_parameters(ops_call *call, int first, int last, ops_ints shape,
                               const char *source)
{
    ops_dtype dtype = call->args[INPUT].tensor->dtype, computed = ops_arithmetic_dtype(dtype);
    for (int arg = first; arg <= last; arg++) {
        if (!call->args[arg].given)
            continue;
        const ops_tensor *given = call->args[arg].tensor;
        if (given->dtype != dtype && given->dtype != computed)
            return ops_fail(call, OPS_INVALID_DTYPE, arg, "%s is %s, but input is %s",
                            ops_arg_name(call, arg), ops_dtype_name(given->dtype),
                            ops_dtype_name(dtype));
        if (given->rank != shape.count ||
            memcmp(given->shape, shape.at, shape.count * sizeof *shape.at) != 0)
            return ops_fail(call, OPS_INVALID_SHAPE, arg,
                            "%s has shape %s, but must have %s, from %s", ops_arg_name(call, arg),
                            ops_shape_text(given).text, ops_ints_text(shape.at, shape.count).text,
                            source);
        ops_read_as(call, arg, computed);
    }
    return true;
}

bool ops_check_channel_parameters(ops_call *call, int first, int last)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (input->rank < 2)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but %s needs [batch, channels, ...]",
                        ops_shape_text(input).text, call->op->name);
    return ops_check_norm_parameters(call, first, last, (ops_ints){&input->shape[1], 1},
                                     "the channels of input");
}
