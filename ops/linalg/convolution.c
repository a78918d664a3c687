/* convolution, conv1d, conv2d and conv3d: their rules, and the choice of a method. */
#include "ops/linalg/convolution.h"

#include <inttypes.h>

#include "ops/linalg/matrix.h"
#include "ops/shape/shape.h"

enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, TRANSPOSED, OUTPUT_PADDING };
enum { ANY_DIMS = 0 };
enum { VALID, SAME }; /* the words that padding may be */

/* Compiling a kernel and packing for it take about this long. */
enum { DIRECT_OVERHEAD = 60000 };

typedef struct {
    int dims;   /* spatial ones, or ANY_DIMS for `convolution`, which may be transposed */
    int groups; /* the argument */
} signature;

static const signature *signature_of(const ops_call *call)
{
    return call->op->family;
}

static bool is_transposed(const ops_call *call)
{
    return signature_of(call)->dims == ANY_DIMS && call->args[TRANSPOSED].flag;
}

static int spatial_dims(const ops_call *call)
{
    return call->args[WEIGHT].tensor->rank - 2;
}

static int channel_dim(const ops_call *call)
{
    return call->args[INPUT].tensor->rank - spatial_dims(call) - 1;
}

static int64_t size_for(const ops_call *call, int arg, int dim)
{
    ops_ints sizes = call->args[arg].ints;
    return sizes.at[sizes.count == 1 ? 0 : dim];
}

static bool padding_is(const ops_call *call, int word)
{
    ops_ints sizes = call->args[PADDING].ints;
    return !is_transposed(call) && sizes.count == 1 && sizes.at[0] == OPS_WORD(word);
}

/* How far the kernel spans. */
static int64_t reach_of(const ops_call *call, int dim)
{
    int64_t kernel = call->args[WEIGHT].tensor->shape[2 + dim];
    return ops_saturating_add(ops_saturating_mul(kernel - 1, size_for(call, DILATION, dim)), 1);
}

/* At both ends together. If that is odd, the far end has more. */
static int64_t padding_of(const ops_call *call, int dim)
{
    if (padding_is(call, SAME))
        return reach_of(call, dim) - 1;
    return padding_is(call, VALID) ? 0 : 2 * size_for(call, PADDING, dim);
}

/* ---- Rules ---- */

static bool check_ranks(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *weight = call->args[WEIGHT].tensor;
    int wanted = signature_of(call)->dims, dims = spatial_dims(call);
    if (wanted == ANY_DIMS && (dims < 1 || dims > OPS_SPATIAL_DIMS))
        return ops_fail(call, OPS_INVALID_SHAPE, WEIGHT,
                        "weight has shape %s, but must have 3, 4 or 5 dims",
                        ops_shape_text(weight).text);
    if (wanted != ANY_DIMS && dims != wanted)
        return ops_fail(call, OPS_INVALID_SHAPE, WEIGHT,
                        "weight has shape %s, but must have %d dims: output channels, input "
                        "channels and the kernel's",
                        ops_shape_text(weight).text, wanted + 2);
    if (input->rank != dims + 2 && (wanted == ANY_DIMS || input->rank != dims + 1))
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must have %d dims as weight does%s",
                        ops_shape_text(input).text, dims + 2,
                        wanted == ANY_DIMS ? "" : ", or one fewer for no batch");
    return true;
}

static bool check_sizes(ops_call *call, int arg, int lowest)
{
    ops_ints sizes = call->args[arg].ints;
    if (arg == PADDING && (padding_is(call, VALID) || padding_is(call, SAME)))
        return true;
    if (sizes.count != 1 && sizes.count != spatial_dims(call))
        return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                        "%s is %s, but must be one size, or one for each of the %d spatial dims",
                        ops_arg_name(call, arg), ops_ints_text(sizes.at, sizes.count).text,
                        spatial_dims(call));
    for (int i = 0; i < sizes.count; i++)
        if (sizes.at[i] < lowest || sizes.at[i] > INT32_MAX)
            return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                            "%s is %s, but each size must be from %d to %d",
                            ops_arg_name(call, arg), ops_ints_text(sizes.at, sizes.count).text,
                            lowest, INT32_MAX);
    return true;
}

static bool infer_channels(ops_call *call, int64_t *channels)
{
    const ops_tensor *input = call->args[INPUT].tensor, *weight = call->args[WEIGHT].tensor;
    int64_t groups = call->args[signature_of(call)->groups].integer;
    if (groups < 1 || weight->shape[0] < groups || weight->shape[0] % groups != 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, signature_of(call)->groups,
                        "groups is %" PRId64 ", but must split dim 0 of weight, whose shape is %s, "
                        "into equal parts that are not empty",
                        groups, ops_shape_text(weight).text);
    int64_t across = ops_saturating_mul(weight->shape[1], groups);
    int64_t wanted = is_transposed(call) ? weight->shape[0] : across;
    *channels = is_transposed(call) ? across : weight->shape[0];
    if (input->shape[channel_dim(call)] != wanted)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input of shape %s has %" PRId64 " channels, but weight of shape %s with "
                        "groups %" PRId64 " takes %" PRId64,
                        ops_shape_text(input).text, input->shape[channel_dim(call)],
                        ops_shape_text(weight).text, groups, wanted);
    const ops_tensor *bias = call->args[BIAS].tensor;
    if (call->args[BIAS].given && (bias->rank != 1 || bias->shape[0] != *channels))
        return ops_fail(call, OPS_INVALID_SHAPE, BIAS,
                        "bias has shape %s, but must be [%" PRId64 "], one for each output channel",
                        ops_shape_text(bias).text, *channels);
    if (wanted == 0)
        *channels = 0; /* as in PyTorch */
    return true;
}

static bool infer_transposed_size(ops_call *call, int dim, int64_t in, int64_t reach, int64_t *out)
{
    int64_t stride = size_for(call, STRIDE, dim), extra = size_for(call, OUTPUT_PADDING, dim);
    if (extra >= ops_max(stride, size_for(call, DILATION, dim)))
        return ops_fail(call, OPS_INVALID_ARGUMENT, OUTPUT_PADDING,
                        "output_padding is %" PRId64 ", but must be below stride or dilation",
                        extra);
    int64_t whole = ops_saturating_add(ops_saturating_mul(in - 1, stride), reach);
    *out = ops_saturating_add(whole, extra) - padding_of(call, dim);
    return *out > 0 ||
           ops_fail(call, OPS_INVALID_SHAPE, PADDING,
                    "padding leaves a size of %" PRId64 " along spatial dim %d", *out, dim);
}

static bool infer_size(ops_call *call, int dim, int64_t *out)
{
    const ops_tensor *input = call->args[INPUT].tensor, *weight = call->args[WEIGHT].tensor;
    int64_t in = input->shape[channel_dim(call) + 1 + dim], kernel = weight->shape[2 + dim];
    if (kernel == 0 || (in == 0 && ops_shape_product(input, 0, channel_dim(call) + 1) != 0)) {
        int arg = kernel == 0 ? WEIGHT : INPUT;
        return ops_fail(call, OPS_INVALID_SHAPE, arg,
                        "%s has shape %s, but its spatial dims cannot be empty",
                        ops_arg_name(call, arg), ops_shape_text(call->args[arg].tensor).text);
    }
    int64_t reach = reach_of(call, dim);
    if (padding_is(call, SAME) && (size_for(call, STRIDE, dim) != 1 || reach > OPS_MAX_BYTES))
        return ops_fail(call, OPS_INVALID_ARGUMENT, PADDING,
                        "padding \"same\" needs a stride of 1, and a kernel that spans under 2^56");
    if (is_transposed(call))
        return infer_transposed_size(call, dim, in, reach, out);
    int64_t padded = ops_saturating_add(in, padding_of(call, dim));
    if (padded < reach)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "the kernel spans %" PRId64 " along spatial dim %d, but input of shape %s "
                        "has only %" PRId64 " there, padding included",
                        reach, dim, ops_shape_text(input).text, padded);
    *out = (padded - reach) / size_for(call, STRIDE, dim) + 1;
    return true;
}

static bool infer_shape(ops_call *call, ops_tensor *result)
{
    if (!check_ranks(call) || !check_sizes(call, STRIDE, 1) || !check_sizes(call, PADDING, 0) ||
        !check_sizes(call, DILATION, 1) ||
        (is_transposed(call) && !check_sizes(call, OUTPUT_PADDING, 0)))
        return false;
    *result = *call->args[INPUT].tensor;
    int64_t *sizes = &result->shape[channel_dim(call)];
    if (!infer_channels(call, sizes))
        return false;
    for (int dim = 0; dim < spatial_dims(call); dim++)
        if (!infer_size(call, dim, &sizes[1 + dim]))
            return false;
    return ops_check_same_dtype(call, WEIGHT, INPUT) &&
           (!call->args[BIAS].given || ops_check_same_dtype(call, BIAS, INPUT));
}

/* ---- The job ---- */

/* Inserts dims of size 1 before dim `at`. */
static void widen(ops_tensor *tensor, int at, int count)
{
    for (int dim = tensor->rank + count - 1; dim >= at; dim--) {
        bool is_new = dim < at + count;
        tensor->shape[dim] = is_new ? 1 : tensor->shape[dim - count];
        tensor->strides[dim] = is_new ? 0 : tensor->strides[dim - count];
    }
    tensor->rank += count;
}

static ops_tensor as_images(const ops_call *call, const ops_tensor *tensor)
{
    ops_tensor images = *tensor;
    widen(&images, 0, 1 - channel_dim(call));
    widen(&images, 2, OPS_IMAGE_RANK - images.rank);
    return images;
}

/* The call has work to do. */
static void describe(const ops_call *call, ops_convolution_job *job)
{
    int64_t groups = call->args[signature_of(call)->groups].integer;
    int missing = OPS_SPATIAL_DIMS - spatial_dims(call);
    job->transposed = is_transposed(call);
    job->input = as_images(call, call->args[INPUT].tensor);
    job->output = as_images(call, &call->outputs[0].tensor);
    job->bias = call->args[BIAS].given ? call->args[BIAS].tensor : nullptr;

    ops_tensor *weight = &job->weight;
    *weight = *call->args[WEIGHT].tensor;
    widen(weight, 2, missing);
    widen(weight, 0, 1);
    weight->shape[0] = groups;
    weight->shape[1] /= groups;
    ops_set_row_major(weight);

    job->shape = (ops_convolution){job->input.shape[0], groups, weight->shape[2], weight->shape[1],
                                   .has_bias = job->bias};
    for (int at = 0; at < OPS_SPATIAL_DIMS; at++) {
        int dim = at - missing;
        int64_t in = job->input.shape[2 + at], out = job->output.shape[2 + at];
        int64_t padding = dim < 0 ? 0 : padding_of(call, dim);
        job->shape.dims[at] = (ops_convolution_dim){
            .in = job->transposed ? out : in,
            .out = job->transposed ? in : out,
            .kernel = weight->shape[3 + at],
            .stride = dim < 0 ? 1 : size_for(call, STRIDE, dim),
            .padding = padding / 2,
            .far_padding = padding - padding / 2,
            .dilation = dim < 0 ? 1 : size_for(call, DILATION, dim),
        };
    }
}

/* In a graph, channels stay innermost for the sake of the layers around. */
static bool goes_depthwise(const ops_call *call, const ops_convolution_job *job)
{
    return !call->free_layout && ops_suits_depthwise(job);
}

static bool goes_direct(const ops_convolution_job *job)
{
    return ops_columns_cost(job) > DIRECT_OVERHEAD && ops_suits_direct(job);
}

void ops_set_channels_last(ops_tensor *tensor, int channels)
{
    int64_t stride = tensor->shape[channels];
    tensor->strides[channels] = 1;
    for (int dim = tensor->rank - 1; dim > channels; dim--) {
        tensor->strides[dim] = stride;
        stride *= tensor->shape[dim];
    }
}

static bool infer(ops_call *call)
{
    ops_tensor result;
    if (!infer_shape(call, &result))
        return false;
    ops_output *output = ops_add_output(call, result.dtype, result.rank, result.shape);
    if (!output || ops_element_count(&output->tensor) == 0)
        return output;

    ops_dtype dtype = output->computed_as = ops_product_dtype(result.dtype);
    if (dtype != result.dtype || is_transposed(call))
        ops_read_as(call, INPUT, dtype);
    ops_read_as(call, WEIGHT, dtype);
    ops_read_as(call, BIAS, dtype);

    ops_convolution_job job;
    describe(call, &job);
    job.input.dtype = job.output.dtype = job.weight.dtype = dtype;
    if (goes_depthwise(call, &job)) {
        ops_set_cost(call, ops_element_count(&job.output),
                     0.5 + 0.06 * (double)ops_tap_count(&job));
        return ops_need_scratch(call, 0, ops_depthwise_scratch(&job));
    }
    if (!goes_direct(&job)) {
        ops_set_cost(call, 1, ops_columns_cost(&job));
        return ops_need_scratch(call, 0, ops_columns_scratch(&job));
    }
    if (call->free_layout)
        ops_set_channels_last(&output->tensor, channel_dim(call));
    ops_set_cost(call, job.shape.batch,
                 ops_multiply_adds(&job) * ops_product_cost(dtype) +
                     (double)ops_shape_product(&job.output, 1, OPS_IMAGE_RANK));
    return ops_need_scratch(call, ops_direct_scratch(&job, ops_threads_for(call->cost), false),
                            ops_columns_scratch(&job));
}

static bool run(ops_call *call)
{
    ops_convolution_job job;
    describe(call, &job);
    if (goes_depthwise(call, &job))
        return ops_convolve_depthwise(call, &job);
    ops_attempt direct =
        goes_direct(&job) ? ops_convolve_directly(call, &job, nullptr) : OPS_DECLINED;
    return direct == OPS_DECLINED ? ops_convolve_by_columns(call, &job) : direct == OPS_DONE;
}

bool ops_convolution_as_job(const ops_call *call, ops_convolution_job *job)
{
    describe(call, job);
    return ops_suits_direct(job);
}

#define COMMON_ARGS                                                                   \
    {"input", OPS_ARG_TENSOR, .dtypes = OPS_PRODUCT_DTYPES},                          \
        {"weight", OPS_ARG_TENSOR, .dtypes = OPS_PRODUCT_DTYPES},                     \
        {"bias", OPS_ARG_TENSOR, .optional = true, .dtypes = OPS_PRODUCT_DTYPES},     \
        {"stride", OPS_ARG_INTS, OPS_DEFAULT_INTS(1)},                                \
        {"padding", OPS_ARG_INTS, OPS_DEFAULT_INTS(0), OPS_CHOICES("valid", "same")}, \
    {                                                                                 \
        "dilation", OPS_ARG_INTS, OPS_DEFAULT_INTS(1)                                 \
    }
#define GROUPS "groups", OPS_ARG_INT, OPS_DEFAULT(integer, 1)
#define CONVOLUTION(...)                                                                     \
    .outputs = {"output"}, .takes_strides = true, .family = &(const signature){__VA_ARGS__}, \
    .infer = infer, .run = run

/* clang-format off */
const ops_op ops_op_convolution = {
    .name = "convolution",
    .summary = "Convolves a batch over one, two or three spatial dims, or does the transpose.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[[1.0, 2.0, 3.0]]], "weight": [[[1.0, 0.5]]]},
         "params": {"stride": 2, "transposed": true}}),
    .args = {
        COMMON_ARGS,
        {"transposed", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        {"output_padding", OPS_ARG_INTS, OPS_DEFAULT_INTS(0)},
        {GROUPS},
    },
    CONVOLUTION(ANY_DIMS, OUTPUT_PADDING + 1),
};

const ops_op ops_op_conv1d = {
    .name = "conv1d",
    .summary = "Convolves signals of shape [batch, channels, length], or one without a batch dim.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1.0, 2.0, 3.0]], "weight": [[[1.0, 0.5]]]}}),
    .args = {
        COMMON_ARGS,
        {GROUPS},
    },
    CONVOLUTION(1, DILATION + 1),
};

const ops_op ops_op_conv2d = {
    .name = "conv2d",
    .summary = "Convolves images of shape [batch, channels, height, width], or one without a "
               "batch dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[[1.0, 2.0], [3.0, 4.0]]], "weight": [[[[1.0, 0.5]]]]},
         "params": {"padding": [0, 1]}}),
    .args = {
        COMMON_ARGS,
        {GROUPS},
    },
    CONVOLUTION(2, DILATION + 1),
};

const ops_op ops_op_conv3d = {
    .name = "conv3d",
    .summary = "Convolves volumes of shape [batch, channels, depth, height, width], or one "
               "without a batch dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[[[1.0]], [[2.0]]]], "weight": [[[[[1.0]], [[0.5]]]]]}}),
    .args = {
        COMMON_ARGS,
        {GROUPS},
    },
    CONVOLUTION(3, DILATION + 1),
};
/* clang-format on */
