/* Elementwise extremes. A NaN in any input is the result. */
#include <math.h>

#include "ops/elementwise/elementwise.h"

OPS_BINARY_OP(maximum, OPS_ALL_DTYPES, "The larger of input and other.", (), OPS_LOOP_maximum,
              OPS_KEEPS_DTYPE, 0.2);
OPS_BINARY_OP(minimum, OPS_ALL_DTYPES, "The smaller of input and other.", (), OPS_LOOP_minimum,
              OPS_KEEPS_DTYPE, 0.2);

enum { INPUT, MIN, MAX };

static bool adjust_clamp(ops_call *call, ops_formula *formula)
{
    if (formula->input_count == 1)
        return ops_fail(call, OPS_MISSING_ARGUMENT, MIN, "clamp needs min, max or both");
    if (formula->input_count == 2)
        formula->loop = call->args[MIN].given ? OPS_LOOP_maximum : OPS_LOOP_minimum;
    return true;
}

/* Sets `constant` to a scalar bound other than NaN, or leaves it if the bound is left out. */
static bool take_constant_bound(const ops_value *bound, ops_scalar *constant)
{
    if (!bound->given)
        return true;
    if (!bound->tensor->is_scalar || bound->tensor->dtype == OPS_UINT64)
        return false;
    constant->dtype = bound->tensor->dtype == OPS_FLOAT64 ? OPS_FLOAT64 : OPS_INT64;
    ops_cast(&constant->integer, constant->dtype, bound->tensor->data, bound->tensor->dtype, 1);
    return !isnan(ops_scalar_real(*constant));
}

void ops_narrow_idle_bounds(ops_scalar bounds[static 2], ops_dtype dtype)
{
    if (!ops_dtype_in(dtype, OPS_INTEGERS))
        return;
    int64_t lowest = ops_dtype_min(dtype);
    uint64_t highest = ops_dtype_max(dtype);
    if (ops_scalar_real(bounds[0]) < (double)lowest)
        bounds[0] = (ops_scalar){OPS_INT64, .integer = lowest};
    if (ops_scalar_real(bounds[1]) > (double)highest && highest <= INT64_MAX)
        bounds[1] = (ops_scalar){OPS_INT64, .integer = (int64_t)highest};
}

static bool specialize_clamp(ops_call *call, ops_formula *formula)
{
    ops_dtype dtype = formula->dtype;
    ops_scalar *bounds = formula->constants;
    bounds[0] = ops_real_scalar(-INFINITY), bounds[1] = ops_real_scalar(INFINITY);
    if (!ops_dtype_in(dtype, OPS_FLOATS)) {
        bounds[0] = (ops_scalar){OPS_INT64, .integer = ops_dtype_min(dtype)};
        bounds[1] = (ops_scalar){OPS_INT64, .integer = (int64_t)ops_dtype_max(dtype)};
    }
    bool are_constant = take_constant_bound(&call->args[MIN], &bounds[0]) &&
                        take_constant_bound(&call->args[MAX], &bounds[1]);
    if (are_constant) {
        formula->loop = OPS_LOOP_hardtanh;
        formula->input_count = 1;
        ops_narrow_idle_bounds(bounds, dtype);
    }
    for (int arg = MIN; arg <= MAX; arg++) {
        if (!call->args[arg].given || !call->args[arg].tensor->is_scalar)
            continue;
        ops_tensor bound =
            are_constant ? ops_scalar_tensor(&bounds[arg - MIN]) : *call->args[arg].tensor;
        if (!ops_check_fits(&bound, dtype, ops_arg_name(call, arg), &call->error))
            return false;
    }
    return true;
}

/* clang-format off */
const ops_op ops_op_clamp = {
    .name = "clamp",
    .summary = "Limits each element to [min, max]; either may be left out.",
    .example = OPS_EXAMPLE({"inputs": {"input": [-2.0, 0.5, 3.0], "min": 0, "max": 1}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES},
        {"min", OPS_ARG_OPERAND, .optional = true, .dtypes = OPS_ALL_DTYPES},
        {"max", OPS_ARG_OPERAND, .optional = true, .dtypes = OPS_ALL_DTYPES},
    },
    OPS_ELEMENTWISE(OPS_LOOP_clamp, OPS_KEEPS_DTYPE, 0.2, .adjust = adjust_clamp,
                    .specialize = specialize_clamp),
};
/* clang-format on */
