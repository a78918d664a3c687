/* layer_norm and rms_norm, which differ in whether they take the mean away. */
#include <float.h>
#include <string.h>

#include "ops/norm/loops.h"
#include "ops/norm/parameters.h"
#include "ops/norm/rows.h"
#include "ops/reduce/lines.h"

enum { INPUT, NORMALIZED_SHAPE, WEIGHT, BIAS, EPS, RMS_EPS = BIAS };

typedef struct {
    const ops_norm_loops *loops;
    int64_t length;
    ops_row_norm norm;
} norm_job;

static int64_t row_length(const ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    return ops_shape_product(input, input->rank - call->args[NORMALIZED_SHAPE].ints.count,
                             input->rank);
}

static bool infer_up_to(ops_call *call, int last_parameter)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints shape = call->args[NORMALIZED_SHAPE].ints;
    if (shape.count < 1 || shape.count > input->rank ||
        memcmp(shape.at, input->shape + input->rank - shape.count,
               shape.count * sizeof *shape.at) != 0)
        return ops_fail(
            call, OPS_INVALID_SHAPE, NORMALIZED_SHAPE,
            "normalized_shape is %s, but must be the last one or more sizes of input, %s",
            ops_ints_text(shape.at, shape.count).text, ops_shape_text(input).text);
    return ops_check_norm_parameters(call, WEIGHT, last_parameter, shape, "normalized_shape") &&
           ops_add_like_input(call, input->dtype, input->dtype, false, 0.4) &&
           ops_need_row_scratch(call, 0, row_length(call));
}

static bool infer_layer_norm(ops_call *call)
{
    return infer_up_to(call, BIAS);
}

static bool infer_rms_norm(ops_call *call)
{
    return infer_up_to(call, WEIGHT);
}

static void normalize_rows(const void *data, void *out, const void *in, int64_t, int64_t count)
{
    const norm_job *job = data;
    job->loops->normalize_rows(out, in, count, job->length, &job->norm);
}

static bool normalize(ops_call *call, ops_row_norm norm)
{
    ops_dtype dtype = ops_arithmetic_dtype(call->args[INPUT].tensor->dtype);
    norm_job job = {ops_find_norm_loops(dtype), row_length(call), norm};
    return ops_run_rows(call, 0, job.length, normalize_rows, &job);
}

static const void *data_if_given(const ops_value *value)
{
    return value->given ? value->tensor->data : nullptr;
}

static bool run_layer_norm(ops_call *call)
{
    const ops_value *args = call->args;
    return normalize(call, (ops_row_norm){data_if_given(&args[WEIGHT]), data_if_given(&args[BIAS]),
                                          args[EPS].real, .centered = true});
}

static bool run_rms_norm(ops_call *call)
{
    const ops_value *args = call->args;
    double epsilon = args[INPUT].tensor->dtype == OPS_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    return normalize(call,
                     (ops_row_norm){data_if_given(&args[WEIGHT]),
                                    .eps = args[RMS_EPS].given ? args[RMS_EPS].real : epsilon});
}

/* clang-format off */
const ops_op ops_op_layer_norm = {
    .name = "layer_norm",
    .summary = "Gives the last dims mean 0 and variance 1, then applies weight and bias.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0, 6.0]]},
         "params": {"normalized_shape": [3]}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"normalized_shape", OPS_ARG_INTS},
        OPS_NORM_PARAMETER("weight"),
        OPS_NORM_PARAMETER("bias"),
        {"eps", OPS_ARG_REAL, OPS_DEFAULT(real, 1e-5)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_layer_norm,
    .run = run_layer_norm,
};

const ops_op ops_op_rms_norm = {
    .name = "rms_norm",
    .summary = "Divides the last dims by their root mean square, then applies weight.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0, 6.0]]},
         "params": {"normalized_shape": [3]}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"normalized_shape", OPS_ARG_INTS},
        OPS_NORM_PARAMETER("weight"),
        {"eps", OPS_ARG_REAL, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_rms_norm,
    .run = run_rms_norm,
};
/* clang-format on */
