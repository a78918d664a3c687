#include "ops/elementwise/choose.h"

enum { CONDITION, INPUT, OTHER };

static bool infer(ops_call *call)
{
    const ops_tensor *values[] = {call->args[INPUT].tensor, call->args[OTHER].tensor};
    ops_tensor result;
    if (!ops_result_dtype(values, 2, &result.dtype, &call->error) ||
        !ops_broadcast_args(call, (const int[]){CONDITION, INPUT, OTHER}, 3, &result))
        return false;
    return ops_add_output(call, result.dtype, result.rank, result.shape);
}

/* Promotion ignores the size of a rank-0 value, so only such a one can overflow the result. */
static bool check_data(ops_call *call)
{
    for (int arg = INPUT; arg <= OTHER; arg++) {
        const ops_tensor *value = call->args[arg].tensor;
        if (value->rank == 0 && !ops_check_fits(value, call->outputs[0].tensor.dtype,
                                                ops_arg_name(call, arg), &call->error))
            return false;
    }
    return true;
}

static bool run(ops_call *call)
{
    return check_data(call) && ops_choose(call, call->args[CONDITION].tensor,
                                          call->args[INPUT].tensor, call->args[OTHER].tensor);
}

/* clang-format off */
const ops_op ops_op_where = {
    .name = "where",
    .summary = "Takes input where condition is set and other elsewhere, broadcasting all three.",
    .example = OPS_EXAMPLE(
        {"inputs": {"condition": [[true, false], [false, true]], "input": [[1.0, 2.0], [3.0, 4.0]],
                    "other": 0}}),
    .args = {
        [CONDITION] = {"condition", OPS_ARG_TENSOR,
                       .dtypes = OPS_ONLY(OPS_BOOL) | OPS_ONLY(OPS_UINT8)},
        [INPUT] = {"input", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES, .picked = true},
        [OTHER] = {"other", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES, .picked = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
