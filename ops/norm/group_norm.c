#include <inttypes.h>
#include <math.h>

#include "ops/norm/loops.h"
#include "ops/norm/parameters.h"
#include "ops/norm/rows.h"
#include "ops/reduce/lines.h"
#include "ops/reduce/reduction.h"

enum { INPUT, NUM_GROUPS, WEIGHT, BIAS, EPS };
enum { BATCH = 64, BATCH_BYTES = 4096 };

typedef struct {
    const ops_call *call;
    int64_t channels, pixels; /* of one group */
    const char *in;           /* if it is channels-last */
} group_job;

static bool stays_channels_last(const ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t image = ops_shape_product(input, 1, input->rank);
    return call->free_layout && ops_element_count(input) && ops_is_dense(input) &&
           !ops_is_row_major(input) && input->shape[1] > 1 && input->strides[1] == 1 &&
           (input->shape[0] == 1 || input->strides[0] == image);
}

/* For channels-last input, the scratch holds the reduction's part, then four doubles for each
 * channel of each image: its moments, then the scales, then the shifts. */
static int64_t scratch_offset(const ops_call *call, int doubles)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t planes = ops_shape_product(input, 0, 2);
    return ops_reduction_scratch(ops_element_count(input), planes) +
           doubles * planes * (int64_t)sizeof(double);
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t groups = call->args[NUM_GROUPS].integer;
    if (!ops_check_channel_parameters(call, WEIGHT, BIAS))
        return false;
    if (groups < 1 || input->shape[1] % groups)
        return ops_fail(call, OPS_INVALID_ARGUMENT, NUM_GROUPS,
                        "num_groups is %" PRId64 ", but must be positive and divide the %" PRId64
                        " channels of input",
                        groups, input->shape[1]);
    if (ops_shape_product(input, 1, input->rank) == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but only its batch may be empty",
                        ops_shape_text(input).text);
    if (stays_channels_last(call))
        return ops_add_like_input(call, input->dtype, ops_arithmetic_dtype(input->dtype), true,
                                  0.4) &&
               ops_need_scratch(call, scratch_offset(call, 4), 0);
    return ops_add_like_input(call, input->dtype, input->dtype, false, 0.4) &&
           ops_need_row_scratch(call, 0, ops_shape_product(input, 1, input->rank) / groups);
}

static double scale_of(const group_job *job, ops_moments moments)
{
    return 1 / sqrt(moments.variance + job->call->args[EPS].real);
}

OPS_INLINE void set_plane(const group_job *job, const ops_affine *affine, int64_t at,
                          int64_t channel, double mean, double scale)
{
    const ops_value *args = job->call->args;
    ops_set_affine(affine, at, mean, scale * ops_parameter_at(&args[WEIGHT], channel, 1),
                   ops_parameter_at(&args[BIAS], channel, 0));
}

/* Each step is taken for up to BATCH groups before the next, so that their latencies overlap. */
static void normalize_batch(const group_job *job, char *out, const char *in, int64_t first,
                            int64_t count)
{
    const ops_tensor *input = job->call->args[INPUT].tensor;
    ops_dtype dtype = ops_arithmetic_dtype(input->dtype);
    const ops_norm_loops *loops = ops_find_norm_loops(dtype);
    ops_moments moments[BATCH];
    double group_scales[BATCH] = {};
    loops->moments(moments, in, count, job->channels * job->pixels);
    for (int64_t k = 0; k < count; k++)
        group_scales[k] = scale_of(job, moments[k]);

    union {
        float narrow[BATCH];
        double wide[BATCH];
    } scales, shifts;
    int64_t channel = first * job->channels % input->shape[1], group = 0, place = 0;
    for (int64_t done = 0; done < count * job->channels; done += BATCH) {
        int64_t planes = ops_min(count * job->channels - done, BATCH);
        int64_t offset = done * job->pixels * (int64_t)ops_dtype_size(dtype);
        for (int64_t k = 0; k < planes; k++) {
            set_plane(job, &(ops_affine){&scales, &shifts, dtype}, k, channel, moments[group].mean,
                      group_scales[group]);
            channel = channel + 1 < input->shape[1] ? channel + 1 : 0;
            if (++place == job->channels)
                place = 0, group++;
        }
        loops->scale_rows(out + offset, in + offset, planes, job->pixels, &scales, &shifts);
    }
}

static void normalize_groups(const void *data, void *out, const void *in, int64_t first,
                             int64_t count)
{
    const group_job *job = data;
    ops_dtype dtype = ops_arithmetic_dtype(job->call->args[INPUT].tensor->dtype);
    int64_t bytes = job->channels * job->pixels * (int64_t)ops_dtype_size(dtype);
    int64_t batch = ops_min(BATCH, ops_divide_up(BATCH_BYTES, bytes));
    for (int64_t i = 0; i < count; i += batch)
        normalize_batch(job, (char *)out + i * bytes, (const char *)in + i * bytes, first + i,
                        ops_min(batch, count - i));
}

static void *scratch_at(const ops_call *call, int doubles)
{
    return (char *)call->scratch + scratch_offset(call, doubles);
}

static bool measure_planes(const ops_tile *tile)
{
    ops_moments *planes = scratch_at(tile->call, 0);
    ops_totals means, squares;
    if (!ops_tile_moments(tile, tile->call->outputs[0].computed_as, &means, &squares))
        return false;
    for (int64_t k = 0; k < tile->count; k++)
        planes[tile->first + k] =
            (ops_moments){means.reals[k], squares.reals[k] / (double)tile->length};
    return true;
}

/* The moments of the union of equally large sets. */
static ops_moments pool_moments(const ops_moments *sets, int64_t count)
{
    double sum = 0, spread = 0;
    for (int64_t k = 0; k < count; k++)
        sum += sets[k].mean;
    double mean = sum / (double)count;
    for (int64_t k = 0; k < count; k++)
        spread += sets[k].variance + (sets[k].mean - mean) * (sets[k].mean - mean);
    return (ops_moments){mean, spread / (double)count};
}

static bool scale_pixels(const void *data, int64_t begin, int64_t end, int)
{
    const group_job *job = data;
    const ops_tensor *output = &job->call->outputs[0].tensor;
    int64_t channels = output->shape[1],
            pixel_bytes = channels * (int64_t)ops_dtype_size(output->dtype);
    while (begin < end) {
        int64_t image = begin / job->pixels,
                count = ops_min(end, (image + 1) * job->pixels) - begin;
        ops_find_norm_loops(output->dtype)
            ->scale_columns((char *)output->data + begin * pixel_bytes,
                            job->in + begin * pixel_bytes, count, channels,
                            (char *)scratch_at(job->call, 2) + image * pixel_bytes,
                            (char *)scratch_at(job->call, 3) + image * pixel_bytes);
        begin += count;
    }
    return true;
}

static bool run_channels_last(ops_call *call, const group_job *job)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    const ops_moments *planes = scratch_at(call, 0);
    ops_affine affine = {scratch_at(call, 2), scratch_at(call, 3), output->dtype};
    if (!ops_reduce(call, &(ops_reduction){.dims = ~3U}, measure_planes))
        return false;
    for (int64_t first = 0; first < output->shape[0] * output->shape[1]; first += job->channels) {
        ops_moments moments = pool_moments(planes + first, job->channels);
        double scale = scale_of(job, moments);
        for (int64_t k = 0, channel = first % output->shape[1]; k < job->channels; k++)
            set_plane(job, &affine, first + k, channel + k, moments.mean, scale);
    }
    return ops_parallel_for(call, output->shape[0] * job->pixels, scale_pixels, job);
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t groups = call->args[NUM_GROUPS].integer;
    group_job job = {call, input->shape[1] / groups, ops_shape_product(input, 2, input->rank)};
    if (!stays_channels_last(call))
        return ops_run_rows(call, 0, job.channels * job.pixels, normalize_groups, &job);
    job.in = ops_input_like_output(call);
    return job.in && run_channels_last(call, &job);
}

/* clang-format off */
const ops_op ops_op_group_norm = {
    .name = "group_norm",
    .summary = "Gives each group of channels mean 0 and variance 1, then applies weight and bias.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[[1.0, 2.0], [3.0, 8.0]]]},
         "params": {"num_groups": 1}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"num_groups", OPS_ARG_INT},
        OPS_NORM_PARAMETER("weight"),
        OPS_NORM_PARAMETER("bias"),
        {"eps", OPS_ARG_REAL, OPS_DEFAULT(real, 1e-5)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
