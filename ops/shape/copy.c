/* Copies and casts. No op changes a tensor, so a view serves wherever a plain copy is asked for. */
#include "ops/shape/shape.h"

enum { INPUT };

static bool infer_same(ops_call *call)
{
    return ops_add_view(call, call->args[INPUT].tensor, 0);
}

/* clang-format off */
const ops_op ops_op_alias = {
    .name = "alias",
    .summary = "Gives the input as it is.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2]}}),
    .args = {{OPS_MOVED("input")}},
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_same,
};

const ops_op ops_op_clone = {
    .name = "clone",
    .summary = "Gives a copy of the input.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2]}}),
    .args = {{OPS_MOVED("input")}},
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_same,
};
/* clang-format on */

static bool infer_item(ops_call *call)
{
    ops_tensor view = *call->args[INPUT].tensor;
    if (ops_element_count(&view) != 1)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must have exactly one element",
                        ops_shape_text(&view).text);
    view.rank = 0;
    return ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_item = {
    .name = "item",
    .summary = "Gives the only element of a tensor, with no dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[7]]}}),
    .args = {{OPS_MOVED("input")}},
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_item,
};
/* clang-format on */

static bool infer_to(ops_call *call)
{
    enum { DTYPE = 1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_dtype dtype = call->args[DTYPE].dtype;
    if (dtype == input->dtype)
        return infer_same(call);
    return ops_add_output_like(call, dtype, input->shape, input);
}

static bool run_to(ops_call *call)
{
    return ops_copy(call, &call->outputs[0].tensor, call->args[INPUT].tensor);
}

/* clang-format off */
const ops_op ops_op_to = {
    .name = "to",
    .summary = "Casts to another dtype: floats are rounded or truncated, and integers wrap.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1.5, -2.5]}, "params": {"dtype": "int32"}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"dtype", OPS_ARG_DTYPE},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_to,
    .run = run_to,
};
/* clang-format on */

enum { SRC = 1 };

static bool infer_copy(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    return ops_check_broadcasts_to(call, SRC, input, "input") &&
           ops_add_output_like(call, input->dtype, input->shape, input);
}

static bool run_copy(ops_call *call)
{
    return ops_copy(call, &call->outputs[0].tensor, call->args[SRC].tensor);
}

/* clang-format off */
const ops_op ops_op_copy = {
    .name = "copy",
    .summary = "Gives src, broadcast to the shape of the input and cast to its dtype.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[0.0, 0.0], [0.0, 0.0]], "src": [1, 2]}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {OPS_ANY_TENSOR("src")},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_copy,
    .run = run_copy,
};
/* clang-format on */
