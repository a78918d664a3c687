/* Tensors that hold one value throughout. */
#include "ops/shape/shape.h"

enum { INPUT, VALUE };

/* Where an op's arguments are. */
typedef struct {
    int value, dtype;
} fill_family;

static ops_tensor filler(const ops_call *call)
{
    static const ops_scalar zero = {.dtype = OPS_FLOAT64};
    int arg = ((const fill_family *)call->op->family)->value;
    if (arg == OPS_NO_ARG)
        return ops_scalar_tensor(&zero);
    return ops_is_input(&call->op->args[arg]) ? *call->args[arg].tensor
                                              : ops_scalar_tensor(&call->args[arg].scalar);
}

static bool check_data(ops_call *call)
{
    ops_tensor value = filler(call);
    return ops_check_filler(call, ((const fill_family *)call->op->family)->value, &value,
                            call->outputs[0].tensor.dtype);
}

static ops_dtype dtype_or(const ops_call *call, ops_dtype fallback)
{
    const ops_value *dtype = &call->args[((const fill_family *)call->op->family)->dtype];
    return dtype->given ? dtype->dtype : fallback;
}

static bool infer_sized(ops_call *call)
{
    enum { SIZE };
    ops_ints size = call->args[SIZE].ints;
    ops_dtype dtype = filler(call).dtype;
    if (dtype == OPS_FLOAT64)
        dtype = OPS_FLOAT32;
    return ops_check_rank(call, SIZE, size.count) && ops_check_at_least(call, SIZE, 0) &&
           ops_add_output(call, dtype_or(call, dtype), size.count, size.at) && check_data(call);
}

static bool infer_like(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    return ops_add_output_like(call, dtype_or(call, input->dtype), input->shape, input) &&
           check_data(call);
}

static bool infer_scalar(ops_call *call)
{
    return ops_add_output(call, dtype_or(call, OPS_FLOAT32), 0, nullptr) && check_data(call);
}

static bool infer_fill(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    return ops_check_no_dims(call, VALUE) &&
           ops_add_output_like(call, input->dtype, input->shape, input);
}

static bool run(ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_tensor value = filler(call);
    uint64_t bytes;
    ops_cast(&bytes, output->dtype, value.data, value.dtype, 1);
    ops_tensor element = ops_tensor_of(output->dtype, 0, nullptr, &bytes);
    return ops_copy(call, output, &element);
}

static bool run_fill(ops_call *call)
{
    return check_data(call) && run(call);
}

/* clang-format off */
const ops_op ops_op_full = {
    .name = "full",
    .summary = "Makes a tensor that holds one value.",
    .example = OPS_EXAMPLE({"params": {"size": [2, 3], "fill_value": 1.5}}),
    .args = {
        {"size", OPS_ARG_INTS},
        {"fill_value", OPS_ARG_SCALAR},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .family = &(const fill_family){.value = 1, .dtype = 2},
    .infer = infer_sized,
    .run = run,
};

const ops_op ops_op_empty = {
    .name = "empty",
    .summary = "Makes a tensor of zeros, where PyTorch would leave whatever the memory held.",
    .example = OPS_EXAMPLE({"params": {"size": [2, 3]}}),
    .args = {
        {"size", OPS_ARG_INTS},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .family = &(const fill_family){.value = OPS_NO_ARG, .dtype = 1},
    .infer = infer_sized,
    .run = run,
};

const ops_op ops_op_scalar_tensor = {
    .name = "scalar_tensor",
    .summary = "Makes a tensor with no dims, float32 unless `dtype` says otherwise.",
    .example = OPS_EXAMPLE({"params": {"s": 3, "dtype": "int32"}}),
    .args = {
        {"s", OPS_ARG_SCALAR},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .family = &(const fill_family){.value = 0, .dtype = 1},
    .infer = infer_scalar,
    .run = run,
};

const ops_op ops_op_full_like = {
    .name = "full_like",
    .summary = "Makes a tensor of the input's shape that holds one value.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]]}, "params": {"fill_value": 7}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"fill_value", OPS_ARG_SCALAR},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const fill_family){.value = 1, .dtype = 2},
    .infer = infer_like,
    .run = run,
};

const ops_op ops_op_fill = {
    .name = "fill",
    .summary = "Replaces every element with one value, a scalar or a tensor with no dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]], "value": 7}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"value", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const fill_family){.value = VALUE, .dtype = OPS_NO_ARG},
    .infer = infer_fill,
    .run = run_fill,
    .check_data = check_data,
};
/* clang-format on */
