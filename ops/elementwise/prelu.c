#include <inttypes.h>

#include "ops/elementwise/elementwise.h"

enum { INPUT, WEIGHT };

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *weight = call->args[WEIGHT].tensor;
    int64_t channels = input->rank > 1 ? input->shape[1] : 1;
    if (weight->dtype != input->dtype)
        return ops_fail(call, OPS_INVALID_DTYPE, WEIGHT, "weight is %s, but input is %s",
                        ops_dtype_name(weight->dtype), ops_dtype_name(input->dtype));
    if (weight->rank > 1 || (ops_element_count(weight) != 1 && weight->shape[0] != channels))
        return ops_fail(
            call, OPS_INVALID_SHAPE, WEIGHT,
            "weight has shape %s, but must be one value, or one for each of the %" PRId64
            " channels",
            ops_shape_text(weight).text, channels);
    return ops_add_elementwise_output(call, input->dtype, input, 0.2);
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor slopes = *call->args[WEIGHT].tensor;
    if (ops_element_count(&slopes) == 1)
        slopes.rank = 0;
    else
        while (slopes.rank < input->rank - 1)
            slopes.shape[slopes.rank++] = 1;

    ops_formula formula = {OPS_LOOP_prelu, .input_count = 2, .inputs = {input, &slopes}};
    ops_set_formula_dtype(&formula, input->dtype);
    return ops_apply_formula(call, &formula);
}

/* clang-format off */
const ops_op ops_op_prelu = {
    .name = "prelu",
    .summary = "Scales negative elements by their channel's weight.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[-1.0, -2.0], [3.0, -4.0]], "weight": [0.5, 0.25]}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"weight", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
