/* Affine quantization to plain integer tensors, as in torch.ops.quantized_decomposed. */
#include <float.h>
#include <inttypes.h>

#include "ops/elementwise/elementwise.h"

enum { INPUT, SCALE, ZERO_POINT, QUANT_MIN, QUANT_MAX, DTYPE, OUT_DTYPE };

enum {
    QUANTIZED = OPS_ONLY(OPS_UINT8) | OPS_ONLY(OPS_INT8) | OPS_ONLY(OPS_UINT16) |
                OPS_ONLY(OPS_INT16) | OPS_ONLY(OPS_INT32),
};

static int64_t integer_or(const ops_call *call, int arg, int64_t fallback)
{
    return call->args[arg].given ? call->args[arg].integer : fallback;
}

static bool check_dtype(ops_call *call, int arg, ops_dtype dtype, ops_dtype_set allowed)
{
    return ops_dtype_in(dtype, allowed) ||
           ops_fail(call, OPS_INVALID_DTYPE, arg, "%s is %s, but must be %s",
                    ops_arg_name(call, arg), ops_dtype_name(dtype), ops_dtypes_text(allowed).text);
}

static bool check_encoding(ops_call *call, ops_dtype dtype)
{
    double scale = call->args[SCALE].real;
    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return ops_fail(call, OPS_INVALID_ARGUMENT, SCALE,
                        "scale is %g, but must be a positive, normal float32", scale);

    int64_t lowest = ops_dtype_min(dtype), highest = (int64_t)ops_dtype_max(dtype);
    for (int arg = ZERO_POINT; arg <= QUANT_MAX; arg++) {
        int64_t value = integer_or(call, arg, 0);
        if (value < lowest || value > highest)
            return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                            "%s is %" PRId64 ", but %s holds %" PRId64 " to %" PRId64,
                            ops_arg_name(call, arg), value, ops_dtype_name(dtype), lowest, highest);
    }
    lowest = integer_or(call, QUANT_MIN, lowest);
    highest = integer_or(call, QUANT_MAX, highest);
    return lowest <= highest ||
           ops_fail(call, OPS_INVALID_ARGUMENT, QUANT_MIN,
                    "quant_min is %" PRId64 ", but must not be above quant_max, %" PRId64, lowest,
                    highest);
}

static bool infer_quantize(ops_call *call)
{
    ops_dtype dtype = call->args[DTYPE].dtype;
    return check_dtype(call, DTYPE, dtype, QUANTIZED) && check_encoding(call, dtype) &&
           ops_add_elementwise_output(call, dtype, call->args[INPUT].tensor, 0.4);
}

static bool run_quantize(ops_call *call)
{
    ops_dtype dtype = call->args[DTYPE].dtype;
    int64_t lowest = integer_or(call, QUANT_MIN, ops_dtype_min(dtype));
    int64_t highest = integer_or(call, QUANT_MAX, (int64_t)ops_dtype_max(dtype));
    ops_tensor floor = ops_tensor_of(OPS_INT64, 0, nullptr, &lowest),
               ceiling = ops_tensor_of(OPS_INT64, 0, nullptr, &highest);
    ops_formula formula = {
        OPS_LOOP_quantize,
        .input_count = 3,
        .inputs = {call->args[INPUT].tensor, &floor, &ceiling},
        .constants = {ops_real_scalar((float)(1 / call->args[SCALE].real)),
                      {OPS_INT64, .integer = call->args[ZERO_POINT].integer}},
    };
    /* float32 does not hold the ends of int32's range. */
    ops_set_formula_dtype(&formula, dtype == OPS_INT32 ? OPS_FLOAT64 : OPS_FLOAT32);
    return ops_apply_formula(call, &formula);
}

static bool infer_dequantize(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_dtype dtype = call->args[OUT_DTYPE].dtype;
    if (call->args[DTYPE].given && call->args[DTYPE].dtype != input->dtype)
        return ops_fail(call, OPS_INVALID_DTYPE, DTYPE, "dtype is %s, but input is %s",
                        ops_dtype_name(call->args[DTYPE].dtype), ops_dtype_name(input->dtype));
    return check_dtype(call, OUT_DTYPE, dtype, OPS_FLOATS) && check_encoding(call, input->dtype) &&
           ops_add_elementwise_output(call, dtype, input, 0.3);
}

static bool run_dequantize(ops_call *call)
{
    ops_formula formula = {
        OPS_LOOP_dequantize,
        .input_count = 1,
        .inputs = {call->args[INPUT].tensor},
        .constants = {ops_real_scalar(call->args[SCALE].real),
                      {OPS_INT64, .integer = call->args[ZERO_POINT].integer}},
    };
    ops_set_formula_dtype(&formula, call->args[OUT_DTYPE].dtype);
    return ops_apply_formula(call, &formula);
}

#define ENCODING                                          \
    {"scale", OPS_ARG_REAL}, {"zero_point", OPS_ARG_INT}, \
        {"quant_min", OPS_ARG_INT, .optional = true},     \
    {                                                     \
        "quant_max", OPS_ARG_INT, .optional = true        \
    }

/* clang-format off */
const ops_op ops_op_quantize_per_tensor = {
    .name = "quantize_per_tensor",
    .summary = "round(input / scale) + zero_point, clamped to [quant_min, quant_max] or dtype's "
               "range.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [-1.0, 0.0, 0.26, 20.0]},
         "params": {"scale": 0.1, "zero_point": 10, "dtype": "int8"}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS & ~OPS_ONLY(OPS_FLOAT64)},
        ENCODING,
        {"dtype", OPS_ARG_DTYPE},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_quantize,
    .run = run_quantize,
};

const ops_op ops_op_dequantize_per_tensor = {
    .name = "dequantize_per_tensor",
    .summary = "(input - zero_point) * scale.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": {"dtype": "int8", "data": [0, 10, 13, 127]}},
         "params": {"scale": 0.1, "zero_point": 10}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = QUANTIZED},
        ENCODING,
        {"dtype", OPS_ARG_DTYPE, .optional = true},
        {"out_dtype", OPS_ARG_DTYPE, OPS_DEFAULT(dtype, OPS_FLOAT32)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_dequantize,
    .run = run_dequantize,
};
/* clang-format on */
