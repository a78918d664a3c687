/* With `training` the statistics are the batch's own. Nothing is kept, so momentum has no effect.
 */
#include <math.h>

#include "ops/elementwise/loops.h"
#include "ops/norm/loops.h"
#include "ops/norm/parameters.h"
#include "ops/norm/rows.h"
#include "ops/reduce/lines.h"
#include "ops/reduce/reduction.h"

enum { INPUT, RUNNING_MEAN, RUNNING_VAR, WEIGHT, BIAS, TRAINING, MOMENTUM, EPS };
enum { CHANNEL_DIM = 1, LARGE_PLANE = 128 };

typedef struct {
    ops_lines lines;
    ops_affine affine;
} scale_job;

/* The scratch holds the reduction's part, then the scales, then the shifts. */
static int64_t scratch_offset(const ops_call *call, int arrays)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t channels = ops_element_count(input) ? input->shape[CHANNEL_DIM] : 0;
    int64_t reduction =
        call->args[TRAINING].flag ? ops_reduction_scratch(ops_element_count(input), channels) : 0;
    return reduction + arrays * channels * (int64_t)sizeof(double);
}

static ops_affine affine_of(const ops_call *call)
{
    char *scratch = call->scratch;
    return (ops_affine){scratch + scratch_offset(call, 0), scratch + scratch_offset(call, 1),
                        ops_arithmetic_dtype(call->args[INPUT].tensor->dtype)};
}

static ops_lines lines_of(const ops_call *call)
{
    ops_lines lines = ops_lines_along(&call->outputs[0].tensor, CHANNEL_DIM);
    return lines.length == 1 ? (ops_lines){1, 1, lines.outer} : lines;
}

/* A row is one channel of one image or, where channels are innermost, one pixel. */
static int64_t row_length(ops_lines lines)
{
    return lines.inner == 1 ? lines.length : lines.inner;
}

static bool check_statistics(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    bool training = call->args[TRAINING].flag;
    for (int arg = RUNNING_MEAN; arg <= RUNNING_VAR; arg++)
        if (!training && !call->args[arg].given)
            return ops_fail(call, OPS_MISSING_ARGUMENT, arg,
                            "batch_norm needs %s unless training is true", ops_arg_name(call, arg));
    if (training && input->shape[0] == 1 && ops_shape_product(input, 2, input->rank) == 1)
        return ops_fail(
            call, OPS_INVALID_SHAPE, INPUT,
            "input has shape %s, but training needs more than one value for each channel",
            ops_shape_text(input).text);
    if (!(call->args[EPS].real >= 0))
        return ops_fail(call, OPS_INVALID_ARGUMENT, EPS, "eps is %g, but must not be negative",
                        call->args[EPS].real);
    return true;
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    bool training = call->args[TRAINING].flag;
    if (!ops_check_channel_parameters(call, RUNNING_MEAN, BIAS) || !check_statistics(call))
        return false;
    if (training && !ops_is_dense(input))
        ops_read_as(call, INPUT, input->dtype);
    return ops_add_like_input(call, input->dtype, input->dtype, true, training ? 1 : 0.2) &&
           ops_need_row_scratch(call, scratch_offset(call, 2),
                                ops_element_count(input) ? row_length(lines_of(call)) : 0);
}

static void set_channel(const ops_value *args, const ops_affine *affine, int64_t channel,
                        ops_moments moments)
{
    double scale =
        ops_parameter_at(&args[WEIGHT], channel, 1) / sqrt(moments.variance + args[EPS].real);
    ops_set_affine(affine, channel, moments.mean, scale, ops_parameter_at(&args[BIAS], channel, 0));
}

static bool measure_channels(const ops_tile *tile)
{
    ops_affine affine = affine_of(tile->call);
    ops_totals means, squares;
    if (!ops_tile_moments(tile, affine.dtype, &means, &squares))
        return false;
    for (int64_t k = 0; k < tile->count; k++)
        set_channel(tile->call->args, &affine, tile->first + k,
                    (ops_moments){means.reals[k], squares.reals[k] / (double)tile->length});
    return true;
}

static void scale_planes(const void *data, void *out, const void *in, int64_t first, int64_t count)
{
    const scale_job *job = data;
    int64_t size = (int64_t)ops_dtype_size(job->affine.dtype);
    for (int64_t done = 0, planes; done < count; done += planes) {
        int64_t channel = (first + done) % job->lines.length,
                offset = done * job->lines.inner * size;
        planes = ops_min(count - done, job->lines.length - channel);
        ops_find_norm_loops(job->affine.dtype)
            ->scale_rows((char *)out + offset, (const char *)in + offset, planes, job->lines.inner,
                         (char *)job->affine.scales + channel * size,
                         (char *)job->affine.shifts + channel * size);
    }
}

typedef struct {
    const scale_job *scaling;
    ops_map_fn *loop;
    const uint16_t *in;
    uint16_t *out;
} half_job;

/* One pass over 16-bit floats, where ops_run_rows would make three. */
static bool scale_half_planes(const void *data, int64_t begin, int64_t end, int)
{
    const half_job *job = data;
    const ops_lines lines = job->scaling->lines;
    const float *scales = job->scaling->affine.scales, *shifts = job->scaling->affine.shifts;
    for (int64_t channel = begin % lines.length; begin < end; begin++) {
        job->loop(job->out + begin * lines.inner, (const void *[]){job->in + begin * lines.inner},
                  lines.inner, (float[OPS_LOOP_CONSTANTS]){scales[channel], shifts[channel]});
        channel = channel + 1 < lines.length ? channel + 1 : 0;
    }
    return true;
}

static void scale_pixels(const void *data, void *out, const void *in, int64_t, int64_t count)
{
    const scale_job *job = data;
    ops_find_norm_loops(job->affine.dtype)
        ->scale_columns(out, in, count, job->lines.length, job->affine.scales, job->affine.shifts);
}

static bool run(ops_call *call)
{
    const ops_value *args = call->args;
    scale_job job = {lines_of(call), affine_of(call)};
    if (args[TRAINING].flag &&
        !ops_reduce(call, &(ops_reduction){~(1U << CHANNEL_DIM)}, measure_channels))
        return false;
    for (int64_t k = 0; k < job.lines.length && !args[TRAINING].flag; k++)
        set_channel(args, &job.affine, k,
                    (ops_moments){ops_parameter_at(&args[RUNNING_MEAN], k, 0),
                                  ops_parameter_at(&args[RUNNING_VAR], k, 1)});
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_map_fn *half_loop = ops_find_half_loop(OPS_LOOP_scale_and_shift, output->dtype);
    if (half_loop && job.lines.inner >= LARGE_PLANE) {
        half_job half = {&job, half_loop, ops_input_like_output(call), output->data};
        return half.in &&
               ops_parallel_for(call, job.lines.outer * job.lines.length, scale_half_planes, &half);
    }
    return ops_run_rows(call, scratch_offset(call, 2), row_length(job.lines),
                        job.lines.inner == 1 ? scale_pixels : scale_planes, &job);
}

/* clang-format off */
const ops_op ops_op_batch_norm = {
    .name = "batch_norm",
    .summary = "Normalises each channel by its statistics, then applies weight and bias.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0], [3.0, 8.0]], "running_mean": [2.0, 5.0],
                    "running_var": [1.0, 9.0]}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        OPS_NORM_PARAMETER("running_mean"),
        OPS_NORM_PARAMETER("running_var"),
        OPS_NORM_PARAMETER("weight"),
        OPS_NORM_PARAMETER("bias"),
        {"training", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        {"momentum", OPS_ARG_REAL, OPS_DEFAULT(real, 0.1)},
        {"eps", OPS_ARG_REAL, OPS_DEFAULT(real, 1e-5)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
